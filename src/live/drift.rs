//! The fields of an object that the cluster has otherwise than the files do.

use super::{Live, managers};
use crate::git::CommitInfo;
use crate::resource::{Catalog, Field, MASK, Object, Trail, fields};
use crate::tree::{Kind, Path, Step, Value};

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
}

/// What the server adds is no drift, so only what the files set is compared, and the items of their lists.
pub fn between(object: &Object, wanted: &Wanted, live: &Live, catalog: &Catalog) -> Vec<Drift> {
    let root = Trail::root(catalog.schema(object.label.name.as_ref()));
    let actual = Value::from_json(live);
    let theirs = fields(Some((&actual, None)), None, root.clone());
    let is_under = |paths: &[Path], trail: &Trail| paths.iter().any(|path| trail.follows(path));
    let mut drifts: Vec<Drift> = Vec::new();
    for field in fields(Some((&wanted.value, None)), Some(&actual), root) {
        let Field { trail, value, twin, .. } = &field;
        let place = field.twin_position.and_then(|at| Some(theirs.get(at)?.trail.positions()));
        let manager = place.as_ref().and_then(|place| managers::of_field(live, &place.0));
        let parted = trail.up_to(field.parted_at.unwrap_or(usize::MAX));
        let is_item = !matches!(parted.last(), Some(Step::Key(_)));
        let is_drift = match value {
            // What an admission webhook adds has no manager.
            None => is_item && manager.is_some(),
            Some(value) => !is_alike(trail, value, twin.as_ref()),
        };
        if !is_drift || is_servers(trail) || is_under(&wanted.unknown, trail) {
            continue;
        }
        let is_secret = trail.holds_secret(object.label.name.as_ref()) || is_under(&wanted.secret, trail);
        let shown = |value: &Option<Value>| value.clone().map(|it| if is_secret { Value::string(MASK) } else { it });
        let manager = manager.map(str::to_owned);
        drifts.push(Drift { trail: trail.clone(), here: shown(value), there: shown(twin), commit: None, manager });
    }
    drifts
}

fn is_servers(trail: &Trail) -> bool {
    match trail.up_to(1).field() {
        "metadata" => !matches!(trail.up_to(2).field(), "labels" | "annotations" | "finalizers"),
        top => matches!(top, "status" | "apiVersion"),
    }
}

/// The server leaves out what is empty or false, fills in what is empty, and spells a quantity in its own way.
fn is_alike(trail: &Trail, ours: &Value, theirs: Option<&Value>) -> bool {
    let is_quantity = trail.ancestors().any(|it| {
        matches!(
            it.field(),
            "resources" | "limits" | "hard" | "capacity" | "overhead" | "sizeLimit" | "averageValue" | "divisor"
        )
    });
    let is_data = matches!(trail.up_to(1).field(), "data" | "metadata");
    match (ours.text(), theirs) {
        (None, _) => true,
        (Some(text), None) => {
            !is_data && matches!((ours.kind(), text), (_, "") | (Some(Kind::Bool), "false") | (Some(Kind::Number), "0"))
        }
        (Some(text), Some(theirs)) => {
            let amounts = quantity(text).zip(theirs.text().and_then(quantity)).filter(|_| is_quantity);
            ours == theirs || amounts.is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12)
        }
    }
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
