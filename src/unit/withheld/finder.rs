//! Tells which withheld change a difference between the content and a source is.

use rustc_hash::FxHashMap;

use super::change::WithheldChange;
use crate::merge::{Change, Policy, Verdict};
use crate::unit::provenance::UnitProvenance;

/// Withheld changes, indexed by their resources.
pub struct WithheldFinder<'a> {
    /// Each change is listed under its resource's id, and under its name.
    by_resource: FxHashMap<&'a str, Vec<&'a WithheldChange>>,
    provenance: &'a UnitProvenance,
}

impl<'a> WithheldFinder<'a> {
    /// `provenance` is the content's. Where several changes fit a difference, the first counts.
    pub fn new(changes: impl IntoIterator<Item = &'a WithheldChange>, provenance: &'a UnitProvenance) -> Self {
        let mut by_resource: FxHashMap<&str, Vec<_>> = FxHashMap::default();
        for withheld in changes {
            by_resource.entry(&withheld.resource).or_default().push(withheld);
            if !withheld.id.is_empty() {
                by_resource.entry(&withheld.id).or_default().push(withheld);
            }
        }
        WithheldFinder { by_resource, provenance }
    }

    /// The withheld change that a difference is, or is a part of.
    pub fn find(&self, difference: &Change) -> Option<&'a WithheldChange> {
        let resource_ref = difference.resource_ref();
        let id = self.provenance.resource(&resource_ref).map(|resource| &resource.lineage.id);
        let name = resource_ref.to_string();
        let files = difference.resource_refs.iter().flatten().map(|own| &*own.file);
        let keys = id.map(|id| &**id).into_iter().chain([&*name]).chain(files);
        let mut candidates = keys.filter_map(|key| self.by_resource.get(key)).flatten().copied();
        candidates.find(|withheld| {
            // Overlays share names, so a name counts only where there is no id to go by.
            let is_same_resource = withheld.id.is_empty() || id.is_none_or(|id| *id == withheld.id);
            is_same_resource && withheld.includes(difference)
        })
    }
}

/// Gives the verdict on a difference that is a withheld change.
pub type Decide<'a> = &'a (dyn Fn(&WithheldChange, &Change) -> Verdict + Sync);

/// Asks `decide` about each difference that is a withheld change, and ignores the others.
pub struct RetryPolicy<'a> {
    pub finder: &'a WithheldFinder<'a>,
    pub decide: Decide<'a>,
}

impl Policy for RetryPolicy<'_> {
    fn decide(&self, difference: &Change) -> Verdict {
        let Some(withheld) = self.finder.find(difference) else { return Verdict::Ignore };
        let verdict = (self.decide)(withheld, difference);
        match difference.obstacle {
            Some(obstacle) if verdict.accepts() => Verdict::Withhold(obstacle),
            _ => verdict,
        }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
