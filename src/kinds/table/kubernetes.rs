//! What Kubernetes' OpenAPI says only in prose. The keys of its lists are in `kubernetes/list_keys.tsv`.

use crate::kinds::identity::Identity;
use crate::kinds::identity::Part::{Among, Field, Matching, Optional};
use crate::kinds::kind::Fact::{
    DocumentIdentity, ItemIdentity, KeptByRename, OneMapValue, OneOf, OpensWhenEmpty, Set, Together,
    UsesEarlierSiblings, ValueExcludes,
};
use crate::kinds::kind::{Kind, Sign, at};

/// An object that the server names, such as a hook's Job. A variant may add to the prefix.
const GENERATED_NAME: Identity = Identity::likely("generated name", &[Field("kind"), Field("metadata.generateName")]);

/// Kustomize ends the name of a ConfigMap or Secret with a hash of its data, in letters that spell no word. Charts use hex.
const HASHED_NAME: Identity = Identity::unique(
    "name without hash",
    &[
        Among("kind", &["ConfigMap", "Secret"]),
        Optional("metadata.namespace"),
        Matching("metadata.name", "^(.+)-(?:[bcdfghjklmnpqrstvwxz0-9]{10}|[0-9a-f]{8,64})$"),
    ],
);

/// A chart's values are for the most part pieces of Kubernetes objects, so these rules hold there too.
pub const OBJECT_FIELDS: Kind = Kind {
    name: "Kubernetes object or Helm values",
    signs: &[Sign::Has(&["apiVersion", "kind"]), Sign::Has(&["kind", "metadata"]), Sign::File("*values*.y*ml")],
    rules: &[
        at("", DocumentIdentity(GENERATED_NAME)),
        at("", DocumentIdentity(HASHED_NAME)),
        at("metadata.finalizers", Set),
        at("**.containers|initContainers", KeptByRename(&["image", "command"])),
        at("**.env", UsesEarlierSiblings(r"\$\(([A-Za-z_][A-Za-z0-9_.-]*)\)")),
        at(
            "subjects",
            ItemIdentity(Identity::unique("subject", &[Field("kind"), Field("name"), Optional("namespace")])),
        ),
        // A digest decides which image runs, whatever the tag says.
        at("**", Together(&["tag", "digest", "sha"])),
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

/// A chart's `Chart.yaml`. It may use one dependency several times, under different aliases.
pub const HELM_CHART: Kind = Kind {
    name: "Helm chart",
    signs: &[Sign::File("Chart.yaml"), Sign::Has(&["dependencies.[].repository"])],
    rules: &[
        at("dependencies", ItemIdentity(Identity::unique("chart", &[Field("name"), Optional("alias")]))),
        at("keywords", Set),
    ],
};
