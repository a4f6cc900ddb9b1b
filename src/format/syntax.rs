//! The tree that every format parses into. Its spans tile the text, so every byte has one owner.
//!
//! ```text
//!                  gap      blank lines, and comments that a blank line sets apart
//!   # Why.         lead     comments directly above
//!   key: &a 1 # n  indentation, head (`key:`), props (` &a `), the node, comment, end of line
//!     # more       notes    comments below that are indented further
//! ```

use std::sync::{Arc, OnceLock};

use super::cursor::Leading;
use crate::tree::{Key, Value};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Span {
        Span { start, end: end.max(start) }
    }

    pub fn empty(at: usize) -> Span {
        Span::new(at, at)
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    pub fn of(self, text: &str) -> &str {
        text.get(self.start..self.end).unwrap_or("")
    }
}

pub struct SyntaxTree {
    /// A list of the documents, in the style [`Style::Stream`].
    pub root: Node,
    pub duplicates: Vec<DuplicateKey>,
}

/// A key that an earlier entry of the same map has too.
#[derive(Clone, Debug)]
pub struct DuplicateKey {
    pub key: Key,
    pub offset: usize,
}

#[derive(Debug)]
pub struct SyntaxError {
    pub offset: usize,
    pub message: String,
    /// The parser stopped at a template's action, such as Helm's `{{ include }}`.
    pub template: bool,
}

pub struct Node {
    /// For a block scalar, its header alone.
    pub span: Span,
    /// The data, with aliases and merge keys resolved.
    pub value: Value,
    /// The data with aliases and merge keys as written.
    pub written: Value,
    /// The `&name` among the entry's props.
    pub anchor: Option<Span>,
    pub form: NodeForm,
    /// Its data as a tree with places, if that is not the tree that is written: through dotted keys, or in a string.
    pub meaning: OnceLock<Arc<Node>>,
}

pub enum NodeForm {
    Scalar,
    /// A scalar whose lines stand below its header.
    Block {
        body: Span,
    },
    Alias(Arc<Node>),
    Collection(Collection),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// Entries on their own lines, held together by indentation.
    Block,
    /// Entries between brackets, set apart by commas.
    Flow,
    /// Entries on their own lines, from a header to the next one.
    Section,
    /// The documents of a file.
    Stream,
}

pub struct Collection {
    pub style: Style,
    pub entries: Vec<Entry>,
    /// The opening bracket, with the rest of its line if no entry is on it.
    pub open: Span,
    /// Whole lines of comments after the last entry.
    pub foot: Span,
    /// The closing bracket, with the spaces before it.
    pub close: Span,
    /// Laid out so that its entries cannot be spliced, as with commas that start lines.
    pub rigid: bool,
}

pub struct Entry {
    /// What tells it from its siblings as they are written.
    pub key: Option<Key>,
    /// The keys that it stands for, if it is a header or a dotted key.
    pub route: Option<Arc<[Key]>>,
    /// The key is more than a scalar: it has an anchor, or is an alias or a collection.
    pub odd_key: bool,
    pub gap: Span,
    pub lead: Span,
    /// The spaces before the head.
    pub indent: Span,
    pub starts_line: bool,
    /// The key and its colon, a dash, a document's `---`, or nothing.
    pub head: Span,
    pub props: Span,
    pub node: Arc<Node>,
    /// The comma after the value, with any spaces before it.
    pub comma: Span,
    /// The comment on the head's line if the value stands below it, else after the value; with the spaces before it.
    pub comment: Span,
    pub eol: Span,
    pub notes: Span,
}

impl SyntaxError {
    pub fn too_deep(offset: usize) -> SyntaxError {
        SyntaxError {
            offset,
            message: format!("nested deeper than the limit of {} levels", super::MAX_DEPTH),
            template: false,
        }
    }
}

impl Collection {
    /// One without brackets.
    pub(super) fn bare(style: Style, entries: Vec<Entry>, span: Span) -> Collection {
        let (open, end) = (Span::empty(span.start), Span::empty(span.end));
        Collection { style, entries, open, foot: end, close: end, rigid: false }
    }
}

impl Entry {
    /// An entry that is nothing but its node, and ends at `end`.
    pub(super) fn new(mut keys: Vec<Key>, leading: Leading, node: Arc<Node>, end: usize) -> Entry {
        let Leading { gap, lead, indent, starts_line } = leading;
        let (key, route) =
            if keys.len() > 1 { (Some(keys.join(" . ").into()), Some(keys.into())) } else { (keys.pop(), None) };
        let (head, notes) = (Span::empty(indent.end), Span::empty(end));
        Entry {
            key,
            route,
            odd_key: false,
            gap,
            lead,
            indent,
            starts_line,
            head,
            props: head,
            node,
            comma: notes,
            comment: notes,
            eol: notes,
            notes,
        }
    }

    /// The entry as a section with these keys. A header is not the same entry as a key of its name, so it has a `mark`.
    pub(super) fn under(self, keys: &[Key], mark: &str) -> Entry {
        Entry { key: Some((keys.join(" . ") + mark).into()), route: Some(keys.into()), ..self }
    }

    /// The steps from its collection to its value; none for a list's item.
    pub fn keys(&self) -> &[Key] {
        self.route.as_deref().unwrap_or(self.key.as_slice())
    }

    /// All but the gap.
    pub fn span(&self) -> Span {
        Span::new(self.lead.start, self.notes.end)
    }
}

impl Node {
    pub(super) fn leaf(span: Span, value: Value) -> Node {
        Node { span, written: value.clone(), value, anchor: None, form: NodeForm::Scalar, meaning: OnceLock::new() }
    }

    /// Whether a block scalar in it runs to `end`.
    pub fn ends_in_block(&self, end: usize) -> bool {
        matches!(self.form, NodeForm::Block { body } if body.end == end)
            || self.entries().last().is_some_and(|last| last.node.ends_in_block(end))
    }

    pub fn is_section(&self) -> bool {
        self.collection().is_some_and(|collection| collection.style == Style::Section)
    }

    pub fn collection(&self) -> Option<&Collection> {
        match &self.form {
            NodeForm::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        self.collection().map_or(&[], |collection| &collection.entries)
    }

    pub fn is_block_collection(&self) -> bool {
        self.collection().is_some_and(|collection| matches!(collection.style, Style::Block | Style::Section))
    }

    /// Where the value's data is: in an alias's target, in its meaning, or in this node.
    pub fn resolved(&self) -> &Node {
        match &self.form {
            NodeForm::Alias(target) => target.resolved(),
            _ => self.meaning.get().map_or(self, |meaning| meaning),
        }
    }

    /// As [`Node::get`], but quick where the key is at `position`.
    pub fn child_named(&self, position: usize, key: &str) -> Option<&Node> {
        let node = self.resolved();
        let no_duplicates = node.entries().len() == node.written.entries().len();
        let entry = node.entries().get(position).filter(|entry| no_duplicates && entry.key.as_deref() == Some(key));
        entry.map(|entry| entry.node.resolved()).or_else(|| node.get(key))
    }

    /// Looks a key up among the map's own entries, then in the maps that it merges.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let entries = self.resolved().entries();
        let own = |key: &str| entries.iter().rev().find(|entry| entry.key.as_deref() == Some(key));
        own(key).map(|entry| entry.node.resolved()).or_else(|| {
            let merged = own(MERGE_KEY)?.node.resolved();
            match merged.value.as_list() {
                Some(_) => merged.entries().iter().find_map(|entry| entry.node.get(key)),
                None => merged.get(key),
            }
        })
    }
}

pub const MERGE_KEY: &str = "<<";
