//! Fields of Kubernetes objects that cannot both be set. Its OpenAPI says so only in prose.

use crate::resource::{FieldPath, ResourceRef};
use crate::tree::Value;

const HANDLERS: &[&str] = &["exec", "httpGet", "tcpSocket", "grpc", "sleep"];

/// The key that holds the map or its list, and the keys of which the map may have only one.
const GROUPS: &[(&str, &[&str])] = &[
    ("", &["value", "valueFrom"]),
    ("", &["minAvailable", "maxUnavailable"]),
    ("valueFrom", &["configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"]),
    ("envFrom", &["configMapRef", "secretRef"]),
    ("volumeMounts", &["subPath", "subPathExpr"]),
    ("livenessProbe", HANDLERS),
    ("readinessProbe", HANDLERS),
    ("startupProbe", HANDLERS),
    ("postStart", HANDLERS),
    ("preStop", HANDLERS),
    ("backend", &["service", "resource"]),
    ("port", &["name", "number"]),
    ("clientConfig", &["url", "service"]),
];

/// Whether two entries of the map at `field_path` exclude each other.
pub fn exclude(field_path: &FieldPath, a: (&str, &Value), b: (&str, &Value)) -> bool {
    let holder = field_path.ancestors().take(2).map(FieldPath::field).find(|field| !field.is_empty()).unwrap_or("");
    let in_group = |(within, keys): &(&str, &[&str])| {
        (within.is_empty() || *within == holder) && keys.contains(&a.0) && keys.contains(&b.0)
    };
    let one_way = |a: (&str, &Value), b: (&str, &Value)| {
        a.0 == "type" && b.0 == "rollingUpdate" && matches!(a.1.text(), Some("Recreate" | "OnDelete"))
    };
    let is_set = |value: &Value| value.kind() != Some(crate::tree::ScalarKind::Null);
    // A volume has a name and one source.
    let two_sources =
        holder == "volumes" && field_path.field().is_empty() && a.1.as_map().is_some() && b.1.as_map().is_some();
    a.0 != b.0
        && is_set(a.1)
        && is_set(b.1)
        && (GROUPS.iter().any(in_group) || two_sources || one_way(a, b) || one_way(b, a))
}

/// Whether the list at `field_path` allows everything once it is empty, so that two sides' deletions exclude each other.
pub fn opens_when_empty(resource_ref: &ResourceRef, field_path: &FieldPath) -> bool {
    resource_ref.name.as_ref().is_some_and(|name| &*name.kind == "NetworkPolicy")
        && matches!(field_path.field(), "from" | "to" | "ports")
}
