//! The record entries for what a resource lacks after a mutation.

use std::cell::LazyCell;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::step::{FlagIntent, ItemRenames, ResourceStep, added_or_removed_root, is_within};
use crate::resource::{Field, FieldPath, fields};
use crate::tree::Path;
use crate::unit::provenance::{Absence, ResourceProvenance};
use crate::unit::record::{MutationSource, RecordEntry};

/// An absence from before the mutation, by its path in the new base.
struct OldAbsence {
    path: Path,
    protected: bool,
}

/// An entry for each absence that the mutation made, and for each to which the rules would give the wrong flag.
pub fn absence_entries(
    before: Option<&ResourceProvenance>,
    after: &ResourceProvenance,
    step: Option<&ResourceStep>,
    intent: FlagIntent,
) -> Vec<RecordEntry> {
    let old_absences = before.map(|before| old_absences(before, after)).unwrap_or_default();
    let absences = after.absences();
    let mut entries = Vec::new();
    for Absence { root, protected } in &absences {
        let wanted = match (old_absences.iter().find(|old| is_within(root, &old.path)), intent) {
            (Some(old), _) => old.protected,
            (None, FlagIntent::Computed) => {
                entries.push(RecordEntry { protected: true, ..eligible_absence(after.recorded_path(root)) });
                continue;
            }
            (None, FlagIntent::HandEdit) => true,
            (None, FlagIntent::Preserve) => before.is_some_and(|before| had_override_at(before, root)),
            (None, FlagIntent::FromUpstream | FlagIntent::TakenOnRequest) => false,
        };
        if wanted != *protected {
            entries.push(if wanted {
                deletion_by_hand(after.recorded_path(root))
            } else {
                eligible_absence(after.recorded_path(root))
            });
        }
        if !wanted && intent != FlagIntent::TakenOnRequest {
            // What we had deleted stays protected although its parent has gone too, since that may come back.
            let inside = old_absences.iter().filter(|old| old.protected && root.agrees_with(&old.path));
            entries.extend(inside.map(|old| deletion_by_hand(old.path.clone())));
        }
    }
    let Some(step) = step else { return entries };
    // What we had deleted stays protected although the base has lost it too.
    let all_fields = LazyCell::new(|| {
        fields(after.value.as_ref().map(|value| (value, None)), after.base_value.as_ref(), after.root.clone())
    });
    for old in old_absences {
        // `after` may leave fields out, but it mostly has the one that is looked for.
        let is_there = |field: &Field| is_within(&field.field_path, &old.path);
        if old.protected && !after.fields.iter().any(|own| is_there(&own.field)) && !all_fields.iter().any(is_there) {
            entries.push(deletion_by_hand(old.path));
        }
    }
    // What the mutation deleted and the base lacks too gets an entry, which outdates earlier ones for that path.
    let in_base: FxHashSet<_> = absences.iter().map(|absence| absence.root.id()).collect();
    let removed = step.fields.iter().filter(|field| field.value.is_none()).map(added_or_removed_root);
    for root in removed.dedup_by(|one, next| one.id() == next.id()).filter(|root| !in_base.contains(&root.id())) {
        entries.push(RecordEntry {
            protected: intent == FlagIntent::Computed,
            ..eligible_absence(after.recorded_path(root))
        });
    }
    entries
}

fn old_absences(before: &ResourceProvenance, after: &ResourceProvenance) -> Vec<OldAbsence> {
    let absences = before.absences();
    // An absent list item is named by what the base has, and a new base may have changed that.
    let base_renames = match (&before.base_value, &after.base_value) {
        (Some(old), Some(new)) if old != new => Some(ItemRenames::between(Some(old), Some(new), before.root.clone())),
        _ => None,
    };
    let renamed = |old: &Absence| {
        let mut path = before.recorded_path(old.root);
        if let Some(renames) = &base_renames {
            path = renames.apply(&after.resource_ref, &path);
        }
        OldAbsence { path, protected: old.protected }
    };
    absences.iter().map(renamed).collect()
}

fn had_override_at(before: &ResourceProvenance, root: &FieldPath) -> bool {
    let path = root.storage_path();
    before
        .fields
        .iter()
        .any(|old| old.field.value.is_some() && old.origin.protected && old.field.field_path.agrees_with(&path))
}

fn eligible_absence(path: Path) -> RecordEntry {
    RecordEntry { path, absent: true, ..RecordEntry::default() }
}

fn deletion_by_hand(path: Path) -> RecordEntry {
    RecordEntry { protected: true, source: Some(MutationSource::Update), ..eligible_absence(path) }
}
