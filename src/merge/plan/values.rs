//! Plans the value of an entry: as one side has it, or merged from its parts.

use super::aliases::undoes_our_edit_through_alias;
use super::command_lines::are_different_commands;
use super::model::ValuePlan;
use super::planner::Planner;
use super::slot::{Presence, Slot};
use crate::merge::change::{Change, Reason};
use crate::merge::entry_ref::EntryRef;
use crate::merge::policy::{LayoutRule, Verdict};
use crate::merge::remarks::Extent;
use crate::resource::name_items;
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
                    return Some(copy_of(theirs));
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
        let change = Change { obstacle: self.anchor_obstacle(slot), ..self.value_change(slot, Extent::Value) };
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
        if !are_alike || slot.is_indivisible || are_different_commands(slot) {
            return false;
        }
        if !slot.is_changed_by_them() {
            return true;
        }
        // Two new lists are two opinions on the whole, unless their items have keys.
        if base.is_none() && !(all_items_have_keys(slot, ours) && all_items_have_keys(slot, theirs)) {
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

/// It holds for a map too, which has no items.
fn all_items_have_keys(slot: &Slot, list: &EntryRef) -> bool {
    let names = name_items(list.node().value.items(), slot.field_path.schema(), slot.field_path.field());
    names.iter().all(|name| name.is_key)
}
