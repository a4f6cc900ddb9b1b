//! `git unit link`: says that a field takes its value from another unit.

use anyhow::Result;

use crate::base::{RepoPath, shown};
use crate::functions::{fill_links, providers_first};
use crate::resource::Substitution;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, Link};

/// Adds a substitution from `provider` to the Unitfile at `dir`. It fills no value, which is left to `resolve`.
pub fn link(
    transaction: Transaction,
    dir: &RepoPath,
    provider: &RepoPath,
    substitution: Substitution,
) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    transaction.refuse_inside_unit(&unit)?;
    let mut next = unit.clone();
    match next.unitfile.links.iter_mut().find(|link| link.dir() == *provider) {
        Some(link) if link.substitutions.contains(&substitution) => {}
        Some(link) => link.substitutions.push(substitution),
        None => next.unitfile.links.push(Link { unit: shown(provider).to_owned(), substitutions: vec![substitution] }),
    }

    // A trial run refuses a link that cannot be resolved. Only its warnings are kept.
    let linked = providers_first(transaction.repo, &transaction.committed(), vec![next.clone()])?;
    let mut trial = Effects::default();
    fill_links(&next, &linked.units, &mut trial)?;

    let effects = Effects { warnings: trial.warnings, ..Effects::default() };
    let summary = format!("Link {} to {}", shown(dir), shown(provider));
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}
