//! Applies those of Git's `merge.*` settings that are about the commit. Git itself applies those about files.

use anyhow::Result;

use super::git_files::MergeCommits;
use crate::git::FastForward;
use crate::transaction::{Transaction, WritePlan, needs_merge_commit};

/// Applies `merge.verifySignatures`, `merge.ff` and `merge.log` to the plan of a merge.
pub fn apply_merge_settings(transaction: &Transaction, commits: &MergeCommits, plan: &mut WritePlan) -> Result<()> {
    let (repo, options) = (transaction.repo, &transaction.options);
    repo.verify_for_merge(commits.theirs)?;
    if plan.merged.is_none() {
        return Ok(());
    }
    let setting = if options.no_fast_forward { FastForward::Never } else { repo.fast_forward_setting() };
    let descends_from_ours = commits.bases == [commits.ours];
    plan.fast_forward = match setting {
        FastForward::Only if !descends_from_ours => return Err(needs_merge_commit()),
        // A description needs a commit to hold it.
        FastForward::IfPossible if !descends_from_ours || options.description.is_some() => FastForward::Never,
        setting => setting,
    };
    plan.merge_log = repo.merge_log(commits.theirs, commits.name)?;
    Ok(())
}
