//! The functions `set`, `set-json` and `delete`, which take an address.

use anyhow::Result;
use itertools::Itertools;

use super::editable::{EditableResource, EditableResources, Place};
use super::scalar_types::{typed_for_new_field, typed_like};
use crate::base::problem;
use crate::format::FormatRegistry;
use crate::resource::{AddressMatch, Snapshot, address_of, match_path};
use crate::tree::{Address, Path, ScalarKind, Step, Value};
use crate::unit::addresses;
use crate::unit::provenance::UnitProvenance;

/// Who calls a built-in function.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    User,
    /// A trigger runs with every change, so it is no error that its work is already done.
    Trigger,
    /// A rewrite meets every version of upstream, so it is no error that one has nothing for it to change.
    Rewrite,
}

/// What to write at an address.
pub enum NewValue<'a> {
    /// A text, which takes the type that fits the field.
    Text(&'a str),
    /// A value that was given with its type.
    Typed(Value),
}

/// Deletes what the address names. An address with an empty path deletes the whole resource.
pub fn delete(
    resources: &mut EditableResources,
    provenance: &UnitProvenance,
    address: &Address,
    caller: Caller,
) -> Result<()> {
    let places = existing_places(provenance, resources.content, address);
    if places.is_empty() && caller == Caller::User {
        return Err(no_match_error(provenance, resources.content, address));
    }
    refuse_ambiguous(resources, address, &places)?;
    // Deleting an item shifts those after it, so the last goes first.
    for place in places.into_iter().rev() {
        let item = &mut resources.items[place.resource];
        if place.path.0.is_empty() {
            item.value = None;
        } else {
            item.put(&place.path, None)?;
        }
    }
    Ok(())
}

/// Writes a value wherever the address matches. If it matches nothing, the keys that it names are added.
pub fn set(
    resources: &mut EditableResources,
    provenance: &UnitProvenance,
    address: &Address,
    value: &NewValue,
    caller: Caller,
) -> Result<()> {
    let mut places = existing_places(provenance, resources.content, address);
    if places.is_empty() {
        tracing::debug!("the address matches no field, so its keys are to be added");
        places = new_places(provenance, address);
    }
    if places.is_empty() && caller != Caller::Rewrite {
        return Err(no_match_error(provenance, resources.content, address));
    }
    refuse_ambiguous(resources, address, &places)?;
    for Place { resource, path } in places {
        let item = &mut resources.items[resource];
        let old = item.find(&path);
        let old = old.as_ref();
        let new = match value {
            NewValue::Typed(value) => value.clone(),
            NewValue::Text(text) => typed(item, &path, old, &with_flag(address, old, text))?,
        };
        item.put(&path, Some(new))?;
    }
    Ok(())
}

/// The places that an address names. For a map or a list, that is the collection and not each field in it.
fn existing_places(provenance: &UnitProvenance, content: &Snapshot, address: &Address) -> Vec<Place> {
    let mut places = Vec::new();
    for (resource, field) in addresses::matches(provenance, content, address) {
        if field.field.value.is_none() {
            continue;
        }
        let Some(index) = provenance.position(&resource.resource_ref) else { continue };
        let names = resource.resource_refs();
        let field_path = &field.field.field_path;
        let covered = field_path.ancestors().filter(|path| match_path(address, &names, path) == AddressMatch::Covers);
        let outermost = covered.last().unwrap_or(field_path);
        places.push(Place { resource: index, path: outermost.index_path() });
    }
    places.dedup();
    places
}

/// The places that an address would name once some keys were added. A list's item is never added.
fn new_places(provenance: &UnitProvenance, address: &Address) -> Vec<Place> {
    let mut places = Vec::new();
    for (resource, existing_path, missing_steps) in addresses::vacancies(provenance, address) {
        if missing_steps.iter().all(|step| matches!(step, Step::Key(_)))
            && let Some(index) = provenance.position(&resource.resource_ref)
        {
            places.push(Place { resource: index, path: Path([&existing_path.index_path().0, missing_steps].concat()) });
        }
    }
    places
}

fn no_match_error(provenance: &UnitProvenance, content: &Snapshot, address: &Address) -> anyhow::Error {
    match addresses::require(provenance, content, address) {
        Err(error) => error,
        Ok(_) => problem(format!("`{address}` is not there"), "it was deleted earlier"),
    }
}

/// Only an address with a `*` may match several places.
fn refuse_ambiguous(resources: &EditableResources, address: &Address, places: &[Place]) -> Result<()> {
    if places.len() <= 1 || address.is_glob() {
        return Ok(());
    }
    let describe = |place: &Place| {
        let item = &resources.items[place.resource];
        format!("{} in {}", address_of(&item.resource.resource_ref, &place.path), item.file.path)
    };
    Err(problem(
        format!("`{address}` matches {} places", places.len()),
        format!("name one of {}, or use `*` for all", places.iter().take(4).map(describe).join(", ")),
    ))
}

/// Where an address such as `args[--port]` names `--port=80`, the text `81` stands for `--port=81`.
fn with_flag(address: &Address, old: Option<&Value>, text: &str) -> String {
    let mut last_steps = address.readings.iter().filter_map(|reading| reading.path.0.last());
    let names_flag = last_steps.any(|step| matches!(step, Step::Flag { operand: false, .. }));
    match old.and_then(Value::text).and_then(|old| old.split_once('=')) {
        Some((flag, _)) if names_flag && !text.starts_with(flag) && !text.starts_with("--") => format!("{flag}={text}"),
        _ => text.to_owned(),
    }
}

/// The value that `text` becomes at a path of the resource, where `old` is.
fn typed(item: &EditableResource, path: &Path, old: Option<&Value>, text: &str) -> Result<Value> {
    let resource = &item.resource.resource_ref;
    match old {
        Some(old) if old.kind() != Some(ScalarKind::Null) => typed_like(resource, path, old, text),
        _ if format_has_types(item, path) => Ok(typed_for_new_field(resource, path, text)),
        _ => Ok(Value::string(text)),
    }
}

/// Whether the format at the path tells numbers from strings. Below a key such as `app.properties`, that is the
/// embedded format and not the file's.
fn format_has_types(item: &EditableResource, path: &Path) -> bool {
    let embedded_format = path.0.iter().rev().skip(1).find_map(|step| match step {
        Step::Key(key) => FormatRegistry::NAMES_ONLY.of(key),
        _ => None,
    });
    embedded_format.or(item.file.format).is_some_and(|format| format.has_types())
}
