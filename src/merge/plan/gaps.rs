//! Plans the gaps of a collection. A gap is the blank lines between two entries, with any comments that they set apart.
//! It belongs to its place and not to an entry, so the gaps of the three sides are aligned on their own.

use itertools::Itertools;

use super::comments::trimmed_lines;
use super::model::{CommentPlan, GapPart};
use super::planner::Planner;
use super::slot::{OrderedSlots, Slot};
use crate::merge::align::join;
use crate::merge::entry_ref::Excerpt;
use crate::resource::Pairing;
use crate::tree::{Side, Sides};

/// A gap as one side has it.
struct Gap<'a> {
    excerpt: Excerpt<'a>,
    /// The slot before it, or `None` at the start of the collection.
    previous: Option<usize>,
    /// The slot after it, or `None` at the end of the collection.
    next: Option<usize>,
}

type GapVersions<'g, 'a> = Sides<Option<&'g Gap<'a>>>;

impl<'a> Planner<'a, '_> {
    /// The gap before each entry of the result, and then the one after the last. `feet` has the text after the last entry
    /// for each side that has the collection.
    pub fn plan_gaps(
        &mut self,
        parent: &Slot<'a>,
        slots: &OrderedSlots<'a>,
        feet: &Sides<Option<Excerpt<'a>>>,
    ) -> Vec<Vec<GapPart<'a>>> {
        let mut planned = (0..=slots.order.len()).map(|_| Vec::new()).collect_vec();
        // A side that lacks the collection has no opinion on its gaps, so the base speaks for it.
        let speakers = Sides::from_fn(|side| if feet[side].is_some() { side } else { Side::Base });
        let gaps = speakers.map(|&side| gaps_of(slots, side, feet[side].as_ref()));
        if gaps.iter().all(Vec::is_empty) {
            return planned;
        }
        let landings = speakers.map(|&side| Landings::of(slots, side));
        let both_have_collection = feet.ours.is_some() && feet.theirs.is_some();
        for mut versions in align_gaps(&gaps) {
            // A gap that they deleted with an entry stays if that entry does.
            let stays_against_them = |slot: &Slot| slot.versions.theirs.is_none() && slot.is_in_result();
            if versions.theirs.is_none() && neighbours(versions.base, slots).any(stays_against_them) {
                versions.theirs = versions.base;
            }
            let added_with = entry_added_with(versions, slots);
            if added_with.is_some_and(|slot| !slot.is_in_result()) {
                continue;
            }
            let Some(place) = place_in_result(versions, &landings) else { continue };
            let comment = if added_with.is_some() || !both_have_collection {
                versions.first().map_or(CommentPlan::None, |gap| CommentPlan::copy(gap.excerpt.clone()))
            } else {
                let owner = slots.order.get(place).map_or(parent, |&index| &slots.all[index]);
                let excerpt =
                    |side: Side| versions[side].map_or_else(|| Excerpt::empty(side), |gap| gap.excerpt.clone());
                self.plan_comment(owner, Sides::from_fn(|side| Some(excerpt(side))))
            };
            let is_moved_to_edge = is_moved_to_edge(versions, place, slots.order.len());
            planned[place].push(GapPart { comment, is_moved_to_edge });
        }
        planned
    }
}

/// One side's gaps that are not empty, in order.
fn gaps_of<'a>(slots: &OrderedSlots<'a>, side: Side, foot: Option<&Excerpt<'a>>) -> Vec<Gap<'a>> {
    let mut gaps = Vec::new();
    let mut previous = None;
    for &index in &slots.sequences[side] {
        if let Some(entry) = &slots.all[index].versions[side]
            && !entry.entry.gap.is_empty()
        {
            gaps.push(Gap { excerpt: entry.excerpt(entry.entry.gap), previous, next: Some(index) });
        }
        previous = Some(index);
    }
    if let Some(foot) = foot
        && !foot.text.is_empty()
    {
        gaps.push(Gap { excerpt: foot.clone(), previous, next: None });
    }
    gaps
}

