//! Keeps a resource from coming twice when upstream brings back what we have kept under another name.

use rustc_hash::{FxHashMap, FxHashSet};

use super::change::WithheldChange;
use crate::merge::{Change, Policy, StringRule, Verdict};
use crate::resource::{KnownRenames, ResourceRef, Snapshot};
use crate::unit::provenance::UnitProvenance;

/// Ignores their addition of a resource whose deletion is still withheld, and leaves all else to another policy.
/// What the resource has come back with stays listed, as the parts of that deletion.
pub struct WithoutRestored<'a> {
    /// Their names for those resources.
    restored: FxHashSet<ResourceRef>,
    policy: &'a dyn Policy,
}

impl<'a> WithoutRestored<'a> {
    /// `provenance` is that of `ours`.
    pub fn new(
        withheld: &[WithheldChange],
        ours: &Snapshot,
        theirs: &Snapshot,
        provenance: &UnitProvenance,
        policy: &'a dyn Policy,
    ) -> Self {
        let deletions = withheld.iter().filter(|own| own.is_deletion() && own.entry.path.0.is_empty());
        let deletions: FxHashMap<_, _> = deletions.map(|deletion| (&deletion.id, deletion)).collect();
        let mut restored = FxHashSet::default();
        if !deletions.is_empty() {
            for ((_, resource), our_position) in
                theirs.resources().zip(theirs.match_knowing(ours, &provenance.renames).old_of)
            {
                let kept = our_position.and_then(|position| provenance.resources.get(position));
                let deletion = kept.and_then(|kept| deletions.get(&kept.lineage.id));
                if deletion.is_some_and(|deletion| deletion.was_about(&resource.value)) {
                    restored.insert(resource.resource_ref.clone());
                }
            }
        }
        WithoutRestored { restored, policy }
    }
}

impl Policy for WithoutRestored<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        let names = &change.resource_refs;
        let is_addition = names.base.is_none() && names.ours.is_none();
        if is_addition && names.theirs.as_ref().is_some_and(|name| self.restored.contains(name)) {
            return Verdict::Ignore;
        }
        self.policy.decide(change)
    }

    fn string_rule(&self, change: &Change) -> StringRule {
        self.policy.string_rule(change)
    }

    fn takes_layout(&self) -> bool {
        self.policy.takes_layout()
    }

    fn known_renames(&self) -> KnownRenames {
        self.policy.known_renames()
    }
}
