//! `git unit dismiss`.

use anyhow::Result;
use itertools::Itertools;

use super::choice::Choice;
use crate::base::RepoPath;
use crate::commands::variant_branch::place_of_unit;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Address;
use crate::unit::{Effects, MutationSource, OpenChange, WithheldChanges, addresses};

/// Stops listing the withheld changes at these addresses. The content stays as it is.
pub fn dismiss(transaction: Transaction, dir: &RepoPath, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let provenance = unit.provenance();
    let open = WithheldChanges::of(transaction.repo, &unit)?.open(&unit.content, &provenance);
    let choice = Choice::new(transaction.repo, &unit, &provenance, &open, typed)?;
    let (dismissed, others): (Vec<_>, Vec<_>) =
        open.into_iter().partition(|open| choice.names(&provenance, &open.change));

    let mut record = transaction.record(MutationSource::Update, &unit);
    record.settles = dismissed.iter().flat_map(OpenChange::keys).unique().collect();
    // A change may be open in several parts. Those that were not named are listed anew, each as a change of its own.
    for other in others.iter().filter(|other| dismissed.iter().any(|own| own.withheld.key() == other.withheld.key())) {
        let part = other.as_own_change();
        record.log(&part.resource, &part.id).withheld.push(part.entry);
    }
    let mut next = unit.clone();
    next.records.push(record.seal()?);
    let summary = format!("Dismiss {} {}", addresses::list(&provenance, typed), place_of_unit(transaction.repo, &unit));
    let effects = Effects { dismissed: dismissed.into_iter().map(|open| open.change).collect(), ..Effects::default() };
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}
