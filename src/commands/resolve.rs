//! `git unit resolve`: writes the values that links provide, providers first.

use anyhow::{Context, Result};

use crate::base::{RepoPath, shown};
use crate::functions::{LinkedUnits, fill_links, providers_first};
use crate::transaction::{Outcome, Transaction, WritePlan, edits};
use crate::unit::{Effects, FlagIntent, MutationSource, Record, UNITFILE, Unit, owner_of};

/// Resolves the links of the unit at `dir` and of those that provide for it, or without `dir`, of all units.
pub fn resolve(transaction: Transaction, dir: Option<&RepoPath>) -> Result<Outcome> {
    let requested = match dir {
        Some(dir) => vec![transaction.unit(dir)?],
        None => units_with_unitfile(&transaction)?,
    };
    let LinkedUnits { order, mut units } = providers_first(transaction.repo, &transaction.committed(), requested)?;
    let summary = format!("Resolve the links of {}", dir.map_or("all units", |dir| shown(dir)));
    let mut plan = WritePlan { summary, ..WritePlan::default() };
    for dir in order {
        let unit = &units[&dir];
        if unit.unitfile.links.is_empty() {
            continue;
        }
        let mut effects = Effects::default();
        let (content, filled) =
            fill_links(unit, &units, &mut effects).with_context(|| format!("cannot resolve {}", shown(&dir)))?;
        for made in &mut effects.made {
            made.protected = true;
        }
        plan.effects.absorb(effects, &dir);
        if content.blobs() != unit.content.blobs() {
            let record = Record { filled, ..transaction.record(MutationSource::Link, unit) };
            let next = unit.with_mutation(content, record, FlagIntent::Computed)?;
            add_changed_files(&mut plan, unit, &next)?;
            // The units that come later read their values from the resolved one.
            units.insert(dir, next);
        }
    }
    transaction.finish(plan)
}

fn units_with_unitfile(transaction: &Transaction) -> Result<Vec<Unit>> {
    let tracked = transaction.repo.tracked_files()?;
    let dirs = tracked.iter().filter(|path| path.ends_with(UNITFILE)).filter_map(|path| owner_of(path));
    dirs.map(|dir| transaction.unit(&RepoPath::new(dir))).collect()
}

/// Only the changed files are added, because a unit's files include those of any unit within it.
fn add_changed_files(plan: &mut WritePlan, old: &Unit, new: &Unit) -> Result<()> {
    let old_files = old.files_as_read();
    for (path, new_blob) in edits(&old_files, &new.files()?) {
        if let Some(old_blob) = old_files.get(&path) {
            plan.before.insert(path.clone(), old_blob.clone());
        }
        if let Some(new_blob) = new_blob {
            plan.after.insert(path, new_blob);
        }
    }
    Ok(())
}
