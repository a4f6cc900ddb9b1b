//! `git unit link`: says that a field takes its value from another unit.

use crate::base::{RepoPath, shown};
use crate::functions::{fill_links, providers_first};
use crate::resource::Substitution;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, Link};
use anyhow::Result;

/// `git unit link`. The link is tried before it is written.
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
    let (_, units) = providers_first(transaction.repo, &transaction.committed(), vec![next.clone()])?;
    let mut trial = Effects::default();
    fill_links(&next, &units, &mut trial)?;
    transaction.finish(WritePlan::of(
        &unit,
        &next,
        format!("Link {} to {}", shown(dir), shown(provider)),
        Effects { warnings: trial.warnings, ..Effects::default() },
    )?)
}
