//! A merge of our own branch as another clone has it, such as of `origin/prod` into `prod`.
//!
//! Both sides are then one unit. Their edits are the branch's own, so what keeps other branches out does not apply to them.

use anyhow::Result;

use super::git_files::MergeCommits;
use crate::git::{Repo, RepoView};
use crate::resource::Files;
use crate::tree::Sides;
use crate::unit::{Unitfile, is_unitfile, upstream_branch_name};

/// Whether theirs is the branch that is checked out, on `origin` or on the remote that it is pulled from.
pub fn is_own_branch(repo: &Repo, commits: &MergeCommits) -> bool {
    let rev = commits.name;
    let (Some(ours), Some(theirs)) = (repo.shared_branch_name("HEAD"), repo.shared_branch_name(rev)) else {
        return false;
    };
    let has_our_name = theirs.split_once('/').is_some_and(|(_remote, name)| name == ours);
    let is_pulled_from = has_our_name && repo.ref_name(rev) == repo.ref_name("HEAD@{upstream}");
    // A fork may be a variant of the branch that it pulls from.
    let is_our_upstream =
        || upstream_branch_name(repo, &RepoView::Commit(commits.ours)).ok().flatten() == Some(theirs.clone());
    theirs == ours || is_pulled_from && !is_our_upstream()
}

/// Leaves in the Unitfiles among `our_files` only what decides such a merge: the pins that they have not lifted or set
/// anew. `changed` has the files that either side has changed.
pub fn waive_settings(our_files: &mut Files, changed: &Sides<Files>) -> Result<()> {
    for (path, blob) in our_files.iter_mut().filter(|(path, blob)| is_unitfile(path) && !blob.is_locked) {
        let read = |files: &Files| files.get(path).map(|blob| Unitfile::of_blob(path, blob)).transpose();
        let (old, theirs) = (read(&changed.base)?.unwrap_or_default(), read(&changed.theirs)?.unwrap_or_default());
        let ours = Unitfile::read(path, &blob.bytes)?;
        let mut waived = ours.with_branch_settings_of(&Unitfile::default());
        waived.upstream_branch = ours.upstream_branch;
        waived.pins = ours.pins;
        waived.pins.retain(|pin| theirs.pins.contains(pin) || !old.pins.contains(pin));
        *blob = waived.write(None)?;
    }
    Ok(())
}
