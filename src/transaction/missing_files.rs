//! Warns if a write leaves a kustomization that lists a missing file.
//!
//! A merge decides on each file alone. So it may take upstream's new entry for a file that we have deleted, or take the
//! deletion of a file that our own entry lists.

use anyhow::Result;
use rustc_hash::FxHashSet;

use super::plan::Edits;
use crate::functions::missing_listed_files;
use crate::git::{Repo, RepoView};
use crate::settings;
use crate::unit::built_in::is_kustomization;
use crate::unit::is_own_file;

/// A warning for each listed file that is missing after the `edits`, and was not in the `committed` state.
///
/// It reads kustomizations outside the unit too. A partial clone may be unable to get those, which must not stop the write.
pub fn missing_file_warnings(repo: &Repo, committed: &RepoView, edits: &Edits) -> Vec<String> {
    newly_missing(repo, committed, edits)
        .unwrap_or_else(|error| vec![format!("the kustomizations were not checked for missing files: {error}")])
}

fn newly_missing(repo: &Repo, committed: &RepoView, edits: &Edits) -> Result<Vec<String>> {
    let may_matter = edits.iter().any(|(path, blob)| is_kustomization(path) || (blob.is_none() && !is_own_file(path)));
    if !may_matter {
        return Ok(Vec::new());
    }
    let (old_paths, old_kustomizations) = (repo.path_set(committed)?, repo.files(committed, &[""], is_kustomization)?);
    let (mut paths, mut kustomizations) = (old_paths.clone(), old_kustomizations.clone());
    for (path, blob) in edits {
        let Some(blob) = blob else {
            paths.remove(path);
            kustomizations.remove(path);
            continue;
        };
        paths.insert(path);
        if is_kustomization(path) {
            kustomizations.insert(path.clone(), blob.clone());
        }
    }

    let mut missing = missing_listed_files(repo, kustomizations, &paths)?;
    if !missing.is_empty() {
        let earlier = missing_listed_files(repo, old_kustomizations, &old_paths)?;
        let earlier: FxHashSet<_> = earlier.iter().map(|finding| (&finding.file, &finding.message)).collect();
        missing.retain(|finding| !earlier.contains(&(&finding.file, &finding.message)));
    }
    let mut warnings = Vec::new();
    for finding in missing.iter().filter(|finding| !settings::current().check.skips(finding.rule, &finding.file)) {
        let place = format!("{}:{}", repo.relative_path(&finding.file), finding.line);
        warnings.push(format!("{place}: {}; add the file, or take it off the list", finding.message));
    }
    Ok(warnings)
}
