//! Finds the comments that a file has for each entry of a value, so that they can be printed with it.

use rustc_hash::FxHashMap;

use crate::format::interface::ParsedText;
use crate::format::span::Span;
use crate::format::syntax::{Entry, MERGE_KEY, Node};

/// The place in a file from which a value was read.
#[derive(Clone, Copy)]
pub struct CommentSource<'a> {
    pub file: &'a ParsedText,
    pub node: &'a Node,
}

/// The comments of one entry. Each is one line that starts with its `#`.
#[derive(Default)]
pub(super) struct EntryComments<'a> {
    pub above: Vec<&'a str>,
    pub beside: Option<&'a str>,
    pub below: Vec<&'a str>,
    /// Where the comments within the entry's value are.
    pub within: Option<CommentSource<'a>>,
}

impl<'a> CommentSource<'a> {
    /// The entries of a map by their keys, with those that a `<<` brings in.
    pub(super) fn entries_by_key(self) -> FxHashMap<&'a str, &'a Entry> {
        let mut by_key = FxHashMap::default();
        add_entries(self.node, &mut by_key);
        by_key
    }

    /// The item of a list at a position.
    pub(super) fn item(self, position: usize) -> Option<&'a Entry> {
        self.node.resolved().entries().get(position)
    }

    /// The comments of an entry of this map or list.
    pub(super) fn comments_of(self, entry: &'a Entry) -> EntryComments<'a> {
        EntryComments {
            above: self.comments_in(entry.gap).chain(self.comments_in(entry.comment_above)).collect(),
            beside: self.comments_in(entry.comment).next(),
            below: self.comments_in(entry.comment_below).collect(),
            within: Some(CommentSource { node: &entry.node, ..self }),
        }
    }

    /// The comments of other formats, such as `//` in JSON, are left out.
    fn comments_in(self, span: Span) -> impl Iterator<Item = &'a str> {
        self.file.at(span).split(['\n', '\r']).map(str::trim).filter(|line| line.starts_with('#'))
    }
}

/// Adds the entries of a map, and then those of the maps that it merges. An entry that is there already stays.
fn add_entries<'a>(node: &'a Node, by_key: &mut FxHashMap<&'a str, &'a Entry>) {
    let entries = node.resolved().entries();
    for entry in entries.iter().rev() {
        if let Some(key) = entry.key.as_deref() {
            by_key.entry(key).or_insert(entry);
        }
    }
    for merge in entries.iter().rev().filter(|entry| entry.key.as_deref() == Some(MERGE_KEY)) {
        let merged = merge.node.resolved();
        if merged.value.as_list().is_some() {
            merged.entries().iter().for_each(|item| add_entries(&item.node, by_key));
        } else {
            add_entries(merged, by_key);
        }
    }
}
