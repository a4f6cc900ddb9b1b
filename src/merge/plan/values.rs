//! Plans the value of an entry: as one side has it, or merged from its parts.

use super::aliases::undoes_our_edit_through_alias;
use super::list_doubts::is_merge_by_item_a_guess;
use super::model::ValuePlan;
use super::planner::Planner;
use super::slot::{Presence, Slot};
use crate::merge::change::{Change, Reason, Subject};
use crate::merge::entry_ref::EntryRef;
use crate::merge::policy::{LayoutRule, Verdict};
use crate::merge::remarks::Extent;
use crate::tree::{Side, Sides, Value};

/// The plan of a value, and the data that it gives.
pub type PlannedValue<'a> = (ValuePlan<'a>, Value);

pub fn copy_of<'a>(entry: &EntryRef<'a>) -> PlannedValue<'a> {
    (ValuePlan::Copy(entry.side), entry.written().clone())
}

impl<'a> Planner<'a, '_> {
    /// It gives `None` for a slot that the result does not have.
    pub fn plan_value(&mut self, slot: &Slot<'a>) -> Option<PlannedValue<'a>> {
        let collection = match slot.presence? {
            Presence::Absent => return None,
            Presence::Copy(side) => return slot.versions[side].as_ref().map(copy_of),
            Presence::Merge => {
                return Some(self.merge_value(slot, slot.versions.ours.as_ref()?, slot.versions.theirs.as_ref()?));
            }
            Presence::ListOf(side) => self.plan_one_sided_list(slot, slot.versions[side].as_ref()?),
            Presence::Split => {
                let theirs = slot.versions.theirs.as_ref()?;
                if !theirs.is_editable_collection() {
                    return self.merge_embedded_configuration(slot, theirs).or_else(|| Some(copy_of(theirs)));
                }
                self.plan_collection(slot, Sides::only(Side::Theirs, theirs.clone()))
            }
        };
        let data = collection.data();
        Some((ValuePlan::Collection(collection.into()), data))
    }

    /// Plans a value that both ours and theirs have.
    fn merge_value(&mut self, slot: &Slot<'a>, ours: &EntryRef<'a>, theirs: &EntryRef<'a>) -> PlannedValue<'a> {
        // A conflict may be written as the base has it. If the base lacks the entry, ours stands in.
        let copy_side = |side: Side| copy_of(slot.versions[side].as_ref().unwrap_or(ours));
        if self.list_with_moves(slot).is_some() {
            let collection = self.plan_collection(slot, slot.versions.clone());
            let data = collection.data();
            return (ValuePlan::Collection(collection.into()), data);
        }
        let spellings = slot.versions.each(EntryRef::spelling);
        if spellings.winner() == Some(Side::Ours) {
            return copy_of(ours);
        }
        if undoes_our_edit_through_alias(slot) {
            let change = Change { obstacle: Some(Reason::Anchor), ..self.value_change(slot, Extent::Value) };
            return copy_side(self.decide(change).side());
        }
        if !slot.is_indivisible && is_merge_by_item_a_guess(slot) {
            let as_one_value = Slot { is_indivisible: true, has_unflagged_edits: true, ..slot.clone() };
            return self.merge_value(&as_one_value, ours, theirs);
        }
        if self.merges_by_entry(slot, ours, theirs) {
            return self.merge_collection(slot, spellings.ours == spellings.base);
        }
        if theirs.written() == ours.written() {
            // Only its spelling differs, such as its quotes.
            return copy_side(self.context.layout().side(&spellings));
        }
        if !slot.is_changed_by_them() {
            return copy_of(ours);
        }
        let mut change = self.value_change(slot, Extent::Value);
        change.obstacle = change.obstacle.or(self.anchor_obstacle(slot));
        if change.obstacle.is_none()
            && !slot.is_shadowed
            && let Some(planned) = self.merge_embedded_configuration(slot, ours)
        {
            return planned;
        }
        if let Some(planned) = self.merge_string_by_line(slot, &change) {
            return planned;
        }
        copy_side(self.decide(change).side())
    }

    fn merge_collection(&mut self, slot: &Slot<'a>, is_untouched_by_us: bool) -> PlannedValue<'a> {
        let owners = Sides { base: comparable_base(slot).cloned(), ..slot.versions.clone() };
        let first_decision = self.log.next_id();
        let mut collection = self.plan_collection(slot, owners);
        if is_untouched_by_us && self.frozen_anchors.is_empty() && self.context.layout() == LayoutRule::Merge {
            collection.theirs_if_taken = Some(self.log.since(first_decision));
        }
        let data = collection.data();
        (ValuePlan::Collection(collection.into()), data)
    }

    /// Whether the values are collections that merge entry by entry. If not, their change is to the value as a whole.
    fn merges_by_entry(&self, slot: &Slot<'a>, ours: &EntryRef<'a>, theirs: &EntryRef<'a>) -> bool {
        let base = comparable_base(slot);
        let has_our_tag = |entry: &EntryRef| entry.written().tag() == ours.written().tag();
        let are_alike = ours.is_editable_collection()
            && theirs.is_editable_collection()
            && theirs.written().same_collection(ours.written())
            && has_our_tag(theirs)
            && base.is_none_or(has_our_tag);
        if !are_alike || slot.is_indivisible || !slot.excluded_by.is_empty() {
            return false;
        }
        if !slot.is_changed_by_them() {
            return true;
        }
        if self.context.policy.decides_whole(&self.change_at(slot, Subject::Value, slot.written())) {
            return false;
        }
        // Two new lists are two opinions on the whole, unless it is known what tells their items apart.
        if base.is_none() && ours.written().as_list().is_some() && !all_items_are_identified(slot) {
            return false;
        }
        // An empty map or list is a field, and the policy may protect it.
        if ours.written().is_field() {
            let verdict = self.preview(&self.value_change(slot, Extent::Value));
            return !matches!(verdict, Verdict::Withhold(reason) if reason != Reason::Skipped);
        }
        true
    }
}

/// The base's entry, if its value is the same kind of collection as ours.
fn comparable_base<'s, 'a>(slot: &'s Slot<'a>) -> Option<&'s EntryRef<'a>> {
    let (base, ours) = (slot.versions.base.as_ref()?, slot.versions.ours.as_ref()?);
    (base.collection().is_some() && base.written().same_collection(ours.written())).then_some(base)
}

fn all_items_are_identified(list: &Slot) -> bool {
    let versions = list.list_versions(&Sides { base: None, ..list.versions.clone() });
    let are_identified =
        |side: Side| (0..versions.items[side].len()).all(|position| versions.is_identified(side, position));
    are_identified(Side::Ours) && are_identified(Side::Theirs)
}
