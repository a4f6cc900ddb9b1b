//! Git's own comparison of two texts by line.

use std::ops::Range;

use git2::{DiffOptions, Patch};
use itertools::Itertools;

/// Lines of an old text, and those that take their place in a new one. Both count from 0, and either may be empty.
#[derive(Debug, PartialEq)]
pub struct ChangedLines {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The stretches in which two texts differ, in order. Line ends do not count.
pub fn changed_lines(old: &str, new: &str) -> Result<Vec<ChangedLines>, git2::Error> {
    let [old, new] = [old, new].map(|text| text.lines().collect_vec());
    match only_possible_change(&old, &new) {
        Some(change) => Ok(vec![change]),
        None => changes_by_git(&old, &new),
    }
}

/// The one stretch in which the texts differ, if it is short and no diff could place it otherwise. Most edits are like
/// that, and libgit2 would first hash both texts.
fn only_possible_change(old: &[&str], new: &[&str]) -> Option<ChangedLines> {
    const MOST_LINES: usize = 16;
    let start = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    let shared_end = ends.take_while(|(old, new)| old == new).count();
    let change = ChangedLines { old: start..old.len() - shared_end, new: start..new.len() - shared_end };
    let (removed, added) = (&old[change.old.clone()], &new[change.new.clone()]);
    if old == new || removed.len().max(added.len()) > MOST_LINES || removed.iter().any(|line| added.contains(line)) {
        return None;
    }
    // A stretch that ends with the line above it could also be a line further up, and likewise down.
    let (above, below) = (old[..start].last(), old.get(change.old.end));
    let may_slide = |lines: &[&str]| !lines.is_empty() && (lines.last() == above || lines.first() == below);
    (!may_slide(removed) && !may_slide(added)).then_some(change)
}

fn changes_by_git(old: &[&str], new: &[&str]) -> Result<Vec<ChangedLines>, git2::Error> {
    let [old, new] = [old, new].map(|lines| lines.iter().flat_map(|line| [line, "\n"]).collect::<String>());
    let mut options = DiffOptions::new();
    options.context_lines(0).force_text(true).indent_heuristic(true);
    let patch = Patch::from_buffers(old.as_bytes(), None, new.as_bytes(), None, Some(&mut options))?;
    let mut changes = Vec::with_capacity(patch.num_hunks());
    for index in 0..patch.num_hunks() {
        let (hunk, _) = patch.hunk(index)?;
        let (old, new) = (range(hunk.old_start(), hunk.old_lines()), range(hunk.new_start(), hunk.new_lines()));
        changes.push(ChangedLines { old, new });
    }
    Ok(changes)
}

/// A hunk counts lines from 1. Where it has none, it gives the number of the line before.
fn range(start: u32, length: u32) -> Range<usize> {
    let start = if length == 0 { start } else { start.saturating_sub(1) };
    start as usize..(start + length) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_that_is_found_without_git_is_the_one_that_git_finds() {
        let of_length = |length| std::iter::repeat_n(["a", "b", ""], length).multi_cartesian_product();
        let texts = (0..=4).flat_map(of_length).collect_vec();
        let mut found_without_git = 0;
        for (old, new) in itertools::iproduct!(&texts, &texts) {
            if let Some(change) = only_possible_change(old, new) {
                assert_eq!(changes_by_git(old, new).unwrap(), [change], "{old:?} {new:?}");
                found_without_git += 1;
            }
        }
        assert!(found_without_git > 1000);
    }
}
