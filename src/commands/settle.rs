//! `git unit take` and `git unit dismiss`: the two ways in which a withheld change stops being listed.

use anyhow::Result;
use itertools::Itertools;

use super::withheld::withheld_groups;
use crate::base::{RepoPath, problem, shown};
use crate::merge::{Change, Subject, Verdict};
use crate::resource::{AddressMatch, ResourceRef, reach};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Address;
use crate::unit::{
    Effects, FlagChange, FlagIntent, MutationSource, Pin, Record, RetryPolicy, Unit, UnitProvenance, WithheldChange,
    WithheldEntry, WithheldGroup, addresses,
};

/// The addresses that the user gave, each of which names at least one withheld change.
struct Choice(Vec<Address>);

impl Choice {
    fn new(
        transaction: &Transaction,
        unit: &Unit,
        provenance: &UnitProvenance,
        groups: &[WithheldGroup],
        typed: &[Address],
    ) -> Result<Choice> {
        let open = groups
            .iter()
            .flat_map(|group| group.open(&unit.content, provenance))
            .map(|(_, change)| change)
            .collect_vec();
        let mut chosen = Vec::new();
        for address in typed {
            let spellings =
                addresses::by_field(provenance, &unit.content, addresses::local(transaction.repo, &unit.dir, address));
            let choice = Choice(spellings);
            if !open.iter().any(|change| choice.holds(provenance, change)) {
                let hint = match open.iter().map(Change::address).unique().take(5).join(", ") {
                    listed if listed.is_empty() => format!("nothing is withheld in {}", shown(&unit.dir)),
                    listed => format!(
                        "`git unit status {}` lists them all; among them are {listed}",
                        transaction.repo.typed(&unit.dir)
                    ),
                };
                return Err(problem(format!("no withheld change matches `{address}`"), hint));
            }
            chosen.extend(choice.0);
        }
        Ok(Choice(chosen))
    }

    fn holds(&self, provenance: &UnitProvenance, change: &Change) -> bool {
        self.0.iter().any(|address| change.is_at(address, &provenance.resource_refs(change)))
    }
}

pub fn take(transaction: Transaction, dir: &RepoPath, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let groups = withheld_groups(transaction.repo, &unit)?;
    let choice = Choice::new(&transaction, &unit, &unit.provenance(), &groups, typed)?;
    let (mut next, mut effects) = (unit.clone(), Effects::default());
    for group in &groups {
        let provenance = next.provenance();
        let (mut changes, chosen) = (group.changes.clone(), group.changes.len());
        let decide = |withheld_change: &WithheldChange, change: &Change| {
            // A withheld file is taken whole or not at all: piece by piece, our additions to it would look like its parts.
            let is_same_extent =
                (withheld_change.withheld.subject == Subject::File) == (change.subject == Subject::File);
            let is_chosen = withheld_change.withheld.key.is_empty() || choice.holds(&provenance, change);
            if is_chosen && is_same_extent { Verdict::Take } else { Verdict::Ignore }
        };
        // A field of ours that excludes a chosen change is given up with it.
        let trial = RetryPolicy::new(&group.changes, &provenance, &decide);
        let mut merged = trial.run(&next.content, &group.theirs);
        for change in merged.decisions.iter().map(|it| &it.change) {
            for (own, rival) in trial.withheld_at(change).into_iter().cartesian_product(&change.excluded_by) {
                changes.insert(
                    0,
                    WithheldChange {
                        withheld: WithheldEntry { path: rival.current(), key: String::new(), ..own.withheld.clone() },
                        ..own.clone()
                    },
                );
            }
        }
        let retry = RetryPolicy::new(&changes, &provenance, &decide);
        if changes.len() > chosen {
            merged = retry.run(&next.content, &group.theirs);
        }
        effects.add(&merged);
        let taken = merged.decisions.iter().filter(|it| it.verdict == Verdict::Take).map(|it| &it.change).collect_vec();
        if taken.is_empty() {
            continue;
        }
        let is_lifted =
            |pin: &Pin| taken.iter().any(|change| pins_just(pin, &provenance.resource_refs(change), change));
        let lifted = next.unitfile.pins.extract_if(.., |pin| is_lifted(pin));
        effects.flags.extend(lifted.map(|pin| FlagChange { address: pin.address.to_string(), protected: false }));

        let source = if group.from.is_some() { MutationSource::Merge } else { unit.base_source() };
        let mut record =
            Record { upstream: group.from.clone(), partial: group.from.is_some(), ..transaction.record(source, &next) };
        let left =
            group.open(&merged.snapshot, &UnitProvenance::assess(&merged.snapshot, next.base.as_ref(), Vec::new()));
        let keys = taken.iter().filter_map(|change| trial.withheld_at(change)).map(|it| it.withheld.key.clone());
        record.settles = keys.unique().filter(|key| !left.iter().any(|(it, _)| it.withheld.key == *key)).collect();
        next = next.mutated(merged.snapshot.clone(), record, FlagIntent::Yield)?;
    }
    if effects.made.is_empty() {
        let cause = format!(
            "{} cannot be taken: it would break an alias, or the file cannot be spliced",
            addresses::list(typed)
        );
        return Err(problem(cause, "edit the file by hand, and dismiss what is still listed"));
    }
    transaction.finish(WritePlan::of(
        &unit,
        &next,
        format!("Take {} in {}", addresses::list(typed), shown(dir)),
        effects,
    )?)
}

/// Whether the pin is on the change and on nothing else.
fn pins_just(pin: &Pin, resource_refs: &[ResourceRef], change: &Change) -> bool {
    let covers = |field_path| reach(&pin.address, resource_refs, field_path) == AddressMatch::Covers;
    !pin.address.is_glob()
        && covers(&change.field_path)
        && change.field_path.parent().is_some_and(|parent| !covers(parent))
}

pub fn dismiss(transaction: Transaction, dir: &RepoPath, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let (provenance, groups) = (unit.provenance(), withheld_groups(transaction.repo, &unit)?);
    let choice = Choice::new(&transaction, &unit, &provenance, &groups, typed)?;
    let open = groups.iter().flat_map(|group| group.open(&unit.content, &provenance));
    let (changes, dismissed): (Vec<_>, Vec<_>) = open.filter(|(_, change)| choice.holds(&provenance, change)).unzip();
    let mut record = transaction.record(MutationSource::Update, &unit);
    record.settles = changes.into_iter().map(|it| it.withheld.key).unique().collect();
    let mut next = unit.clone();
    next.records.push(record.seal()?);
    let summary = format!("Dismiss {} in {}", addresses::list(typed), shown(dir));
    transaction.finish(WritePlan::of(&unit, &next, summary, Effects { dismissed, ..Effects::default() })?)
}
