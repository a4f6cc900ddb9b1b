//! The symmetric merge of one file, with conflict markers around just the fields that clash.
//!
//! The file is merged once for each side that could win its conflicts. The markers go where those results differ, so
//! taking one side of every conflict always gives a file that has been checked.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::{Symmetric, Verdict, lines, merge};
use crate::base::Blob;
use crate::format::Format;
use crate::git::{ConflictMarkers, ConflictStyle, line_merge};
use crate::resource::{ParsedFile, Snapshot};
use crate::tree::{Side, Sides};

pub struct FileMerge {
    pub bytes: Vec<u8>,
    pub is_clean: bool,
}

/// Without a format, or if a side does not parse, this is Git's merge by line.
pub fn merge_file(
    format: Option<&'static dyn Format>,
    path: &str,
    texts: Sides<&[u8]>,
    markers: &ConflictMarkers,
) -> Result<FileMerge> {
    if let Some(side) = texts.winner() {
        return Ok(FileMerge { bytes: texts[side].to_vec(), is_clean: true });
    }
    let by_line = || {
        line_merge(texts.base, texts.ours, texts.theirs, Some(markers))
            .map(|(bytes, is_clean)| FileMerge { bytes, is_clean })
    };
    let files = texts.map(|text| Arc::new(ParsedFile::parse_as(format, path, Blob::file(*text))));
    if files.iter().any(|file| file.parsed().is_none()) {
        return by_line();
    }
    let snapshots = files.map(|file| Snapshot::from_iter([file.clone()]));
    let merged = |winner: Side| merge(snapshots.map(|snapshot| snapshot), &Symmetric(winner));
    let bytes =
        |snapshot: &Snapshot| snapshot.files.values().next().map_or(Vec::new(), |file| file.blob.bytes.to_vec());
    let ours = merged(Side::Ours);
    if !ours.decisions.iter().any(|decision| matches!(decision.verdict, Verdict::Conflict(_))) {
        return Ok(FileMerge { bytes: bytes(&ours.snapshot), is_clean: true });
    }
    let theirs = merged(Side::Theirs);
    // Git's markers are narrower than ones around every difference between the two files.
    if let Some(narrower) = (!ours.unspliced.is_empty()).then(by_line).transpose()?.filter(|it| !it.is_clean) {
        return Ok(narrower);
    }
    let results = Sides::new(bytes(&merged(Side::Base).snapshot), bytes(&ours.snapshot), bytes(&theirs.snapshot));
    Ok(FileMerge { is_clean: results.ours == results.theirs, bytes: mark(results.map(Vec::as_slice), markers) })
}

fn mark(texts: Sides<&[u8]>, markers: &ConflictMarkers) -> Vec<u8> {
    let lines = texts.map(|text| text.split_inclusive(|&byte| byte == b'\n').collect_vec());
    let eol: &[u8] = if lines.ours.first().or(lines.theirs.first()).is_some_and(|line| line.ends_with(b"\r\n")) {
        b"\r\n"
    } else {
        b"\n"
    };
    let mut out = Vec::new();
    let marker = |out: &mut Vec<u8>, sign: &str, resource_ref: &str| {
        if out.last().is_some_and(|&byte| byte != b'\n') {
            out.extend(eol);
        }
        out.extend(
            format!("{} {resource_ref}", sign.repeat(markers.size.into()))
                .trim_end()
                .bytes()
                .chain(eol.iter().copied()),
        );
    };
    let [our_label, base_label, their_label] = &markers.labels;
    let (mut done, style) = (0, markers.style());
    for region in lines::regions(lines.map(Vec::as_slice), true) {
        let Sides { base, mut ours, mut theirs } = Sides::from_fn(|side| &lines[side][region[side].clone()]);
        if ours == theirs {
            continue;
        }
        let mut start = region.ours.start;
        if style != ConflictStyle::Diff3 {
            let same = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
            (start, ours, theirs) = (start + same, &ours[same..], &theirs[same..]);
            let same = ours.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count();
            (ours, theirs) = (&ours[..ours.len() - same], &theirs[..theirs.len() - same]);
        }
        out.extend(lines.ours[done..start].concat());
        marker(&mut out, "<", our_label);
        out.extend(ours.concat());
        if style != ConflictStyle::Merge {
            marker(&mut out, "|", base_label);
            out.extend(base.concat());
        }
        marker(&mut out, "=", "");
        out.extend(theirs.concat());
        marker(&mut out, ">", their_label);
        done = start + ours.len();
    }
    out.extend(lines.ours[done..].concat());
    out
}
