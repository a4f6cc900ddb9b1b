//! `eligible`: the fields in which a hand edit is no override, such as the image tags that a bot bumps everywhere.

use super::model::UnitProvenance;
use super::record_index::ValueOrigin;
use crate::merge::{Decision, Subject, Verdict};
use crate::resource::{Field, ResourceRef};
use crate::unit::record::MutationSource;

impl UnitProvenance {
    /// Whether the Unitfile lifts the flag that the rules give a field. It does so only for a hand edit of a value that
    /// the base has too. `names` are those that the resource has or had.
    pub(super) fn is_made_eligible(&self, names: &[ResourceRef], field: &Field, origin: &ValueOrigin) -> bool {
        origin.protected
            && origin.source == MutationSource::Update
            && field.value.is_some()
            && field.other_value.is_some()
            && self.record_indexes.iter().any(|index| index.eligible.covers(names, &field.field_path))
    }

    /// A warning for each hand edit that a merge has replaced because `eligible` names it.
    pub fn replaced_edit_warnings(&self, decisions: &[Decision]) -> Vec<String> {
        let mut warnings = Vec::new();
        for Decision { change, verdict } in decisions {
            let replaces_edit = *verdict == Verdict::Take && change.subject == Subject::Value && change.contested;
            let is_named = || {
                let names = self.resource_refs(change);
                self.record_indexes.iter().any(|index| index.eligible.covers(&names, &change.field_path))
            };
            if replaces_edit && is_named() {
                let address = change.masked_address();
                warnings.push(format!("our edit of {address} is replaced, as `eligible` allows; a pin would keep it"));
            }
        }
        warnings
    }
}
