//! Which of another unit's changes `local` and `ignore` pass over.

use super::address_set::AddressSet;
use crate::merge::{Change, Reason, Verdict};
use crate::resource::{ResourceRef, Snapshot};
use crate::unit::provenance::UnitProvenance;
use crate::unit::unitfile::Unitfile;

/// The places at which a unit takes nothing.
#[derive(Clone, Default)]
pub struct Exclusions {
    local: AddressSet,
    ignored: AddressSet,
    /// What the unit that the changes come from has declared local.
    local_to_source: AddressSet,
}

impl Exclusions {
    /// Those that a unit's own Unitfile states.
    pub fn of(unitfile: &Unitfile) -> Exclusions {
        Exclusions {
            local: AddressSet::of(&unitfile.local),
            ignored: AddressSet::of(&unitfile.ignore),
            local_to_source: AddressSet::default(),
        }
    }

    /// The same, for changes from a unit that has these `local` entries.
    pub fn with_source(self, local_to_source: &AddressSet) -> Exclusions {
        Exclusions { local_to_source: local_to_source.clone(), ..self }
    }

    /// The same, for changes between these snapshots.
    pub fn between(&self, snapshots: &[&Snapshot]) -> Exclusions {
        let [local, ignored, local_to_source] = self.sets().map(|set| set.clone().knowing(snapshots));
        Exclusions { local, ignored, local_to_source }
    }

    fn sets(&self) -> [&AddressSet; 3] {
        [&self.local, &self.ignored, &self.local_to_source]
    }

    /// Whether nothing is taken in any part of a file.
    pub fn covers_file(&self, path: &str) -> bool {
        self.sets().iter().any(|set| set.covers_file(path))
    }

    /// Why a change is passed over, if it is. `provenance` is that of ours.
    pub fn reason_to_pass_over(&self, change: &Change, provenance: &UnitProvenance) -> Option<Reason> {
        if self.sets().iter().all(|set| set.is_empty()) {
            return None;
        }
        let names = all_names(change, provenance);
        if self.local_to_source.covers_change(change, &names) {
            Some(Reason::Local)
        } else if self.local.covers_change(change, &names) || self.ignored.covers_change(change, &names) {
            Some(Reason::Ignored)
        } else {
            None
        }
    }

    /// What becomes of a change that would get the `usual` verdict if there were no entries.
    pub fn verdict(&self, change: &Change, provenance: &UnitProvenance, usual: Verdict) -> Verdict {
        if let Some(reason) = self.reason_to_pass_over(change, provenance) {
            return Verdict::Withhold(reason);
        }
        if !usual.accepts() || self.sets().iter().all(|set| set.is_empty()) {
            return usual;
        }
        let names = all_names(change, provenance);
        let has_part_in = |set: &AddressSet| set.covers_part_of(change, &names);
        let has_local_part = has_part_in(&self.local) || has_part_in(&self.local_to_source);
        if !has_local_part && !has_part_in(&self.ignored) {
            return usual;
        }
        match (&change.values.ours, &change.values.theirs) {
            (None, _) => Verdict::Split,
            // The merge goes on into an empty map or list, and asks about each entry.
            (Some(ours), Some(theirs)) if ours.is_field() && ours.same_collection(theirs) => usual,
            // An ignored field goes with what holds it, but a local value must not be lost.
            (Some(_), None) if !has_local_part => usual,
            (Some(_), _) => Verdict::Withhold(Reason::Enclosing),
        }
    }
}

/// The names of the changed resource, with those that upstream has renamed it from.
fn all_names(change: &Change, provenance: &UnitProvenance) -> Vec<ResourceRef> {
    let mut names = provenance.resource_refs(change);
    if let Some(resource) = provenance.resource(&change.resource_ref()) {
        names.extend(resource.aliases());
    }
    names
}
