//! Flux's objects.

use super::kustomize::{NAMED_IN_PATCH, TARGET};
use crate::kinds::kind::Fact::{HoldsYaml, ItemIdentity};
use crate::kinds::kind::{Kind, Sign, at};

pub const KUSTOMIZATION: Kind = Kind {
    name: "Flux Kustomization",
    signs: &[Sign::Says("kind", "Kustomization")],
    rules: &[at("spec.patches.[].patch", HoldsYaml)],
};

pub const HELM_RELEASE: Kind = Kind {
    name: "Flux HelmRelease",
    signs: &[Sign::Says("kind", "HelmRelease")],
    rules: &[
        at("spec.postRenderers.[].kustomize.patches.[].patch", HoldsYaml),
        at("**.patches", ItemIdentity(TARGET)),
        at("**.patches", ItemIdentity(NAMED_IN_PATCH)),
    ],
};
