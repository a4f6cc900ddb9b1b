//! The fields of an object that the cluster has otherwise than the files do.

use super::inventory::OWNER;
use super::{Live, managers};
use crate::git::CommitInfo;
use crate::resource::{Catalog, Field, MASK, Object, Trail, fields, pair_items};
use crate::tree::{Key, Kind, Path, Step, Value};

pub struct Drift {
    pub trail: Trail,
    /// None for an item that was added to one of the files' lists.
    pub here: Option<Value>,
    pub there: Option<Value>,
    /// None if the field is not committed, or the directory is in no repository.
    pub commit: Option<CommitInfo>,
    /// The server does not keep who removed a field.
    pub manager: Option<String>,
}

/// An object as it would be applied now.
pub struct Wanted {
    pub value: Value,
    /// The places that are filled at apply time and whose sources cannot be read.
    pub unknown: Vec<Path>,
    /// Those that are filled from a Secret.
    pub secret: Vec<Path>,
    /// The cluster may have a Secret's value in it, at a place that the files no longer tell.
    pub is_sensitive: bool,
}

/// What the server adds is no drift, so only what the files set is compared, and the items of their lists.
pub fn between(object: &Object, wanted: &Wanted, live: &Live, catalog: &Catalog) -> Vec<Drift> {
    let root = Trail::root(catalog.schema(object.label.name.as_ref()));
    let actual = respelled(&root, &wanted.value, &Value::from_json(live));
    let theirs = fields(Some((&actual, None)), None, root.clone());
    let applier = managers::of_field(live, &Path::of_keys(&["metadata", "annotations", OWNER]).0);
    let is_under = |paths: &[Path], trail: &Trail| paths.iter().any(|path| trail.follows(path));
    let mut drifts: Vec<Drift> = Vec::new();
    for field in fields(Some((&wanted.value, None)), Some(&actual), root) {
        let Field { trail, value, twin, .. } = &field;
        let place = field.twin_position.and_then(|at| Some(theirs.get(at)?.trail.positions()));
        let manager = place.as_ref().and_then(|place| managers::of_field(live, &place.0));
        // Admission adds items and the server fills in empty values, under no manager or under the applier's name.
        let may_be_servers = value
            .as_ref()
            .is_none_or(|it| is_empty(trail, it) && trail.field() != "replicas" && it.kind() != Some(Kind::Bool));
        let is_excused = may_be_servers && (manager.is_none() || manager == applier);
        if value == twin || is_excused || is_servers(trail) || is_under(&wanted.unknown, trail) {
            continue;
        }
        let is_secret = trail.holds_secret(object.label.name.as_ref()) || is_under(&wanted.secret, trail);
        let shown =
            |value: &Option<Value>, hides: bool| value.clone().map(|it| if hides { Value::string(MASK) } else { it });
        let (here, there) = (shown(value, is_secret), shown(twin, is_secret || wanted.is_sensitive));
        drifts.push(Drift { trail: trail.clone(), here, there, commit: None, manager: manager.map(str::to_owned) });
    }
    drifts
}

/// Theirs with only the keys that ours has, and spelled as ours wherever it means the same. Lists keep all their items.
fn respelled(trail: &Trail, ours: &Value, theirs: &Value) -> Value {
    if !ours.same_collection(theirs) {
        return if is_alike(trail, ours, theirs) { ours } else { theirs }.clone();
    } else if ours.as_map().is_some() {
        let entry = |(key, own): &(Key, Value)| {
            let trail = trail.key(key);
            let left_out = || is_empty(&trail, own).then(|| own.clone());
            Some((key.clone(), theirs.get(key).map(|it| respelled(&trail, own, it)).or_else(left_out)?))
        };
        return Value::map(ours.entries().iter().filter_map(entry).collect(), None);
    }
    // Defaults can make an item look unlike ours, so one that is left over is tried with ours at the same place.
    let pairing = pair_items(ours.items(), theirs.items(), trail.schema(), trail.field());
    let item = |(at, item): (usize, &Value)| {
        let inner = trail.step(&Step::Index(at));
        let beside = ours.items().get(at).filter(|_| pairing.new_of[at].is_none());
        match (pairing.old_of[at], beside) {
            (Some(own), _) => respelled(&inner, &ours.items()[own], item),
            (None, Some(own)) if respelled(&inner, own, item) == *own => own.clone(),
            _ => item.clone(),
        }
    };
    Value::list(theirs.items().iter().enumerate().map(item).collect(), None)
}

fn is_servers(trail: &Trail) -> bool {
    match trail.up_to(1).field() {
        "metadata" => !matches!(trail.up_to(2).field(), "labels" | "annotations" | "finalizers"),
        top => matches!(top, "status" | "apiVersion"),
    }
}

/// Places where the server keeps a text exactly as it is given.
fn is_verbatim(trail: &Trail) -> bool {
    trail.ancestors().any(|it| matches!(it.field(), "data" | "labels" | "annotations" | "args" | "command" | "env"))
}

/// Whether the server leaves a value out, or puts its default in its place.
fn is_empty(trail: &Trail, value: &Value) -> bool {
    match (value.kind(), value.text()) {
        (None, _) => {
            value.items().is_empty() && value.entries().iter().all(|(key, child)| is_empty(&trail.key(key), child))
        }
        (_, None) => true,
        (Some(Kind::String), Some(text)) => text.is_empty() && (!is_verbatim(trail) || trail.field() == "value"),
        (_, Some(text)) => text == "0" || text.eq_ignore_ascii_case("false"),
    }
}

/// The server spells a quantity in its own way, and base64 without line ends.
fn is_alike(trail: &Trail, ours: &Value, theirs: &Value) -> bool {
    let Some((own, other)) = ours.text().zip(theirs.text()) else { return ours.kind() == Some(Kind::Null) };
    let amounts =
        quantity(own).zip(quantity(other)).filter(|_| !is_verbatim(trail) && theirs.kind() == Some(Kind::String));
    let is_base64 = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
    ours == theirs
        || amounts.is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12)
        || own.contains('\n') && is_base64(other) && own.lines().collect::<String>() == other
}

fn quantity(text: &str) -> Option<f64> {
    let binary =
        ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(unit, power)| (unit, 1024f64.powi(power)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(-3..)
        .map(|(unit, power)| (unit, 1000f64.powi(power)));
    binary.chain(decimal).find_map(|(unit, factor)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * factor))
}
