//! Keeps a command line whole: a flag and its value stand or fall together.

use itertools::Itertools;

use super::Change;
use super::slot::{Fate, Slot};
use super::splicer::Splicer;
use crate::format::Span;
use crate::resource::{FieldPath, is_command, operands};
use crate::tree::{Side, Sides, Value};

/// Both sides wrote another command, so that their words must not be mixed.
pub fn are_rival_commands(list: &Slot) -> bool {
    let written = list.written();
    let keeps_a_word = |side: Side| {
        written.base.iter().flat_map(Value::items).any(|word| written[side].iter().any(|it| it.items().contains(word)))
    };
    let is_words =
        |value: &Value| value.items().iter().all(|item| item.text().is_some_and(|text| !text.starts_with("--")));
    is_command(list.field_path.field())
        && written.winner().is_none()
        && written.base.as_ref().is_some_and(|base| !base.items().is_empty() && is_words(base))
        && !(keeps_a_word(Side::Ours) && keeps_a_word(Side::Theirs))
}

impl<'a> Splicer<'a> {
    /// Decides as one change each flag with its value, where ours and theirs do not have the same of the two.
    pub fn settle_flags(&mut self, slots: &mut [Slot<'a>], sequences: &Sides<Vec<usize>>, list: &FieldPath) {
        let mut groups = std::collections::BTreeMap::<usize, Vec<usize>>::new();
        let mut is_grouped = vec![false; slots.len()];
        for side in [Side::Ours, Side::Theirs, Side::Base].into_iter().filter(|_| is_command(list.field())) {
            let words = sequences[side]
                .iter()
                .filter_map(|&slot| Some(slots[slot].sides[side].as_ref()?.node().value.clone()))
                .collect_vec();
            for (flag, operand) in operands(&words).map(|at| (sequences[side][at - 1], sequences[side][at])) {
                // A word that stands without this flag elsewhere is no value of it.
                let stands_alone = Side::ALL
                    .iter()
                    .any(|&side| slots[operand].sides[side].is_some() && slots[flag].sides[side].is_none());
                if !stands_alone && !std::mem::replace(&mut is_grouped[operand], true) {
                    groups.entry(flag).or_insert_with(|| vec![flag]).push(operand);
                }
            }
        }
        for group in groups.into_values() {
            let own = |side: Side| group.iter().filter_map(|&slot| slots[slot].sides[side].as_ref()).collect_vec();
            if group.iter().all(|&slot| slots[slot].sides.ours.is_some() == slots[slot].sides.theirs.is_some()) {
                continue;
            }
            let words = |side: Side| own(side).iter().map(|at| at.written().clone()).collect_vec();
            let values = Sides::from_fn(|side| match &words(side)[..] {
                [] => None,
                [one] => Some(one.clone()),
                many => Some(Value::list(many.to_vec(), None)),
            });
            let mut side = Side::Ours;
            if values.winner() != Some(Side::Ours) {
                let changes = group.iter().map(|&slot| slots[slot].change(true)).collect_vec();
                let span = changes
                    .iter()
                    .filter_map(|it| it.span)
                    .reduce(|a, b| Span::new(a.start.min(b.start), a.end.max(b.end)));
                let (contested, loses_text) = (values.ours != values.base, changes.iter().any(|it| it.loses_text));
                side = self.referee.decide(Change { values, span, contested, loses_text, ..changes[0].clone() }).side();
            }
            for slot in group {
                slots[slot].fate = if slots[slot].sides[side].is_some() { Fate::Copy(side) } else { Fate::Gone };
                slots[slot].is_settled = true;
            }
        }
    }
}
