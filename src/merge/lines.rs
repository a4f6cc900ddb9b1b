//! Three-way merge of lines, hunk by hunk. Unlike Git's, it lets changes to neighbouring lines both stand.

use std::hash::Hash;
use std::ops::Range;

use itertools::Itertools;
use similar::{Algorithm, DiffOp};

use crate::tree::{Side, Sides};

/// A stretch that at least one side changed, as a range of each side's lines.
pub type Region = Sides<Range<usize>>;

struct Hunk {
    side: Side,
    old: Range<usize>,
    new: Range<usize>,
}

/// With `join_neighbours`, hunks that merely touch make one region, as they do in Git.
pub fn regions<T: Hash + Eq + Ord>(lines: Sides<&[T]>, join_neighbours: bool) -> Vec<Region> {
    let hunks_of = |side: Side| {
        let steps = similar::capture_diff_slices(Algorithm::Myers, lines.base, lines[side]).into_iter();
        steps.filter(|step| !matches!(step, DiffOp::Equal { .. })).map(move |step| Hunk {
            side,
            old: step.old_range(),
            new: step.new_range(),
        })
    };
    let hunks = hunks_of(Side::Ours)
        .merge_by(hunks_of(Side::Theirs), |a, b| (a.old.start, a.old.end) <= (b.old.start, b.old.end));
    let mut regions: Vec<Region> = Vec::new();
    // Where each side stands when the base is at the end of the last region.
    let mut ends = Sides::<usize>::default();
    let mut previous: Option<Hunk> = None;
    for hunk in hunks {
        let joins = previous.as_ref().is_some_and(|last| {
            // Neighbours that bring the same line are one change made twice.
            let shares_line = || {
                lines[last.side][last.new.clone()]
                    .iter()
                    .take(100)
                    .any(|line| lines[hunk.side][hunk.new.clone()].contains(line))
            };
            hunk.old.start < ends.base
                || hunk.old.start == ends.base
                    && (join_neighbours || last.old.is_empty() && hunk.old.is_empty() || shares_line())
        });
        if !joins {
            ends = Sides::from_fn(|side| ends[side] + hunk.old.start - ends.base);
            regions.push(ends.map(|&at| at..at));
        }
        let further = hunk.old.end.saturating_sub(ends.base);
        ends = ends.map(|end| end + further);
        ends[hunk.side] = hunk.new.end + (ends.base - hunk.old.end);
        if let Some(region) = regions.last_mut() {
            Side::ALL.into_iter().for_each(|side| region[side].end = ends[side]);
        }
        previous = Some(hunk);
    }
    regions
}

/// Merges lines that compare by `key`. `decide` picks the side for each hunk of theirs.
pub fn merge<'t, T: ?Sized, K: Hash + Eq + Ord>(
    lines: &Sides<Vec<&'t T>>,
    key: impl Fn(&'t T) -> K,
    mut decide: impl FnMut(Sides<&[&'t T]>) -> Side,
) -> Vec<&'t T> {
    let keys = lines.map(|lines| lines.iter().map(|line| key(line)).collect_vec());
    let mut out = Vec::new();
    let mut done = 0;
    for whole in regions(keys.map(Vec::as_slice), false) {
        let part = |region: &Region| Sides::from_fn(|side| &keys[side][region[side].clone()]);
        // Where both changed lines in place, each line is a hunk.
        let in_place =
            part(&whole).winner().is_none() && !whole.base.is_empty() && whole.iter().map(Range::len).all_equal();
        let singles = (0..whole.base.len()).map(|n| whole.map(|range| range.start + n..range.start + n + 1));
        for region in if in_place { singles.collect() } else { vec![whole.clone()] } {
            out.extend(&lines.ours[done..region.ours.start]);
            let is_theirs = part(&region).winner() != Some(Side::Ours);
            let side =
                if is_theirs { decide(Sides::from_fn(|side| &lines[side][region[side].clone()])) } else { Side::Ours };
            out.extend(&lines[side][region[side].clone()]);
            done = region.ours.end;
        }
    }
    out.extend(&lines.ours[done..]);
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line, and a clash keeps ours.
    fn merged(base: &str, ours: &str, theirs: &str) -> String {
        let lines = Sides::new(base, ours, theirs).map(|text| (0..text.len()).map(|at| &text[at..=at]).collect_vec());
        merge(&lines, |line| line, |hunk| hunk.winner_or_ours()).concat()
    }

    #[test]
    fn neighbouring_changes_both_stand() {
        assert_eq!(merged("abcd", "aXcd", "abYd"), "aXYd");
        assert_eq!(merged("abcd", "abXcd", "abYd"), "abXYd");
        assert_eq!(merged("abcd", "aXcd", "aYZd"), "aXZd");
    }

    #[test]
    fn overlapping_changes_clash() {
        assert_eq!(merged("abcd", "abXcd", "abYcd"), "abXcd");
        assert_eq!(merged("abcde", "abXde", "aeZ"), "abXdeZ");
        assert_eq!(merged("abcd", "abXcd", "abXYd"), "abXcd");
    }
}
