//! What is kept of one version of a file in order to read the next: the length and the value of each entry.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::format::syntax::{Entry, MERGE_KEY, NodeForm};
use crate::tree::{Key, Value};

/// An entry of a block collection that starts a line. It runs from that line to the line of its next sibling.
pub struct Outline {
    pub key: Option<Key>,
    pub value: Value,
    /// Its length in bytes.
    pub len: usize,
    /// What [`uses_anchors`] says of it.
    pub uses_anchors: bool,
    /// Whether it has no anchor or alias, so that its own bytes decide its value.
    pub is_self_contained: bool,
    /// The entries of its value. They follow each other, and the last one ends where this entry does.
    pub children: Vec<Arc<Outline>>,
}

/// An entry of the map or the list that a document consists of.
#[derive(Clone)]
pub struct TopEntry {
    /// The position of its document.
    pub document: usize,
    pub start: usize,
    pub outline: Arc<Outline>,
}

impl TopEntry {
    /// The entry with its offset.
    pub fn placed(&self) -> PlacedOutline<'_> {
        PlacedOutline { start: self.start, entry: &self.outline }
    }
}

/// An entry, and the offset at which it starts in its text.
#[derive(Clone, Copy)]
pub struct PlacedOutline<'a> {
    pub start: usize,
    pub entry: &'a Arc<Outline>,
}

/// The entries of one collection. Most have few, and those need no allocation.
pub type PlacedOutlines<'a> = SmallVec<[PlacedOutline<'a>; 12]>;

impl<'a> PlacedOutline<'a> {
    /// The entry's children with their offsets.
    pub fn children(self) -> PlacedOutlines<'a> {
        place(&self.entry.children, self.start + self.entry.len)
    }
}

/// Gives offsets to entries that follow each other up to the offset `end`.
pub fn place(entries: &[Arc<Outline>], end: usize) -> PlacedOutlines<'_> {
    let mut start = end.saturating_sub(entries.iter().map(|entry| entry.len).sum());
    let mut placed = PlacedOutlines::with_capacity(entries.len());
    for entry in entries {
        placed.push(PlacedOutline { start, entry });
        start += entry.len;
    }
    placed
}

/// One line of a shortened text, which takes the place of a run of entries whose values are already known.
pub struct StandIn {
    /// The offset of its head in the shortened text.
    pub head: usize,
    /// The entries that it stands for.
    pub entries: Vec<Arc<Outline>>,
    /// Where the line ends in the shortened text.
    pub short_end: usize,
    /// Where the run ends in the whole text.
    pub whole_end: usize,
}

/// Whether the entry itself, leaving its children aside, may have an anchor or an alias, or is a merge key.
pub fn uses_anchors(entry: &Entry) -> bool {
    entry.node.anchor().is_some()
        || matches!(entry.node.form, NodeForm::Alias(_))
        || entry.has_complex_key
        || entry.key.as_deref() == Some(MERGE_KEY)
}

/// Whether there is no anchor or alias anywhere in the entry.
pub fn is_self_contained(entry: &Entry) -> bool {
    !uses_anchors(entry) && !entry.node.uses_anchors_within()
}

/// The line that starts at an offset, with its line feed.
pub fn line_at(text: &str, start: usize) -> &str {
    let rest = text.get(start..).unwrap_or("");
    &rest[..memchr::memchr(b'\n', rest.as_bytes()).map_or(rest.len(), |line_feed| line_feed + 1)]
}

/// The column in which a line's content starts, and whether that content is a list's item.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LineShape {
    pub indent: usize,
    pub is_item: bool,
}

impl LineShape {
    /// The shape of the text's first line, or `None` if that line is blank or a comment.
    pub fn of(text: &str) -> Option<LineShape> {
        // A schema's lines are indented by dozens of spaces, so those are first counted eight at a time.
        let eights = text.as_bytes().chunks_exact(8).take_while(|chunk| *chunk == [b' '; 8]).count() * 8;
        let indent = eights + text.as_bytes()[eights..].iter().take_while(|&&byte| byte == b' ').count();
        let content = &text[indent..];
        let is_item = content.strip_prefix('-').is_some_and(|rest| rest.starts_with(char::is_whitespace));
        (!content.starts_with(['#', '\n', '\r', '\t'])).then_some(LineShape { indent, is_item })
    }

    /// Whether an entry of this shape must end before the text `rest`.
    pub fn is_ended_by(self, rest: &str) -> bool {
        if rest.is_empty() {
            return true;
        }
        let Some(next) = LineShape::of(rest) else { return false };
        // The items of a list may be in the same column as the list's key.
        let is_item_under_key = next.is_item && !self.is_item;
        next.indent < self.indent || next.indent == self.indent && !is_item_under_key
    }
}

/// The texts of the earlier version and of the one that is being read.
#[derive(Clone, Copy)]
pub struct Texts<'a> {
    pub old: &'a str,
    pub new: &'a str,
}

impl Texts<'_> {
    /// Whether the new text has exactly the old entry at the offset `start`, whose line has this shape.
    pub fn is_unchanged(self, old: PlacedOutline, start: usize, shape: LineShape) -> bool {
        let Some(old_bytes) = self.old.as_bytes().get(old.start..old.start + old.entry.len) else { return false };
        let end = start + old.entry.len;
        // The cheap tests come first, because an entry may be megabytes long.
        old.entry.is_self_contained
            && shape.is_item == old.entry.key.is_none()
            && old_bytes.ends_with(b"\n")
            && self.new.as_bytes().get(end - 1) == Some(&b'\n')
            && shape.is_ended_by(&self.new[end..])
            && self.new.as_bytes()[start..].starts_with(old_bytes)
    }
}
