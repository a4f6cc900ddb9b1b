//! The fields of an object that the cluster has otherwise than the files do.

use super::inventory::OWNER;
use super::{LiveObject, managers};
use crate::git::CommitInfo;
use crate::resource::{Field, FieldPath, KubernetesObject, MASK, SchemaCatalog, fields, pair_items};
use crate::tree::{Key, Path, ScalarKind, Step, Value};

pub struct Drift {
    pub field_path: FieldPath,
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
pub fn between(object: &KubernetesObject, wanted: &Wanted, live: &LiveObject, catalog: &SchemaCatalog) -> Vec<Drift> {
    let root = FieldPath::root(catalog.schema(object.resource_ref.name.as_ref()));
    let actual = respelled(&root, &wanted.value, &Value::from_json(live));
    let theirs = fields(Some((&actual, None)), None, root.clone());
    let applier = managers::of_field(live, &Path::of_keys(&["metadata", "annotations", OWNER]).0);
    let is_under = |paths: &[Path], field_path: &FieldPath| paths.iter().any(|path| field_path.follows(path));
    let mut drifts: Vec<Drift> = Vec::new();
    for field in fields(Some((&wanted.value, None)), Some(&actual), root) {
        let Field { field_path, value, other_value, .. } = &field;
        let place = field.other_position.and_then(|at| Some(theirs.get(at)?.field_path.positions()));
        let manager = place.as_ref().and_then(|place| managers::of_field(live, &place.0));
        // Admission adds items and the server fills in empty values, under no manager or under the applier's name.
        let may_be_servers = value.as_ref().is_none_or(|it| {
            is_empty(field_path, it) && field_path.field() != "replicas" && it.kind() != Some(ScalarKind::Bool)
        });
        let is_excused = may_be_servers && (manager.is_none() || manager == applier);
        if value == other_value || is_excused || is_servers(field_path) || is_under(&wanted.unknown, field_path) {
            continue;
        }
        let is_secret =
            field_path.holds_secret(object.resource_ref.name.as_ref()) || is_under(&wanted.secret, field_path);
        let shown =
            |value: &Option<Value>, hides: bool| value.clone().map(|it| if hides { Value::string(MASK) } else { it });
        let (here, there) = (shown(value, is_secret), shown(other_value, is_secret || wanted.is_sensitive));
        drifts.push(Drift {
            field_path: field_path.clone(),
            here,
            there,
            commit: None,
            manager: manager.map(str::to_owned),
        });
    }
    drifts
}

/// Theirs with only the keys that ours has, and spelled as ours wherever it means the same. Lists keep all their items.
fn respelled(field_path: &FieldPath, ours: &Value, theirs: &Value) -> Value {
    if !ours.same_collection(theirs) {
        return if is_alike(field_path, ours, theirs) { ours } else { theirs }.clone();
    } else if ours.as_map().is_some() {
        let entry = |(key, own): &(Key, Value)| {
            let field_path = field_path.key(key);
            let left_out = || is_empty(&field_path, own).then(|| own.clone());
            Some((key.clone(), theirs.get(key).map(|it| respelled(&field_path, own, it)).or_else(left_out)?))
        };
        return Value::map(ours.entries().iter().filter_map(entry).collect(), None);
    }
    // Defaults can make an item look unlike ours, so one that is left over is tried with ours at the same place.
    let pairing = pair_items(ours.items(), theirs.items(), field_path.schema(), field_path.field());
    let item = |(at, item): (usize, &Value)| {
        let inner = field_path.step(&Step::Index(at));
        let beside = ours.items().get(at).filter(|_| pairing.new_of[at].is_none());
        match (pairing.old_of[at], beside) {
            (Some(own), _) => respelled(&inner, &ours.items()[own], item),
            (None, Some(own)) if respelled(&inner, own, item) == *own => own.clone(),
            _ => item.clone(),
        }
    };
    Value::list(theirs.items().iter().enumerate().map(item).collect(), None)
}

fn is_servers(field_path: &FieldPath) -> bool {
    match field_path.up_to(1).field() {
        "metadata" => !matches!(field_path.up_to(2).field(), "labels" | "annotations" | "finalizers"),
        top => matches!(top, "status" | "apiVersion"),
    }
}

/// Places where the server keeps a text exactly as it is given.
fn is_verbatim(field_path: &FieldPath) -> bool {
    field_path
        .ancestors()
        .any(|it| matches!(it.field(), "data" | "labels" | "annotations" | "args" | "command" | "env"))
}

/// Whether the server leaves a value out, or puts its default in its place.
fn is_empty(field_path: &FieldPath, value: &Value) -> bool {
    match (value.kind(), value.text()) {
        (None, _) => {
            value.items().is_empty() && value.entries().iter().all(|(key, child)| is_empty(&field_path.key(key), child))
        }
        (_, None) => true,
        (Some(ScalarKind::String), Some(text)) => {
            text.is_empty() && (!is_verbatim(field_path) || field_path.field() == "value")
        }
        (_, Some(text)) => text == "0" || text.eq_ignore_ascii_case("false"),
    }
}

/// The server spells a quantity in its own way, and base64 without line ends.
fn is_alike(field_path: &FieldPath, ours: &Value, theirs: &Value) -> bool {
    let Some((own, other)) = ours.text().zip(theirs.text()) else { return ours.kind() == Some(ScalarKind::Null) };
    let amounts = quantity(own)
        .zip(quantity(other))
        .filter(|_| !is_verbatim(field_path) && theirs.kind() == Some(ScalarKind::String));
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
