//! The rule `missing-file`: a kustomization lists a file that is not there.

use anyhow::Result;
use itertools::Itertools;

use super::state::RepoState;
use crate::base::Finding;
use crate::functions::missing_listed_files;
use crate::unit::built_in::is_kustomization;

/// Checks the kustomizations among the `paths`. If a path was deleted, any kustomization may list it, so all are checked.
pub fn missing_files(state: &RepoState, paths: &[&str]) -> Result<Vec<Finding>> {
    let has_deletion = paths.iter().any(|path| !state.paths.has_file(path));
    let kustomizations = if has_deletion {
        state.paths.iter().filter(|path| is_kustomization(path)).collect_vec()
    } else {
        paths.iter().copied().filter(|path| is_kustomization(path)).collect_vec()
    };
    missing_listed_files(state.repo, state.read(&kustomizations, is_kustomization)?, &state.paths)
}
