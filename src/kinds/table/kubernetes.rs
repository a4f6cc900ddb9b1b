//! What Kubernetes' OpenAPI says only in prose. The keys of its lists are in `kubernetes/list_keys.tsv`.

use crate::kinds::kind::Fact::{OneMapValue, OneOf, OpensWhenEmpty, ValueExcludes};
use crate::kinds::kind::{Kind, Sign, at};

/// A chart's values are for the most part pieces of Kubernetes objects, so these rules hold there too.
pub const OBJECT_FIELDS: Kind = Kind {
    name: "Kubernetes object or Helm values",
    signs: &[Sign::Has(&["apiVersion", "kind"]), Sign::Has(&["kind", "metadata"]), Sign::File("*values*.y*ml")],
    rules: &[
        at("**", OneOf(&["value", "valueFrom"])),
        at("**", OneOf(&["minAvailable", "maxUnavailable"])),
        at("**", ValueExcludes { key: "type", values: &["Recreate", "OnDelete"], excluded: "rollingUpdate" }),
        // A volume has a name and one source.
        at("**.volumes.[]", OneMapValue),
        at("**.backend", OneOf(&["service", "resource"])),
        at("**.service.port", OneOf(&["name", "number"])),
        at("**.clientConfig", OneOf(&["url", "service"])),
    ],
};

pub const NETWORK_POLICY: Kind = Kind {
    name: "NetworkPolicy",
    signs: &[Sign::Says("kind", "NetworkPolicy")],
    rules: &[at("**.from|to|ports", OpensWhenEmpty)],
};
