//! `git unit take` and `git unit dismiss`: the two ways in which a withheld change stops being listed.

use anyhow::Result;
use itertools::Itertools;

use crate::base::{RepoPath, problem, shown};
use crate::git::Repo;
use crate::merge::{Change, Verdict};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Address;
use crate::unit::{
    Effects, FlagChange, FlagIntent, MutationSource, OpenChange, Pin, Record, Unit, UnitProvenance, WithheldChanges,
    addresses,
};

/// The addresses that the user gave, each of which names at least one open change.
struct Choice(Vec<Address>);

impl Choice {
    fn new(
        repo: &Repo,
        unit: &Unit,
        provenance: &UnitProvenance,
        open: &[OpenChange],
        typed: &[Address],
    ) -> Result<Choice> {
        let mut chosen = Vec::new();
        for address in typed {
            let choice =
                Choice(addresses::by_field(provenance, &unit.content, addresses::local(repo, &unit.dir, address)));
            if !open.iter().any(|open| choice.names(provenance, &open.change)) {
                return Err(problem(format!("no withheld change matches `{address}`"), what_is_open(repo, unit, open)));
            }
            chosen.extend(choice.0);
        }
        Ok(Choice(chosen))
    }

    fn names(&self, provenance: &UnitProvenance, change: &Change) -> bool {
        let resource_refs = provenance.resource_refs(change);
        self.0.iter().any(|address| change.is_at(address, &resource_refs))
    }
}

fn what_is_open(repo: &Repo, unit: &Unit, open: &[OpenChange]) -> String {
    if open.is_empty() {
        return format!("nothing is withheld in {}", shown(&unit.dir));
    }
    let examples = open.iter().map(|open| open.change.masked_address()).unique().take(5).join(", ");
    format!("`git unit status {}` lists them all; among them are {examples}", repo.relative_path(&unit.dir))
}

/// Applies the withheld changes at these addresses. Each source of changes gets a record of its own.
pub fn take(transaction: Transaction, dir: &RepoPath, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let (provenance, withheld) = (unit.provenance(), WithheldChanges::of(transaction.repo, &unit)?);
    let choice = Choice::new(transaction.repo, &unit, &provenance, &withheld.open(&unit.content, &provenance), typed)?;
    let (mut next, mut effects) = (unit.clone(), Effects::default());
    for group in &withheld.groups {
        let provenance = next.provenance();
        let taken = group.take(&next.content, &provenance, &|change| choice.names(&provenance, change));
        effects.add(&taken.merged);
        let made = taken.merged.decisions.iter().filter(|decision| decision.verdict == Verdict::Take);
        let made = made.map(|decision| &decision.change).collect_vec();
        if made.is_empty() {
            continue;
        }
        effects.flags.extend(lift_pins(&mut next.unitfile.pins, &made, &provenance));

        let content = taken.merged.snapshot;
        let is_promoted = group.source.is_some();
        let source = if is_promoted { MutationSource::Merge } else { unit.base_source() };
        let mut record =
            Record { upstream: group.source.clone(), partial: is_promoted, ..transaction.record(source, &next) };
        // A change stays listed while any part of it is open.
        let still_open = group.open(&content, &UnitProvenance::assess(&content, next.base.as_ref(), Vec::new()));
        record.settles = taken.keys;
        record.settles.retain(|key| !still_open.iter().any(|open| open.withheld.key() == key));
        next = next.with_mutation(content, record, FlagIntent::TakenOnRequest)?;
    }
    let named = addresses::list(&provenance, typed);
    if effects.made.is_empty() {
        let cause = format!("{named} cannot be taken: it would break an alias, or the file cannot be spliced");
        return Err(problem(cause, "edit the file by hand, and dismiss what is still listed"));
    }
    transaction.finish(WritePlan::of(&unit, &next, format!("Take {named} in {}", shown(dir)), effects)?)
}

/// Removes each pin that is on one of the changes and on nothing else.
fn lift_pins(pins: &mut Vec<Pin>, changes: &[&Change], provenance: &UnitProvenance) -> Vec<FlagChange> {
    let is_spent = |pin: &mut Pin| {
        changes.iter().any(|change| pin.is_exactly_on(&provenance.resource_refs(change), &change.field_path))
    };
    pins.extract_if(.., is_spent).map(|pin| FlagChange { address: pin.address.to_string(), protected: false }).collect()
}

/// Stops listing the withheld changes at these addresses. The content stays as it is.
pub fn dismiss(transaction: Transaction, dir: &RepoPath, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let provenance = unit.provenance();
    let mut open = WithheldChanges::of(transaction.repo, &unit)?.open(&unit.content, &provenance);
    let choice = Choice::new(transaction.repo, &unit, &provenance, &open, typed)?;
    open.retain(|open| choice.names(&provenance, &open.change));
    let mut record = transaction.record(MutationSource::Update, &unit);
    record.settles = open
        .iter()
        .flat_map(|open| open.covered.iter().chain([&open.withheld]))
        .map(|withheld| withheld.key().clone())
        .unique()
        .collect();
    let mut next = unit.clone();
    next.records.push(record.seal()?);
    let summary = format!("Dismiss {} in {}", addresses::list(&provenance, typed), shown(dir));
    let effects = Effects { dismissed: open.into_iter().map(|open| open.change).collect(), ..Effects::default() };
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}
