//! `git unit resolve`: writes the values that links provide, providers first.

use crate::base::{RepoPath, shown};
use crate::functions::{fill_links, providers_first};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, FlagIntent, MutationSource, Record, UNITFILE, owner_of};
use anyhow::{Context, Result};
use itertools::Itertools;

/// `git unit resolve`, for one unit and those that provide for it, or without `dir` for all.
pub fn resolve(transaction: Transaction, dir: Option<&RepoPath>) -> Result<Outcome> {
    let repo = transaction.repo;
    let tracked = if dir.is_none() { repo.tracked_files()? } else { Vec::new() };
    let dirs = tracked
        .iter()
        .filter(|path| path.ends_with(UNITFILE))
        .filter_map(|path| owner_of(path))
        .map(RepoPath::new)
        .chain(dir.cloned());
    let (order, mut units) = providers_first(
        repo,
        &transaction.committed(),
        dirs.map(|dir| transaction.unit(&dir)).collect::<Result<_>>()?,
    )?;
    let mut plan = WritePlan {
        summary: format!("Resolve the links of {}", dir.map_or("all units", |dir| shown(dir))),
        ..WritePlan::default()
    };
    for dir in order.iter().filter(|dir| !units[*dir].unitfile.links.is_empty()).collect_vec() {
        let (unit, mut effects) = (&units[dir], Effects::default());
        let (content, filled) =
            fill_links(unit, &units, &mut effects).with_context(|| format!("cannot resolve {}", shown(dir)))?;
        effects.made.iter_mut().for_each(|made| made.protected = true);
        plan.effects.absorb(effects, dir);
        if content.blobs() != unit.content.blobs() {
            let next = unit.mutated(
                content,
                Record { filled, ..transaction.record(MutationSource::Link, unit) },
                FlagIntent::Own,
            )?;
            let own = WritePlan::of(unit, &next, String::new(), Effects::default())?;
            for (path, blob) in crate::transaction::edits(&own.before, &own.after) {
                plan.before.extend(own.before.get(&path).map(|old| (path.clone(), old.clone())));
                plan.after.extend(blob.map(|blob| (path, blob)));
            }
            units.insert(dir.clone(), next);
        }
    }
    transaction.finish(plan)
}
