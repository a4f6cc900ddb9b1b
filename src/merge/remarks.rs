//! Remarks: the text of an entry that no field stands for. They are its comments, its anchors and aliases, and the keys
//! that a later one shadows.
//!
//! No flag protects a remark, so the merge compares them with the base's to tell whether a change would lose one of ours.
//! Records store a digest of them, so how they are listed is a part of the file format.

use rustc_hash::FxHashSet;

use super::entry_ref::EntryRef;
use crate::format::{Entry, NodeForm, ParsedText, Span};

/// How much of an entry a change replaces.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    /// The value alone. The entry's own comments and anchor stay.
    Value,
    WholeEntry,
}

/// The remarks of an entry, a line each and without indentation.
pub fn remarks<'a>(entry: &EntryRef<'a>, extent: Extent) -> Vec<&'a str> {
    let mut spans = Vec::new();
    collect_spans(entry.parsed, entry.entry, extent, &mut spans);
    let is_yaml = entry.parsed.format.name() == "yaml";
    let mut found = Vec::new();
    for line in spans.into_iter().flat_map(|span| entry.text(span).lines()) {
        let line = line.trim_start_matches(['{', '[']).trim();
        let is_punctuation = matches!(line, "" | "=" | ":");
        // A YAML tag is a part of the value. In a `.properties` file, `!` starts a comment.
        let is_tag = is_yaml && line.starts_with('!');
        if !is_punctuation && !is_tag {
            found.push(line);
        }
    }
    found
}

/// Whether an entry has a remark that its version in the base lacks. A comment that only moved within the file is not new.
pub fn has_new_remarks(entry: &EntryRef, base: Option<&EntryRef>, extent: Extent) -> bool {
    let Some(base) = base else {
        return remarks(entry, extent).iter().any(|remark| !remark.starts_with('&'));
    };
    if entry.text(entry.entry.span()) == base.text(base.entry.span()) {
        return false;
    }
    let old_remarks: FxHashSet<&str> = remarks(base, Extent::WholeEntry).into_iter().collect();
    let is_moved_comment =
        |remark: &str| !remark.starts_with(['*', '&']) && base.parsed.text.lines().any(|line| line.trim() == remark);
    remarks(entry, extent).into_iter().any(|remark| !old_remarks.contains(remark) && !is_moved_comment(remark))
}

fn collect_spans(parsed: &ParsedText, entry: &Entry, extent: Extent, spans: &mut Vec<Span>) {
    let node = &entry.node;
    if let NodeForm::Block { body } = node.form
        && node.data_tree.get().is_some()
    {
        collect_embedded_comments(parsed, body, spans);
    }
    let spelling = parsed.at(node.span);
    if parsed.format.name() == "hcl" && node.collection().is_none() && !parsed.format.is_heredoc(spelling) {
        collect_comments_in_expression(spelling, node.span.start(), spans);
    }
    if extent == Extent::WholeEntry {
        spans.extend([entry.comment_above, entry.comment, entry.comment_below]);
        spans.extend(node.anchor());
    }
    if matches!(node.form, NodeForm::Alias(_)) {
        spans.push(node.span);
    }
    // More than two bytes between the key and the value may be an anchor or a comment.
    if entry.props.end() - entry.props.start() > 2 {
        spans.push(entry.props);
    }
    let Some(collection) = node.collection() else { return };
    spans.extend([collection.open, collection.foot]);
    for child in node.entries() {
        let value_that_counts = child.key.as_deref().and_then(|key| node.written.get(key));
        if value_that_counts.is_some_and(|value| *value != child.node.written) {
            spans.push(child.span());
        }
        spans.push(child.gap);
        collect_spans(parsed, child, Extent::WholeEntry, spans);
    }
}

/// Finds the comments in an HCL expression that starts at the offset `start`. A sign within a string may count as one too.
fn collect_comments_in_expression(spelling: &str, mut start: usize, spans: &mut Vec<Span>) {
    for line in spelling.split_inclusive('\n').filter(|_| spelling.contains('\n')) {
        if let Some(sign) = [" #", "\t#", " //", "\t//", " /*"].iter().filter_map(|sign| line.find(sign)).min() {
            spans.push(Span::new(start + sign, start + line.len()));
        }
        start += line.len();
    }
}

/// Finds the lines with comments in a string that holds configuration.
fn collect_embedded_comments(parsed: &ParsedText, body: Span, spans: &mut Vec<Span>) {
    let mut start = body.start();
    for line in parsed.at(body).split_inclusive('\n') {
        let is_comment = ["#", ";", "//"].iter().any(|sign| line.trim_start().starts_with(sign));
        if is_comment || line.contains(" # ") {
            spans.push(Span::new(start, start + line.len()));
        }
        start += line.len();
    }
}
