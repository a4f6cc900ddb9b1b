//! Notes where a result rests on a reading that people should check, although nothing clashed.

use itertools::Itertools;

use super::planner::Planner;
use super::slot::{Presence, Slot};
use crate::merge::align::{ListVersions, Positions};
use crate::merge::change::Subject;
use crate::merge::note::{Note, NoteKind};
use crate::tree::{ScalarKind, Side, Sides, Value};

impl<'a> Planner<'a, '_> {
    /// Notes the items without an identity that both sides added to a list, if some of each side's stay.
    pub fn note_additions(
        &mut self,
        list: &Slot<'a>,
        versions: &ListVersions,
        positions: &Positions,
        slots: &[Slot<'a>],
    ) {
        let added = Sides::from_fn(|side| {
            let mut items = Vec::new();
            for (position, slot) in positions.iter().zip(slots) {
                if let (None, 1, Some(at)) = (position.base, position.iter().flatten().count(), position[side])
                    && slot.is_in_result()
                    && !versions.is_identified(side, at)
                {
                    items.push(versions.items[side][at].clone());
                }
            }
            (!items.is_empty()).then(|| Value::list(items, None))
        });
        if added.ours.is_some() && added.theirs.is_some() {
            let change = self.change_at(list, Subject::Value, added);
            self.log.note(Note { kind: NoteKind::BothAdded, change });
        }
    }

    /// Notes each item that we edited, and that was found in their list only by its likeness.
    pub fn note_inferred_items(&mut self, versions: &ListVersions, positions: &Positions, slots: &[Slot<'a>]) {
        let keeps_its_length = versions.items.base.len() == versions.items.theirs.len();
        for (position, slot) in positions.iter().zip(slots) {
            let Sides { base: Some(old), ours: Some(_), theirs: Some(new) } = *position else { continue };
            let (old_item, new_item) = (&versions.items.base[old], &versions.items.theirs[new]);
            let is_merged_by_field = old_item.as_map().is_some() && !slot.is_indivisible && !slot.has_unflagged_edits;
            if !is_merged_by_field || versions.have_same_identity((Side::Base, old), (Side::Theirs, new)) {
                continue;
            }
            // An item that keeps its place and all the texts that could name it is beyond doubt.
            if !(keeps_its_length && old == new && have_same_texts(old_item, new_item)) {
                self.note_match_if_edited(slot);
            }
        }
    }

    /// Notes each object that we edited, and that they renamed.
    pub fn note_renamed_resources(&mut self, slots: &[Slot<'a>]) {
        for slot in slots.iter().filter(|slot| slot.presence == Some(Presence::Merge)) {
            let names = slot.resource_refs.map(|resource_ref| Some(&resource_ref.as_ref()?.name.as_ref()?.name));
            if names.base.is_some() && names.theirs != names.base && names.theirs != names.ours {
                self.note_match_if_edited(slot);
            }
        }
    }

    fn note_match_if_edited(&mut self, slot: &Slot<'a>) {
        let values = slot.written();
        if values.winner().is_none() {
            let change = self.change_at(slot, Subject::Value, values);
            self.log.note(Note { kind: NoteKind::InferredMatch, change });
        }
    }
}

fn have_same_texts(old: &Value, new: &Value) -> bool {
    let texts = old.entries().iter().filter(|(_, value)| value.kind() == Some(ScalarKind::String)).collect_vec();
    texts.iter().all(|(key, value)| new.get(key) == Some(value))
}
