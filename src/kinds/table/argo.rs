//! Argo CD's applications.

use super::kustomize::{NAMED_IN_PATCH, TARGET};
use crate::kinds::kind::Fact::{HoldsYaml, ItemIdentity};
use crate::kinds::kind::{Kind, Sign, at};

/// An ApplicationSet has an application's sources in its template, and in the templates of its generators.
pub const APPLICATION: Kind = Kind {
    name: "Argo CD application",
    signs: &[Sign::Says("kind", "Application"), Sign::Says("kind", "ApplicationSet")],
    rules: &[
        at("**.spec.source.helm.values", HoldsYaml),
        at("**.spec.sources.[].helm.values", HoldsYaml),
        at("**.spec.source.kustomize.patches.[].patch", HoldsYaml),
        at("**.spec.sources.[].kustomize.patches.[].patch", HoldsYaml),
        at("**.patches", ItemIdentity(TARGET)),
        at("**.patches", ItemIdentity(NAMED_IN_PATCH)),
    ],
};
