//! A one-to-one match between the things of an old and a new version.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashMap;

/// Says which old thing is which new one, by their positions. A thing that has no partner yet is *free*.
#[derive(Clone, Default)]
pub struct Pairing {
    /// For each old thing, the position of its partner.
    pub new_of: Vec<Option<usize>>,
    /// For each new thing, the position of its partner.
    pub old_of: Vec<Option<usize>>,
}

impl Pairing {
    /// A pairing in which all are free.
    pub fn new(old_count: usize, new_count: usize) -> Pairing {
        Pairing { new_of: vec![None; old_count], old_of: vec![None; new_count] }
    }

    /// A pairing in which each thing's partner is the one at the same position.
    pub fn by_position(count: usize) -> Pairing {
        let partners = (0..count).map(Some).collect_vec();
        Pairing { new_of: partners.clone(), old_of: partners }
    }

    /// Makes two things partners, if both are free.
    pub fn link(&mut self, old: usize, new: usize) {
        if self.new_of.get(old) == Some(&None) && self.old_of.get(new) == Some(&None) {
            self.new_of[old] = Some(new);
            self.old_of[new] = Some(old);
        }
    }

    /// Frees an old thing and its partner.
    pub fn unlink(&mut self, old: usize) {
        if let Some(new) = self.new_of[old].take() {
            self.old_of[new] = None;
        }
    }

    pub fn free_old(&self) -> Vec<usize> {
        self.new_of.iter().positions(Option::is_none).collect()
    }

    pub fn free_new(&self) -> Vec<usize> {
        self.old_of.iter().positions(Option::is_none).collect()
    }

    /// The old and the new position of each pair, in the old order.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.new_of.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?)))
    }

    /// The pairs among some of the things, which are given in ascending order, by their positions among those.
    pub fn restricted_to(&self, olds: &[usize], news: &[usize]) -> Pairing {
        let mut restricted = Pairing::new(olds.len(), news.len());
        for (position, &old) in olds.iter().enumerate() {
            if let Some(new_position) = self.new_of[old].and_then(|new| news.binary_search(&new).ok()) {
                restricted.link(position, new_position);
            }
        }
        restricted
    }

    /// Links the free things whose key is that of exactly one free thing in each version.
    pub fn link_unique<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(usize) -> Option<K>,
        new_key: impl Fn(usize) -> Option<K>,
    ) {
        let new_owners = sole_owners(self.free_new(), new_key);
        for (key, old) in sole_owners(self.free_old(), old_key) {
            if let (Some(old), Some(Some(new))) = (old, new_owners.get(&key)) {
                self.link(old, *new);
            }
        }
    }
}

/// For each key, the one position that has it, or `None` if several do.
fn sole_owners<K: Hash + Eq>(
    positions: Vec<usize>,
    key_of: impl Fn(usize) -> Option<K>,
) -> FxHashMap<K, Option<usize>> {
    let mut owners = FxHashMap::default();
    for position in positions {
        if let Some(key) = key_of(position) {
            owners.entry(key).and_modify(|owner| *owner = None).or_insert(Some(position));
        }
    }
    owners
}
