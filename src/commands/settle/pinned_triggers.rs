//! Triggers withhold at pins, but what `take` has just written under a pin must go through them like any other value.

use anyhow::Result;
use itertools::Itertools;

use super::taken_pins::is_pinned;
use crate::functions::apply_triggers;
use crate::git::Repo;
use crate::merge::{self, Change, Policy, Verdict};
use crate::resource::ResourceRef;
use crate::tree::{Path, Sides};
use crate::unit::{Effects, FlagIntent, MutationSource, Record, Unit};

/// The unit after what its triggers do at the pinned places among the changes that `effects` has as made.
pub fn run_triggers_under_pins(repo: &Repo, unit: Unit, effects: &mut Effects) -> Result<Unit> {
    if unit.unitfile.triggers.is_empty() {
        return Ok(unit);
    }
    let provenance = unit.provenance();
    let taken = effects.made.iter().map(|made| &made.change);
    let pinned = taken.filter(|change| is_pinned(change, &provenance));
    let places = pinned.map(|change| (change.resource_ref(), change.field_path.storage_path())).collect_vec();
    if places.is_empty() {
        return Ok(unit);
    }
    let mut unpinned = unit.clone();
    unpinned.unitfile.pins.clear();
    let (triggered, _) = apply_triggers(repo, unpinned)?;
    let merged = merge::merge(Sides::new(&unit.content, &unit.content, &triggered.content), &OnlyWithin(places));
    if merged.snapshot.blobs() == unit.content.blobs() {
        return Ok(unit);
    }
    let first_by_triggers = effects.made.len();
    effects.add(&merged);
    for made in &mut effects.made[first_by_triggers..] {
        made.protected = true;
    }
    unit.with_mutation(merged.snapshot, Record::new(MutationSource::Trigger, &unit.records), FlagIntent::Computed)
}

/// Takes the changes at and below some places, and ignores the others.
struct OnlyWithin(Vec<(ResourceRef, Path)>);

impl Policy for OnlyWithin {
    fn decide(&self, change: &Change) -> Verdict {
        let (resource_ref, place) = (change.resource_ref(), &change.field_path);
        let is_within = self
            .0
            .iter()
            .any(|(name, path)| *name == resource_ref && place.depth() >= path.0.len() && place.agrees_with(path));
        if is_within && change.obstacle.is_none() { Verdict::Take } else { Verdict::Ignore }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}
