//! The three-way merge of lines, hunk by hunk. Unlike Git's, it lets changes to neighbouring lines both stand.

use std::hash::Hash;
use std::ops::Range;

use itertools::Itertools;
use similar::DiffOp;

use crate::base::diff_steps;
use crate::tree::{Side, Sides};

/// A stretch of lines that at least one side changed, as a range of each side's lines.
pub type Hunk = Sides<Range<usize>>;

/// What becomes of two edits of which one starts where the other ends.
#[derive(Clone, Copy, PartialEq)]
pub enum Neighbours {
    /// They make one hunk, as they do in Git.
    Join,
    KeepApart,
}

/// One side's replacement of the base's `old` lines by its own `new` lines.
struct Edit {
    side: Side,
    old: Range<usize>,
    new: Range<usize>,
}

fn edits_of<T: Hash + Eq>(lines: Sides<&[T]>, side: Side) -> Vec<Edit> {
    let steps = diff_steps(lines.base, lines[side]);
    let changed = steps.into_iter().filter(|step| !matches!(step, DiffOp::Equal { .. }));
    changed.map(|step| Edit { side, old: step.old_range(), new: step.new_range() }).collect()
}

/// Whether two neighbouring edits insert at the same place, or bring the same line and so are one change made twice.
fn are_entangled<T: Eq>(lines: Sides<&[T]>, first: &Edit, second: &Edit) -> bool {
    const MOST_LINES_COMPARED: usize = 100;
    if first.old.is_empty() && second.old.is_empty() {
        return true;
    }
    let second_lines = &lines[second.side][second.new.clone()];
    lines[first.side][first.new.clone()].iter().take(MOST_LINES_COMPARED).any(|line| second_lines.contains(line))
}

/// Every hunk that ours or theirs changed, in order.
pub fn changed_hunks<T: Hash + Eq>(lines: Sides<&[T]>, neighbours: Neighbours) -> Vec<Hunk> {
    let comes_first = |a: &Edit, b: &Edit| (a.old.start, a.old.end) <= (b.old.start, b.old.end);
    let edits = edits_of(lines, Side::Ours).into_iter().merge_by(edits_of(lines, Side::Theirs), comes_first);
    let mut hunks: Vec<Hunk> = Vec::new();
    // The line of each side at which the last hunk ends.
    let mut ends = Sides::<usize>::default();
    let mut previous: Option<Edit> = None;
    for edit in edits {
        let extends_last_hunk = previous.as_ref().is_some_and(|previous| {
            if edit.old.start == ends.base {
                neighbours == Neighbours::Join || are_entangled(lines, previous, &edit)
            } else {
                edit.old.start < ends.base
            }
        });
        if !extends_last_hunk {
            let unchanged = edit.old.start - ends.base;
            ends = ends.map(|end| end + unchanged);
            hunks.push(ends.map(|&start| start..start));
        }
        let further = edit.old.end.saturating_sub(ends.base);
        ends = ends.map(|end| end + further);
        ends[edit.side] = edit.new.end + (ends.base - edit.old.end);
        if let Some(hunk) = hunks.last_mut() {
            *hunk = Sides::from_fn(|side| hunk[side].start..ends[side]);
        }
        previous = Some(edit);
    }
    hunks
}

/// The lines that each side has in a hunk.
pub fn lines_in<'l, T>(lines: Sides<&'l [T]>, hunk: &Hunk) -> Sides<&'l [T]> {
    Sides::from_fn(|side| &lines[side][hunk[side].clone()])
}

/// The hunks that need a decision: those in which theirs differs from the base and from ours.
pub fn their_hunks<T: Hash + Eq>(lines: Sides<&[T]>) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for hunk in changed_hunks(lines, Neighbours::KeepApart) {
        let both_changed_it = lines_in(lines, &hunk).winner().is_none();
        if both_changed_it && !hunk.base.is_empty() && hunk.iter().map(Range::len).all_equal() {
            // Both sides changed lines in place, so each line is a hunk of its own.
            hunks.extend((0..hunk.base.len()).map(|line| hunk.map(|range| range.start + line..range.start + line + 1)));
        } else {
            hunks.push(hunk);
        }
    }
    hunks.retain(|hunk| lines_in(lines, hunk).winner() != Some(Side::Ours));
    hunks
}

/// Our lines, with each of the hunks as the side beside it has it. Each line is given with the side that it is from.
pub fn combine<'l, 'h, T>(
    lines: Sides<&'l [T]>,
    hunks: impl IntoIterator<Item = (&'h Hunk, Side)>,
) -> Vec<(Side, &'l T)> {
    let mut combined = Vec::new();
    let mut copy =
        |side: Side, range: Range<usize>| combined.extend(lines[side][range].iter().map(|line| (side, line)));
    let mut done = 0;
    for (hunk, side) in hunks {
        copy(Side::Ours, done..hunk.ours.start);
        copy(side, hunk[side].clone());
        done = hunk.ours.end;
    }
    copy(Side::Ours, done..lines.ours.len());
    combined
}

/// The lines of a text, each with its line end.
pub fn split_bytes(text: &[u8]) -> Vec<&[u8]> {
    text.split_inclusive(|&byte| byte == b'\n').collect()
}

pub fn without_line_end(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line, and a clash keeps ours.
    fn merged(base: &str, ours: &str, theirs: &str) -> String {
        let lines = Sides::new(base, ours, theirs).map(|text| text.as_bytes());
        let hunks = their_hunks(lines);
        let choices = hunks.iter().map(|hunk| (hunk, lines_in(lines, hunk).winner_or_ours()));
        combine(lines, choices).into_iter().map(|(_, &letter)| char::from(letter)).collect()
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
