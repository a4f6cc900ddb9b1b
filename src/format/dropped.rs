//! Keeps the tree of a large file small, by dropping the entries of its small collections.
//!
//! The spans of a file take several times as much memory as its text, and most commands need only those near a change.
//! So the data of such a collection is kept, and its text is parsed again when its entries are first asked for.

use std::sync::{Arc, OnceLock};

use super::entries::Entries;
use super::interface::Format;
use super::span::Span;
use super::syntax::{Entry, Node, NodeForm};
use crate::tree::Value;

/// From this size on, a file is large.
pub const LARGE_TEXT_BYTES: usize = 2 << 20;
/// Up to this size, a collection is small.
const SMALL_COLLECTION_BYTES: usize = 4 << 10;

/// A text whose parser is to drop what it can.
pub struct LargeText {
    pub text: Arc<str>,
    pub format: &'static dyn Format,
}

/// What it takes to find the entries of a collection again.
pub struct DroppedEntries {
    source: Arc<LargeText>,
    span: Span,
    value: Value,
    entries: OnceLock<Box<[Entry]>>,
}

/// What a parser does with the entries of small collections.
#[derive(Clone, Copy)]
pub enum SmallCollections<'a> {
    Kept,
    /// They are parsed again from this text when they are asked for.
    Dropped(&'a Arc<LargeText>),
    /// They are gone for good. Such a tree cannot be merged. Blame keeps it to see what the next version repeats.
    Discarded,
}

impl SmallCollections<'_> {
    /// Drops or discards the entries of a collection if it is small. It must have no anchor, alias or repeated key
    /// anywhere within it, and be one that [`Format::parse_collection`] can read.
    pub fn apply_to(self, node: &mut Node) {
        let NodeForm::Collection(collection) = &mut node.form else { return };
        if node.span.end() - node.span.start() > SMALL_COLLECTION_BYTES || node.value.is_field() {
            return;
        }
        match self {
            SmallCollections::Kept => {}
            SmallCollections::Dropped(source) => {
                let (source, value) = (source.clone(), node.value.clone());
                let dropped = DroppedEntries { source, span: node.span, value, entries: OnceLock::new() };
                collection.entries = Entries::Dropped(Box::new(dropped));
            }
            SmallCollections::Discarded => collection.entries = Entries::Parsed(Box::default()),
        }
    }
}

impl DroppedEntries {
    /// The entries, which are parsed on the first call.
    pub fn get(&self) -> &[Entry] {
        self.entries.get_or_init(|| self.parse_alone().unwrap_or_else(|| self.parse_in_whole_text()))
    }

    fn parse_alone(&self) -> Option<Box<[Entry]>> {
        let mut node = self.source.format.parse_collection(&self.source.text, self.span)?;
        if node.span != self.span || node.value.with_tag(self.value.tag()) != self.value {
            return None;
        }
        share_values(&mut node, &self.value);
        match node.form {
            NodeForm::Collection(collection) => collection.entries.into_parsed(),
            _ => None,
        }
    }

    /// This is slow but certain, since the whole text has given the collection before.
    fn parse_in_whole_text(&self) -> Box<[Entry]> {
        tracing::debug!(offset = self.span.start(), "a collection does not parse alone, so the whole text is parsed");
        let Ok(tree) = self.source.format.parse(&self.source.text) else { return Box::default() };
        let mut entries = tree.root.entries();
        while let Some(holder) = entries.iter().rfind(|entry| entry.node.span.start() <= self.span.start()) {
            entries = holder.node.entries();
            if holder.node.span == self.span && holder.node.value == self.value {
                break;
            }
        }
        entries.iter().map(|entry| entry.shifted(0)).collect()
    }
}

/// Gives a node that was just parsed, and all within it, the equal values that were kept.
fn share_values(node: &mut Node, value: &Value) {
    (node.value, node.written) = (value.clone(), value.clone());
    let NodeForm::Collection(collection) = &mut node.form else { return };
    let Entries::Parsed(entries) = &mut collection.entries else { return };
    let children = value.entries().iter().map(|(key, child)| (Some(key), child));
    for (entry, (key, child)) in entries.iter_mut().zip(children.chain(value.items().iter().map(|item| (None, item)))) {
        entry.key = key.cloned();
        if let Some(inner) = Arc::get_mut(&mut entry.node) {
            share_values(inner, child);
        }
    }
}
