//! `git unit import`: merges objects as a cluster has them into a unit's files.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;

use super::input::ExternalInput;
use crate::base::{RepoPath, problem, shown};
use crate::format::{FormatRegistry, embedded};
use crate::kinds::{Kinds, without_server_fields};
use crate::resource::{FieldPath, ObjectName, name_items, pair_items};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Value;
use crate::unit::built_in::EditableResources;
use crate::unit::{Effects, FlagIntent, MutationSource, Record};

const NAMESPACE_KEYS: &[&str] = &["metadata", "namespace"];

/// Merges the input's objects into the unit at `dir`, and adds those that it lacks. Hand edits and pins are kept.
pub fn import(transaction: Transaction, dir: &RepoPath, input: &ExternalInput) -> Result<Outcome> {
    let formats = FormatRegistry::of_dir(transaction.repo, dir);
    let unit = transaction.unit_or_empty(dir)?;
    let file = input.parse(formats)?;
    transaction.refuse_inside_unit(&unit)?;
    if file.resources.iter().all(|resource| resource.resource_ref.name.is_none()) {
        let cause = format!("{} holds no Kubernetes object", input.describe());
        return Err(problem(cause, "give it the output of `kubectl get -o yaml`"));
    }

    let mut resources = EditableResources::of(&unit.content);
    let provenance = unit.hand_edits();
    for imported in &file.resources {
        let Some(name) = &imported.resource_ref.name else { continue };
        match find_objects(&resources, name)[..] {
            [] => {
                let as_written = file.node(imported).map_or(&imported.value, |node| &node.value);
                resources.add(formats, None, name, without_server_fields(name, as_written))?;
            }
            [index] => {
                let ours = &resources.items[index].old_value;
                let theirs = in_our_form(ours, without_server_fields(name, &file.with_whole_yaml_strings(imported)));
                let root = FieldPath::root(provenance.catalog.schema(Some(name)));
                resources.items[index].value = Some(overlay(ours, &theirs, &root));
            }
            _ => {
                let cause = format!("several files of {} have {name}", shown(dir));
                return Err(problem(cause, "import into the directory that has just one"));
            }
        }
    }

    let mut effects = Effects::default();
    let content = resources.written_around(&provenance, &mut effects)?;
    let mut next = unit.clone();
    if content.blobs() != unit.content.blobs() {
        let detail = Some(input.describe().to_owned());
        let record = Record { detail, ..transaction.record(MutationSource::Import, &unit) };
        next = unit.with_mutation(content, record, FlagIntent::TakenOnRequest)?;
    }
    let summary = format!("Import {} into {}", input.describe(), shown(dir));
    transaction.finish_with_triggers(WritePlan::of(&unit, &next, summary, effects)?)
}

/// The indices of the unit's objects that have this name. If none is in its namespace, those without a namespace
/// match, because a file may leave that to whoever applies it.
fn find_objects(resources: &EditableResources, name: &ObjectName) -> Vec<usize> {
    let in_namespace = |namespace: Option<&str>| {
        let is_match = |ours: &ObjectName| {
            (ours.group(), &ours.kind, &ours.name) == (name.group(), &name.kind, &name.name)
                && ours.namespace.as_deref() == namespace
        };
        let names = resources.items.iter().map(|item| item.resource.resource_ref.name.as_ref());
        names.positions(|ours| ours.is_some_and(is_match)).collect_vec()
    };
    let exact = in_namespace(name.namespace.as_deref());
    if !exact.is_empty() {
        return exact;
    }
    tracing::debug!(object = %name, "no object has this namespace, so one without a namespace may match");
    in_namespace(None)
}

/// Their object, written as ours is: without a namespace if ours has none, and with the keys that our Secret has in
/// `stringData` moved there. The server returns those in `data`, but `stringData` wins when both have a key.
fn in_our_form(ours: &Value, mut theirs: Value) -> Value {
    if ours.at(NAMESPACE_KEYS).is_none() {
        theirs = theirs.without(NAMESPACE_KEYS);
    }
    for (key, _) in ours.get("stringData").map_or(&[][..], Value::entries) {
        if let Some(text) = theirs.text_at(&["data", key]).and_then(decode_base64) {
            let moved = theirs.without(&["data", key]).with_at(&["stringData", key], Some(Value::string(text)));
            theirs = embedded::open(&moved, None);
        }
    }
    theirs
}

fn decode_base64(encoded: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()
}

/// Our value at `path`, with theirs written over it.
fn overlay(ours: &Value, theirs: &Value, path: &FieldPath) -> Value {
    if !ours.same_collection(theirs) {
        theirs.clone()
    } else if theirs.as_map().is_some() {
        overlay_map(ours, theirs, path)
    } else {
        overlay_list(ours, theirs, path)
    }
}

/// A server leaves out what is empty or false, so a key that theirs lacks goes only if one of theirs excludes it.
fn overlay_map(ours: &Value, theirs: &Value, path: &FieldPath) -> Value {
    let rules = Kinds::KUBERNETES.map_rules(&path.keys_and_items());
    let mut result = ours.clone();
    for (key, value) in ours.entries().iter().filter(|(key, _)| theirs.get(key).is_none()) {
        let mut their_entries = theirs.entries().iter();
        if their_entries
            .any(|(their_key, their_value)| rules.exclude_each_other((key, value), (their_key, their_value)))
        {
            result = result.with_at(&[key], None);
        }
    }
    for (key, their_value) in theirs.entries() {
        let value = match ours.get(key) {
            Some(our_value) => overlay(our_value, their_value, &path.key(key)),
            None => their_value.clone(),
        };
        result = result.with_at(&[key], Some(value));
    }
    result
}

/// The result has their items in their order. An item that only we have stays if it is a map with a key of its own.
fn overlay_list(ours: &Value, theirs: &Value, path: &FieldPath) -> Value {
    let our_items = ours.items();
    let pairing = pair_items(our_items, theirs.items(), path.schema(), path.field());
    let names = name_items(our_items, path.schema(), path.field());
    let mut items = Vec::new();
    for (their_item, our_index) in theirs.items().iter().zip(&pairing.old_of) {
        items.push(match *our_index {
            Some(index) => {
                let item_path = path.item(Some((index, &names[index], their_item)), &[]);
                overlay(&our_items[index], their_item, &item_path)
            }
            None => their_item.clone(),
        });
    }
    for index in pairing.free_old() {
        if names[index].is_key && our_items[index].as_map().is_some() {
            items.insert(index.min(items.len()), our_items[index].clone());
        }
    }
    Value::list(items, ours.tag())
}
