//! Merges a file that is not read as data: text by line, and anything else as one field.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::policy::Referee;
use super::{Change, Subject, lines};
use crate::base::Blob;
use crate::base::short_hash;
use crate::git::line_merge;
use crate::resource::{ParsedFile, ResourceRef};
use crate::tree::{Side, Sides, Value};

/// The merged file, or `None` if it is gone. With `whole`, not even text is merged by line.
pub fn merge(files: Sides<Option<&ParsedFile>>, whole: bool, referee: &mut Referee) -> Option<Blob> {
    let blobs = files.each(|file| &file.blob);
    let contents = blobs.each(|blob| (&blob.bytes, blob.mode.is_regular()));
    if contents.winner() == Some(Side::Ours) {
        return blobs.ours.cloned();
    }
    let resource_refs = resource_refs(&files);
    let is_text = !whole && files.iter().flatten().all(|file| file.blob.is_text() && !file.is_sealed());
    let (Some(ours), Some(theirs), true) = (blobs.ours, blobs.theirs, is_text) else {
        return blobs[decide_whole(&files, referee)].cloned();
    };

    let texts = Sides::new(blobs.base.map_or(&[][..], |base| &base.bytes), &ours.bytes[..], &theirs.bytes[..]);
    let lines = texts.map(|text| text.split_inclusive(|&byte| byte == b'\n').collect_vec());
    let names_secret =
        |line: &&[u8]| ["kind", "Secret"].iter().all(|word| memchr::memmem::find(line, word.as_bytes()).is_some());
    let sensitive = lines.iter().flatten().any(names_secret);
    let refusals = referee.refusals;
    let merged = lines::merge(&lines, without_eol, |hunk| {
        let text = |lines: &&[&[u8]]| {
            Value::string(lines.iter().map(|line| String::from_utf8_lossy(without_eol(line))).join("\n"))
        };
        let values = hunk.map(|lines| (!lines.is_empty()).then(|| text(lines)));
        referee.decide(Change { sensitive, ..Change::of_file(&resource_refs, Subject::Lines, values) }).side()
    });
    let by_git = || {
        line_merge(texts.base, texts.ours, texts.theirs, None).ok().filter(|(_, clean)| *clean).map(|(text, _)| text)
    };
    let by_git = (referee.refusals == refusals && referee.policy.takes_layout()).then(by_git).flatten();
    Some(Blob { mode: ours.mode, bytes: by_git.unwrap_or_else(|| join_lines(&merged, texts)).into() })
}

fn resource_refs(files: &Sides<Option<&ParsedFile>>) -> Arc<Sides<Option<ResourceRef>>> {
    Arc::new(files.each(|file| ResourceRef::of_file(&file.path)))
}

fn decide_whole(files: &Sides<Option<&ParsedFile>>, referee: &mut Referee) -> Side {
    let digests = files.each(|file| Value::string(short_hash([&file.blob.bytes])));
    referee.decide(Change::of_file(&resource_refs(files), Subject::File, digests)).side()
}

/// What stays of a file whose documents have all moved or gone: the comments that we wrote between them.
pub fn own_comments(files: Sides<Option<&ParsedFile>>, referee: &mut Referee) -> Option<Blob> {
    let (ours, source) = files.ours.zip(files.ours?.parsed())?;
    let known: FxHashSet<&str> = files.base?.parsed()?.text.lines().map(str::trim).collect();
    let between = source.root.entries().iter().map(|entry| entry.gap).chain([source.root.collection()?.foot]);
    let is_own =
        |line: &str| !line.trim().is_empty() && !matches!(line.trim(), "---" | "...") && !known.contains(line.trim());
    let comments: String = between.map(|span| source.at(span)).filter(|text| text.lines().any(is_own)).collect();
    (!comments.is_empty() && decide_whole(&files, referee) == Side::Ours)
        .then(|| Blob { mode: ours.blob.mode, ..Blob::file(comments) })
}

fn without_eol(line: &[u8]) -> &[u8] {
    line.strip_suffix(b"\r\n").or(line.strip_suffix(b"\n")).unwrap_or(line)
}

/// Their lines get our line ends.
fn join_lines(lines: &[&[u8]], texts: Sides<&[u8]>) -> Vec<u8> {
    let eol: &[u8] = if texts.ours.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r")) {
        b"\r\n"
    } else {
        b"\n"
    };
    let mut out = Vec::new();
    for line in lines {
        let is_ours = texts.ours.as_ptr_range().contains(&line.as_ptr()) && line.ends_with(b"\n");
        out.extend(if is_ours { line.to_vec() } else { [without_eol(line), eol].concat() });
    }
    let unterminated = texts.map(|text| !text.is_empty() && !text.ends_with(b"\n"));
    if unterminated[unterminated.winner_or_ours()] { without_eol(&out).to_vec() } else { out }
}
