//! The functions `set`, `set-json` and `delete`, which take an address.

use anyhow::Result;
use itertools::Itertools;

use super::data::EditableResources;
use crate::base::problem;
use crate::format::FormatRegistry;
use crate::resource::{AddressMatch, ResourceRef, Snapshot, address_of, reach};
use crate::tree::{Address, Path, ScalarKind, Step, Value};
use crate::unit::{UnitProvenance, addresses};

/// Who calls a built-in function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    User,
    /// It runs again and again, so it is no error that its work is done.
    Trigger,
}

/// Fields that hold a number in one file and a text in the next.
const NUMBER_OR_TEXT: &[&str] =
    &["maxUnavailable", "maxSurge", "minAvailable", "port", "targetPort", "cpu", "memory", "storage", "tag", "version"];
/// Maps whose values Kubernetes wants as strings.
const OF_STRINGS: &[&str] = &["labels", "annotations", "matchLabels", "nodeSelector", "data", "stringData"];

/// Each place that an address names: the resource's position, and the keys and indices within it.
fn places(provenance: &UnitProvenance, content: &Snapshot, address: &Address) -> Vec<(usize, Path)> {
    let found = addresses::matches(provenance, content, address).into_iter().filter(|(_, it)| it.field.value.is_some());
    let place =
        |(resource_provenance, field_provenance): (&crate::unit::ResourceProvenance, &crate::unit::FieldProvenance)| {
            let (resource_refs, field_path) = (resource_provenance.resource_refs(), &field_provenance.field.field_path);
            let top = field_path
                .ancestors()
                .filter(|it| reach(address, &resource_refs, it) == AddressMatch::Covers)
                .last()
                .unwrap_or(field_path);
            Some((provenance.position(&resource_provenance.resource_ref)?, top.positions()))
        };
    found.filter_map(place).dedup().collect()
}

fn unmatched(provenance: &UnitProvenance, content: &Snapshot, address: &Address) -> anyhow::Error {
    addresses::require(provenance, content, address)
        .err()
        .unwrap_or_else(|| problem(format!("`{address}` is not there"), "it was deleted earlier"))
}

fn refuse_several(data: &EditableResources, address: &Address, places: &[(usize, Path)]) -> Result<()> {
    let named = |(at, path): &(usize, Path)| {
        format!("{} in {}", address_of(&data.items[*at].resource.resource_ref, path), data.items[*at].file.path)
    };
    match places.len() > 1 && !address.is_glob() {
        true => Err(problem(
            format!("`{address}` matches {} places", places.len()),
            format!("name one of {}, or use `*` for all", places.iter().take(4).map(named).join(", ")),
        )),
        false => Ok(()),
    }
}

/// For a trigger, it is no error if it is gone already.
pub fn delete(
    data: &mut EditableResources,
    provenance: &UnitProvenance,
    content: &Snapshot,
    address: &Address,
    caller: Caller,
) -> Result<()> {
    let places = places(provenance, content, address);
    if places.is_empty() && caller == Caller::User {
        return Err(unmatched(provenance, content, address));
    }
    refuse_several(data, address, &places)?;
    // From the end, so that no index moves before its turn.
    for (at, path) in places.into_iter().rev() {
        let value = &mut data.items[at].value;
        *value = value.take().filter(|_| !path.0.is_empty()).map(|it| it.with(&path.0, None));
    }
    Ok(())
}

/// `json` is the value if it was given with its type; else `text` takes the type that fits.
pub fn set(
    data: &mut EditableResources,
    provenance: &UnitProvenance,
    content: &Snapshot,
    address: &Address,
    text: &str,
    json: Option<Value>,
) -> Result<()> {
    let mut places = places(provenance, content, address);
    if places.is_empty() {
        let keys_only = |(resource_provenance, known, rest): (
            &crate::unit::ResourceProvenance,
            &crate::resource::FieldPath,
            &[Step],
        )| {
            let at = provenance
                .position(&resource_provenance.resource_ref)
                .filter(|_| rest.iter().all(|step| matches!(step, Step::Key(_))))?;
            Some((at, Path([&known.positions().0, rest].concat())))
        };
        places = addresses::vacancies(provenance, address).into_iter().filter_map(keys_only).collect();
    }
    if places.is_empty() {
        return Err(unmatched(provenance, content, address));
    }
    refuse_several(data, address, &places)?;
    for (at, path) in places {
        let item = &mut data.items[at];
        let Some(whole) = &item.value else { continue };
        let inner = path
            .0
            .iter()
            .rev()
            .skip(1)
            .find_map(|step| if let Step::Key(key) = step { FormatRegistry::NAMES_ONLY.of(key) } else { None });
        let is_typed = inner.or(item.file.format).is_some_and(|format| format.has_types());
        let old = whole.find(&path.0);
        let text = with_flag(address, old, text);
        let new = json.clone().map_or_else(|| typed(&item.resource.resource_ref, &path, old, &text, is_typed), Ok)?;
        item.value = Some(whole.with(&path.0, Some(new)));
    }
    Ok(())
}

