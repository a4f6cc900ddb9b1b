//! `git unit take`.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::choice::Choice;
use super::pinned_triggers::run_triggers_under_pins;
use super::taken_pins::{is_pinned, lift_pins, renew_pins};
use crate::base::{RepoPath, ResourceId, problem};
use crate::commands::variant_branch::place_of_unit;
use crate::merge::{Change, Subject, Verdict};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Address;
use crate::unit::{
    Effects, FlagIntent, MutationSource, OpenChange, Record, UnitProvenance, WithheldChanges, addresses,
};

/// What to do about a field of ours that was not named, and that cannot stand beside a change that was.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InTheWay {
    Refuse,
    Remove,
}

/// Applies the withheld changes at these addresses. Each source of changes gets a record of its own.
pub fn take(transaction: Transaction, dir: &RepoPath, typed: &[Address], in_the_way: InTheWay) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let (provenance, withheld) = (unit.provenance(), WithheldChanges::of(transaction.repo, &unit)?);
    let choice = Choice::new(transaction.repo, &unit, &provenance, &withheld.open(&unit.content, &provenance), typed)?;
    let place_of = |change: &Change| (change.resource_ref().file, change.address());
    let passed_over: FxHashSet<_> = withheld.passed_over(&unit.content, &provenance).iter().map(place_of).collect();
    let named = addresses::list(&provenance, typed);
    let (mut next, mut effects) = (unit.clone(), Effects::default());
    for group in &withheld.groups {
        let provenance = next.provenance();
        let is_chosen = |change: &Change| choice.names(&provenance, change) && !passed_over.contains(&place_of(change));
        let taken = group.take(&next.content, &provenance, &is_chosen);
        effects.add(&taken.merged);
        let made = taken.merged.decisions.iter().filter(|decision| decision.verdict == Verdict::Take);
        let made = made.map(|decision| &decision.change).collect_vec();
        if made.is_empty() {
            continue;
        }
        let mut chosen = group.open(&next.content, &provenance);
        chosen.retain(|open| choice.names(&provenance, &open.change));
        if in_the_way == InTheWay::Refuse {
            refuse_unnamed(&named, &made, &chosen, &choice, &provenance)?;
        }
        effects.flags.extend(lift_pins(&mut next, &made, &provenance));

        let content = taken.merged.snapshot;
        let is_promoted = group.source.is_some();
        let source = if is_promoted { MutationSource::Merge } else { unit.base_source() };
        let mut record =
            Record { upstream: group.source.clone(), partial: is_promoted, ..transaction.record(source, &next) };
        // A change stays listed while any part of it is open.
        let after = UnitProvenance::assess(&content, next.base.as_ref(), next.record_indexes(""));
        let still_open = group.open(&content, &after);
        chosen.retain(|open| taken.keys.contains(open.withheld.key()));
        record.settles = chosen.iter().flat_map(OpenChange::keys).unique().collect();
        record.settles.retain(|key| !still_open.iter().any(|open| open.withheld.key() == key));
        name_pinned_wholes(&mut record, &made, &provenance);
        next = next.with_mutation(content, record, FlagIntent::TakenOnRequest)?;
    }
    if effects.made.is_empty() {
        let cause = format!("{named} cannot be taken: it would break an alias, or the file cannot be spliced");
        return Err(problem(cause, "edit the file by hand, and dismiss what is still listed"));
    }
    next = run_triggers_under_pins(transaction.repo, next, &mut effects)?;
    renew_pins(&unit, &provenance, &mut next);
    let plan =
        WritePlan::of(&unit, &next, format!("Take {named} {}", place_of_unit(transaction.repo, &unit)), effects)?;
    transaction.finish_with_triggers(plan)
}

/// Fails if the changes remove a field of ours that no address names, or a pinned one that is no withheld change.
fn refuse_unnamed(
    named: &str,
    made: &[&Change],
    chosen: &[OpenChange],
    choice: &Choice,
    provenance: &UnitProvenance,
) -> Result<()> {
    let is_unasked = |change: &&&Change| {
        let is_listed = || chosen.iter().any(|open| open.change.address() == change.address());
        !choice.names(provenance, change) || is_pinned(change, provenance) && !is_listed()
    };
    let unasked = made.iter().filter(is_unasked).map(|change| change.masked_address()).join(", ");
    if unasked.is_empty() {
        return Ok(());
    }
    let cause = format!("taking {named} would remove our {unasked}, which cannot stand beside it");
    Err(problem(cause, "add --force to give that up, or dismiss the change"))
}

/// A file without fields and a deleted resource get no entries. If one is pinned, its name tells `check` that it was taken.
fn name_pinned_wholes(record: &mut Record, changes: &[&Change], provenance: &UnitProvenance) {
    for change in changes.iter().filter(|change| change.field_path.depth() == 0 && is_pinned(change, provenance)) {
        let is_deleted = change.subject == Subject::Value && change.values.theirs.is_none();
        if is_deleted || matches!(change.subject, Subject::Lines | Subject::File) {
            record.log(&change.resource_ref().to_string(), &ResourceId::default());
        }
    }
}
