//! Aligns the entries of three versions of a map. A key may be written more than once.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::join::{BasePairings, Positions, join, pair_equal};
use crate::format::MERGE_KEY;
use crate::merge::entry_ref::EntryRef;
use crate::resource::Pairing;
use crate::tree::{Key, Side, Sides};

pub fn align_entries(entries: &Sides<Vec<EntryRef>>) -> Positions {
    let all = entries.map(|entries| entries.iter().collect_vec());
    let pairings = BasePairings::new(|side| pair_entries(&all.base, &all[side]));
    join(&pairings.ours, &pairings.theirs, |our_additions, their_additions| {
        let pick = |side: Side, positions: &[usize]| positions.iter().map(|&at| all[side][at]).collect_vec();
        pair_entries(&pick(Side::Ours, our_additions), &pick(Side::Theirs, their_additions))
    })
}

fn pair_entries(old: &[&EntryRef], new: &[&EntryRef]) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    pair_openings(old, new, &mut pairing);
    // Only an INI file means anything by a repeated key. Elsewhere the last one counts, and is the field, but for `<<`.
    if old.first().is_some_and(|entry| !entry.parsed.format.may_repeat_keys()) {
        pair_last_of_each_key(old, new, &mut pairing);
    }
    if pairing.pairs().count() == old.len().min(new.len()) {
        return pairing;
    }
    pairing.link_unique(
        |at| Some((&old[at].entry.key, old[at].written().digest())),
        |at| Some((&new[at].entry.key, new[at].written().digest())),
    );
    pair_remaining(old, new, &mut pairing, |unpaired| (unpaired.key, unpaired.follows));
    pair_remaining(old, new, &mut pairing, |unpaired| unpaired.key);
    pairing
}

/// Pairs the blocks that open one map, as `locals` do: by a key that both have, and the rest in their order.
fn pair_openings(old: &[&EntryRef], new: &[&EntryRef], pairing: &mut Pairing) {
    let openings = |entries: &[&EntryRef]| entries.iter().positions(|own| own.entry.is_opening).collect_vec();
    let (old_openings, new_openings) = (openings(old), openings(new));
    let mut new_by_key = FxHashMap::default();
    for &position in &new_openings {
        let entry = new[position].entry;
        new_by_key.extend(entry.node.entries().iter().map(|inner| ((entry.keys(), &inner.key), position)));
    }
    for &position in &old_openings {
        let entry = old[position].entry;
        let holders = entry.node.entries().iter().filter_map(|inner| new_by_key.get(&(entry.keys(), &inner.key)));
        if let Some((_, &holder)) = holders.counts().into_iter().map(|(holder, count)| (count, holder)).max() {
            pairing.link(position, holder);
        }
    }
    let is_free_new = |position: &usize| pairing.old_of[*position].is_none();
    let mut free_new = new_openings.into_iter().filter(is_free_new).rev().into_group_map_by(|&at| new[at].entry.keys());
    for position in old_openings {
        if pairing.new_of[position].is_none()
            && let Some(partner) = free_new.get_mut(old[position].entry.keys()).and_then(Vec::pop)
        {
            pairing.link(position, partner);
        }
    }
}

fn pair_last_of_each_key(old: &[&EntryRef], new: &[&EntryRef], pairing: &mut Pairing) {
    let last_new: FxHashMap<_, _> = new.iter().enumerate().map(|(position, new)| (&new.entry.key, position)).collect();
    for (old_position, old) in old.iter().enumerate().rev() {
        if old.entry.key.as_deref() != Some(MERGE_KEY)
            && let Some(&new_position) = last_new.get(&old.entry.key)
        {
            pairing.link(old_position, new_position);
        }
    }
}

/// An entry that has no other version yet.
struct UnpairedEntry<'e> {
    position: usize,
    key: &'e Option<Key>,
    /// The nearest paired entry of the same key before it, by that entry's position in the old map.
    follows: Option<usize>,
}

/// Pairs the entries that are left and for which `likeness` gives the same.
fn pair_remaining<'e, Likeness: std::hash::Hash + Eq>(
    old: &[&EntryRef<'e>],
    new: &[&EntryRef<'e>],
    pairing: &mut Pairing,
    likeness: impl Fn(&UnpairedEntry<'e>) -> Likeness,
) {
    let old_left = unpaired(old, |position| pairing.new_of[position].and(Some(position)));
    let new_left = unpaired(new, |position| pairing.old_of[position]);
    let [old_likenesses, new_likenesses] = [&old_left, &new_left].map(|left| left.iter().map(&likeness).collect_vec());
    for (old, new) in pair_equal(&old_likenesses, &new_likenesses).pairs() {
        pairing.link(old_left[old].position, new_left[new].position);
    }
}

/// `old_position` gives, for a paired entry, its position in the old map.
fn unpaired<'e>(entries: &[&EntryRef<'e>], old_position: impl Fn(usize) -> Option<usize>) -> Vec<UnpairedEntry<'e>> {
    let mut last_paired = FxHashMap::default();
    let mut left = Vec::new();
    for (position, entry) in entries.iter().enumerate() {
        let key = &entry.entry.key;
        if let Some(old) = old_position(position) {
            last_paired.insert(key, old);
        } else {
            left.push(UnpairedEntry { position, key, follows: last_paired.get(key).copied() });
        }
    }
    left
}
