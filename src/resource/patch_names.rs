//! What a merge calls the inline patches in a list, as in `patches[target=Deployment/web]`.
//!
//! A withheld change is found again by its path. A patch's text changes with any field in it, and its index with any
//! patch before it, so it goes by what it patches. Records store these names, so they are a part of the file format.

use itertools::Itertools;

use super::item_names::{ItemName, name_items};
use crate::format::embedded::open_yaml_string;
use crate::kinds::{ObjectName, Schema};
use crate::tree::{Path, Step, Value};

const TARGET: &str = "target";

/// As [`name_items`], for items whose strings are not opened. A patch that shares its target goes by its index.
pub fn name_items_and_patches(items: &[Value], schema: &Schema, field: &str) -> Vec<ItemName> {
    let mut names = name_items(items, schema, field);
    if !matches!(field, "patches" | "patchesJson6902") {
        return names;
    }
    let targets = items.iter().map(target_of).collect_vec();
    let counts = targets.iter().flatten().counts();
    for (position, (name, target)) in names.iter_mut().zip(&targets).enumerate() {
        if let Some(target) = target.as_ref().filter(|_| !name.is_key) {
            name.stable = if counts[target] == 1 { Step::select(TARGET, target) } else { Step::Index(position) };
        }
    }
    names
}

/// A list's item with the data of its inline patch in place of the text. It is `None` if that text does not parse.
pub fn with_patch_opened(item: &Value) -> Option<Value> {
    match item.get("patch").filter(|patch| patch.text().is_some()) {
        Some(patch) => Some(item.with_at(&["patch"], Some(open_yaml_string(patch)?))),
        None => Some(item.clone()),
    }
}

/// Whether a path names a patch by its target.
pub fn names_patch_by_target(path: &Path) -> bool {
    path.0.iter().any(is_named_by_target)
}

/// Whether a step names a patch by its target.
pub fn is_named_by_target(step: &Step) -> bool {
    matches!(step, Step::Select(fields) if fields.iter().any(|(key, _)| &**key == TARGET))
}

/// The values of an inline patch's `target` in the order of their keys, or else the kind and name that the patch states.
fn target_of(item: &Value) -> Option<String> {
    let patch = item.get("patch").filter(|patch| patch.text().is_some())?;
    if let Some(target) = item.get(TARGET).and_then(Value::as_map) {
        return Some(target.sorted().filter_map(|(_, value)| value.text()).join("/"));
    }
    let name = ObjectName::of(&open_yaml_string(patch)?)?;
    Some(format!("{}/{}", name.kind, name.name))
}
