//! A seeded generator for the test in `merge/kind_lists.rs`. Every other property uses `proptest`, which shrinks.

pub struct Dice(u64);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0 += 1;
        xxhash_rust::xxh3::xxh3_64(&self.0.to_le_bytes()) as usize % limit
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn seeds() -> impl Iterator<Item = Dice> {
        (0..200).map(|seed: u64| Dice(seed << 32))
    }
}
