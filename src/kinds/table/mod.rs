//! The table of kinds. To add a kind, write a file like these and list it here.

mod ansible;
mod argo;
mod cloudformation;
mod compose;
mod conventions;
mod dotenv;
mod dotnet;
mod flux;
mod github;
mod gitlab;
mod kubernetes;
mod kustomize;
mod likely;
mod packages;
mod spring;
mod terraform;

pub use conventions::NAMING_KEYS;
pub use likely::VERSIONED_NAME;

use super::kind::Kind;

/// Every kind. Where two have an identity for one list, the later one's counts.
pub const KINDS: &[&Kind] = &[
    &conventions::CONVENTIONS,
    &kubernetes::OBJECT_FIELDS,
    &kubernetes::NETWORK_POLICY,
    &kubernetes::HELM_CHART,
    &likely::LIKELY,
    &ansible::ANSIBLE,
    &argo::APPLICATION,
    &cloudformation::FUNCTIONS,
    &cloudformation::TEMPLATE,
    &compose::COMPOSE,
    &dotenv::DOTENV,
    &dotnet::SETTINGS,
    &flux::KUSTOMIZATION,
    &flux::HELM_RELEASE,
    &github::WORKFLOW,
    &gitlab::PIPELINE,
    &kustomize::KUSTOMIZATION,
    &kustomize::INLINE_PATCHES,
    &kustomize::PATCH_TRANSFORMER,
    &packages::NPM,
    &packages::PYTHON,
    &spring::SPRING,
    &terraform::CONFIGURATION,
    &terraform::LOCK_FILE,
];
