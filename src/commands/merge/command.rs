//! Merges a branch's content under the protection of our units, and commits the result.

use anyhow::Result;
use itertools::Itertools;

use super::cherry_picks::BranchHistory;
use super::git_files::{GitFiles, MergeCommits};
use super::inputs::MergeInputs;
use super::own_files::{follow_directory_rename, follow_pins, merge_own_files};
use super::settings::apply_merge_settings;
use crate::base::{RepoPath, problem};
use crate::commands::selection::Selection;
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::merge::{self, Merged, Reason, Verdict};
use crate::resource::{Files, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Sides;
use crate::unit::{
    Base, DirectoryPolicies, Effects, MergeRules, Transition, UNITFILE, Unit, UnitProvenance, Unitfile, is_own_file,
    refuse_broken,
};

/// Merges `branch` into the current one. The merge base stands for the base, so what differs from it is an override.
pub fn merge_branch(transaction: Transaction, branch: &str, selection: &Selection) -> Result<Outcome> {
    let (repo, head, tip) = (transaction.repo, transaction.require_head()?, transaction.repo.commit(branch)?);
    let bases = repo.merge_bases(head, &[tip])?;
    let summary = summary(repo, branch);
    if !transaction.options.dry_run {
        repo.set_orig_head(head)?;
    }
    if bases.is_empty() {
        let hint = "in a shallow clone, get more history with `git fetch --deepen=100`";
        return Err(problem(format!("{branch} has no commit in common with this branch"), hint));
    } else if bases == [tip] {
        return transaction.finish(WritePlan { summary, ..WritePlan::default() });
    }
    let commits = MergeCommits { bases: &bases, ours: head, theirs: tip, name: branch };
    let mut inputs = MergeInputs::read(repo, &bases, head, tip)?;
    let git_files = GitFiles::take_from(repo, &mut inputs, &commits)?;
    let content = inputs.files.map(|files| parse_content(repo, files));
    let sides = content.map(|snapshot| snapshot);
    refuse_broken(sides, "")?;
    let record_indexes = inputs.units.iter().flat_map(|unit| unit.record_indexes(&unit.dir)).collect();
    let provenance = UnitProvenance::assess(sides.ours, Some(&Base::bare(content.base.clone())), record_indexes);
    let rules = rules_by_directory(&transaction, &inputs.units, selection)?;
    let merged = merge_content(sides, &provenance, rules, &BranchHistory { repo, tip, bases: &bases })?;

    let mut effects = Effects::default();
    effects.add(&merged);
    let (mut before, mut after) = (inputs.files.ours.clone(), merged.snapshot.blobs());
    after.extend(merge_own_files(&inputs.files, &mut effects.warnings)?);
    // A Unitfile that neither branch changed may still have pins to rename.
    for (path, blob) in inputs.units.iter().flat_map(Unit::files_as_read) {
        if path.ends_with(UNITFILE) && !inputs.changed_paths.contains(&path) {
            before.insert(path.clone(), blob.clone());
            after.insert(path, blob);
        }
    }
    for unit in &inputs.units {
        follow_directory_rename(&transaction, &unit.dir, &mut before, &mut after)?;
    }
    follow_pins(&Transition::new(&provenance, sides.ours, &merged.snapshot), &mut after)?;
    let mut plan = WritePlan { summary, before, after, merged: Some(tip), effects, ..WritePlan::default() };
    plan.is_from_branch = true;
    git_files.add_to(repo, &mut plan)?;
    apply_merge_settings(&transaction, &commits, &mut plan)?;
    transaction.finish_with_triggers(plan)
}

fn summary(repo: &Repo, branch: &str) -> String {
    match repo.ref_name("HEAD").as_deref().and_then(|name| name.strip_prefix("refs/heads/")) {
        Some(current) => format!("Merge {branch} into {current}"),
        None => format!("Merge {branch}"),
    }
}

fn parse_content(repo: &Repo, files: &Files) -> Snapshot {
    let mut content = files.clone();
    content.retain(|path, _| !is_own_file(path));
    Snapshot::parse(content, FormatRegistry::of_repo(repo))
}

/// The rules of each unit that has settings of its own, innermost first, and then those for everything else.
fn rules_by_directory(
    transaction: &Transaction,
    units: &[Unit],
    selection: &Selection,
) -> Result<Vec<(RepoPath, MergeRules)>> {
    let root = RepoPath::root();
    let mut rules = Vec::new();
    for unit in units.iter().rev().filter(|unit| unit.unitfile.filter.is_some() || unit.unitfile.subtract) {
        rules.push((unit.dir.clone(), selection.rules(transaction, &unit.unitfile, &root, &unit.dir)?));
    }
    rules.push((root.clone(), selection.rules(transaction, &Unitfile::default(), &root, &root)?));
    Ok(rules)
}

/// Searching history is slow, so cherry-picks are looked for only where a first merge met an override.
fn merge_content(
    sides: Sides<&Snapshot>,
    provenance: &UnitProvenance,
    mut rules: Vec<(RepoPath, MergeRules)>,
    history: &BranchHistory,
) -> Result<Merged> {
    let merged = merge::merge(sides, &DirectoryPolicies::new(provenance, &rules)?);
    let at_overrides =
        merged.decisions.iter().filter(|decision| decision.verdict == Verdict::Withhold(Reason::Override));
    let disputed = at_overrides.map(|decision| &decision.change).collect_vec();
    if disputed.is_empty() {
        return Ok(merged);
    }
    tracing::debug!(changes = disputed.len(), "searching the merged branch for cherry-picks behind our overrides");
    let cherry_picks = history.cherry_picks(&disputed, sides.ours, provenance)?;
    for (_, rules) in &mut rules {
        rules.cherry_picks = cherry_picks.clone();
    }
    Ok(merge::merge(sides, &DirectoryPolicies::new(provenance, &rules)?))
}
