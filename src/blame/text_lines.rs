//! Blames a text of several lines by line. Each version's commits are made from its parents', as its marks are.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::mark::FieldChange;
use super::marker::ParentValue;
use crate::base::Oid;
use crate::format::ParsedText;
use crate::git::changed_lines;
use crate::tree::{ScalarKind, Value};

/// Lines in a row that one commit set. The cache stores these.
#[derive(Clone, Serialize, Deserialize)]
pub struct LineRun {
    length: usize,
    /// None if they are older than the versions that the walk was limited to.
    pub commit: Option<Oid>,
}

/// Lines in a row of a field's text, and the commit that last changed them.
#[derive(Clone)]
pub struct BlamedLines {
    /// Their positions in the text, from 0.
    pub lines: Range<usize>,
    /// The line of the file that has the first of them, from 1. None unless the file has them one to a line.
    pub line: Option<usize>,
    pub commit: Oid,
}

/// Whether a commit takes the blame for the lines that it changes. It always does for those that it adds.
#[derive(Clone, Copy, PartialEq)]
pub enum ChangedLinesGoTo {
    Commit,
    /// The commit is ignored.
    EarlierCommit,
}

/// The text of a value that is a string of several lines.
pub fn text_of_several_lines(value: &Value) -> Option<&str> {
    let text = value.text().filter(|_| value.kind() == Some(ScalarKind::String))?;
    text.lines().nth(1).map(|_| text)
}

/// Gives `change`, the last one to a text as `commit` has it, the commits of the text's lines. Each line keeps that of
/// the first parent which has it.
pub fn with_lines(
    change: Arc<FieldChange>,
    text: &str,
    parents: &[ParentValue],
    commit: Oid,
    changed_lines_go_to: ChangedLinesGoTo,
) -> Arc<FieldChange> {
    let count = text.lines().count();
    // For each line, the commit that it has from a parent, if it has one.
    let mut kept: Vec<Option<Option<Oid>>> = vec![None; count];
    let mut replaced = kept.clone();
    for parent in parents {
        let (Some(old_text), Some(old_change)) = (parent.value.text(), parent.mark.own_change()) else { continue };
        let Ok(hunks) = changed_lines(old_text, text) else { continue };
        let old_commits = commit_of_each_line(old_change, old_text);
        let inherit = |commits: &mut [Option<Option<Oid>>], old: Range<usize>, new: Range<usize>| {
            for (old_line, new_line) in old.zip(new) {
                commits[new_line] = commits[new_line].or(old_commits.get(old_line).copied());
            }
        };
        let (mut old_done, mut new_done) = (0, 0);
        for hunk in hunks {
            inherit(&mut kept, old_done..hunk.old.start, new_done..hunk.new.start);
            (old_done, new_done) = (hunk.old.end, hunk.new.end);
            if changed_lines_go_to == ChangedLinesGoTo::EarlierCommit {
                inherit(&mut replaced, hunk.old, hunk.new);
            }
        }
        inherit(&mut kept, old_done..old_commits.len(), new_done..count);
    }
    let commits = kept.into_iter().zip(replaced).map(|(kept, replaced)| kept.or(replaced).unwrap_or(Some(commit)));
    let mut lines = commits.dedup_with_count().map(|(length, commit)| LineRun { length, commit }).collect_vec();
    if lines.iter().all(|run| run.commit == change.commit) {
        lines.clear();
    }
    if lines.is_empty() && change.lines.is_empty() {
        return change;
    }
    Arc::new(FieldChange { lines: lines.into(), ..(*change).clone() })
}

fn commit_of_each_line(change: &FieldChange, text: &str) -> Vec<Option<Oid>> {
    if change.lines.is_empty() {
        return vec![change.commit; text.lines().count()];
    }
    change.lines.iter().flat_map(|run| std::iter::repeat_n(run.commit, run.length)).collect()
}

/// The lines of a text, given its last change. `written_at` is the file, and the offset at which the text starts there.
pub fn blamed_lines(change: &FieldChange, text: &str, written_at: Option<(&ParsedText, usize)>) -> Vec<BlamedLines> {
    let first_line = written_at.and_then(|(file, offset)| first_line_in_file(text, file, offset));
    let mut start = 0;
    let mut blamed = Vec::with_capacity(change.lines.len());
    for run in &change.lines {
        let (line, commit) = (first_line.map(|first| first + start), run.commit.unwrap_or(Oid::UNCOMMITTED));
        blamed.push(BlamedLines { lines: start..start + run.length, line, commit });
        start += run.length;
    }
    blamed
}

/// The line of the file with the text's first line, if the others follow one by one. A block starts below its header.
fn first_line_in_file(text: &str, file: &ParsedText, offset: usize) -> Option<usize> {
    let starts_after = |skipped: &usize| {
        let mut written = file.text.get(offset..).unwrap_or("").lines().skip(*skipped);
        text.lines().all(|line| written.next().is_some_and(|written| written.ends_with(line) || written.contains(line)))
    };
    [1, 0].into_iter().find(starts_after).map(|skipped| file.line_of(offset) + skipped)
}
