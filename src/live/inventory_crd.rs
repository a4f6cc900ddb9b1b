//! The CRD of an inventory, which is kpt's `ResourceGroup`.

use serde_json::json;

use super::cluster::LiveObject;

/// The schema of an object that has the given string fields, and keeps any others.
fn object_schema(string_keys: &[&str], required: &[&str]) -> LiveObject {
    let properties: serde_json::Map<_, _> =
        string_keys.iter().map(|&key| (key.into(), json!({"type": "string"}))).collect();
    json!({"type": "object", "properties": properties, "required": required, "x-kubernetes-preserve-unknown-fields": true})
}

/// The CRD to install. kpt never updates a CRD that exists, so this one must accept all that kpt writes.
pub fn inventory_crd() -> LiveObject {
    let id_keys = ["group", "kind", "name", "namespace"];
    let status_keys = [&id_keys[..], &["status", "strategy", "actuation", "reconcile"]].concat();
    let (mut spec, mut status) = (object_schema(&[], &[]), object_schema(&[], &["observedGeneration"]));
    spec["properties"] = json!({"resources": {"type": "array", "items": object_schema(&id_keys, &id_keys)}});
    status["properties"] = json!({
        "observedGeneration": {"type": "integer", "format": "int64", "default": 0},
        "resourceStatuses": {"type": "array", "items": object_schema(&status_keys, &id_keys)},
    });
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": "resourcegroups.kpt.dev"},
        "spec": {
            "group": "kpt.dev",
            "scope": "Namespaced",
            "names": {"kind": "ResourceGroup", "listKind": "ResourceGroupList", "plural": "resourcegroups", "singular": "resourcegroup"},
            "versions": [{
                "name": "v1alpha1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec, "status": status}}},
            }],
        },
    })
}
