//! The lines in which two texts differ.

use std::ops::Range;

use itertools::{EitherOrBoth, Itertools};
use similar::DiffTag;

use super::excerpts::excerpts;
use super::options::Detail;
use super::value_text::escape_invisible;
use super::words::count;
use crate::base::diff_steps;

/// Without `--verbose`, one value shows this many changed lines, and counts the others.
pub const MAX_CHANGED_LINES: usize = 60;
/// How many unchanged lines are shown on each side of a changed one.
const CONTEXT_LINES: usize = 1;
/// The sign of an unchanged line.
pub const UNCHANGED: char = ' ';

/// A text, and what may be shown of it.
#[derive(Default)]
pub struct ShownText {
    pub real: String,
    pub masked: String,
}

/// One line of a diff.
pub struct DiffLine {
    /// `-`, `+` or [`UNCHANGED`]. Among the keys of an encrypted file it may also be `~`.
    pub sign: char,
    /// Its number from 1, in the old text if it was removed, and else in the new one.
    pub number: Option<usize>,
    /// It has no control characters.
    pub text: String,
}

/// The changed lines of a text with their context, and how many more there are.
#[derive(Default)]
pub struct LineDiff {
    pub lines: Vec<DiffLine>,
    /// How many changed lines only `--verbose` shows.
    pub left_out: usize,
    /// How many changed lines are within a mask.
    pub secret: usize,
}

impl LineDiff {
    /// Compares two texts. One that is absent is empty.
    pub fn of(old: &ShownText, new: &ShownText, detail: Detail) -> LineDiff {
        let real = split_lines([&old.real, &new.real]);
        let masked = split_lines([&old.masked, &new.masked]);
        let real_steps = diff_steps(&real[0], &real[1]);
        // Where a mask leaves each line in its place, the real lines tell which have changed.
        let (steps, secret) = if real.iter().zip(&masked).all(|(real, masked)| real.len() == masked.len()) {
            (real_steps, 0)
        } else {
            let steps = diff_steps(&masked[0], &masked[1]);
            let secret = changed_line_count(&real_steps).saturating_sub(changed_line_count(&steps));
            (steps, secret)
        };

        let mut room = if detail == Detail::Full { usize::MAX } else { MAX_CHANGED_LINES };
        let mut diff = LineDiff { secret, ..LineDiff::default() };
        for step in similar::group_diff_ops(steps, CONTEXT_LINES).into_iter().flatten() {
            let (tag, removed, added) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                for index in added.filter(|_| room > 0) {
                    diff.add(UNCHANGED, index, shown_together(&[masked[1][index]], detail).concat());
                }
                continue;
            }
            // If not all fit, the old lines and the new ones share the room.
            let removed_count = removed.len().min(room - added.len().min(room / 2));
            let added_count = added.len().min(room - removed_count);
            room -= removed_count + added_count;
            diff.left_out += removed.len() + added.len() - removed_count - added_count;
            let shown = [removed.start..removed.start + removed_count, added.start..added.start + added_count];
            diff.add_replacement(&masked, shown, detail);
        }
        diff
    }

    fn add(&mut self, sign: char, index: usize, text: String) {
        self.lines.push(DiffLine { sign, number: Some(index + 1), text });
    }

    /// Adds removed lines, and then those that took their place. Each is shortened together with its counterpart.
    fn add_replacement(&mut self, [old, new]: &[Vec<Line>; 2], [removed, added]: [Range<usize>; 2], detail: Detail) {
        let mut added_texts = Vec::new();
        for pair in removed.zip_longest(added) {
            let lines = match pair {
                EitherOrBoth::Both(old_index, new_index) => vec![old[old_index], new[new_index]],
                EitherOrBoth::Left(old_index) => vec![old[old_index]],
                EitherOrBoth::Right(new_index) => vec![new[new_index]],
            };
            let mut texts = shown_together(&lines, detail).into_iter();
            let (old_index, new_index) = pair.left_and_right();
            if let Some(index) = old_index {
                self.add('-', index, texts.next().unwrap_or_default());
            }
            added_texts.extend(new_index.zip(texts.next()));
        }
        for (index, text) in added_texts {
            self.add('+', index, text);
        }
    }

    /// The same without the lines' numbers, for texts that do not stand in a file as they were compared.
    pub fn without_numbers(self) -> LineDiff {
        let (mut lines, mut last_unchanged) = (Vec::new(), None);
        for line in self.lines {
            let unchanged = line.number.filter(|_| line.sign == UNCHANGED);
            if last_unchanged.zip(unchanged).is_some_and(|(last, next)| next > last + 1) {
                lines.push(DiffLine { sign: UNCHANGED, number: None, text: "…".to_owned() });
            }
            last_unchanged = unchanged;
            lines.push(DiffLine { number: None, ..line });
        }
        LineDiff { lines, ..self }
    }

    /// The sentences that count what is not shown.
    pub fn omissions(&self) -> Vec<String> {
        let omissions = [(self.left_out, "--verbose"), (self.secret, "--show-secrets")];
        let sentence = |(lines, flag)| format!("… and {}, which {flag} shows", count(lines, "more changed line"));
        omissions.into_iter().filter(|(lines, _)| *lines > 0).map(sentence).collect()
    }

    /// The rows to print, such as `12 - memory: 1Gi`, each with its sign. The omissions come last.
    pub fn rows(&self) -> Vec<(char, String)> {
        let digits = self.lines.iter().filter_map(|line| line.number).max().unwrap_or(0).to_string().len();
        let row = |DiffLine { sign, number, text }: &DiffLine| match number {
            Some(number) => (*sign, format!("{number:digits$} {sign} {text}")),
            None => (*sign, format!("{sign} {text}")),
        };
        self.lines.iter().map(row).chain(self.omissions().into_iter().map(|sentence| (UNCHANGED, sentence))).collect()
    }
}

/// A line without its line feed.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Line<'t> {
    text: &'t str,
    /// It ends a text without a line feed, and the other text has one.
    lacks_line_feed: bool,
}

fn split_lines<'t>(texts: [&'t str; 2]) -> [Vec<Line<'t>>; 2] {
    let has_final_line_feed = texts.iter().any(|text| text.ends_with('\n'));
    let line = |text: &'t str| match text.strip_suffix('\n') {
        Some(text) => Line { text, lacks_line_feed: false },
        None => Line { text, lacks_line_feed: has_final_line_feed },
    };
    texts.map(|text| text.split_inclusive('\n').map(line).collect())
}

fn changed_line_count(steps: &[similar::DiffOp]) -> usize {
    let changed = steps.iter().filter(|step| step.tag() != DiffTag::Equal);
    changed.map(|step| step.old_range().len() + step.new_range().len()).sum()
}

/// One line, or an old and a new one, with all that could not be seen made visible.
fn shown_together(lines: &[Line], detail: Detail) -> Vec<String> {
    let mut texts = lines.iter().map(|line| escape_invisible(line.text)).collect_vec();
    // An escape can be mistaken for its own spelling, as a tab can for `\t`.
    if texts.iter().all_equal() && !lines.iter().map(|line| line.text).all_equal() {
        texts = lines.iter().map(|line| escape_invisible(&line.text.replace('\\', "\\\\"))).collect();
    }
    if detail == Detail::Brief {
        texts = excerpts(texts);
    }
    for (text, line) in texts.iter_mut().zip(lines) {
        let end = text.trim_end_matches(' ').len();
        text.replace_range(end.., &"␠".repeat(text.len() - end));
        if line.lacks_line_feed {
            text.push_str("  (no line feed at the end)");
        }
    }
    texts
}
