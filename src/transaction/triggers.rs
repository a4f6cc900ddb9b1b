//! Runs the triggers of the units that a plan changes.

use super::plan::{WritePlan, edits};
use crate::base::{RepoPath, below, join, parents, refusal, shown};
use crate::functions::{apply_triggers, violations};
use crate::git::{Repo, RepoView};
use crate::unit::{UNITFILE, Unit, Unitfile};
use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// Adds to the plan what the triggers of its units change, and stops it if one of them objects.
pub fn run_triggers(repo: &Repo, view: &RepoView, plan: &mut WritePlan) -> Result<()> {
    let changes = edits(&plan.before, &plan.after);
    let touched = changes.keys().flat_map(|path| parents(path)).filter(|dir| below(&plan.dir, dir).is_some());
    for dir in touched.chain([&*plan.dir.clone()]).sorted().dedup().collect_vec().into_iter().rev() {
        let name = join(dir, UNITFILE);
        if plan
            .after
            .get(&name)
            .map(|blob| Unitfile::read(&name, &blob.bytes))
            .transpose()?
            .is_none_or(|it| it.triggers.is_empty())
        {
            continue;
        }
        for (path, blob) in repo.files(view, &[dir], |path| !plan.before.contains_key(path))? {
            plan.before.insert(path.clone(), blob.clone());
            plan.after.insert(path, blob);
        }
        let (unit, effects) =
            apply_triggers(repo, Unit::from_files(repo, view, &RepoPath::new(dir), plan.after.clone())?)?;
        let findings = violations(repo, &unit)?;
        if !findings.is_empty() {
            let lines =
                findings.iter().map(|it| format!("\n{}:{}: {}", repo.typed(&it.file), it.line, it.message)).join("");
            return Err(refusal(
                format!("a trigger of {} stops the change:{lines}", shown(dir)),
                "nothing was changed",
            ));
        }
        plan.after.retain(|path, _| below(dir, path).is_none());
        plan.after.extend(unit.files()?);
        let earlier = plan.effects.made.len();
        plan.effects.absorb(effects, below(&plan.dir, dir).unwrap_or(""));
        warn_of_overwritten(plan, earlier);
    }
    Ok(())
}

/// Triggers are meant to overwrite what an upstream brings, but not the user's own change. Theirs start at `first`.
fn warn_of_overwritten(plan: &mut WritePlan, first: usize) {
    let (own, by_triggers) = plan.effects.made.split_at(first);
    let own = own.iter().filter(|it| it.protected || !plan.adopted.is_empty());
    let own: FxHashSet<_> = own.map(|it| it.change.address()).collect();
    let overwritten = by_triggers.iter().map(|it| it.change.address()).filter(|address| own.contains(address));
    let warning =
        |address| format!("a trigger has replaced the value that you gave {address}; pin it, or change the trigger");
    plan.effects.warnings.extend(overwritten.map(warning));
}
