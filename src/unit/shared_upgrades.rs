//! Moves the start of a promotion past the changes that both units have taken from their upstream.
//!
//! Those changes are then not offered a second time. And where the source has undone one by hand, that shows as a change,
//! although the source has the very value that it had at the last promotion.

use super::load::Unit;
use super::places::{Overlap, Places};
use super::provenance::FieldProvenance;
use super::record::{MutationSource, Record};
use super::withheld::{OpenChange, WithheldGroup, listed};
use crate::merge::{self, Change, Policy, Reason, Verdict};
use crate::resource::{ResourceRef, Snapshot};
use crate::tree::Sides;

/// The source's files at the `start` of a promotion into its sibling `unit`, with the upgrades that it has shared with
/// `unit` since. The versions of the source are those at the start and at the end.
pub fn with_shared_upgrades(start: &Snapshot, unit: &Unit, old_source: &Unit, new_source: &Unit) -> Snapshot {
    let skipped = withheld_by_upgrades(unit).filter(|open| open.withheld.entry.reason == Reason::Skipped);
    let differing = merge::differences(&new_source.base_snapshot(), &unit.base_snapshot());
    let not_taken_by_us = Places::of_changes(differing.into_iter().chain(skipped.map(|open| open.change)));
    with_upgrades(start, old_source, new_source, not_taken_by_us, promoted_values(unit))
}

/// As [`with_shared_upgrades`], for a promotion into the source's own upstream, which has had every change of the base.
pub fn with_all_upgrades(start: &Snapshot, old_source: &Unit, new_source: &Unit) -> Snapshot {
    with_upgrades(start, old_source, new_source, Places::default(), Places::default())
}

fn with_upgrades(
    start: &Snapshot,
    old_source: &Unit,
    new_source: &Unit,
    not_taken_by_us: Places,
    promoted_to_us: Places,
) -> Snapshot {
    let (old_base, new_base) = (old_source.base_snapshot(), new_source.base_snapshot());
    if old_base.blobs() == new_base.blobs() {
        return start.clone();
    }
    let policy = SharedChanges {
        not_taken_by_source: not_taken(old_source, new_source),
        not_taken_by_us,
        promoted_to_us,
        source_edits: Places::of_changes(merge::differences(&new_base, &new_source.content)),
    };
    merge::merge(Sides::new(&old_base, start, &new_base), &policy).snapshot
}

fn withheld_by_upgrades(unit: &Unit) -> impl Iterator<Item = OpenChange> {
    let changes = listed(&unit.records).into_iter().filter(|withheld| withheld.source().is_none()).collect();
    let group = WithheldGroup { source: None, theirs: unit.base_snapshot(), changes };
    group.open(&unit.content, &unit.provenance()).into_iter()
}

/// What promotions have given a unit where it differs from its base.
fn promoted_values(unit: &Unit) -> Places {
    let mut promoted = Places::default();
    for resource in &unit.provenance().resources {
        let names = resource.resource_refs();
        for own in resource.fields.iter().filter(|own| !own.origin.protected) {
            if unit.record(own.origin.record.as_ref()).is_some_and(is_from_another_unit) {
                promoted.add_field(&names, own.missing_root().unwrap_or(&own.field.field_path));
            }
        }
    }
    let mut differing = merge::differences(&unit.base_snapshot(), &unit.content);
    differing.retain(|change| promoted.overlap(change, &names_of(change)) != Overlap::None);
    Places::of_changes(differing)
}

fn names_of(change: &Change) -> Vec<ResourceRef> {
    change.resource_refs.iter().flatten().cloned().collect()
}

/// Where the source may differ from its base without having changed anything, because it kept upstream's change out.
fn not_taken(old_source: &Unit, new_source: &Unit) -> Places {
    let mut places = Places::of_changes(withheld_by_upgrades(new_source).map(|open| open.change));
    let mut add_fields = |source: &Unit, is_wanted: &dyn Fn(&FieldProvenance) -> bool| {
        for resource in &source.provenance().resources {
            let names = resource.resource_refs();
            for own in resource.fields.iter().filter(|own| is_wanted(own)) {
                places.add_field(&names, own.missing_root().unwrap_or(&own.field.field_path));
            }
        }
    };
    let equals_base = |own: &FieldProvenance| own.field.value == own.field.other_value;
    let is_promoted =
        |own: &FieldProvenance| new_source.record(own.origin.record.as_ref()).is_some_and(is_from_another_unit);
    add_fields(old_source, &|own| own.origin.protected && equals_base(own));
    add_fields(new_source, &|own| !own.origin.protected && !equals_base(own) && !is_promoted(own));
    places
}

fn is_from_another_unit(record: &Record) -> bool {
    record.source == MutationSource::Merge && record.base.is_none()
}

/// Takes those of upstream's changes that the source took, if we took them too or the source has undone them since.
struct SharedChanges {
    not_taken_by_source: Places,
    not_taken_by_us: Places,
    promoted_to_us: Places,
    /// What the source has where it differs from its base.
    source_edits: Places,
}

impl Policy for SharedChanges {
    fn decide(&self, change: &Change) -> Verdict {
        if change.contested || change.loses_text || change.obstacle.is_some() {
            return Verdict::Ignore;
        }
        let names = names_of(change);
        // Upstream has undone what a promotion gave us before our own upgrade did, so that upgrade saw no change.
        if self.promoted_to_us.has(change, &names, &change.values.ours) {
            return Verdict::Ignore;
        }
        let mut not_taken = self.not_taken_by_source.overlap(change, &names);
        if !self.source_edits.has(change, &names, &change.values.ours) {
            not_taken = not_taken.max(self.not_taken_by_us.overlap(change, &names));
        }
        // A list item or a resource may be known by the very parts that differ, so only the value of a key is split.
        let is_new_key = change.values.ours.is_none() && !change.field_path.field().is_empty();
        match not_taken {
            Overlap::None => Verdict::Take,
            Overlap::Part if is_new_key => Verdict::Split,
            _ => Verdict::Ignore,
        }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
