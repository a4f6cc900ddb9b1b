//! Plans a map or a list, entry by entry.

use itertools::Itertools;

use super::model::{CollectionPlan, CommentPlan, EntryPlan, GapPart};
use super::planner::Planner;
use super::slot::{OrderedSlots, Slot, Slots};
use crate::merge::align::{AlignedItems, Container, ITEMS_KEY, ListVersions, Positions, align_entries, sequences};
use crate::merge::change::Subject;
use crate::merge::entry_ref::{EntryRef, Excerpt};
use crate::resource::ItemName;
use crate::tree::{Key, Side, Sides};

impl<'a> Planner<'a, '_> {
    /// Merges the collections that the `owners` have as their values. `parent` is their slot.
    pub fn plan_collection(&mut self, parent: &Slot<'a>, owners: Sides<Option<EntryRef<'a>>>) -> CollectionPlan<'a> {
        let is_map = owners.first().is_some_and(|owner| owner.written().as_map().is_some());
        let mut slots = if is_map {
            let mut slots = map_slots(parent, &owners);
            self.mark_excluded(parent, &mut slots.all);
            self.decide_presence(&mut slots.all);
            self.order_as_layout(slots)
        } else if let Some(list) = parent.list {
            let mut slots = self.resource_slots(Container::List(list));
            self.decide_presence(&mut slots.all);
            self.note_renamed_resources(&slots.all);
            self.order_as_data(parent, slots)
        } else {
            self.decide_items(parent, &owners)
        };
        self.respect_prerequisites(parent, &mut slots);
        let feet = owners.each(EntryRef::foot);
        self.plan_entries(parent, owners, &slots, &feet)
    }

    /// Two versions of a list can be aligned otherwise than three were, so what the policy knows of them comes first.
    fn align_items(&self, list: &Slot, versions: &ListVersions) -> AlignedItems {
        let Sides { base, ours, theirs } = &versions.items;
        if base != ours || versions.rules.is_command() {
            return versions.align();
        }
        let place = self.change_at(list, Subject::Value, Sides::default());
        let known = self.context.policy.known_item_changes(&place, ours, theirs);
        if known.is_empty() { versions.align() } else { versions.align_around(&known) }
    }

    /// Decides which items a list has, and in what order.
    fn decide_items(&mut self, list: &Slot<'a>, owners: &Sides<Option<EntryRef<'a>>>) -> OrderedSlots<'a> {
        let mut versions = list.list_versions(owners);
        let is_positional = owners.first().is_some_and(|owner| versions.rules.is_positional(owner.written()));
        let keeps_its_length = versions.items.iter().map(Vec::len).all_equal();
        let aligned = if is_positional && keeps_its_length {
            versions.align_by_position()
        } else {
            self.align_items(list, &versions)
        };
        if is_positional {
            // A change that is withheld here must be found again by its position, and not by its value.
            versions.names = versions.items.map(|items| (0..items.len()).map(ItemName::of_position).collect());
        }
        let mut slots = item_slots(list, owners, &versions, &aligned.positions);
        for slot in &mut slots.all {
            slot.has_unflagged_edits |= is_positional;
        }
        for &index in &aligned.indivisible {
            slots.all[index].is_indivisible = true;
        }
        self.decide_flags_with_their_values(list, &mut slots);
        self.keep_list_from_emptying(list, &mut slots);
        self.decide_presence(&mut slots.all);
        self.note_additions(list, &versions, &aligned.positions, &slots.all);
        self.note_inferred_items(&versions, &aligned.positions, &slots.all);
        if versions.rules.is_set() { self.order_as_layout(slots) } else { self.order_as_data(list, slots) }
    }

    /// Plans the value and the comments of each entry that the result has. `feet` has the comments after the last entry,
    /// for each side that has the collection.
    pub fn plan_entries(
        &mut self,
        parent: &Slot<'a>,
        owners: Sides<Option<EntryRef<'a>>>,
        slots: &OrderedSlots<'a>,
        feet: &Sides<Option<Excerpt<'a>>>,
    ) -> CollectionPlan<'a> {
        let mut gaps = self.plan_gaps(parent, slots, feet);
        let foot = gaps.pop().unwrap_or_default();
        let after_bracket = self.plan_comment_after_bracket(parent, &owners);
        let header = self.plan_header(slots);
        let mut entries = Vec::with_capacity(slots.order.len());
        for (&index, gap) in slots.order.iter().zip(gaps) {
            let comment_above = self.plan_comment_above(slots, index, header.as_ref());
            entries.extend(self.plan_entry(&slots.all[index], gap, comment_above));
        }
        CollectionPlan {
            owners,
            entries,
            after_bracket,
            header: header.unwrap_or_default(),
            foot,
            theirs_if_taken: None,
        }
    }

    fn plan_entry(
        &mut self,
        slot: &Slot<'a>,
        gap: Vec<GapPart<'a>>,
        comment_above: CommentPlan<'a>,
    ) -> Option<EntryPlan<'a>> {
        let sources = slot.sources();
        let comment_beside = self.plan_comment(slot, sources.each(|source| source.excerpt(source.entry.comment)));
        let (value, data) = self.plan_value(slot)?;
        let comment_below = self.plan_comment(slot, sources.each(|source| source.excerpt(source.entry.comment_below)));
        let anchor = self.plan_anchor(&sources, &data);
        Some(EntryPlan { sources, value, data, anchor, gap, comment_above, comment_beside, comment_below })
    }
}

