//! Chooses whether a text that is written to a field becomes a string, a number or a boolean.

use anyhow::Result;

use crate::base::problem;
use crate::format::yaml;
use crate::resource::{ResourceRef, address_of};
use crate::tree::{Path, ScalarKind, Step, Value};

/// The keys of fields that may hold either a number or a string, such as `maxSurge: 1` and `maxSurge: 25%`.
const NUMBER_OR_STRING_KEYS: &[&str] =
    &["maxUnavailable", "maxSurge", "minAvailable", "port", "targetPort", "cpu", "memory", "storage", "tag", "version"];
/// The keys of maps in which Kubernetes takes only strings.
const STRING_MAP_KEYS: &[&str] = &["labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData"];

/// Whether a text is spelled exactly as JSON prints it, as `3` and `true` are, and `03` and `yes` are not. Every
/// reader takes such a text for the same type.
pub fn is_canonical_json(text: &str) -> bool {
    text.parse::<serde_json::Value>().map(|json| json.to_string()).is_ok_and(|printed| printed == text)
}

/// The value that `text` becomes in a field that holds `old`. The field keeps its type, or this is an error.
pub fn typed_like(resource: &ResourceRef, path: &Path, old: &Value, text: &str) -> Result<Value> {
    let kind = apparent_kind(text);
    let may_be_string = NUMBER_OR_STRING_KEYS.contains(&key_from_end(path, 0));
    let mismatch = |old_type: &str| {
        let cause = format!("{} is {old_type}, and the value is not", address_of(resource, path));
        problem(cause, "to change its type, use the function set-json")
    };
    match old.kind() {
        Some(ScalarKind::String | ScalarKind::Unquoted) => Ok(Value::string(text)),
        Some(old_kind) if old_kind == kind && (is_canonical_json(text) || !may_be_string) => {
            Ok(Value::scalar(kind, text))
        }
        Some(ScalarKind::Number) if may_be_string => Ok(Value::string(text)),
        Some(ScalarKind::Number) => Err(mismatch("a number")),
        Some(ScalarKind::Bool) => Err(mismatch("true or false")),
        Some(_) => Ok(typed_for_new_field(resource, path, text)),
        None => Err(mismatch("a map or a list")),
    }
}

/// The value that `text` becomes in a field that is new or null: a number or a boolean only if it plainly is one.
pub fn typed_for_new_field(resource: &ResourceRef, path: &Path, text: &str) -> Value {
    if is_canonical_json(text) && !takes_only_strings(resource, path) {
        Value::scalar(apparent_kind(text), text)
    } else {
        Value::string(text)
    }
}

/// A link's value, converted to the type that its target must have. A target that is a string takes any type unless
/// Kubernetes forbids that, because the string may be a placeholder.
pub fn converted_for_field(resource: &ResourceRef, path: &Path, old: &Value, new: Value) -> Result<Value> {
    let converted = if takes_only_strings(resource, path) && old.is_field() {
        new.text().map(Value::string)
    } else if matches!(old.kind(), Some(ScalarKind::Number | ScalarKind::Bool)) && old.kind() != new.kind() {
        new.text().and_then(|text| typed_like(resource, path, old, text).ok())
    } else {
        Some(new)
    };
    converted.ok_or_else(|| {
        let cause = format!("{} cannot take a value of its source's type", address_of(resource, path));
        problem(cause, "point the link at another field, or give it a token")
    })
}

/// Whether YAML reads the unquoted text as a number, as a boolean, or as neither.
fn apparent_kind(text: &str) -> ScalarKind {
    match yaml::kind_of(text) {
        kind @ (ScalarKind::Number | ScalarKind::Bool) => kind,
        _ => ScalarKind::String,
    }
}

/// Whether Kubernetes takes nothing but a string at the path.
fn takes_only_strings(resource: &ResourceRef, path: &Path) -> bool {
    let is_in_string_map = STRING_MAP_KEYS.contains(&key_from_end(path, 1));
    let is_variable = key_from_end(path, 0) == "value" && key_from_end(path, 2) == "env";
    resource.name.is_some() && (is_in_string_map || is_variable)
}

/// The key that is so many steps before the path's last one. It is empty if that step is a list's item.
fn key_from_end(path: &Path, steps: usize) -> &str {
    match path.0.iter().rev().nth(steps) {
        Some(Step::Key(key)) => key,
        _ => "",
    }
}
