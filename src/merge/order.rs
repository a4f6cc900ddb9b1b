//! The order of a merged collection's entries.

use std::cell::Cell;

use crate::tree::{Side, Sides};

/// Which of `count` slots each side has.
fn presence(sequences: &Sides<Vec<usize>>, count: usize) -> Sides<Vec<bool>> {
    sequences.map(|sequence| {
        let mut has = vec![false; count];
        sequence.iter().for_each(|&slot| has[slot] = true);
        has
    })
}

/// Each side's order of the slots that all three have.
pub fn common(sequences: &Sides<Vec<usize>>, count: usize) -> Sides<Vec<usize>> {
    let has = presence(sequences, count);
    sequences.map(|sequence| sequence.iter().copied().filter(|&slot| has.iter().all(|has| has[slot])).collect())
}

/// Every slot that ours or theirs has, in the order of the `leader`.
///
/// What they add follows its predecessor at once, and what we add follows that. What both add goes where we put it.
pub fn arrange(sequences: &Sides<Vec<usize>>, count: usize, leader: Side) -> Vec<usize> {
    let has = presence(sequences, count);
    let in_frame = |slot: usize| match leader {
        Side::Ours => has.ours[slot],
        _ => has[leader][slot] && has.base[slot],
    };
    // A linked list: `next[count]` is its start.
    let mut next: Vec<Option<usize>> = vec![None; count + 1];
    let mut placed = vec![false; count];
    let last = Cell::new(count);
    let mut insert = |slot: usize, after: usize, placed: &mut [bool]| {
        next[slot] = next[after].replace(slot);
        if after == last.get() {
            last.set(slot);
        }
        placed[slot] = true;
        slot
    };
    let frame = sequences[leader].iter().filter(|&&slot| in_frame(slot));
    frame.fold(count, |after, &slot| insert(slot, after, &mut placed));
    for side in [Side::Ours, Side::Theirs] {
        let sequence = &sequences[side];
        let tail = sequence.iter().rposition(|&slot| placed[slot]).map_or(0, |at| at + 1);
        let mut after = count;
        for (position, &slot) in sequence.iter().enumerate() {
            // What we appended may depend on all that was before it, so it stays last.
            if side == Side::Ours && position == tail {
                after = last.get();
            }
            after = if placed[slot] { slot } else { insert(slot, after, &mut placed) };
        }
    }
    std::iter::successors(next[count], |&slot| next[slot]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn arranged(base: &str, ours: &str, theirs: &str) -> String {
        let sequences = Sides::new(base, ours, theirs).map(|text| text.bytes().map(usize::from).collect());
        let leader = common(&sequences, 128).winner_or_ours();
        arrange(&sequences, 128, leader).into_iter().map(|slot| slot as u8 as char).collect()
    }

    #[test]
    fn additions_follow_their_predecessors() {
        assert_eq!(arranged("abc", "aXbc", "aYbcZ"), "aYXbcZ");
        assert_eq!(arranged("abc", "Xabc", "abcX"), "Xabc");
        assert_eq!(arranged("abc", "cba", "abYc"), "cbYa");
    }

    #[test]
    fn a_reordering_stands() {
        assert_eq!(arranged("abc", "aXbcZ", "cbYa"), "cbYaXZ");
    }
}
