//! Finds the fields of an object whose values in the cluster differ from those in the files.

use itertools::Itertools;

use super::apply_object::as_stored;
use super::cluster::LiveObject;
use super::field_managers::manager_of;
use super::inventory_identity::OWNER_ANNOTATION;
use crate::git::CommitInfo;
use crate::resource::{
    DependencyGraph, Field, FieldPath, KubernetesObject, MASK, MUTATION, ResourceRef, SchemaCatalog, fields, pair_items,
};
use crate::tree::{Path, ScalarKind, Step, Value};

/// A field that differs between the files and the cluster. What was filled from a Secret is masked in it.
pub struct Drift {
    pub resource_ref: ResourceRef,
    pub field_path: FieldPath,
    /// The value in the files. None for an item that was added to one of their lists.
    pub here: Option<Value>,
    /// The value in the cluster. None if the field was removed there.
    pub there: Option<Value>,
    /// The commit that set the value in the files. None if it is not committed, or they are in no repository.
    pub commit: Option<CommitInfo>,
    /// Who set the value in the cluster. The server does not record who removed a field.
    pub manager: Option<String>,
}

/// An object as it would be applied today.
struct Desired {
    value: Value,
    /// The paths that are filled at apply time from sources that cannot be read.
    unknown_paths: Vec<Path>,
    /// The paths that are filled from a Secret.
    secret_paths: Vec<Path>,
    /// Whether the object in the cluster may have a Secret's value at some path that the files do not tell.
    is_sensitive: bool,
}

/// The drifts of each of a package's objects. `live_objects` has the same objects as they are in the cluster.
pub fn find_drifts(objects: &[KubernetesObject], live_objects: &[Option<LiveObject>]) -> Vec<Vec<Drift>> {
    let graph = DependencyGraph::of(objects);
    let mut catalog = SchemaCatalog::default();
    for object in objects {
        catalog.learn(&object.value);
    }
    let mut drifts = objects.iter().map(|_| Vec::new()).collect_vec();
    let mut is_sensitive = objects.iter().map(|object| object.id.is("", "Secret")).collect_vec();
    // A source comes before the objects that read it, so it is known by then whether it is sensitive.
    for &position in graph.waves.iter().flatten() {
        let (object, live) = (&objects[position], live_objects[position].as_ref());
        let mut desired = Desired {
            value: object.value.clone(),
            unknown_paths: Vec::new(),
            secret_paths: Vec::new(),
            is_sensitive: false,
        };
        for (source, substitution) in &graph.sources[position] {
            let Ok(target) = substitution.target_in(&desired.value) else { continue };
            let value =
                live_objects[*source].as_ref().and_then(|live| substitution.read(&Value::from_json(live)).ok()?);
            match value.and_then(|value| substitution.write(&desired.value, &value).ok()) {
                Some(filled) => desired.value = filled,
                None => desired.unknown_paths.push(target.clone()),
            }
            if is_sensitive[*source] {
                desired.secret_paths.push(target);
            }
        }
        desired.is_sensitive =
            !desired.secret_paths.is_empty() || live.is_some_and(|live| has_other_substitutions(object, live));
        is_sensitive[position] |= desired.is_sensitive;
        desired.value = as_stored(&object.id, &desired.value);
        if let Some(live) = live {
            drifts[position] = compare(object, &desired, live, &catalog);
        }
    }
    drifts
}

/// Whether the object was applied with other substitutions than the files have.
fn has_other_substitutions(object: &KubernetesObject, live: &LiveObject) -> bool {
    let applied = live["metadata"]["annotations"][MUTATION].as_str();
    applied.is_some() && applied != object.value.text_at(&["metadata", "annotations", MUTATION])
}

/// Compares the fields that the files set, and the items of their lists. What the server adds elsewhere is no drift.
fn compare(object: &KubernetesObject, desired: &Desired, live: &LiveObject, catalog: &SchemaCatalog) -> Vec<Drift> {
    let name = object.resource_ref.name.as_ref();
    let root = FieldPath::root(catalog.schema(name));
    let actual = normalized(&root, &desired.value, &Value::from_json(live));
    let actual_fields = fields(Some((&actual, None)), None, root.clone());
    let our_manager = manager_of(live, &Path::of_keys(&["metadata", "annotations", OWNER_ANNOTATION]).0);
    let mut drifts = Vec::new();
    for field in fields(Some((&desired.value, None)), Some(&actual), root) {
        let Field { field_path, value, other_value, other_position, .. } = field;
        let is_under = |paths: &[Path]| paths.iter().any(|path| field_path.agrees_with(path));
        if value == other_value || is_set_by_server(&field_path) || is_under(&desired.unknown_paths) {
            continue;
        }
        let actual_field = other_position.and_then(|position| actual_fields.get(position as usize));
        let manager = actual_field.and_then(|field| manager_of(live, &field.field_path.index_path().0));
        // Admission adds items, and the server fills in empty values, under no manager or under our own.
        if may_be_filled_by_server(&field_path, value.as_ref()) && (manager.is_none() || manager == our_manager) {
            continue;
        }
        let is_secret = is_under(&desired.secret_paths);
        let masked = |value: Option<Value>| value.map(|_| Value::string(MASK));
        drifts.push(Drift {
            resource_ref: object.resource_ref.clone(),
            here: if is_secret { masked(value) } else { value },
            there: if is_secret || desired.is_sensitive { masked(other_value) } else { other_value },
            field_path,
            commit: None,
            manager: manager.map(str::to_owned),
        });
    }
    drifts
}

