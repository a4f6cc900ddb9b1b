//! Reads and rewrites an object's `managedFields`, in which the server records who set which field.
//!
//! Each entry there names a manager, and has a *field set*: a tree of maps, whose keys are `f:NAME` for a field and
//! `k:KEYS`, `v:VALUE` or `i:INDEX` for an item of a list.

use itertools::Itertools;
use serde_json::json;

use super::cluster::LiveObject;
use crate::tree::Step;

const LAST_APPLIED: &str = "f:kubectl.kubernetes.io/last-applied-configuration";

fn entries(live: &LiveObject) -> &[LiveObject] {
    live["metadata"]["managedFields"].as_array().map_or(&[], Vec::as_slice)
}

fn is_client_side_apply(entry: &LiveObject) -> bool {
    let has_last_applied = !entry["fieldsV1"]["f:metadata"]["f:annotations"][LAST_APPLIED].is_null();
    entry["subresource"].is_null()
        && entry["operation"] == "Update"
        && (has_last_applied || entry["manager"] == "kubectl-client-side-apply")
}

fn is_server_side_apply_by(manager: &str, entry: &LiveObject) -> bool {
    entry["subresource"].is_null() && entry["operation"] == "Apply" && entry["manager"] == manager
}

/// The patch that gives `manager` the fields of any client-side apply, so that leaving one of them out removes it.
///
/// It also turns a Secret's `stringData` fields into the `data` fields that are stored. None if neither is needed.
pub fn takeover_patch(live: &LiveObject, manager: &str) -> Option<LiveObject> {
    let (client_side, others): (Vec<_>, Vec<_>) = entries(live).iter().partition(|entry| is_client_side_apply(entry));
    let (ours, others): (Vec<_>, Vec<_>) =
        others.into_iter().partition(|entry| is_server_side_apply_by(manager, entry));
    let is_secret = live["kind"] == "Secret";
    let we_own_string_data =
        is_secret && ours.first().is_some_and(|entry| entry["fieldsV1"]["f:stringData"].is_object());
    if client_side.is_empty() && !we_own_string_data {
        return None;
    }
    let mut merged = (*ours.first().or(client_side.first())?).clone();
    for entry in client_side {
        // The fields of another API version cannot be joined with these.
        if entry["apiVersion"] == merged["apiVersion"] {
            add_field_set(&mut merged["fieldsV1"], &entry["fieldsV1"]);
        }
    }
    if let Some(field_set) = merged["fieldsV1"].as_object_mut()
        && is_secret
        && let Some(string_data) = field_set.remove("f:stringData")
    {
        add_field_set(&mut merged["fieldsV1"], &json!({"f:data": string_data}));
    }
    merged["manager"] = manager.into();
    merged["operation"] = "Apply".into();
    let entries = others.into_iter().chain([&merged]).collect_vec();
    Some(json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": entries}}))
}

/// Adds the members of one field set to another. An empty map is a member. A member that has others below it is written
/// with the key `.` beside them.
fn add_field_set(set: &mut LiveObject, other: &LiveObject) {
    let (Some(set), Some(other)) = (set.as_object_mut(), other.as_object()) else { return };
    if set.is_empty() != other.is_empty() {
        set.insert(".".into(), json!({}));
    }
    for (key, child) in other {
        add_field_set(set.entry(key).or_insert_with(|| child.clone()), child);
    }
}

/// The manager that last set the field at a path of keys and indices.
pub fn manager_of<'a>(live: &'a LiveObject, path: &[Step]) -> Option<&'a str> {
    let owners = entries(live).iter().filter(|entry| covers(&entry["fieldsV1"], live, path));
    owners.max_by_key(|entry| entry["time"].as_str())?["manager"].as_str()
}

/// Whether a field set of `value` has the path, or has as one field a list or map that the path leads into.
fn covers(field_set: &LiveObject, value: &LiveObject, path: &[Step]) -> bool {
    let Some(members) = field_set.as_object() else { return false };
    let Some((step, rest)) = path.split_first() else { return true };
    match step {
        _ if members.is_empty() => true,
        Step::Key(key) => covers(&field_set[format!("f:{key}")], &value[&**key], rest),
        Step::Index(index) => {
            let item = &value[index];
            members.iter().any(|(name, item_set)| names_item(name, *index, item) && covers(item_set, item, rest))
        }
        _ => false,
    }
}

/// Whether a key of a field set, such as `k:{"name":"app"}`, stands for the list item at an index.
fn names_item(name: &str, index: usize, item: &LiveObject) -> bool {
    let Some((form, json)) = name.split_once(':') else { return false };
    match (form, json.parse::<LiveObject>()) {
        ("k", Ok(LiveObject::Object(keys))) => keys.iter().all(|(key, value)| item[key] == *value),
        ("v", Ok(value)) => *item == value,
        ("i", Ok(number)) => number == index,
        _ => false,
    }
}
