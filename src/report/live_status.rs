//! `git unit live status`: the state of a package in its cluster.

use std::io;

use itertools::Itertools;
use serde_json::json;

use super::json::{CommitJson, JSON_VERSION};
use super::options::Detail;
use super::screen::{BAD, BOLD, DIM, PLAIN, Screen};
use super::words::count;
use crate::live::{Drift, LiveStatus, ObjectStatus};
use crate::resource::{Masking, ObjectId, brief};
use crate::tree::Value;

/// An object's kind and group as kubectl prints them: `deployment.apps`.
pub fn kubectl_kind(id: &ObjectId) -> String {
    [&id.kind, &id.group].iter().filter(|part| !part.is_empty()).join(".").to_lowercase()
}

/// The line that gives the state of one object of an inventory.
pub fn object_status_line(inventory: &str, object: &ObjectStatus) -> String {
    let ObjectStatus { id, state, message, .. } = object;
    let note = match (object.is_listed, &object.file) {
        (false, _) => " (not in the inventory)",
        (_, None) => " (no longer in the package)",
        _ => "",
    };
    format!("{inventory}/{}/{}/{} is {state:?}: {message}{note}", kubectl_kind(id), id.namespace, id.name)
}

/// Prints the objects' states and the fields that have drifted. [`Detail::Brief`] leaves the states out, for a caller
/// that has shown them as they changed.
pub fn live_status(screen: &mut Screen, status: &LiveStatus, detail: Detail) -> io::Result<()> {
    if status.objects.is_empty() {
        return screen.line("Neither the package nor its inventory has any object.", PLAIN);
    }
    if detail == Detail::Full {
        for object in &status.objects {
            screen.line(&object_status_line(&status.inventory, object), PLAIN)?;
        }
    }
    let drifted_fields = status.objects.iter().map(|object| object.drifts.len()).sum();
    if drifted_fields > 0 {
        screen.blank()?;
        screen.line(&format!("Drifted from Git: {}", count(drifted_fields, "field")), BAD)?;
    }
    for object in status.objects.iter().filter(|object| !object.drifts.is_empty()) {
        screen.line(&format!("  {}  {}", object.id, object.file.as_deref().unwrap_or("")), BOLD)?;
        for drift in &object.drifts {
            print_drift(screen, drift)?;
        }
    }
    Ok(())
}

/// One of a drift's two values, as it may be shown.
fn masked(drift: &Drift, value: &Option<Value>, masking: Masking) -> Option<Value> {
    value.as_ref().map(|value| masking.value(&drift.resource_ref, &drift.field_path, value))
}

fn print_drift(screen: &mut Screen, drift: &Drift) -> io::Result<()> {
    let describe =
        |value: &Option<Value>| masked(drift, value, Masking::Full).as_ref().map_or("(absent)".to_owned(), brief);
    let set_by = match &drift.commit {
        Some(commit) => format!("  [{} {}: {}]", commit.id.short(), commit.author, commit.summary),
        None if drift.here.is_some() => "  [not committed]".to_owned(),
        None => String::new(),
    };
    let manager = drift.manager.as_ref().map_or(String::new(), |name| format!("  [{name}]"));
    screen.line(&format!("    {}", Masking::Full.path(&drift.resource_ref, &drift.field_path)), PLAIN)?;
    screen.line(&format!("      Git      {}{set_by}", describe(&drift.here)), DIM)?;
    screen.line(&format!("      cluster  {}{manager}", describe(&drift.there)), DIM)
}

/// Prints the objects' states and their drift as JSON.
pub fn live_status_json(screen: &mut Screen, status: &LiveStatus) -> io::Result<()> {
    let objects = status.objects.iter().map(object_json).collect_vec();
    screen.json(&json!({"version": JSON_VERSION, "inventory": status.inventory, "objects": objects}))
}

fn object_json(object: &ObjectStatus) -> serde_json::Value {
    json!({
        "group": object.id.group,
        "kind": object.id.kind,
        "namespace": object.id.namespace,
        "name": object.id.name,
        "file": object.file,
        "listed": object.is_listed,
        "status": object.state,
        "message": object.message,
        "drift": object.drifts.iter().map(drift_json).collect_vec(),
    })
}

fn drift_json(drift: &Drift) -> serde_json::Value {
    json!({
        "path": Masking::Certain.path(&drift.resource_ref, &drift.field_path),
        "value": masked(drift, &drift.here, Masking::Certain),
        "live": masked(drift, &drift.there, Masking::Certain),
        "set_by": drift.commit.as_ref().map(CommitJson::of),
        "manager": drift.manager,
    })
}
