//! Keeps two changes from both standing where each is fine alone: fields that exclude each other, fields that must come
//! from one side, and deletions that together would empty a list which then allows everything.

use itertools::Itertools;

use super::planner::Planner;
use super::slot::{Presence, Slot, Slots};
use crate::kinds::MapRules;
use crate::merge::change::{Change, Reason, Subject};
use crate::merge::entry_ref::EntryRef;
use crate::merge::remarks::Extent;
use crate::resource::FieldPath;
use crate::tree::{Side, Sides, Value};

impl<'a> Planner<'a, '_> {
    /// Tells each slot of a map which fields of ours stand against their value for it.
    pub fn mark_excluded(&self, map: &Slot<'a>, slots: &mut [Slot<'a>]) {
        let rules = map.map_rules();
        let mut exclusions = Vec::new();
        for group in related_slots(slots, &rules) {
            for (&changed, &sibling) in group.iter().cartesian_product(&group) {
                if self.stands_against(&slots[sibling], &slots[changed], &rules) {
                    exclusions.push((changed, slots[sibling].field_path.clone()));
                }
            }
        }
        for other_map in rules.maps_without_its_keys() {
            for (index, slot) in slots.iter().enumerate() {
                exclusions.extend(self.our_entry_in_other_map(map, slot, other_map).map(|path| (index, path)));
            }
        }
        for (index, excluded_by) in exclusions {
            slots[index].excluded_by.push(excluded_by);
        }
    }

    /// Whether our entry in `sibling` stays, and cannot stand beside what they have in `changed`.
    fn stands_against(&self, sibling: &Slot<'a>, changed: &Slot<'a>, rules: &MapRules) -> bool {
        let (Some(ours), Some(their_change)) = (&sibling.versions.ours, &changed.versions.theirs) else { return false };
        if !changed.is_changed_by_them() || ours.entry.key == their_change.entry.key {
            return false;
        }
        let excludes = |first: &EntryRef, second: &EntryRef| {
            is_section_and_key_of_one_name(first, second) || rules.exclude_each_other(member(first), member(second))
        };
        let has_both = |side: Side| {
            sibling.versions[side]
                .as_ref()
                .zip(changed.versions[side].as_ref())
                .is_some_and(|(first, second)| excludes(first, second))
        };
        // If a side has both fields, then both can be set.
        let is_excluded = excludes(ours, their_change) && !has_both(Side::Theirs) && !has_both(Side::Ours);
        let is_mismatched = rules.go_together(member(ours), member(their_change))
            && sibling.versions.theirs.as_ref().map(EntryRef::written) != Some(ours.written());
        (is_excluded || is_mismatched) && self.keeps_our_value(sibling)
    }

    fn keeps_our_value(&self, slot: &Slot<'a>) -> bool {
        let extent = if slot.versions.theirs.is_some() { Extent::Value } else { Extent::WholeEntry };
        !slot.is_changed_by_them() || !self.preview(&self.value_change(slot, extent)).accepts()
    }

    /// For a key that they add to `map`, the path of that key in our top-level map `other_map`, if it stays there.
    fn our_entry_in_other_map(&self, map: &Slot<'a>, added: &Slot<'a>, other_map: &str) -> Option<FieldPath> {
        let (None, Some(addition)) = (&added.versions.ours, &added.versions.theirs) else { return None };
        let key = addition.entry.key.as_ref()?;
        let values = Sides::from_fn(|side| {
            let owner = map.versions[side].as_ref()?;
            owner.parsed.documents().get(owner.document)?.at(&[other_map, key]).cloned()
        });
        if values.ours.is_none() || values.theirs.is_some() {
            return None;
        }
        let field_path = map.field_path.up_to(0).key(&other_map.into()).key(key);
        let their_deletion = self.context.change(&map.resource_refs, &field_path, Subject::Value, values);
        (their_deletion.contested || !self.preview(&their_deletion).accepts()).then_some(field_path)
    }

    /// Their deletions have an obstacle if, with ours, they would empty a list that allows everything once it is empty.
    pub fn keep_list_from_emptying(&mut self, list: &Slot<'a>, slots: &mut Slots<'a>) {
        let they_emptied_it = slots.sequences.theirs.is_empty();
        if they_emptied_it
            || !list.list_rules().opens_when_empty()
            || slots.all.iter().any(|slot| self.would_stay(slot))
        {
            return;
        }
        for slot in slots.all.iter_mut().filter(|slot| slot.versions.ours.is_some()) {
            let deletion = Change { obstacle: Some(Reason::Exclusive), ..self.value_change(slot, Extent::WholeEntry) };
            let stays = self.decide(deletion).side() == Side::Ours;
            slot.presence = Some(if stays { Presence::Copy(Side::Ours) } else { Presence::Absent });
        }
    }
}

/// Groups the indices of the slots that may have a bearing on each other, so that a large map costs no more than its size.
fn related_slots(slots: &[Slot], rules: &MapRules) -> Vec<Vec<usize>> {
    let entries = || slots.iter().enumerate().filter_map(|(index, slot)| Some((index, slot.versions.first()?.entry)));
    let by_rule = entries().filter_map(|(index, entry)| Some((rules.group_of(entry.key.as_deref()?)?, index)));
    let mut groups = by_rule.into_group_map().into_values().collect_vec();
    if entries().any(|(_, entry)| entry.node.is_section()) {
        let one_of_each_form = entries().unique_by(|(_, entry)| &entry.key);
        groups.extend(one_of_each_form.map(|(index, entry)| (entry.keys(), index)).into_group_map().into_values());
    }
    groups.retain(|group| group.len() > 1);
    groups.sort();
    groups
}

/// In TOML and INI, `[name]` and `name = …` are different entries, but one field.
fn is_section_and_key_of_one_name(first: &EntryRef, second: &EntryRef) -> bool {
    first.entry.keys() == second.entry.keys() && first.entry.key != second.entry.key
}

fn member<'e>(entry: &EntryRef<'e>) -> (&'e str, &'e Value) {
    (entry.entry.key.as_deref().unwrap_or(""), entry.written())
}
