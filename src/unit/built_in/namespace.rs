//! The function `set-namespace`.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::editable::EditableResources;
use super::kustomization::is_for_kustomize;
use super::set_and_delete::Caller;
use crate::kinds::well_known::{DEFINITION_KIND, SERVICE_ACCOUNT_KIND, SUBJECTS_KEY};
use crate::resource::{ObjectName, is_cluster_scoped};
use crate::tree::Value;

/// The keys under which a kustomization makes objects that no file holds.
const GENERATOR_KEYS: [&str; 2] = ["configMapGenerator", "secretGenerator"];

/// The keys under which a kustomization lists patches, which may choose their targets by namespace.
const PATCH_KEYS: [&str; 2] = ["patches", "patchesJson6902"];

/// Moves every namespaced object, and every kustomization. A role binding's subject moves too if it is one of the unit's
/// service accounts. A rewrite also renames the unit's Namespace, if it has just one.
pub fn set_namespace(resources: &mut EditableResources, namespace: &str, caller: Caller) {
    let mut cluster_scoped_kinds = FxHashSet::<&str>::default();
    let (mut accounts, mut namespaces, mut old_namespaces) = (Vec::new(), Vec::new(), FxHashSet::<&str>::default());
    for resource in resources.items.iter().map(|item| item.resource) {
        let Some(name) = &resource.resource_ref.name else { continue };
        old_namespaces.extend(name.namespace.as_deref());
        match &*name.kind {
            SERVICE_ACCOUNT_KIND => accounts.push(name),
            "Namespace" if name.group().is_empty() => namespaces.push(name),
            DEFINITION_KIND if resource.value.text_at(&["spec", "scope"]) == Some("Cluster") => {
                cluster_scoped_kinds.extend(resource.value.text_at(&["spec", "names", "kind"]));
            }
            _ => {}
        }
    }
    let renamed = namespaces.into_iter().exactly_one().ok().filter(|_| caller == Caller::Rewrite);
    let new = || Some(Value::string(namespace));
    let move_subject = |_: &str, subject: &Value| {
        let is_ours = accounts.iter().any(|account| names_account(subject, account));
        if is_ours { subject.with_at(&["namespace"], new()) } else { subject.clone() }
    };
    resources.each_resource(|resource_ref, value| {
        if is_for_kustomize(&resource_ref.file, value) {
            return moved_kustomization(value, &old_namespaces, namespace);
        }
        let Some(name) = &resource_ref.name else { return value.clone() };
        if renamed == Some(name) {
            return value.with_at(&["metadata", "name"], new());
        }
        let object =
            value.map_children(
                |key, child| if key == SUBJECTS_KEY { child.map_children(move_subject) } else { child.clone() },
            );
        let has_no_namespace = is_cluster_scoped(&name.kind) || cluster_scoped_kinds.contains(&*name.kind);
        if has_no_namespace { object } else { object.with_at(&["metadata", "namespace"], new()) }
    });
    resources
        .pass_over_unread(|text| text.contains("kind") && text.contains("metadata") || text.contains("namespace:"));
}

/// Whether a role binding's subject is this service account. An account without a namespace may be in any.
fn names_account(subject: &Value, account: &ObjectName) -> bool {
    subject.text_at(&["kind"]) == Some(SERVICE_ACCOUNT_KIND)
        && subject.text_at(&["name"]) == Some(&account.name)
        && account.namespace.as_deref().is_none_or(|namespace| subject.text_at(&["namespace"]) == Some(namespace))
}

/// Kustomize gives a kustomization's `namespace` the last say. One that has none gets one only if it generates objects,
/// which would otherwise stay behind. `old_namespaces` are the namespaces that the unit's objects leave.
fn moved_kustomization(kustomization: &Value, old_namespaces: &FxHashSet<&str>, namespace: &str) -> Value {
    let set_at = |value: &Value, keys: &[&str]| value.with_at(keys, Some(Value::string(namespace)));
    let move_item = |key: &str, item: &Value| {
        if GENERATOR_KEYS.contains(&key) && item.get("namespace").is_some() {
            set_at(item, &["namespace"])
        } else if PATCH_KEYS.contains(&key)
            && item.text_at(&["target", "namespace"]).is_some_and(|old| old_namespaces.contains(old))
        {
            set_at(item, &["target", "namespace"])
        } else {
            item.clone()
        }
    };
    let moved = kustomization.map_children(|key, list| list.map_children(|_, item| move_item(key, item)));
    let is_component = moved.text_at(&["kind"]) == Some("Component");
    let generates = !is_component && GENERATOR_KEYS.iter().any(|key| moved.get(key).is_some());
    if generates || moved.get("namespace").is_some() { set_at(&moved, &["namespace"]) } else { moved }
}
