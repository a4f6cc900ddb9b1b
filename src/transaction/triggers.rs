//! Runs the triggers of the units that a plan changes.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::plan::{WritePlan, edits};
use crate::base::{Finding, RepoPath, below, join, parents, refusal, shown};
use crate::functions::{Validation, apply_triggers, validate};
use crate::git::{Repo, RepoView};
use crate::unit::{UNITFILE, Unit, Unitfile};

/// Adds to the plan what the triggers of its units change, and fails if one of them objects. The triggers of a unit
/// run before those of a unit that contains it.
pub fn run_triggers(repo: &Repo, view: &RepoView, plan: &mut WritePlan) -> Result<()> {
    for dir in changed_dirs(plan).iter().rev() {
        if has_triggers(plan, dir)? {
            run_unit_triggers(repo, view, plan, dir)?;
        }
    }
    Ok(())
}

/// The plan's directory, and each one within it that has a changed file at any depth.
fn changed_dirs(plan: &WritePlan) -> BTreeSet<RepoPath> {
    let edits = edits(&plan.before, &plan.after);
    let within_plan = edits.keys().flat_map(|path| parents(path)).filter(|dir| below(&plan.dir, dir).is_some());
    within_plan.map(RepoPath::new).chain([plan.dir.clone()]).collect()
}

fn has_triggers(plan: &WritePlan, dir: &RepoPath) -> Result<bool> {
    let path = join(dir, UNITFILE);
    let Some(blob) = plan.after.get(&path) else { return Ok(false) };
    Ok(!Unitfile::of_blob(&path, blob)?.triggers.is_empty())
}

fn run_unit_triggers(repo: &Repo, view: &RepoView, plan: &mut WritePlan, dir: &RepoPath) -> Result<()> {
    // A plan may name only some of the unit's files, and a trigger must see them all.
    for (path, blob) in repo.files(view, &[&**dir], |path| !plan.before.contains_key(path))? {
        plan.before.insert(path.clone(), blob.clone());
        plan.after.insert(path, blob);
    }
    let (unit, effects) = apply_triggers(repo, Unit::from_files(repo, view, dir, plan.after.clone())?)?;
    let Validation { problems, warnings } = validate(repo, &unit)?;
    refuse_violations(repo, &unit, &problems)?;
    plan.effects.warnings.extend(warnings.iter().map(|found| format!("{}: {}", found.file, found.message)));
    plan.after.retain(|path, _| below(dir, path).is_none());
    plan.after.extend(unit.files()?);

    let first_by_triggers = plan.effects.made.len();
    plan.effects.absorb(effects, below(&plan.dir, dir).unwrap_or(""));
    warn_of_overwritten(plan, first_by_triggers);
    Ok(())
}

fn refuse_violations(repo: &Repo, unit: &Unit, findings: &[Finding]) -> Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    let lines =
        findings.iter().map(|found| format!("{}:{}: {}", repo.relative_path(&found.file), found.line, found.message));
    let cause = format!("a trigger of {} stops the change:\n{}", shown(&unit.dir), lines.format("\n"));
    Err(refusal(cause, "nothing was changed"))
}

/// A trigger is meant to overwrite what an upstream brings, but a user would not expect it to undo their own change.
/// `first_by_triggers` is the index of the triggers' first change among those that the plan makes.
fn warn_of_overwritten(plan: &mut WritePlan, first_by_triggers: usize) {
    let (by_command, by_triggers) = plan.effects.made.split_at(first_by_triggers);
    let by_user = by_command.iter().filter(|made| made.protected || !plan.adopted.is_empty());
    let users_addresses: FxHashSet<_> = by_user.map(|made| made.change.address()).collect();
    for made in by_triggers {
        if users_addresses.contains(&made.change.address()) {
            let address = made.change.masked_address();
            let warning =
                format!("a trigger has replaced the value that you gave {address}; pin it, or change the trigger");
            plan.effects.warnings.push(warning);
        }
    }
}
