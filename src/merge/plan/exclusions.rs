//! Keeps two changes from both standing where each is fine alone: fields that exclude each other, and deletions that
//! together would empty a list which then allows everything.

use super::planner::Planner;
use super::presence::{PresenceQuestion, undecided_with_ours_first};
use super::slot::{Presence, Slot, Slots};
use crate::kinds::MapRules;
use crate::merge::change::{Change, Reason};
use crate::merge::entry_ref::EntryRef;
use crate::merge::policy::Verdict;
use crate::merge::remarks::Extent;
use crate::resource::FieldPath;
use crate::tree::{Side, Value};

/// Fields that exclude each other are found only in small maps. Larger ones are not searched, which keeps them linear.
const LARGEST_MAP_WITH_EXCLUSIONS: usize = 100;

impl<'a> Planner<'a, '_> {
    /// Decides the slots of a map. An addition of theirs has an obstacle if a field of ours that stays excludes it.
    pub fn decide_presence_in_map(&mut self, map: &Slot<'a>, slots: &mut [Slot<'a>]) {
        let rules = map.map_rules();
        for index in undecided_with_ours_first(slots) {
            let slot = &slots[index];
            let excluded_by = self.our_fields_excluding(slot, slots, &rules);
            let presence = if excluded_by.is_empty() {
                self.decide_slot(slot)
            } else {
                match self.presence_question(slot) {
                    PresenceQuestion::Settled(presence) => presence,
                    PresenceQuestion::Open(change) => {
                        let obstacle = Some(Reason::Exclusive);
                        self.decide_presence_change(slot, Change { obstacle, excluded_by, ..*change })
                    }
                }
            };
            slots[index].presence = Some(presence);
        }
    }

    /// The paths of our entries that stay, and that cannot stand beside the one that they add in `added`.
    fn our_fields_excluding(&self, added: &Slot<'a>, siblings: &[Slot<'a>], rules: &MapRules) -> Vec<FieldPath> {
        let (None, Some(addition)) = (&added.versions.ours, &added.versions.theirs) else { return Vec::new() };
        if siblings.len() >= LARGEST_MAP_WITH_EXCLUSIONS {
            return Vec::new();
        }
        let excludes_addition = |entry: &Option<EntryRef>| {
            entry.as_ref().is_some_and(|entry| rules.exclude_each_other(key_and_value(entry), key_and_value(addition)))
        };
        let mut excluding = Vec::new();
        for sibling in siblings {
            // If they have both fields, then both can be set.
            if excludes_addition(&sibling.versions.ours)
                && !excludes_addition(&sibling.versions.theirs)
                && self.keeps_our_value(sibling)
            {
                excluding.push(sibling.field_path.clone());
            }
        }
        excluding
    }

    fn keeps_our_value(&self, slot: &Slot<'a>) -> bool {
        if slot.presence == Some(Presence::Merge) && slot.is_changed_by_them() {
            return self.preview(&self.value_change(slot, Extent::Value)) != Verdict::Take;
        }
        slot.is_in_result()
    }

    /// Their deletions have an obstacle if, with ours, they would empty a list that allows everything once it is empty.
    pub fn keep_list_from_emptying(&mut self, list: &Slot<'a>, slots: &mut Slots<'a>) {
        let must_not_empty = list.list_rules().opens_when_empty();
        let they_emptied_it = slots.sequences.theirs.is_empty();
        if !must_not_empty || they_emptied_it || slots.all.iter().any(|slot| self.would_stay(slot)) {
            return;
        }
        for slot in slots.all.iter_mut().filter(|slot| slot.versions.ours.is_some()) {
            let deletion = Change { obstacle: Some(Reason::Exclusive), ..self.value_change(slot, Extent::WholeEntry) };
            let stays = self.decide(deletion).side() == Side::Ours;
            slot.presence = Some(if stays { Presence::Copy(Side::Ours) } else { Presence::Absent });
        }
    }
}

fn key_and_value<'e>(entry: &EntryRef<'e>) -> (&'e str, &'e Value) {
    (entry.entry.key.as_deref().unwrap_or(""), entry.written())
}
