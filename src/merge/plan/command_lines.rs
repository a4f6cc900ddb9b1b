//! In a command line, a flag and its value stand or fall together.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::planner::Planner;
use super::slot::{Slot, Slots};
use crate::merge::change::Change;
use crate::merge::remarks::Extent;
use crate::resource::flag_values;
use crate::tree::{Side, Sides, Value};

impl<'a> Planner<'a, '_> {
    /// Decides a flag and its value as one change, wherever ours or theirs lacks one of them.
    pub fn decide_flags_with_their_values(&mut self, list: &Slot<'a>, slots: &mut Slots<'a>) {
        if !list.list_rules().is_command() {
            return;
        }
        for group in flags_with_values(slots) {
            let members = group.iter().map(|&index| &slots.all[index]).collect_vec();
            if members.iter().all(|slot| slot.versions.ours.is_some() == slot.versions.theirs.is_some()) {
                continue;
            }
            let side = self.decide_together(&members);
            for index in group {
                slots.all[index].presence = Some(slots.all[index].presence_from(side));
            }
        }
    }

    /// Puts the words to the policy as one change, at the place of the first.
    fn decide_together(&mut self, words: &[&Slot<'a>]) -> Side {
        let values = Sides::from_fn(|side| {
            let present = words.iter().filter_map(|slot| slot.versions[side].as_ref());
            let mut values = present.map(|entry| entry.written().clone()).collect_vec();
            if values.len() > 1 { Some(Value::list(values, None)) } else { values.pop() }
        });
        if values.winner() == Some(Side::Ours) {
            return Side::Ours;
        }
        let changes = words.iter().map(|slot| self.value_change(slot, Extent::WholeEntry)).collect_vec();
        let joint_change = Change {
            contested: values.ours != values.base,
            loses_text: changes.iter().any(|change| change.loses_text),
            replaced_fields: changes.iter().flat_map(|change| change.replaced_fields.iter().cloned()).collect(),
            values,
            ..changes[0].clone()
        };
        self.decide(joint_change).side()
    }
}

/// Groups of slots: a flag, then the value that follows it on each side.
fn flags_with_values(slots: &Slots) -> Vec<Vec<usize>> {
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    let mut is_grouped = vec![false; slots.all.len()];
    for side in [Side::Ours, Side::Theirs, Side::Base] {
        let sequence = &slots.sequences[side];
        let entries = sequence.iter().filter_map(|&index| slots.all[index].versions[side].as_ref());
        let words = entries.map(|entry| entry.node().value.clone()).collect_vec();
        for position in flag_values(&words) {
            let (flag, value) = (sequence[position - 1], sequence[position]);
            // A word that some side has without this flag is no value of it.
            let lacks_flag =
                |side: Side| slots.all[value].versions[side].is_some() && slots.all[flag].versions[side].is_none();
            if !is_grouped[value] && !Side::ALL.into_iter().any(lacks_flag) {
                is_grouped[value] = true;
                groups.entry(flag).or_insert_with(|| vec![flag]).push(value);
            }
        }
    }
    groups.into_values().collect()
}
