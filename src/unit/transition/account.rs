//! Fills a mutation's record, and tells which older records are still needed.

use rustc_hash::{FxHashMap, FxHashSet};

use super::absences::absence_entries;
use super::step::{FlagIntent, Transition};
use super::values::value_entries;
use crate::unit::provenance::UnitProvenance;
use crate::unit::record::Record;

impl<'a> Transition<'a> {
    /// The names of the records that still decide an absence, or a field that did not change.
    pub fn deciding_records(&self) -> FxHashSet<&'a str> {
        let mut names = FxHashSet::default();
        for step in &self.steps {
            let unchanged = step.fields.iter().filter(|field| field.value == field.other_value);
            names.extend(unchanged.filter_map(|field| step.previous(field)?.record.as_deref()));
        }
        for resource in &self.before.resources {
            let absent = resource.fields.iter().filter(|own| own.field.value.is_none());
            names.extend(absent.filter_map(|own| own.origin.record.as_deref()));
        }
        names
    }

    /// Adds the entries to `record`. `after` is the provenance that the new content has without that record. It
    /// may cover just the differences and [`Transition::positions`].
    pub fn account(&self, after: &UnitProvenance, intent: FlagIntent, record: &mut Record) {
        let old_by_id: FxHashMap<_, _> = self.before.resources.iter().map(|old| (&old.lineage.id, old)).collect();
        for (position, resource) in after.resources.iter().enumerate() {
            // A resource that only the base has is in no step.
            let step = if resource.value.is_some() { self.steps.get(position) } else { None };
            let before = step.and_then(|step| step.before).or(old_by_id.get(&resource.lineage.id).copied());
            let mut entries = step.map(|step| value_entries(step, resource, intent, record.source)).unwrap_or_default();
            entries.extend(absence_entries(before, resource, step, intent));
            if !entries.is_empty() {
                record.log(&resource.resource_ref.to_string(), &resource.lineage.id).fields.extend(entries);
            }
        }
    }
}
