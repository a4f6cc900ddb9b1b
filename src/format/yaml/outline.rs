//! What is kept of one version of a file in order to read the next: its entries, by their bytes and their values.

use std::sync::Arc;

use crate::format::{Entry, NodeForm};
use crate::tree::{Key, Value};

/// A block entry that starts a line. It runs from that line to its next sibling's.
pub struct Outline {
    pub key: Option<Key>,
    pub value: Value,
    pub len: usize,
    /// It has no anchor or alias, so its bytes alone decide its value.
    pub portable: bool,
    /// They fill the end of this entry, one after another.
    pub children: Vec<Arc<Outline>>,
}

/// An entry, and where it starts in its text.
pub type Placed<'a> = (usize, &'a Arc<Outline>);

/// Entries that follow each other up to `end`.
pub fn placed(entries: &[Arc<Outline>], end: usize) -> Vec<Placed<'_>> {
    let mut at = end.saturating_sub(entries.iter().map(|entry| entry.len).sum());
    entries
        .iter()
        .map(|entry| {
            at += entry.len;
            (at - entry.len, entry)
        })
        .collect()
}

/// Whether the entry itself, its children aside, has no anchor or alias.
pub fn is_own(entry: &Entry) -> bool {
    entry.node.anchor.is_none() && !matches!(entry.node.form, NodeForm::Alias(_)) && !entry.odd_key
}

pub fn is_portable(entry: &Entry) -> bool {
    is_own(entry) && entry.node.entries().iter().all(is_portable)
}

pub fn line_at(text: &str, at: usize) -> &str {
    let rest = text.get(at..).unwrap_or("");
    &rest[..memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |found| found + 1)]
}

/// Where a line's content starts, and whether it is a list item.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LineShape {
    pub indent: usize,
    pub is_item: bool,
}

impl LineShape {
    /// Of the first line of the text; `None` for a line without content.
    pub fn of(text: &str) -> Option<LineShape> {
        let indent = text.bytes().take_while(|&byte| byte == b' ').count();
        let content = &text[indent..];
        let is_item = content.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_whitespace));
        (!content.starts_with(['#', '\n', '\r', '\t'])).then_some(LineShape { indent, is_item })
    }

    /// Whether `rest` cannot continue an entry of this shape. A key's list may be indented by nothing.
    pub fn is_ended_by(self, rest: &str) -> bool {
        rest.is_empty()
            || LineShape::of(rest).is_some_and(|next| {
                next.indent < self.indent || next.indent == self.indent && (self.is_item || !next.is_item)
            })
    }
}

#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

impl Texts<'_> {
    /// The old entry's bytes stand at `at` in the new text, and the line after them cannot continue it.
    pub fn is_unchanged(self, (from, old): Placed, at: usize, shape: LineShape) -> bool {
        let Some(bytes) = self.old.as_bytes().get(from..from + old.len) else { return false };
        old.portable
            && shape.is_item == old.key.is_none()
            && bytes.ends_with(b"\n")
            && self.new.as_bytes().get(at + old.len - 1) == Some(&b'\n')
            && shape.is_ended_by(&self.new[at + old.len..])
            && self.new.as_bytes()[at..].starts_with(bytes)
    }
}
