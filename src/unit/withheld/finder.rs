//! Tells which withheld change a difference between the content and a source is.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::change::WithheldChange;
use super::list_items::known_item_changes;
use crate::merge::{Change, KnownItemChange, Policy, StringRule, Verdict};
use crate::resource::KnownRenames;
use crate::tree::Value;
use crate::unit::provenance::UnitProvenance;

/// Withheld changes, indexed by their resources.
pub struct WithheldFinder<'a> {
    /// Each change is listed under its resource's id, and under its name.
    by_resource: FxHashMap<&'a str, Vec<&'a WithheldChange>>,
    provenance: &'a UnitProvenance,
}

impl<'a> WithheldFinder<'a> {
    /// `provenance` is the content's. Where several changes fit a difference equally, the first counts.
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

    /// The withheld change that a difference is, or else the nearest that it is a part of, or that is a part of it.
    pub fn find(&self, difference: &Change) -> Option<&'a WithheldChange> {
        let distance = |withheld: &&WithheldChange| withheld.entry.path.0.len().abs_diff(difference.field_path.depth());
        self.find_all(difference).into_iter().filter(|withheld| withheld.accounts_for(difference)).min_by_key(distance)
    }

    /// Every withheld change that a difference stands for. If one side lacks a map, that is each change inside it.
    pub fn find_all(&self, difference: &Change) -> Vec<&'a WithheldChange> {
        let mut found = self.in_resource_of(difference);
        found.retain(|withheld| withheld.includes(difference));
        found
    }

    /// Whether their side of a difference only puts back what they had before a withheld change.
    pub fn is_undoing(&self, difference: &Change) -> bool {
        self.in_resource_of(difference).iter().any(|withheld| withheld.is_undone_at(difference))
    }

    fn in_resource_of(&self, difference: &Change) -> Vec<&'a WithheldChange> {
        let resource_ref = difference.resource_ref();
        let id = self.provenance.resource(&resource_ref).map(|resource| &resource.lineage.id);
        // A change that adds a resource is listed under their name for it, and may since be paired with one of ours.
        let names = difference.resource_refs.iter().flatten().map(ToString::to_string).collect_vec();
        let files = difference.resource_refs.iter().flatten().map(|own| &*own.file);
        let keys = id.map(|id| &**id).into_iter().chain(names.iter().map(String::as_str)).chain(files).unique();
        let candidates = keys.filter_map(|key| self.by_resource.get(key)).flatten().copied();
        // Overlays share names, so a name counts only where there is no id to go by.
        let is_same_resource =
            |withheld: &&WithheldChange| withheld.id.is_empty() || id.is_none_or(|id| *id == withheld.id);
        candidates.filter(is_same_resource).unique_by(|withheld| std::ptr::from_ref(*withheld)).collect()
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

    fn decides_whole(&self, difference: &Change) -> bool {
        self.finder.find(difference).is_some_and(|withheld| withheld.is_whole_at(difference))
    }

    /// A change is tried again in the pieces in which it was withheld.
    fn string_rule(&self, difference: &Change) -> StringRule {
        let is_whole = self.finder.find(difference).is_some_and(|withheld| withheld.is_at_depth_of(difference));
        if is_whole { StringRule::Whole } else { StringRule::ByField }
    }

    fn takes_layout(&self) -> bool {
        false
    }

    fn known_renames(&self) -> KnownRenames {
        self.finder.provenance.renames.clone()
    }

    fn known_item_changes(&self, list: &Change, ours: &[Value], theirs: &[Value]) -> Vec<KnownItemChange> {
        known_item_changes(&self.finder.in_resource_of(list), &list.field_path, ours, theirs)
    }
}
