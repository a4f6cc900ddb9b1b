//! Merges a branch: its fields under our protection, and all other files as Git does.

use anyhow::Result;

use super::fields::merge_fields;
use super::git_files::{GitFiles, MergeCommits};
use super::inputs::MergeInputs;
use super::settings::apply_merge_settings;
use crate::base::problem;
use crate::commands::selection::Selection;
use crate::git::Repo;
use crate::transaction::{Outcome, Transaction, WritePlan};

/// Merges `branch` into the current one. If that has all of its commits, what was withheld from them is tried again.
pub fn merge_branch(transaction: Transaction, branch: &str, selection: &Selection) -> Result<Outcome> {
    let (repo, head, tip) = (transaction.repo, transaction.require_head()?, transaction.repo.commit(branch)?);
    let bases = repo.merge_bases(head, &[tip])?;
    if !transaction.options.dry_run {
        repo.set_orig_head(head)?;
    }
    if bases.is_empty() {
        let hint = "in a shallow clone, get more history with `git fetch --deepen=100`";
        return Err(problem(format!("{branch} has no commit in common with this branch"), hint));
    }
    let commits = MergeCommits { bases: &bases, ours: head, theirs: tip, name: branch };
    let mut inputs = MergeInputs::read(repo, &bases, head, tip)?;
    let git_files = if bases == [tip] { None } else { Some(GitFiles::take_from(repo, &mut inputs, &commits)?) };
    let fields = merge_fields(&transaction, &inputs, &commits, selection)?;
    let mut plan = WritePlan { summary: summary(repo, branch), is_from_branch: true, ..fields };
    if let Some(git_files) = git_files {
        plan.merged = Some(tip);
        git_files.add_to(repo, &mut plan)?;
        apply_merge_settings(&transaction, &commits, &mut plan)?;
    } else if plan.before == plan.after {
        return transaction.finish(plan);
    }
    transaction.finish_with_triggers(plan)
}

fn summary(repo: &Repo, branch: &str) -> String {
    match repo.ref_name("HEAD").as_deref().and_then(|name| name.strip_prefix("refs/heads/")) {
        Some(current) => format!("Merge {branch} into {current}"),
        None => format!("Merge {branch}"),
    }
}
