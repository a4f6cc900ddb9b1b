//! Writes a text that is merged by line.

use crate::git::line_merge;
use crate::merge::align::FileVersions;
use crate::merge::lines::{self, without_line_end};
use crate::merge::plan::{Decisions, LinePlan};
use crate::merge::policy::LayoutRule;
use crate::tree::Side;

/// Where all of their hunks are taken and Git's merge is clean, the result is Git's. Else their lines get our line ends.
pub fn write_lines(plan: &LinePlan, decisions: &Decisions, versions: FileVersions, layout: LayoutRule) -> Vec<u8> {
    let texts = versions.map(|file| file.map_or(&[][..], |file| &file.blob.bytes));
    if layout == LayoutRule::Merge
        && plan.takes_all(decisions)
        && let Ok((bytes, true)) = line_merge(texts.base, texts.ours, texts.theirs, None)
    {
        return bytes;
    }
    let lines = texts.map(|text| lines::split_bytes(text));
    let our_line_end = if lines.ours.first().is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    let mut bytes = Vec::new();
    for (side, line) in lines::combine(lines.map(Vec::as_slice), plan.sides(decisions)) {
        if side == Side::Ours && line.ends_with(b"\n") {
            bytes.extend_from_slice(line);
        } else {
            bytes.extend_from_slice(without_line_end(line));
            bytes.extend_from_slice(our_line_end.as_bytes());
        }
    }
    let unterminated = texts.map(|text| !text.is_empty() && !text.ends_with(b"\n"));
    if unterminated[unterminated.winner_or_ours()] { without_line_end(&bytes).to_vec() } else { bytes }
}
