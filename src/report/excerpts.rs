//! Shortens long lines that are shown together, and keeps the places at which they differ.

use std::ops::Range;

use itertools::Itertools;
use similar::DiffTag;

use super::digests::Digests;
use super::words::count;
use crate::base::diff_steps;

/// A line of up to this many bytes is shown whole.
const MAX_WHOLE_BYTES: usize = 160;
/// How much is kept on each side of a difference.
const CONTEXT_BYTES: usize = 32;
/// Leaving out less than this gains nothing.
const MIN_GAP_BYTES: usize = 16;
/// An excerpt ends after this many bytes, and says how much is left.
const MAX_EXCERPT_BYTES: usize = 400;

/// Each line with its digests shortened, and if it is long, with `…` for the stretches that all the others have too.
/// Lines that differ still do afterwards.
pub fn excerpts(lines: Vec<String>) -> Vec<String> {
    let digests = Digests::among(&lines);
    let shortened = lines.iter().map(|line| digests.shorten(line)).collect_vec();
    let excerpts = shortened.iter().map(|line| excerpt(line, &shortened)).collect_vec();
    if excerpts.iter().unique().count() == lines.iter().unique().count() { excerpts } else { lines }
}

fn excerpt(line: &str, all: &[impl AsRef<str>]) -> String {
    if line.len() <= MAX_WHOLE_BYTES {
        return line.to_owned();
    }
    let mut shown = String::new();
    let mut end = 0;
    for range in kept_ranges(line, all) {
        if range.start > end {
            shown.push('…');
        }
        let room = MAX_EXCERPT_BYTES.saturating_sub(shown.len());
        end = line.floor_char_boundary(range.end.min(range.start + room));
        shown += &line[range.start..end];
        if end < range.end {
            return format!("{shown}… ({})", count(line[end..].chars().count(), "more character"));
        }
    }
    if end < line.len() { shown + "…" } else { shown }
}

/// The line's start, and each difference from another line with its context. They are in order, and do not touch.
fn kept_ranges(line: &str, all: &[impl AsRef<str>]) -> Vec<Range<usize>> {
    let others = all.iter().map(AsRef::as_ref).filter(|other| *other != line);
    let mut differences = others.flat_map(|other| differing_ranges(line, other)).collect_vec();
    differences.push(if differences.is_empty() { 0..line.len() } else { 0..0 });

    let mut kept: Vec<Range<usize>> = Vec::new();
    for difference in differences.into_iter().sorted_by_key(|range| range.start) {
        let start = line.floor_char_boundary(difference.start.saturating_sub(CONTEXT_BYTES));
        let end = line.ceil_char_boundary(difference.end + CONTEXT_BYTES);
        match kept.last_mut() {
            Some(last) if start < last.end + MIN_GAP_BYTES => last.end = last.end.max(end),
            _ => kept.push(start..end),
        }
    }
    kept
}

/// The bytes of `line` that `other` lacks. A range is empty where only `other` has something.
fn differing_ranges(line: &str, other: &str) -> Vec<Range<usize>> {
    // What both start and end with is set aside first, since a line may be one long word.
    let start = shared_bytes(line.chars(), other.chars());
    let shared_end = shared_bytes(line[start..].chars().rev(), other[start..].chars().rev());
    let [words, other_words] = [line, other]
        .map(|text| text[start..text.len() - shared_end].split_inclusive(|c: char| !c.is_alphanumeric()).collect_vec());
    let mut offsets = vec![start];
    for word in &words {
        offsets.push(offsets[offsets.len() - 1] + word.len());
    }
    let steps = diff_steps(&words, &other_words);
    let changed = steps.iter().filter(|step| step.tag() != DiffTag::Equal).map(|step| step.old_range());
    changed.map(|range| offsets[range.start]..offsets[range.end]).collect()
}

fn shared_bytes(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(one, other)| one == other).map(|(c, _)| c.len_utf8()).sum()
}
