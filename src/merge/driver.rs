//! The symmetric merge of one file, with conflict markers around just the fields that clash.
//!
//! The file is merged once for each side that could win its conflicts. The markers go where those results differ, so
//! taking one side of every conflict always gives a file that has been verified.

use std::sync::Arc;

use anyhow::Result;

use super::by_line::MergeByLine;
use super::conflict_markers::mark_differences;
use super::note::Note;
use super::policy::{Decision, Symmetric, Verdict};
use super::renames::follows_renames;
use super::steps::{Merged, merge, merge_one_file};
use crate::base::{Blob, Bytes, FileMode};
use crate::format::Format;
use crate::git::{ConflictMarkers, Favor, line_merge, line_merge_favoring_ours};
use crate::resource::{ParsedFile, Snapshot};
use crate::tree::{Side, Sides};

/// A merged file, which has conflict markers unless it is clean.
pub struct FileMerge {
    pub bytes: Vec<u8>,
    pub is_clean: bool,
    /// What people should look at in a clean result.
    pub notes: Vec<Note>,
    /// The parsed versions. They are slow to free, so a program that is about to exit can leave that undone.
    _versions: Vec<Snapshot>,
}

impl FileMerge {
    /// A result without conflicts, of which there is nothing to note.
    pub fn clean(bytes: Vec<u8>) -> FileMerge {
        FileMerge { bytes, is_clean: true, notes: Vec::new(), _versions: Vec::new() }
    }
}

/// Merges by field. Without a format, or if a side does not parse, this is Git's merge by line.
pub fn merge_file(
    format: Option<&'static dyn Format>,
    path: &str,
    texts: Sides<&Bytes>,
    markers: &ConflictMarkers,
) -> Result<FileMerge> {
    if let Some(side) = texts.winner() {
        return Ok(FileMerge::clean(texts[side].to_vec()));
    }
    if format.is_none() {
        tracing::debug!(%path, "the file has no format, so it is merged by line");
        return merge_by_line(texts, markers);
    }
    let by_line = MergeByLine::of(texts.map(|text| &text[..]));
    by_line.merge_during(|| merge_by_field(format, path, texts, markers, &by_line))
}

fn merge_by_field(
    format: Option<&'static dyn Format>,
    path: &str,
    texts: Sides<&Bytes>,
    markers: &ConflictMarkers,
    by_line: &MergeByLine,
) -> Result<FileMerge> {
    let files = parse_sides(format, path, texts);
    if files.iter().any(|file| file.parsed().is_none()) {
        tracing::debug!(%path, "a side is not read as data, so the file is merged by line");
        return merge_by_line(texts, markers);
    }
    let snapshots = files.map(|file| Snapshot::from_iter([file.clone()]));
    let merge_with_winner =
        |winner: Side| merge_one_file(snapshots.map(|snapshot| snapshot), &Symmetric(winner), by_line);

    let ours_wins = merge_with_winner(Side::Ours);
    let is_conflict = |decision: &&Decision| matches!(decision.verdict, Verdict::Conflict(_));
    let conflicts: Vec<_> = ours_wins.decisions.iter().filter(is_conflict).map(|decision| &decision.change).collect();
    if conflicts.is_empty() {
        let bytes = bytes_of(&ours_wins);
        let _versions = vec![snapshots.base, snapshots.ours, snapshots.theirs, ours_wins.snapshot];
        return Ok(FileMerge { bytes, is_clean: true, notes: ours_wins.notes, _versions });
    }
    if let Some(bytes) = by_line.if_clean() {
        let by_line = ParsedFile::parse_beside(format, path, Blob::file(bytes), Some(&files.ours));
        if follows_renames(&by_line, files.map(|file| &**file), &conflicts) {
            tracing::debug!(%path, "Git's merge by line has each edit under its new name, and is the result");
            return Ok(FileMerge::clean(by_line.blob.bytes.to_vec()));
        }
    }
    if !ours_wins.merged_whole.is_empty() {
        // The whole file is the conflict. Git's markers are narrower than ones around every difference of the two sides.
        let by_line = merge_by_line(texts, markers)?;
        if !by_line.is_clean {
            return Ok(by_line);
        }
    }
    let results = Sides::new(merge_with_winner(Side::Base), ours_wins, merge_with_winner(Side::Theirs)).map(bytes_of);
    let bytes = mark_differences(results.map(Vec::as_slice), markers);
    Ok(FileMerge { is_clean: results.ours == results.theirs, ..FileMerge::clean(bytes) })
}

/// Merges by field as [`merge_file`] does, and gives every conflict to one side.
pub fn merge_file_favoring(
    format: Option<&'static dyn Format>,
    path: &str,
    texts: Sides<&Bytes>,
    favor: Favor,
) -> Result<Vec<u8>> {
    // The favored side takes the place of ours, so that what its fields exclude is left out too.
    let texts = if favor == Favor::Ours { texts } else { Sides::new(texts.base, texts.theirs, texts.ours) };
    let files = parse_sides(format, path, texts);
    if files.iter().any(|file| !file.blob.is_text() || file.is_sealed()) {
        return Ok(texts.ours.to_vec());
    }
    if files.iter().all(|file| file.parsed().is_some()) {
        let snapshots = files.map(|file| Snapshot::from_iter([file.clone()]));
        let merged = merge(snapshots.map(|snapshot| snapshot), &Symmetric(Side::Ours));
        if merged.merged_whole.is_empty() {
            return Ok(bytes_of(&merged));
        }
    }
    line_merge_favoring_ours(texts.base, texts.ours, texts.theirs)
}

/// Ours is parsed whole, because a merge looks at more of it than of the others.
fn parse_sides(format: Option<&'static dyn Format>, path: &str, texts: Sides<&Bytes>) -> Sides<Arc<ParsedFile>> {
    let parse = |text: &Bytes, similar: Option<&ParsedFile>| {
        Arc::new(ParsedFile::parse_beside(format, path, Blob::new(FileMode::File, text.clone()), similar))
    };
    let ours = parse(texts.ours, None);
    let base = parse(texts.base, Some(&ours));
    let theirs = parse(texts.theirs, Some(&base));
    Sides::new(base, ours, theirs)
}

fn merge_by_line(texts: Sides<&Bytes>, markers: &ConflictMarkers) -> Result<FileMerge> {
    let (bytes, is_clean) = line_merge(texts.base, texts.ours, texts.theirs, Some(markers))?;
    Ok(FileMerge { is_clean, ..FileMerge::clean(bytes) })
}

/// The bytes of the one file that was merged.
fn bytes_of(merged: &Merged) -> Vec<u8> {
    merged.snapshot.files.values().next().map_or(Vec::new(), |file| file.blob.bytes.to_vec())
}