/// Where an address such as `args[--port]` names `--port=80`, a bare value is meant for that flag.
fn with_flag(address: &Address, old: Option<&Value>, text: &str) -> String {
    let by_flag = address.readings.iter().any(|it| matches!(it.path.0.last(), Some(Step::Flag { operand: false, .. })));
    match old.and_then(Value::text).and_then(|old| old.split_once('=')) {
        Some((flag, _)) if by_flag && !text.starts_with(flag) && !text.starts_with("--") => format!("{flag}={text}"),
        _ => text.to_owned(),
    }
}

/// Whether a number or a flag is spelled in the one way that every reader takes for one.
pub fn is_plain(text: &str) -> bool {
    text.parse::<serde_json::Value>().map(|json| json.to_string()).is_ok_and(|printed| printed == text)
}

/// The key so many steps from the path's end; nothing for a list's item.
fn key_of(path: &Path, from_end: usize) -> &str {
    match path.0.iter().rev().nth(from_end) {
        Some(Step::Key(key)) => key,
        _ => "",
    }
}

/// Whether Kubernetes takes nothing but a string there.
fn is_for_string(resource_ref: &ResourceRef, path: &Path) -> bool {
    let key = |from_end| key_of(path, from_end);
    resource_ref.name.is_some() && (OF_STRINGS.contains(&key(1)) || key(0) == "value" && key(2) == "env")
}

/// A value from elsewhere, in the type that the field must have. Any other string may be a placeholder for anything.
pub fn fitted(resource_ref: &ResourceRef, path: &Path, old: &Value, new: Value) -> Result<Value> {
    let is_for_string = is_for_string(resource_ref, path) && old.is_field();
    let is_fixed =
        is_for_string || matches!(old.kind(), Some(ScalarKind::Number | ScalarKind::Bool)) && old.kind() != new.kind();
    let fitted = match new.text() {
        _ if !is_fixed => return Ok(new),
        Some(text) if is_for_string => Some(Value::string(text)),
        text => text.and_then(|text| typed(resource_ref, path, Some(old), text, true).ok()),
    };
    fitted.ok_or_else(|| {
        let cause = format!("{} cannot take a value of its source's type", address_of(resource_ref, path));
        problem(cause, "point the link at another field, or give it a token")
    })
}

/// A text stays a text unless the field is a number or a flag, or is new and the text plainly is one.
fn typed(resource_ref: &ResourceRef, path: &Path, old: Option<&Value>, text: &str, has_types: bool) -> Result<Value> {
    let key = |from_end| key_of(path, from_end);
    let kind = Some(crate::format::yaml::kind_of(text))
        .filter(|kind| matches!(kind, ScalarKind::Number | ScalarKind::Bool))
        .unwrap_or(ScalarKind::String);
    let is_plain = is_plain(text);
    let wants_string = !has_types || is_for_string(resource_ref, path);
    let wrong = |what: &str| {
        problem(
            format!("{} is {what}, and the value is not", address_of(resource_ref, path)),
            "to change its type, use the function set-json",
        )
    };
    match old.map(Value::kind) {
        Some(Some(ScalarKind::String | ScalarKind::Unquoted)) => Ok(Value::string(text)),
        Some(Some(own)) if own == kind && (is_plain || !NUMBER_OR_TEXT.contains(&key(0))) => {
            Ok(Value::scalar(kind, text))
        }
        Some(Some(ScalarKind::Number)) if NUMBER_OR_TEXT.contains(&key(0)) => Ok(Value::string(text)),
        Some(Some(ScalarKind::Number)) => Err(wrong("a number")),
        Some(Some(ScalarKind::Bool)) => Err(wrong("true or false")),
        Some(None) => Err(wrong("a map or a list")),
        _ => Ok(Value::scalar(if is_plain && !wants_string { kind } else { ScalarKind::String }, text)),
    }
}
