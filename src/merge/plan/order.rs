//! The order of the entries of a merged collection.

use itertools::Itertools;

use super::merge_keys::move_set_keys_below_merge_keys;
use super::planner::Planner;
use super::slot::{OrderedSlots, Slot, Slots};
use crate::format::Style;
use crate::merge::change::{Change, Reason, Subject};
use crate::merge::lines::{self, Neighbours};
use crate::tree::{Side, Sides, Value};

impl<'a> Planner<'a, '_> {
    /// Orders the entries of a map or the documents of a file. Their order is layout, so the policy is not asked.
    pub fn order_as_layout(&self, slots: Slots<'a>) -> OrderedSlots<'a> {
        let shared = shared_order(&slots.sequences, slots.all.len());
        let mut leader = self.context.layout().side(&shared);
        if leader != Side::Ours && self.obstacle_to_reordering(&slots, &shared.ours).is_some() {
            leader = Side::Ours;
        }
        let mut slots = ordered(slots, leader);
        move_set_keys_below_merge_keys(&mut slots);
        slots
    }

    /// Orders the items of a list. Their order is data, so if they changed it, that is a change like any other.
    pub fn order_as_data(&mut self, list: &Slot<'a>, slots: Slots<'a>) -> OrderedSlots<'a> {
        let shared = shared_order(&slots.sequences, slots.all.len());
        if shared.winner() == Some(Side::Ours) {
            return ordered(slots, Side::Ours);
        }
        let names_in_order = shared.map(|order| {
            Some(Value::list(order.iter().map(|&index| Value::string(slots.all[index].name())).collect(), None))
        });
        let obstacle = self.obstacle_to_reordering(&slots, &shared.ours);
        let change = Change { obstacle, ..self.change_at(list, Subject::Order, names_in_order) };
        let both_orders = if change.contested { combined_order(&shared) } else { None };
        let Some(both_orders) = both_orders else {
            let leader = self.decide(change).side();
            return ordered(slots, leader);
        };
        if !self.decide(change.uncontested()).accepts() {
            return ordered(slots, Side::Ours);
        }
        let mut ordered_slots = ordered(slots, Side::Ours);
        let is_shared = slots_of_each_side(&shared, ordered_slots.all.len()).ours;
        let places = ordered_slots.order.iter_mut().filter(|slot| is_shared[**slot]);
        for (place, slot) in places.zip(both_orders) {
            *place = slot;
        }
        ordered_slots
    }

    fn obstacle_to_reordering(&self, slots: &Slots<'a>, moved: &[usize]) -> Option<Reason> {
        moved.iter().find_map(|&index| self.anchor_obstacle(&slots.all[index]))
    }
}

fn ordered(slots: Slots<'_>, leader: Side) -> OrderedSlots<'_> {
    let Slots { all, sequences } = slots;
    let mut order = interleave(&sequences, all.len(), leader);
    order.retain(|&index| all[index].is_in_result());
    // A key after a section's header would be in that section, so sections come last.
    order.sort_by_key(|&index| {
        all[index].versions.first().is_some_and(|entry| entry.style == Style::Section && entry.node().is_section())
    });
    OrderedSlots { all, sequences, order }
}

/// The order with both sides' moves, if those are in parts of the list that do not touch.
fn combined_order(shared: &Sides<Vec<usize>>) -> Option<Vec<usize>> {
    let orders = shared.map(Vec::as_slice);
    let hunks = lines::changed_hunks(orders, Neighbours::Join);
    let winners = hunks.iter().map(|hunk| lines::lines_in(orders, hunk).winner()).collect::<Option<Vec<_>>>()?;
    let combined = lines::combine(orders, hunks.iter().zip(winners)).into_iter().map(|(_, &slot)| slot).collect_vec();
    // If both sides moved one item, it is now there twice.
    (combined.len() == shared.base.len() && combined.iter().all_unique()).then_some(combined)
}

/// For each side, which of the `count` slots it has.
fn slots_of_each_side(sequences: &Sides<Vec<usize>>, count: usize) -> Sides<Vec<bool>> {
    sequences.map(|sequence| {
        let mut has = vec![false; count];
        for &slot in sequence {
            has[slot] = true;
        }
        has
    })
}

/// Each side's order of the slots that all three sides have.
fn shared_order(sequences: &Sides<Vec<usize>>, count: usize) -> Sides<Vec<usize>> {
    let has = slots_of_each_side(sequences, count);
    sequences.map(|sequence| sequence.iter().copied().filter(|&slot| has.iter().all(|has| has[slot])).collect())
}

/// Every slot that ours or theirs has, in the order of the `leader`.
///
/// What they add follows its predecessor at once, and what we add follows that. What both add goes where we put it.
fn interleave(sequences: &Sides<Vec<usize>>, count: usize, leader: Side) -> Vec<usize> {
    let has = slots_of_each_side(sequences, count);
    let mut order = LinkedOrder::new(count);
    for &slot in &sequences[leader] {
        if leader == Side::Ours || has.base[slot] {
            order.insert(slot, order.last);
        }
    }
    for side in [Side::Ours, Side::Theirs] {
        let sequence = &sequences[side];
        let first_appended = sequence.iter().rposition(|&slot| order.contains(slot)).map_or(0, |position| position + 1);
        let mut predecessor = order.start();
        for (position, &slot) in sequence.iter().enumerate() {
            // What we appended may depend on all that was before it, so it stays last.
            if side == Side::Ours && position == first_appended {
                predecessor = order.last;
            }
            if !order.contains(slot) {
                order.insert(slot, predecessor);
            }
            predecessor = slot;
        }
    }
    order.into_slots()
}

/// A linked list of slots, into which one can be inserted anywhere in constant time.
struct LinkedOrder {
    /// The successor of each slot, and in the last place, the first slot.
    next: Vec<Option<usize>>,
    is_placed: Vec<bool>,
    last: usize,
}

impl LinkedOrder {
    fn new(count: usize) -> Self {
        LinkedOrder { next: vec![None; count + 1], is_placed: vec![false; count], last: count }
    }

    /// Stands for the place before the first slot.
    fn start(&self) -> usize {
        self.is_placed.len()
    }

    fn contains(&self, slot: usize) -> bool {
        self.is_placed[slot]
    }

    fn insert(&mut self, slot: usize, predecessor: usize) {
        self.next[slot] = self.next[predecessor].replace(slot);
        self.is_placed[slot] = true;
        if predecessor == self.last {
            self.last = slot;
        }
    }

    fn into_slots(self) -> Vec<usize> {
        std::iter::successors(self.next[self.start()], |&slot| self.next[slot]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a slot.
    fn interleaved(base: &str, ours: &str, theirs: &str) -> String {
        let sequences = Sides::new(base, ours, theirs).map(|text| text.bytes().map(usize::from).collect());
        let leader = shared_order(&sequences, 128).winner_or_ours();
        interleave(&sequences, 128, leader).into_iter().map(|slot| slot as u8 as char).collect()
    }

    #[test]
    fn additions_follow_their_predecessors() {
        assert_eq!(interleaved("abc", "aXbc", "aYbcZ"), "aYXbcZ");
        assert_eq!(interleaved("abc", "Xabc", "abcX"), "Xabc");
        assert_eq!(interleaved("abc", "cba", "abYc"), "cbYa");
    }

    #[test]
    fn a_reordering_stands() {
        assert_eq!(interleaved("abc", "aXbcZ", "cbYa"), "cbYaXZ");
    }
}
