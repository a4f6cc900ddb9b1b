//! Git's own comparison of two texts by line.

use std::ops::Range;

use git2::{DiffOptions, Patch};

/// Lines of an old text, and those that take their place in a new one. Both count from 0, and either may be empty.
pub struct ChangedLines {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The stretches in which two texts differ, in order. Line ends do not count.
pub fn changed_lines(old: &str, new: &str) -> Result<Vec<ChangedLines>, git2::Error> {
    let [old, new] = [old, new].map(|text| text.lines().flat_map(|line| [line, "\n"]).collect::<String>());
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
