//! `git unit take` and `git unit dismiss`: the two ways in which a withheld change stops being listed.

use anyhow::Result;
use itertools::Itertools;

use super::backlog::{Batch, batches};
use super::transaction::Plan;
use super::{Effects, FlagChange, Outcome, Transaction, addresses};
use crate::git::shown;
use crate::merge::{Change, Subject, Verdict};
use crate::problem::problem;
use crate::resource::{Label, Reach, reach};
use crate::tree::Address;
use crate::unit::{Intent, Pending, Pin, Record, Retry, Source, Standing, Unit, Withheld};

/// The addresses that the user gave, each of which names at least one withheld change.
struct Choice(Vec<Address>);

impl Choice {
    fn new(
        transaction: &Transaction,
        unit: &Unit,
        standing: &Standing,
        batches: &[Batch],
        typed: &[Address],
    ) -> Result<Choice> {
        let open = batches
            .iter()
            .flat_map(|batch| batch.open(&unit.content, standing))
            .map(|(_, change)| change)
            .collect_vec();
        let mut chosen = Vec::new();
        for address in typed {
            let spellings =
                addresses::by_field(standing, &unit.content, addresses::local(transaction.repo, &unit.dir, address));
            let choice = Choice(spellings);
            if !open.iter().any(|change| choice.holds(standing, change)) {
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

    fn holds(&self, standing: &Standing, change: &Change) -> bool {
        self.0.iter().any(|address| change.is_at(address, &standing.labels(change)))
    }
}

pub fn take(transaction: Transaction, dir: &str, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let batches = batches(transaction.repo, &unit)?;
    let choice = Choice::new(&transaction, &unit, &unit.standing(), &batches, typed)?;
    let (mut next, mut effects) = (unit.clone(), Effects::default());
    for batch in &batches {
        let standing = next.standing();
        let (mut pending, chosen) = (batch.pending.clone(), batch.pending.len());
        let decide = |pending: &Pending, change: &Change| {
            // A withheld file is taken whole or not at all: piece by piece, our additions to it would look like its parts.
            let is_same_extent = (pending.withheld.subject == Subject::File) == (change.subject == Subject::File);
            let is_chosen = pending.withheld.key.is_empty() || choice.holds(&standing, change);
            if is_chosen && is_same_extent { Verdict::Take } else { Verdict::Ignore }
        };
        // A field of ours that excludes a chosen change is given up with it.
        let trial = Retry::new(&batch.pending, &standing, &decide);
        let mut merged = trial.run(&next.content, &batch.theirs);
        for change in merged.decisions.iter().map(|it| &it.change) {
            for (own, rival) in trial.pending_at(change).into_iter().cartesian_product(&change.rivals) {
                pending.insert(
                    0,
                    Pending {
                        withheld: Withheld { path: rival.current(), key: String::new(), ..own.withheld.clone() },
                        ..own.clone()
                    },
                );
            }
        }
        let retry = Retry::new(&pending, &standing, &decide);
        if pending.len() > chosen {
            merged = retry.run(&next.content, &batch.theirs);
        }
        effects.add(&merged);
        let taken = merged.decisions.iter().filter(|it| it.verdict == Verdict::Take).map(|it| &it.change).collect_vec();
        if taken.is_empty() {
            continue;
        }
        let is_lifted = |pin: &Pin| taken.iter().any(|change| pins_just(pin, &standing.labels(change), change));
        let lifted = next.unitfile.pins.extract_if(.., |pin| is_lifted(pin));
        effects.flags.extend(lifted.map(|pin| FlagChange { address: pin.address.to_string(), protected: false }));

        let source = if batch.from.is_some() { Source::Merge } else { unit.base_source() };
        let mut record =
            Record { upstream: batch.from.clone(), partial: batch.from.is_some(), ..transaction.record(source, &next) };
        let left = batch.open(&merged.snapshot, &Standing::assess(&merged.snapshot, next.base.as_ref(), Vec::new()));
        let keys = taken.iter().filter_map(|change| trial.pending_at(change)).map(|it| it.withheld.key.clone());
        record.settles = keys.unique().filter(|key| !left.iter().any(|(it, _)| it.withheld.key == *key)).collect();
        next = next.mutated(merged.snapshot.clone(), record, Intent::Yield)?;
    }
    if effects.made.is_empty() {
        let cause = format!(
            "{} cannot be taken: it would break an alias, or the file cannot be spliced",
            addresses::list(typed)
        );
        return Err(problem(cause, "edit the file by hand, and dismiss what is still listed"));
    }
    transaction.finish(Plan::of(&unit, &next, format!("Take {} in {}", addresses::list(typed), shown(dir)), effects)?)
}

/// Whether the pin is on the change and on nothing else.
fn pins_just(pin: &Pin, labels: &[Label], change: &Change) -> bool {
    let covers = |trail| reach(&pin.address, labels, trail) == Reach::Covers;
    !pin.address.is_glob() && covers(&change.trail) && change.trail.parent().is_some_and(|parent| !covers(parent))
}

pub fn dismiss(transaction: Transaction, dir: &str, typed: &[Address]) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let (standing, batches) = (unit.standing(), batches(transaction.repo, &unit)?);
    let choice = Choice::new(&transaction, &unit, &standing, &batches, typed)?;
    let open = batches.iter().flat_map(|batch| batch.open(&unit.content, &standing));
    let (pending, dismissed): (Vec<_>, Vec<_>) = open.filter(|(_, change)| choice.holds(&standing, change)).unzip();
    let mut record = transaction.record(Source::Update, &unit);
    record.settles = pending.into_iter().map(|it| it.withheld.key).unique().collect();
    let mut next = unit.clone();
    next.records.push(record.seal()?);
    let summary = format!("Dismiss {} in {}", addresses::list(typed), shown(dir));
    transaction.finish(Plan::of(&unit, &next, summary, Effects { dismissed, ..Effects::default() })?)
}
