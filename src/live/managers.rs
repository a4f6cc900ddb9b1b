//! An object's `managedFields`: who set which field.

use itertools::Itertools;
use serde_json::json;

use super::LiveObject;
use crate::tree::Step;

const LAST_APPLIED: &str = "f:kubectl.kubernetes.io/last-applied-configuration";

fn entries(live: &LiveObject) -> &[LiveObject] {
    live["metadata"]["managedFields"].as_array().map_or(&[], Vec::as_slice)
}

/// The patch that gives `manager` the fields of any client-side apply, so that leaving one out removes it.
pub fn takeover(live: &LiveObject, manager: &str) -> Option<LiveObject> {
    let is_whole = |entry: &LiveObject| entry["subresource"].is_null();
    let is_client_side = |entry: &&LiveObject| {
        let has_record = !entry["fieldsV1"]["f:metadata"]["f:annotations"][LAST_APPLIED].is_null();
        is_whole(entry)
            && entry["operation"] == "Update"
            && (has_record || entry["manager"] == "kubectl-client-side-apply")
    };
    let is_ours = |entry: &&LiveObject| is_whole(entry) && entry["operation"] == "Apply" && entry["manager"] == manager;
    let (theirs, others): (Vec<_>, Vec<_>) = entries(live).iter().partition(is_client_side);
    let (ours, others): (Vec<_>, Vec<_>) = others.into_iter().partition(is_ours);
    let has_texts = |entry: &&&LiveObject| entry["fieldsV1"]["f:stringData"].is_object() && live["kind"] == "Secret";
    let first = theirs.first().or(ours.first().filter(has_texts))?;
    let mut merged = (*ours.first().unwrap_or(first)).clone();
    // Fields of another API version cannot be joined with these.
    for entry in theirs.iter().filter(|entry| entry["apiVersion"] == merged["apiVersion"]).collect_vec() {
        unite(&mut merged["fieldsV1"], &entry["fieldsV1"]);
    }
    // What was applied as a Secret's `stringData` is kept as its `data`.
    let set = merged["fieldsV1"].as_object_mut().filter(|_| live["kind"] == "Secret");
    if let Some(texts) = set.and_then(|set| set.remove("f:stringData")) {
        unite(&mut merged["fieldsV1"], &json!({"f:data": texts}));
    }
    (merged["manager"], merged["operation"]) = (manager.into(), "Apply".into());
    let all = others.into_iter().chain([&merged]).collect_vec();
    Some(json!({"metadata": {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": all}}))
}

/// In a set of fields, an empty map is a member, and `.` is a member that has others below it.
fn unite(set: &mut LiveObject, other: &LiveObject) {
    let (Some(set), Some(other)) = (set.as_object_mut(), other.as_object()) else { return };
    if set.is_empty() != other.is_empty() {
        set.insert(".".into(), json!({}));
    }
    for (key, child) in other {
        unite(set.entry(key).or_insert_with(|| child.clone()), child);
    }
}

/// The manager that last set what is at a path of keys and indices, or the list or map that holds it as one value.
pub fn of_field<'a>(live: &'a LiveObject, path: &[Step]) -> Option<&'a str> {
    let owners = entries(live).iter().filter(|entry| holds(&entry["fieldsV1"], live, path));
    owners.max_by_key(|entry| entry["time"].as_str())?["manager"].as_str()
}

fn holds(set: &LiveObject, value: &LiveObject, path: &[Step]) -> bool {
    let (Some(members), Some((step, rest))) = (set.as_object(), path.split_first()) else { return set.is_object() };
    let is_member =
        |name: &str, index: usize| match name.split_once(':').map(|(form, text)| (form, text.parse::<LiveObject>())) {
            Some(("k", Ok(LiveObject::Object(keys)))) => keys.iter().all(|(key, own)| value[index][key] == *own),
            Some(("v", Ok(own))) => value[index] == own,
            Some(("i", Ok(own))) => own == index,
            _ => false,
        };
    match step {
        _ if members.is_empty() => true,
        Step::Key(key) => holds(&set[format!("f:{key}")], &value[&**key], rest),
        Step::Index(index) => {
            members.iter().any(|(name, set)| is_member(name, *index) && holds(set, &value[index], rest))
        }
        _ => false,
    }
}
