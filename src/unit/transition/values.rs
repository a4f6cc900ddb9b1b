//! The record entries for the values that a resource has after a mutation.

use super::step::{FlagIntent, ResourceStep, added_or_removed_root, is_within};
use crate::resource::{Field, FieldPath, Masking};
use crate::tree::Value;
use crate::unit::provenance::{FieldProvenance, ResourceProvenance, ValueOrigin};
use crate::unit::record::{MutationSource, RecordEntry, quote};

/// An entry for each value that the mutation wrote, and for each to which the rules would give the wrong origin.
pub fn value_entries(
    step: &ResourceStep,
    after: &ResourceProvenance,
    intent: FlagIntent,
    source: MutationSource,
) -> Vec<RecordEntry> {
    let old_overrides = step.before.into_iter().flat_map(|before| &before.fields).filter(|old| old.origin.protected);
    let mutation =
        Mutation { step, intent, source, old_overrides: old_overrides.map(|old| &old.field.field_path).collect() };
    let mut entries = Vec::new();
    let mut last_root = None;
    for assessed in after.present_fields() {
        let rules_give = |wanted: &ValueOrigin| {
            wanted.source == assessed.origin.source && wanted.protected == assessed.origin.protected
        };
        let Some(field) = step.field_at(assessed.field.position) else {
            // The field has not changed, and it was as the old base had it.
            if !rules_give(step.inherited) {
                entries.push(RecordEntry::of(after, assessed, step.inherited, source));
            }
            continue;
        };
        let is_changed = field.value != field.other_value;
        let equals_base = assessed.field.value == assessed.field.other_value;
        if is_changed && equals_base && matches!(intent, FlagIntent::FromUpstream | FlagIntent::TakenOnRequest) {
            // A subtree that came whole from the base gets one entry.
            let root = assessed.field.field_path.up_to(added_or_removed_root(field).depth());
            if last_root.replace(root.id()) != Some(root.id()) {
                entries.push(entry_from_base(after, &assessed.field, root, intent));
            }
            continue;
        }
        let wanted = mutation.wanted_origin(field, assessed);
        if !rules_give(&wanted) || is_changed && !equals_base {
            entries.push(RecordEntry::of(after, assessed, &wanted, source));
        }
    }
    entries
}

/// A mutation of one resource.
struct Mutation<'a> {
    step: &'a ResourceStep<'a>,
    intent: FlagIntent,
    source: MutationSource,
    old_overrides: Vec<&'a FieldPath>,
}

impl Mutation<'_> {
    /// The origin that a value is to have. `field` sets it beside the old content, and `assessed` beside the base.
    fn wanted_origin(&self, field: &Field, assessed: &FieldProvenance) -> ValueOrigin {
        let previous = self.step.previous(field);
        let equals_base = assessed.field.value == assessed.field.other_value;
        let (source, protected) = match (previous, self.intent) {
            (Some(previous), _) if field.value == field.other_value => (previous.source, previous.protected),
            // A hand edit that puts back upstream's value gives the override up.
            (_, FlagIntent::HandEdit) if equals_base => (assessed.origin.source, false),
            (_, FlagIntent::HandEdit | FlagIntent::Computed) => (self.source, true),
            (Some(previous), FlagIntent::Preserve) => (self.source, previous.protected),
            (None, FlagIntent::Preserve) => (self.source, self.was_kept_absent(field)),
            // A text that was merged by line still holds our edit.
            (Some(previous), FlagIntent::FromUpstream)
                if previous.protected && !equals_base && (had_lines(field) || had_lines(&assessed.field)) =>
            {
                (previous.source, true)
            }
            // So does a text that has begun or ceased to be read as embedded configuration.
            (None, FlagIntent::FromUpstream) if !equals_base && self.is_above_or_below_override(&field.field_path) => {
                (MutationSource::Update, true)
            }
            (_, FlagIntent::FromUpstream | FlagIntent::TakenOnRequest) => (self.source, false),
        };
        ValueOrigin { source, protected, record: None }
    }

    fn was_kept_absent(&self, field: &Field) -> bool {
        let absences = self.step.before.map(ResourceProvenance::absences).unwrap_or_default();
        absences.iter().any(|absence| absence.protected && is_within(&field.field_path, &absence.root.storage_path()))
    }

    fn is_above_or_below_override(&self, path: &FieldPath) -> bool {
        let is_nested = |old: &&FieldPath| {
            old.depth() != path.depth() && old.up_to(path.depth()).id() == path.up_to(old.depth()).id()
        };
        self.old_overrides.iter().any(is_nested)
    }
}

/// Whether the field's other value has several lines, or is configuration that the field holds as a text.
fn had_lines(field: &Field) -> bool {
    let Some(other) = &field.other_value else { return false };
    !other.is_field() || other.text().is_some_and(|text| text.contains('\n'))
}

/// The entry for `root`, which the mutation took from the base. `field` is the first field at or below it.
fn entry_from_base(resource: &ResourceProvenance, field: &Field, root: &FieldPath, intent: FlagIntent) -> RecordEntry {
    let mut entry = RecordEntry { path: resource.recorded_path(root), ..RecordEntry::default() };
    if root.depth() == field.field_path.depth() {
        entry.value = quoted(resource, field);
        // `take` writes no base, so its commit may be rebased onto one that has another value.
        if intent == FlagIntent::TakenOnRequest {
            entry.digest = field.value.as_ref().map(Value::fingerprint);
        }
    }
    entry
}

fn quoted(resource: &ResourceProvenance, field: &Field) -> Option<String> {
    field.value.as_ref().map(|value| quote(&Masking::Full.value(&resource.resource_ref, &field.field_path, value)))
}

impl RecordEntry {
    /// Gives a field, or its absence, this origin. `record_source` is that of the record that the entry is for.
    pub fn of(
        resource: &ResourceProvenance,
        FieldProvenance { field, .. }: &FieldProvenance,
        origin: &ValueOrigin,
        record_source: MutationSource,
    ) -> RecordEntry {
        RecordEntry {
            path: resource.recorded_path(&field.field_path),
            value: quoted(resource, field),
            digest: field.value.as_ref().map(Value::fingerprint),
            absent: field.value.is_none(),
            protected: origin.protected,
            source: (origin.source != record_source).then_some(origin.source),
        }
    }
}
