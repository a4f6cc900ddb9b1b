//! The function `search-replace`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::editable::EditableResources;
use super::kustomization::is_for_kustomize;
use super::set_and_delete::Caller;
use crate::base::{join, parents};
use crate::tree::{ScalarKind, Value, ValueData};

/// The keys that say what type an object has, or what type a reference is to.
const TYPE_KEYS: [&str; 4] = ["apiVersion", "apiGroup", "apiGroups", "kind"];

/// Replaces text in every string, and so in the names of objects too.
///
/// A trigger or a rewrite that replaces `app` by `app-prod` must not make `app-prod-prod`, so it passes over the text that
/// is already replaced. A rewrite meets files that nobody has seen yet, so it also leaves what it would break: types, as in
/// `apps/v1`, and the paths in a kustomization, since no file is renamed.
pub fn search_replace(resources: &mut EditableResources, from: &str, to: &str, caller: Caller) {
    let would_repeat = caller != Caller::User && to.contains(from);
    let replace = |text: &str| {
        if would_repeat { text.split(to).map(|part| part.replace(from, to)).join(to) } else { text.replace(from, to) }
    };
    let is_rewrite = caller == Caller::Rewrite;
    let files = resources.content.files.keys();
    let paths: FxHashSet<&str> = files.flat_map(|file| parents(file).chain([&**file])).collect();
    resources.each_resource(|resource_ref, value| {
        let skipped_keys = if is_rewrite && value.get("apiVersion").is_some() { &TYPE_KEYS[..] } else { &[] };
        if !is_rewrite || !is_for_kustomize(&resource_ref.file, value) {
            return map_strings(value, skipped_keys, &replace);
        }
        let dir = resource_ref.file.rsplit_once('/').map_or("", |(dir, _)| dir);
        let replace_unless_path = |text: &str| {
            // A generator's file may be written `KEY=PATH`.
            let path = text.rsplit('=').next().unwrap_or(text).trim_start_matches("./").trim_end_matches('/');
            let is_path = path.starts_with("../") || paths.contains(&*join(dir, path));
            if is_path { text.to_owned() } else { replace(text) }
        };
        map_strings_but_names(value, skipped_keys, &replace_unless_path, &replace)
    });
    resources.pass_over_unread(|text| replace(text) != text);
}

/// As [`map_strings`] with `change`, but names get `change_name`, since a name may equal that of a directory.
fn map_strings_but_names(
    value: &Value,
    skipped_keys: &[&str],
    change: &dyn Fn(&str) -> String,
    change_name: &dyn Fn(&str) -> String,
) -> Value {
    if value.is_field() {
        return map_strings(value, skipped_keys, change);
    }
    value.map_children(|key, child| match key {
        _ if skipped_keys.contains(&key) => child.clone(),
        "name" | "namespace" | "pairs" | "literals" | "commonLabels" => map_strings(child, &[], change_name),
        _ => map_strings_but_names(child, skipped_keys, change, change_name),
    })
}

fn map_strings(value: &Value, skipped_keys: &[&str], change: &dyn Fn(&str) -> String) -> Value {
    if let (Some(ScalarKind::String), Some(text)) = (value.kind(), value.text()) {
        return Value::tagged(ValueData::Scalar(ScalarKind::String, change(text).into()), value.tag());
    }
    value.map_children(|key, child| {
        if skipped_keys.contains(&key) { child.clone() } else { map_strings(child, skipped_keys, change) }
    })
}