/// Whether the files leave a field to the server. Zero replicas and `false` are empty values, but are chosen.
fn may_be_filled_by_server(field_path: &FieldPath, value: Option<&Value>) -> bool {
    let Some(value) = value else { return true };
    is_empty(field_path, value) && field_path.field() != "replicas" && value.kind() != Some(ScalarKind::Bool)
}

/// The `actual` value with only the keys that `desired` has, and spelled like it wherever both mean the same.
/// Lists keep all their items.
fn normalized(field_path: &FieldPath, desired: &Value, actual: &Value) -> Value {
    if !desired.same_collection(actual) {
        return if means_the_same(field_path, desired, actual) { desired.clone() } else { actual.clone() };
    }
    if desired.as_map().is_none() {
        return normalized_list(field_path, desired.items(), actual.items());
    }
    let mut entries = Vec::new();
    for (key, desired_child) in desired.entries() {
        let child_path = field_path.key(key);
        if let Some(actual_child) = actual.get(key) {
            entries.push((key.clone(), normalized(&child_path, desired_child, actual_child)));
        } else if is_empty(&child_path, desired_child) {
            entries.push((key.clone(), desired_child.clone()));
        }
    }
    Value::map(entries, None)
}

fn normalized_list(field_path: &FieldPath, desired: &[Value], actual: &[Value]) -> Value {
    let pairing = pair_items(desired, actual, field_path.schema(), field_path.field());
    let mut items = Vec::new();
    for (index, item) in actual.iter().enumerate() {
        let item_path = field_path.step(&Step::Index(index));
        // Defaults can keep an item from being paired, so it is also tried with an unpaired one at the same index.
        let unpaired = desired.get(index).filter(|_| pairing.new_of[index].is_none());
        items.push(match (pairing.old_of[index], unpaired) {
            (Some(paired), _) => normalized(&item_path, &desired[paired], item),
            (None, Some(unpaired)) if normalized(&item_path, unpaired, item) == *unpaired => unpaired.clone(),
            _ => item.clone(),
        });
    }
    Value::list(items, None)
}

fn is_set_by_server(field_path: &FieldPath) -> bool {
    match field_path.up_to(1).field() {
        "metadata" => !matches!(field_path.up_to(2).field(), "labels" | "annotations" | "finalizers"),
        top => matches!(top, "status" | "apiVersion"),
    }
}

/// Whether the server keeps a text at this path exactly as it is given.
fn is_verbatim(field_path: &FieldPath) -> bool {
    field_path
        .ancestors()
        .any(|path| matches!(path.field(), "data" | "labels" | "annotations" | "args" | "command" | "env"))
}

/// Whether the server would leave a value out, or put its default in its place.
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

/// Whether a value in the cluster is the server's spelling of the desired one. The server has its own way to write a
/// quantity, and writes base64 without line ends.
fn means_the_same(field_path: &FieldPath, desired: &Value, actual: &Value) -> bool {
    let (Some(desired_text), Some(actual_text)) = (desired.text(), actual.text()) else {
        return desired.kind() == Some(ScalarKind::Null);
    };
    let may_be_quantity = !is_verbatim(field_path) && actual.kind() == Some(ScalarKind::String);
    let amounts = quantity(desired_text).zip(quantity(actual_text));
    let is_same_quantity = may_be_quantity && amounts.is_some_and(|(a, b)| (a - b).abs() <= a.abs() * 1e-12);
    let is_same_base64 = desired_text.contains('\n')
        && actual_text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte))
        && desired_text.lines().collect::<String>() == actual_text;
    desired == actual || is_same_quantity || is_same_base64
}

/// The amount of a Kubernetes quantity, such as `500m` or `2Gi`.
fn quantity(text: &str) -> Option<f64> {
    let binary =
        ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..).map(|(unit, power)| (unit, 1024f64.powi(power)));
    let decimal = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
        .into_iter()
        .zip(-3..)
        .map(|(unit, power)| (unit, 1000f64.powi(power)));
    binary.chain(decimal).find_map(|(unit, factor)| Some(text.strip_suffix(unit)?.parse::<f64>().ok()? * factor))
}
