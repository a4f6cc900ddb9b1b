//! What `git diff` shows of one file when we are its external diff.

use std::io;
use std::ops::Range;

use anstyle::Style;
use itertools::Itertools;
use rustc_hash::FxHashSet;
use similar::DiffTag;

use super::change_listing::ChangeListing;
use super::options::{Detail, DisplayOptions};
use super::screen::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, Screen, VALUE};
use super::words::count;
use crate::base::diff_steps;
use crate::commands::FileDiff;
use crate::format::MAX_FILE_BYTES;
use crate::merge::Subject;
use crate::resource::{ParsedFile, written_comments};
use crate::tree::Value;

/// How many unchanged lines stand around changed ones.
const CONTEXT_LINES: usize = 3;

/// Prints a header as Git's, and then the changed fields. Where fields cannot tell the change, it prints the changed lines.
pub fn external_diff(
    screen: &mut Screen,
    pair: &FileDiff,
    header: &[String],
    options: DisplayOptions,
) -> io::Result<()> {
    let [old_name, new_name] = &pair.diff.names;
    screen.line(&format!("diff --unit {old_name} {new_name}"), BOLD)?;
    for line in header {
        screen.line(line, BOLD)?;
    }
    let [old, new] = &pair.files;
    if old.blob.bytes.len().max(new.blob.bytes.len()) > MAX_FILE_BYTES {
        let limit = MAX_FILE_BYTES >> 20;
        return screen.line(&format!("The file is larger than {limit} MiB; --no-ext-diff shows its changes."), PLAIN);
    }
    if old.blob.bytes == new.blob.bytes {
        return Ok(());
    }
    if pair.files.iter().any(|file| file.blob.bytes.contains(&0)) {
        return screen.line("Binary files differ", PLAIN);
    }
    if pair.files.iter().all(|file| !file.resources.is_empty()) {
        if pair.diff.changes.iter().any(|own| own.change.subject != Subject::Comment) {
            // A reviewer has no other look at this file, so nothing is folded.
            let options = options.with_detail(Detail::Full);
            let listing = ChangeListing::of(options, "", pair.diff.changes.iter().map(|own| &own.change));
            listing.print(screen, options, &format!("{} by field", count(pair.diff.changes.len(), "change")))?;
            return print_unlisted_comments(screen, pair, options);
        }
        screen.line("No field differs; only comments or layout do.", DIM)?;
    }
    print_changed_lines(screen, old, new, options)
}

/// Prints the lines whose comments came or went, unless a listed change has them. None has those of a new field.
fn print_unlisted_comments(screen: &mut Screen, pair: &FileDiff, options: DisplayOptions) -> io::Result<()> {
    let comment_changes = pair.diff.changes.iter().filter(|own| own.change.subject == Subject::Comment);
    let listed = comment_changes.flat_map(|own| own.change.values.iter().flatten().filter_map(Value::text));
    let listed: FxHashSet<&str> = listed.flat_map(str::lines).map(str::trim).collect();
    let [old, new] = &pair.files;
    let mut heading = Some("Comments, by line");
    for (file, other, sign, style) in [(old, new, '-', BAD), (new, old, '+', GOOD)] {
        let mut unmatched = written_comments(other).into_iter().map(|(_, comment)| comment).counts();
        let mut numbers = Vec::new();
        for (number, comment) in written_comments(file) {
            match unmatched.get_mut(comment) {
                Some(left @ 1..) => *left -= 1,
                _ if listed.contains(comment) => {}
                _ => numbers.push(number),
            }
        }
        let lines = if numbers.is_empty() { Vec::new() } else { options.masking.file_lines(file, &file.path) };
        for number in numbers {
            if let Some(heading) = heading.take() {
                screen.line(heading, BOLD)?;
            }
            let text = lines.get(number - 1).map_or("", String::as_str);
            screen.row_with_text(&[Cell::new(&format!("{number:>6} {sign} "), style)], text, style)?;
        }
    }
    Ok(())
}

/// The lines of one version.
struct Lines<'a> {
    /// With their line ends.
    written: Vec<&'a [u8]>,
    shown: Vec<String>,
}

impl<'a> Lines<'a> {
    fn of(file: &'a ParsedFile, options: DisplayOptions) -> Lines<'a> {
        let written = file.blob.bytes.split_inclusive(|&byte| byte == b'\n').collect();
        Lines { written, shown: options.masking.file_lines(file, &file.path) }
    }

    fn has_crlf(&self) -> bool {
        self.written.iter().any(|line| line.ends_with(b"\r\n"))
    }

    fn print(&self, screen: &mut Screen, range: Range<usize>, sign: &str, style: Style) -> io::Result<()> {
        for index in range {
            screen.row_with_text(&[Cell::new(sign, style)], self.shown.get(index).map_or("", String::as_str), style)?;
            if !self.written[index].ends_with(b"\n") {
                screen.line("\\ No newline at end of file", DIM)?;
            }
        }
        Ok(())
    }
}

/// Prints the hunks of a unified diff. The real lines are compared, so a secret that changed shows as changed.
fn print_changed_lines(
    screen: &mut Screen,
    old: &ParsedFile,
    new: &ParsedFile,
    options: DisplayOptions,
) -> io::Result<()> {
    let [old, new] = [old, new].map(|file| Lines::of(file, options));
    if !old.written.is_empty() && !new.written.is_empty() && old.has_crlf() != new.has_crlf() {
        screen.line(if new.has_crlf() { "Line ends: LF → CRLF" } else { "Line ends: CRLF → LF" }, DIM)?;
    }
    let steps = diff_steps(&old.written, &new.written);
    for hunk in similar::group_diff_ops(steps, CONTEXT_LINES) {
        let Some((first, last)) = hunk.first().zip(hunk.last()) else { continue };
        let old_lines = describe_range(first.old_range().start..last.old_range().end);
        let new_lines = describe_range(first.new_range().start..last.new_range().end);
        screen.line(&format!("@@ -{old_lines} +{new_lines} @@"), VALUE)?;
        for (tag, old_range, new_range) in hunk.iter().map(|step| step.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                new.print(screen, new_range, " ", PLAIN)?;
            } else {
                old.print(screen, old_range, "-", BAD)?;
                new.print(screen, new_range, "+", GOOD)?;
            }
        }
    }
    Ok(())
}

/// Some lines as a hunk's header has them. An empty range goes by the line before it.
fn describe_range(range: Range<usize>) -> String {
    match range.len() {
        0 => format!("{},0", range.start),
        1 => format!("{}", range.end),
        length => format!("{},{length}", range.start + 1),
    }
}