fn align_gaps<'g, 'a>(gaps: &'g Sides<Vec<Gap<'a>>>) -> Vec<GapVersions<'g, 'a>> {
    let positions = join(&pair_gaps(&gaps.base, &gaps.ours), &pair_gaps(&gaps.base, &gaps.theirs), |ours, theirs| {
        let mut added = Pairing::new(ours.len(), theirs.len());
        added.link_unique(|at| Some(gaps.ours[ours[at]].next), |at| Some(gaps.theirs[theirs[at]].next));
        added
    });
    positions.iter().map(|position| Sides::from_fn(|side| position[side].map(|at| &gaps[side][at]))).collect()
}

/// Pairs gaps by their text and a neighbour, then by their text alone, then by a neighbour alone.
fn pair_gaps(old: &[Gap], new: &[Gap]) -> Pairing {
    let old_text = old.iter().map(|gap| trimmed_lines(gap.excerpt.text)).collect_vec();
    let new_text = new.iter().map(|gap| trimmed_lines(gap.excerpt.text)).collect_vec();
    let has_comment = |gap: &Gap| !gap.excerpt.text.trim().is_empty();
    let mut pairing = Pairing::new(old.len(), new.len());
    pairing.link_unique(|at| Some((old[at].next, &old_text[at])), |at| Some((new[at].next, &new_text[at])));
    pairing.link_unique(|at| Some((old[at].previous, &old_text[at])), |at| Some((new[at].previous, &new_text[at])));
    pairing.link_unique(|at| has_comment(&old[at]).then(|| &old_text[at]), |at| Some(&new_text[at]));
    pairing.link_unique(|at| Some(old[at].next), |at| Some(new[at].next));
    pairing.link_unique(|at| Some(old[at].previous), |at| Some(new[at].previous));
    pairing
}

/// The slots after and before a gap.
fn neighbours<'s, 'a>(
    gap: Option<&Gap>,
    slots: &'s OrderedSlots<'a>,
) -> impl Iterator<Item = &'s Slot<'a>> + use<'s, 'a> {
    gap.map_or([None, None], |gap| [gap.next, gap.previous]).into_iter().flatten().map(|index| &slots.all[index])
}

/// For a gap that they added, the neighbouring entry that we lack. The gap stands or falls with it.
fn entry_added_with<'s, 'a>(versions: GapVersions, slots: &'s OrderedSlots<'a>) -> Option<&'s Slot<'a>> {
    if versions.base.is_some() || versions.ours.is_some() {
        return None;
    }
    neighbours(versions.theirs, slots).find(|slot| slot.versions.ours.is_none())
}

/// For one side, where in the result a gap lands: before the next of that side's entries that the result has.
struct Landings {
    before_slot: Vec<usize>,
    end: usize,
}

impl Landings {
    fn of(slots: &OrderedSlots, side: Side) -> Landings {
        let end = slots.order.len();
        let mut places = vec![None; slots.all.len()];
        for (place, &index) in slots.order.iter().enumerate() {
            places[index] = Some(place);
        }
        let mut before_slot = vec![end; slots.all.len()];
        let mut next_place = end;
        for &index in slots.sequences[side].iter().rev() {
            next_place = places[index].unwrap_or(next_place);
            before_slot[index] = next_place;
        }
        Landings { before_slot, end }
    }

    fn of_gap(&self, gap: &Gap) -> usize {
        match (gap.previous, gap.next) {
            (_, Some(next)) => self.before_slot[next],
            (Some(_), None) => self.end,
            // A comment in an empty file or collection is its header.
            (None, None) => 0,
        }
    }
}

/// The place that the three-way rule gives a gap. Where both sides moved it, the earlier place counts.
fn place_in_result(versions: GapVersions, landings: &Sides<Landings>) -> Option<usize> {
    let landing = |side: Side| versions[side].map(|gap| landings[side].of_gap(gap));
    let by_rule = versions.each(|gap| gap.next).winner().and_then(landing);
    let earlier = [Side::Ours, Side::Theirs].into_iter().filter_map(landing).min();
    by_rule.or(earlier).or(landing(Side::Base))
}

/// Whether a gap lands at the start or the end, where neither ours nor theirs has it.
fn is_moved_to_edge(versions: GapVersions, place: usize, end: usize) -> bool {
    let was_at_this_edge = |gap: &&Gap| if place == 0 { gap.previous.is_none() } else { gap.next.is_none() };
    (place == 0 || place == end) && ![versions.ours, versions.theirs].iter().flatten().any(was_at_this_edge)
}
