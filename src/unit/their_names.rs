//! Finds what the other side of a merge calls the resources that one of us has renamed.

use itertools::Itertools;

use super::load::Unit;
use crate::resource::{KnownRenames, ResourceRef, Snapshot};
use crate::tree::Sides;

/// A resource that has another name on their side.
pub struct TheirName {
    pub ours: ResourceRef,
    pub theirs: ResourceRef,
    /// The two versions are alike enough to be matched without the old base.
    pub is_evident: bool,
}

/// The resources that `merged`, the result of merging the `sides`, has under another name than theirs.
pub fn their_names(sides: Sides<&Snapshot>, merged: &Snapshot, known: &KnownRenames) -> Vec<TheirName> {
    let names_in =
        |snapshot: &Snapshot| snapshot.resources().map(|(_, resource)| resource.resource_ref.clone()).collect_vec();
    let (our_names, their_names) = (names_in(merged), names_in(sides.theirs));
    let ours_before = merged.match_from(sides.ours).old_of;
    let in_base = sides.ours.match_knowing(sides.base, known).old_of;
    let in_theirs = sides.theirs.match_knowing(sides.base, known).new_of;
    let by_likeness = merged.match_from(sides.theirs).old_of;
    let as_known = merged.match_knowing(sides.theirs, known).old_of;
    let mut found = Vec::new();
    for (position, ours) in our_names.into_iter().enumerate() {
        let through_base = ours_before[position].and_then(|before| in_theirs[in_base[before]?]);
        let Some(their_position) = through_base.or(as_known[position]) else { continue };
        let theirs = their_names[their_position].clone();
        // An object goes by its identity, and any other document by its file.
        if ours.identity().ok_or(&ours.file) != theirs.identity().ok_or(&theirs.file) {
            found.push(TheirName { ours, theirs, is_evident: by_likeness[position] == Some(their_position) });
        }
    }
    found
}

/// The resources that two variants have from their one upstream, and call by different names.
pub fn renames_between_siblings(unit: &Unit, source: &Unit) -> KnownRenames {
    let (our_base, source_base) = (unit.base_snapshot(), source.base_snapshot());
    let [our_names, base_names, source_names] = [&unit.content, &our_base, &source.content]
        .map(|snapshot| snapshot.resources().map(|(_, resource)| resource.resource_ref.to_string()).collect_vec());
    let in_ours = unit.content.match_knowing(&our_base, &unit.overrides().renames).new_of;
    let in_source = source.content.match_knowing(&source_base, &source.overrides().renames).new_of;
    let mut renames = KnownRenames::default();
    for (in_our_base, in_source_base) in source_base.match_from(&our_base).pairs() {
        let Some(theirs) = in_source[in_source_base].map(|position| &source_names[position]) else { continue };
        // What we have deleted goes by the name that our base gives it.
        let ours = in_ours[in_our_base].map_or(&base_names[in_our_base], |position| &our_names[position]);
        if ours != theirs {
            renames.add(ours.clone(), theirs.clone());
        }
    }
    renames
}
