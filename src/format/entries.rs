//! The entries of a collection, which two versions of a file share wherever their texts are the same.
//!
//! The same text is mostly at another offset in the other version, so its spans differ. A shared collection therefore
//! holds only the original and the distance, and copies one level of entries when those are first asked for. A merge
//! asks only along the way to what changed.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::dropped::DroppedEntries;
use super::syntax::{Collection, Entry, Node, NodeForm};

/// The entries of a collection, in the order written.
pub enum Entries {
    Parsed(Box<[Entry]>),
    Shared(Box<SharedEntries>),
    Dropped(Box<DroppedEntries>),
}

impl Entries {
    /// The entries, if they are neither shared nor dropped.
    pub(super) fn into_parsed(self) -> Option<Box<[Entry]>> {
        match self {
            Entries::Parsed(entries) => Some(entries),
            _ => None,
        }
    }
}

/// The entries of a collection in another text.
pub struct SharedEntries {
    /// The node whose entries they are. Those are never shared in turn.
    original: Arc<Node>,
    /// How many bytes further on they are in this text.
    distance: isize,
    copies: OnceLock<Box<[Entry]>>,
}

impl From<Vec<Entry>> for Entries {
    fn from(mut entries: Vec<Entry>) -> Entries {
        // Most collections are small, and an allocator may keep the spare room of a block that is only shrunk.
        let mut exact = Vec::with_capacity(entries.len());
        exact.append(&mut entries);
        Entries::Parsed(exact.into())
    }
}

impl Deref for Entries {
    type Target = [Entry];

    fn deref(&self) -> &[Entry] {
        match self {
            Entries::Parsed(entries) => entries,
            Entries::Dropped(dropped) => dropped.get(),
            Entries::Shared(shared) => shared
                .copies
                .get_or_init(|| shared.original.entries().iter().map(|entry| entry.shifted(shared.distance)).collect()),
        }
    }
}

impl Entry {
    /// The same entry in a text that has it `distance` bytes further on. It must have no anchor and no alias.
    pub(super) fn shifted(&self, distance: isize) -> Entry {
        Entry {
            key: self.key.clone(),
            nested_keys: self.nested_keys.clone(),
            gap: self.gap.shifted(distance),
            comment_above: self.comment_above.shifted(distance),
            indent: self.indent.shifted(distance),
            head: self.head.shifted(distance),
            props: self.props.shifted(distance),
            node: Arc::new(Node::shifted(&self.node, distance)),
            comma: self.comma.shifted(distance),
            comment: self.comment.shifted(distance),
            eol: self.eol.shifted(distance),
            comment_below: self.comment_below.shifted(distance),
            ..*self
        }
    }
}

impl Node {
    /// As [`Entry::shifted`]. Whether a string is opened depends on what is around it, so the copy has none opened.
    pub(super) fn shifted(node: &Arc<Node>, distance: isize) -> Node {
        let form = match &node.form {
            NodeForm::Scalar => NodeForm::Scalar,
            NodeForm::Block { body } => NodeForm::Block { body: body.shifted(distance) },
            NodeForm::Alias(target) => NodeForm::Alias(target.clone()),
            NodeForm::Collection(collection) => {
                let (original, distance_so_far) = match &collection.entries {
                    Entries::Parsed(_) | Entries::Dropped(_) => (node.clone(), 0),
                    Entries::Shared(shared) => (shared.original.clone(), shared.distance),
                };
                let shared = SharedEntries { original, distance: distance_so_far + distance, copies: OnceLock::new() };
                NodeForm::Collection(Box::new(Collection {
                    entries: Entries::Shared(Box::new(shared)),
                    open: collection.open.shifted(distance),
                    foot: collection.foot.shifted(distance),
                    close: collection.close.shifted(distance),
                    ..**collection
                }))
            }
        };
        Node::new(node.span.shifted(distance), node.value.clone(), node.written.clone(), form)
    }

    /// Whether it is a collection whose entries are shared or dropped. It then has no anchor and no repeated key, so a
    /// search can go through its value, which costs less.
    pub(super) fn makes_entries_on_demand(&self) -> bool {
        self.collection().is_some_and(|collection| !matches!(collection.entries, Entries::Parsed(_)))
    }
}
