//! Compares two sequences, such as the lines of two texts or the items of two lists.

use std::hash::Hash;

use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp};

/// The steps of a shortest diff.
pub fn diff_steps<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<DiffOp> {
    // Equal elements get equal numbers, so that the large code of the diff is compiled for one type only.
    let mut numbers = FxHashMap::default();
    let [old, new]: [Vec<usize>; 2] = [old, new].map(|elements| {
        let numbered = elements.iter().map(|element| {
            let next = numbers.len();
            *numbers.entry(element).or_insert(next)
        });
        numbered.collect()
    });
    similar::capture_diff_slices(Algorithm::Myers, &old, &new)
}