fn children<'a>(owners: &Sides<Option<EntryRef<'a>>>) -> Sides<Vec<EntryRef<'a>>> {
    owners.map(|owner| owner.as_ref().map(EntryRef::children).unwrap_or_default())
}

fn versions_at<'a>(
    children: &Sides<Vec<EntryRef<'a>>>,
    position: &Sides<Option<usize>>,
) -> Sides<Option<EntryRef<'a>>> {
    Sides::from_fn(|side| position[side].map(|at| children[side][at].clone()))
}

fn map_slots<'a>(parent: &Slot<'a>, owners: &Sides<Option<EntryRef<'a>>>) -> Slots<'a> {
    let children = children(owners);
    let positions = align_entries(&children);
    let mut all = Vec::with_capacity(positions.len());
    for position in &positions {
        let versions = versions_at(&children, position);
        // A section's header or a dotted key stands for several keys.
        let keys = versions.first().map_or(&[][..], |entry| entry.entry.keys());
        let maps = || owners.iter().flatten().map(|owner| &owner.node().value);
        let field_path = keys.iter().fold(parent.field_path.clone(), |path, key| path.key_in(key, maps()));
        let is_section = versions.first().is_some_and(|entry| entry.node().is_section() || entry.has_blocks());
        let mut slot = parent.child(versions, field_path);
        slot.is_in_contested_table = !is_section && passes_contested_table(owners, keys);
        if let (Some(ours), Some(our_map)) = (&slot.versions.ours, &owners.ours) {
            let value_that_counts = ours.entry.key.as_deref().and_then(|key| our_map.written().get(key));
            slot.is_shadowed = value_that_counts != Some(ours.written());
        }
        if slot.field_path.field() == ITEMS_KEY {
            slot.list = parent.list;
        }
        all.push(slot);
    }
    Slots { all, sequences: sequences(&positions) }
}

/// Whether a dotted key leads through a table that one side deleted and the other changed. Such a table has no entry of
/// its own that could clash.
fn passes_contested_table(owners: &Sides<Option<EntryRef>>, keys: &[Key]) -> bool {
    let mut tables = owners.each(|owner| &owner.node().value);
    for key in &keys[..keys.len().saturating_sub(1)] {
        tables = Sides::from_fn(|side| tables[side]?.get(key));
        let is_deleted = tables.base.is_some() && (tables.ours.is_none() || tables.theirs.is_none());
        if is_deleted && tables.winner().is_none() {
            return true;
        }
    }
    false
}

fn item_slots<'a>(
    list: &Slot<'a>,
    owners: &Sides<Option<EntryRef<'a>>>,
    versions: &ListVersions,
    positions: &Positions,
) -> Slots<'a> {
    let (children, ListVersions { items, names, .. }) = (children(owners), versions);
    let mut all = Vec::with_capacity(positions.len());
    for position in positions {
        let ours = position.ours.map(|index| (index, &names.ours[index], &items.ours[index]));
        let named_version = |side: Side| position[side].map(|at| (&names[side][at], &items[side][at]));
        let others = [Side::Theirs, Side::Base].into_iter().filter_map(named_version).collect_vec();
        all.push(list.child(versions_at(&children, position), list.field_path.item(ours, &others)));
    }
    Slots { all, sequences: sequences(positions) }
}
