//! Tells a kustomization from other documents.

use crate::kinds::well_known::KUSTOMIZE_GROUP;
use crate::tree::Value;

const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Whether Kustomize reads a file of this name.
pub fn is_kustomization(path: &str) -> bool {
    FILE_NAMES.contains(&path.rsplit('/').next().unwrap_or(path))
}

/// Whether a document of `file` is a kustomization or a component. Flux has an object of the same kind, which is neither.
pub fn is_for_kustomize(file: &str, document: &Value) -> bool {
    match document.text_at(&["apiVersion"]) {
        Some(version) => version.split('/').next() == Some(KUSTOMIZE_GROUP),
        None => is_kustomization(file) && document.as_map().is_some(),
    }
}
