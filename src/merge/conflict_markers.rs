//! Writes conflict markers, as Git does, around the lines in which two results of a merge differ.

use super::lines::{self, Neighbours};
use crate::git::{ConflictMarkers, ConflictStyle};
use crate::tree::Sides;

/// `results` has the merged file as it is when each side wins every conflict.
pub fn mark_differences(results: Sides<&[u8]>, markers: &ConflictMarkers) -> Vec<u8> {
    let lines = results.map(|text| lines::split_bytes(text));
    let lines = lines.map(Vec::as_slice);
    let first_line = lines.ours.first().or(lines.theirs.first());
    let line_end = if first_line.is_some_and(|line| line.ends_with(b"\r\n")) { "\r\n" } else { "\n" };
    let mut text = MarkedText { bytes: Vec::new(), marker_size: markers.size.into(), line_end };
    let [our_label, base_label, their_label] = &markers.labels;
    let style = markers.style();

    let mut done = 0;
    for hunk in lines::changed_hunks(lines, Neighbours::Join) {
        let Sides { base, mut ours, mut theirs } = lines::lines_in(lines, &hunk);
        if ours == theirs {
            continue;
        }
        let mut start = hunk.ours.start;
        if style != ConflictStyle::Diff3 {
            // Lines that both results have at the start or at the end stay outside the markers.
            let shared_start = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
            start += shared_start;
            (ours, theirs) = (&ours[shared_start..], &theirs[shared_start..]);
            let shared_end = ours.iter().rev().zip(theirs.iter().rev()).take_while(|(a, b)| a == b).count();
            (ours, theirs) = (&ours[..ours.len() - shared_end], &theirs[..theirs.len() - shared_end]);
        }
        text.push_lines(&lines.ours[done..start]);
        text.push_marker("<", our_label);
        text.push_lines(ours);
        if style != ConflictStyle::Merge {
            text.push_marker("|", base_label);
            text.push_lines(base);
        }
        text.push_marker("=", "");
        text.push_lines(theirs);
        text.push_marker(">", their_label);
        done = start + ours.len();
    }
    text.push_lines(&lines.ours[done..]);
    text.bytes
}

struct MarkedText {
    bytes: Vec<u8>,
    marker_size: usize,
    line_end: &'static str,
}

impl MarkedText {
    fn push_lines(&mut self, lines: &[&[u8]]) {
        self.bytes.extend(lines.concat());
    }

    fn push_marker(&mut self, sign: &str, label: &str) {
        if self.bytes.last().is_some_and(|&byte| byte != b'\n') {
            self.bytes.extend(self.line_end.bytes());
        }
        let marker = format!("{} {label}", sign.repeat(self.marker_size));
        self.bytes.extend(marker.trim_end().bytes());
        self.bytes.extend(self.line_end.bytes());
    }
}
