//! Makes one three-way alignment from two pairings: that of the base with ours, and that of the base with theirs.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::resource::Pairing;
use crate::tree::{Side, Sides};

/// For each aligned thing, the position of its version on each side. The base's things come first, in the base's order.
pub type Positions = Vec<Sides<Option<usize>>>;

/// The pairings of the base with ours and with theirs.
pub struct BasePairings {
    pub ours: Pairing,
    pub theirs: Pairing,
}

impl BasePairings {
    pub fn new(mut pair_with_base: impl FnMut(Side) -> Pairing) -> Self {
        BasePairings { ours: pair_with_base(Side::Ours), theirs: pair_with_base(Side::Theirs) }
    }

    /// The pairing of one side, then that of the other.
    pub fn own_and_other(&mut self, side: Side) -> (&mut Pairing, &Pairing) {
        if side == Side::Ours { (&mut self.ours, &self.theirs) } else { (&mut self.theirs, &self.ours) }
    }

    /// Where a side renamed something to a name that the other side added, the rename counts as a deletion and an
    /// addition, so that the result has that name once. It gives our positions of what we had renamed so.
    pub fn split_clashing_renames<Name: Hash + Eq>(
        &mut self,
        name: impl Fn(Side, usize) -> Option<Name>,
    ) -> Vec<usize> {
        let mut renamed_by_us = Vec::new();
        for (side, other_side) in [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)] {
            let (own, other) = self.own_and_other(side);
            let added: FxHashSet<Name> = other.free_new().into_iter().filter_map(|new| name(other_side, new)).collect();
            if added.is_empty() {
                continue;
            }
            for (old, new) in own.pairs().collect_vec() {
                let new_name = name(side, new);
                if new_name.as_ref().is_some_and(|name| added.contains(name)) && new_name != name(Side::Base, old) {
                    own.unlink(old);
                    if side == Side::Ours {
                        renamed_by_us.push(new);
                    }
                }
            }
        }
        renamed_by_us
    }
}

/// Joins the two pairings. `pair_additions` is given the positions of what we added and of what they added, and pairs
/// those that are one thing.
pub fn join(
    with_ours: &Pairing,
    with_theirs: &Pairing,
    pair_additions: impl FnOnce(&[usize], &[usize]) -> Pairing,
) -> Positions {
    let mut positions = Positions::new();
    for (base, (ours, theirs)) in with_ours.new_of.iter().zip(&with_theirs.new_of).enumerate() {
        positions.push(Sides::new(Some(base), *ours, *theirs));
    }
    let (our_additions, their_additions) = (with_ours.free_new(), with_theirs.free_new());
    let added_by_both = if our_additions.is_empty() || their_additions.is_empty() {
        Pairing::new(our_additions.len(), their_additions.len())
    } else {
        pair_additions(&our_additions, &their_additions)
    };
    for (&ours, theirs) in our_additions.iter().zip(&added_by_both.new_of) {
        positions.push(Sides::new(None, Some(ours), theirs.map(|theirs| their_additions[theirs])));
    }
    for theirs in added_by_both.free_new() {
        positions.push(Sides::only(Side::Theirs, their_additions[theirs]));
    }
    positions
}

/// For each side, the indices into `positions` of what it has, in the order in which it has them.
pub fn sequences(positions: &Positions) -> Sides<Vec<usize>> {
    Sides::from_fn(|side| {
        let present = (0..positions.len()).filter(|&index| positions[index][side].is_some());
        present.sorted_by_key(|&index| positions[index][side]).collect()
    })
}

/// Pairs equal keys. Several of one key are paired from the end, because in a map the last of them counts.
pub fn pair_equal<Key: Hash + Eq>(old: &[Key], new: &[Key]) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    let mut unpaired = new.iter().enumerate().map(|(position, key)| (key, position)).into_group_map();
    for (old_position, key) in old.iter().enumerate().rev() {
        if let Some(new_position) = unpaired.get_mut(key).and_then(Vec::pop) {
            pairing.link(old_position, new_position);
        }
    }
    pairing
}
