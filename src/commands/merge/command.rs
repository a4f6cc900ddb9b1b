//! Merges a branch: its fields under our protection, and all other files as Git does.

use anyhow::Result;

use super::fields::merge_fields;
use super::git_files::{GitFiles, MergeCommits};
use super::inputs::MergeInputs;
use super::settings::apply_merge_settings;
use super::warnings::relation_warnings;
use crate::base::{Oid, problem};
use crate::commands::selection::Selection;
use crate::git::Repo;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{UpstreamBranch, upstream_branch_name};

/// Merges a branch into the current one. If that has all of its commits, what was withheld from them is tried again.
pub fn merge_branch(transaction: Transaction, typed: &str, selection: &Selection) -> Result<Outcome> {
    let (repo, head) = (transaction.repo, transaction.require_head()?);
    let (rev, tip) = resolve(repo, typed)?;
    let branch = rev.as_str();
    let bases = repo.merge_bases(head, &[tip])?;
    if !transaction.options.dry_run {
        repo.set_orig_head(head)?;
    }
    if bases.is_empty() {
        let hint = "in a shallow clone, get more history with `git fetch --deepen=100`";
        return Err(problem(format!("{branch} has no commit in common with this branch"), hint));
    }
    let commits = MergeCommits { bases: &bases, ours: head, theirs: tip, name: branch };
    let mut inputs = MergeInputs::read(repo, &commits)?;
    let git_files = if bases == [tip] { None } else { Some(GitFiles::take_from(repo, &mut inputs, &commits)?) };
    let (fields, theirs) = merge_fields(&transaction, &inputs, &commits, selection)?;
    let mut plan = WritePlan { summary: summary(repo, branch), is_from_branch: true, ..fields };
    let has_new_commits = git_files.is_some();
    if let Some(git_files) = git_files {
        plan.merged = Some(tip);
        git_files.add_to(repo, &mut plan)?;
        apply_merge_settings(&transaction, &commits, &mut plan)?;
    }
    let warnings = relation_warnings(repo, &inputs, &theirs, &plan.effects)?;
    plan.effects.warnings.extend(warnings);
    if !has_new_commits && plan.before == plan.after {
        return transaction.finish(plan);
    }
    transaction.finish_with_triggers(plan)
}

/// Merges the upstream of this variant branch.
pub fn merge_upstream(transaction: Transaction, selection: &Selection) -> Result<Outcome> {
    let repo = transaction.repo;
    let Some(name) = upstream_branch_name(repo, &transaction.committed())? else {
        return Err(problem("no branch was named, and this branch has no upstream", "run `git unit merge BRANCH`"));
    };
    let upstream = UpstreamBranch { tip: repo.branch_tip(&name)?, name, base: None };
    merge_branch(transaction, &upstream.require_tip()?.rev, selection)
}

/// What Git calls the typed revision, and its commit. A fresh clone has most branches only as those of its remote.
fn resolve(repo: &Repo, typed: &str) -> Result<(String, Oid)> {
    match repo.commit(typed) {
        Ok(commit) => Ok((typed.to_owned(), commit)),
        Err(error) => repo.branch_tip(typed)?.map(|tip| (tip.rev, tip.commit)).ok_or(error),
    }
}

fn summary(repo: &Repo, branch: &str) -> String {
    match repo.ref_name("HEAD").as_deref().and_then(|name| name.strip_prefix("refs/heads/")) {
        Some(current) => format!("Merge {branch} into {current}"),
        None => format!("Merge {branch}"),
    }
}
