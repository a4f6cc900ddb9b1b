//! The tree that every format parses into. Every byte of the text belongs to exactly one span, so the merge can write
//! a result by copying spans. These are the spans of one entry:
//!
//! ```text
//!                  gap            blank lines, and comments that a blank line sets apart
//!   # Why.         comment_above  comments directly above
//!   key: &a 1 # n  indent, head (`key:`), props (` &a `), node, comment, eol
//!     # more       comment_below  comments below that are indented further
//! ```

use std::sync::{Arc, OnceLock};

use super::entries::Entries;
use super::span::Span;
use crate::tree::{Key, Value};

/// What a parser makes of a file.
pub struct SyntaxTree {
    /// A list of the documents, in the style [`Style::Stream`].
    pub root: Node,
    /// The keys that repeat where the file's reader would refuse that, or lose a value.
    pub duplicates: Vec<DuplicateKey>,
}

/// A key that an earlier entry of the same map has too.
#[derive(Clone, Debug)]
pub struct DuplicateKey {
    pub key: Key,
    /// Where the later entry starts in the text.
    pub offset: usize,
}

/// A value as it is written: a scalar, an alias, or a collection of entries.
pub struct Node {
    /// Where the value is in the text. For a block scalar, this is its header alone, such as `|-`.
    pub span: Span,
    /// The data, with aliases and merge keys resolved.
    pub value: Value,
    /// The data with aliases and merge keys as written.
    pub written: Value,
    /// The `&name` among the entry's props. It is empty if there is none.
    pub(super) anchor: Span,
    pub form: NodeForm,
    /// A second tree, for a node whose data is not shaped like its text. `a.b = 1` is one entry here, and two nested
    /// maps there. A string that holds configuration has that configuration's tree there.
    pub data_tree: OnceLock<Arc<Node>>,
}

/// How a node is written.
pub enum NodeForm {
    Scalar,
    /// A scalar whose lines stand below its header.
    Block {
        body: Span,
    },
    /// A YAML alias, with the node that its anchor names.
    Alias(Arc<Node>),
    Collection(Box<Collection>),
}

/// Whether a collection is a map or a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CollectionKind {
    Map,
    List,
}

/// How the entries of a collection are set apart.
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

/// The entries of a map or a list, and the text around them.
pub struct Collection {
    pub style: Style,
    pub entries: Entries,
    /// The opening bracket, with the rest of its line if no entry is on it.
    pub open: Span,
    /// Whole lines of comments after the last entry.
    pub foot: Span,
    /// The closing bracket, with the spaces before it.
    pub close: Span,
    /// Whether the layout keeps its entries from being spliced one by one, as where commas start lines.
    pub is_unspliceable: bool,
    /// Whether there may be a YAML anchor, alias or merge key anywhere within it.
    pub(super) uses_anchors: bool,
}

/// A key with its value, an item of a list, or a document of a file, with the comments that belong to it.
pub struct Entry {
    /// The name that tells the entry from its siblings. An item has none. For a header or a dotted key it is made from
    /// `nested_keys`, as in `a . b[]` for `[a.b]`.
    pub key: Option<Key>,
    /// The keys that the entry stands for in a path, if those differ from `key`: it is a section's header, a dotted
    /// key, or a key that has several spellings.
    pub nested_keys: Option<Arc<Vec<Key>>>,
    /// Whether the key is more than a scalar: it has an anchor, or is an alias or a collection.
    pub has_complex_key: bool,
    /// Whether its value is one item of a list that is written by repeating the key, as `extension=gd` is in `php.ini`.
    pub is_list_item: bool,
    /// Whether it is one of the blocks that may open the same map, as each `locals` does in HCL.
    pub is_opening: bool,
    /// The blank lines above the entry, and any comments that a blank line sets apart from it.
    pub gap: Span,
    /// The lines of comments directly above the entry.
    pub comment_above: Span,
    /// The spaces before the head.
    pub indent: Span,
    /// Whether only spaces come before the head on its line.
    pub starts_line: bool,
    /// The key and its colon, a dash, a document's `---`, or nothing.
    pub head: Span,
    /// The text between the head and the value: spaces, and in YAML an anchor and a tag.
    pub props: Span,
    pub node: Arc<Node>,
    /// The comma after the value, with any spaces before it. In an unspliceable collection, it may come after `eol`.
    pub comma: Span,
    /// The comment after the value, with the spaces before it. If the value starts below the head, it is the comment on
    /// the head's line.
    pub comment: Span,
    /// The line end after `comment`. It is empty if something else follows on the line.
    pub eol: Span,
    /// The comments below the entry that are indented further than its head.
    pub comment_below: Span,
}

/// The text before an entry's head. Its fields become the [`Entry`] fields of the same names.
pub struct Leading {
    pub gap: Span,
    pub comment_above: Span,
    pub indent: Span,
    pub starts_line: bool,
}

impl Leading {
    /// For an entry that starts a line at `offset`, and has nothing before it.
    pub fn none(offset: usize) -> Leading {
        let empty = Span::empty(offset);
        Leading { gap: empty, comment_above: empty, indent: empty, starts_line: true }
    }
}

impl Collection {
    /// A collection without brackets, which fills `span`.
    pub(super) fn bare(style: Style, entries: Vec<Entry>, span: Span) -> Collection {
        let (open, end) = (Span::empty(span.start()), Span::empty(span.end()));
        let entries = entries.into();
        Collection { style, entries, open, foot: end, close: end, is_unspliceable: false, uses_anchors: false }
    }
}

impl Entry {
    /// An entry whose other spans are all empty, and which ends at `end`. Several keys make a dotted key.
    pub(super) fn new(mut keys: Vec<Key>, leading: Leading, node: Arc<Node>, end: usize) -> Entry {
        let Leading { gap, comment_above, indent, starts_line } = leading;
        let (key, nested_keys) =
            if keys.len() > 1 { (Some(keys.join(" . ").into()), Some(keys.into())) } else { (keys.pop(), None) };
        let (head, comment_below) = (Span::empty(indent.end()), Span::empty(end));
        Entry {
            key,
            nested_keys,
            has_complex_key: false,
            is_list_item: false,
            is_opening: false,
            gap,
            comment_above,
            indent,
            starts_line,
            head,
            props: head,
            node,
            comma: comment_below,
            comment: comment_below,
            eol: comment_below,
            comment_below,
        }
    }

    /// Makes the entry a section with these keys. The `mark` is added to its name, so that the header `[a]` is never
    /// matched with the key `a`.
    pub(super) fn under(self, keys: &[Key], mark: &str) -> Entry {
        Entry { key: Some((keys.join(" . ") + mark).into()), nested_keys: Some(keys.to_vec().into()), ..self }
    }

    /// The keys that lead from the collection to the entry's value. An item of a list has none.
    pub fn keys(&self) -> &[Key] {
        self.nested_keys.as_deref().map_or(self.key.as_slice(), Vec::as_slice)
    }

    /// The spaces before its first line. A list of HCL blocks has no head, so they belong to its first block.
    pub fn first_indent(&self) -> Span {
        let first_block = if self.node.is_hcl_block_list() { self.node.entries().first() } else { None };
        first_block.unwrap_or(self).indent
    }

    /// The whole entry, without the gap above it.
    pub fn span(&self) -> Span {
        Span::new(self.comment_above.start(), self.comment_below.end())
    }
}

impl Node {
    /// A node without an anchor.
    pub(super) fn new(span: Span, value: Value, written: Value, form: NodeForm) -> Node {
        Node { span, value, written, anchor: Span::default(), form, data_tree: OnceLock::new() }
    }

    /// A scalar without an anchor.
    pub(super) fn leaf(span: Span, value: Value) -> Node {
        Node::new(span, value.clone(), value, NodeForm::Scalar)
    }

    /// The `&name` among the entry's props.
    pub fn anchor(&self) -> Option<Span> {
        if self.anchor.is_empty() { None } else { Some(self.anchor) }
    }

    /// Whether the node's last value is a block scalar whose lines run to the offset `end`.
    pub fn ends_in_block(&self, end: usize) -> bool {
        matches!(self.form, NodeForm::Block { body } if body.end() == end)
            || self.entries().last().is_some_and(|last| last.node.ends_in_block(end))
    }

    /// Whether it is a collection in the style [`Style::Section`].
    pub fn is_section(&self) -> bool {
        self.collection().is_some_and(|collection| collection.style == Style::Section)
    }

    /// Whether it is the body of an HCL block.
    pub fn is_hcl_block(&self) -> bool {
        self.written.tag() == Some(HCL_BLOCK)
    }

    /// Whether it is a list of HCL blocks. Other entries of its map may stand between those, and so within its span.
    pub fn is_hcl_block_list(&self) -> bool {
        self.written.tag() == Some(HCL_BLOCKS)
    }

    /// The collection, if the node is one.
    pub fn collection(&self) -> Option<&Collection> {
        match &self.form {
            NodeForm::Collection(collection) => Some(collection),
            _ => None,
        }
    }

    /// The entries of a collection. A scalar or an alias has none.
    pub fn entries(&self) -> &[Entry] {
        self.collection().map_or(&[], |collection| &collection.entries[..])
    }

    /// Whether it is a collection that may have a YAML anchor, alias or merge key anywhere within it.
    pub fn uses_anchors_within(&self) -> bool {
        self.collection().is_some_and(|collection| collection.uses_anchors)
    }

    /// Whether it is a collection whose entries have lines of their own, without brackets.
    pub fn is_block_collection(&self) -> bool {
        self.collection().is_some_and(|collection| matches!(collection.style, Style::Block | Style::Section))
    }

    /// The node that is shaped like this one's data: an alias's target, the node's `data_tree`, or the node itself.
    pub fn resolved(&self) -> &Node {
        match &self.form {
            NodeForm::Alias(target) => target.resolved(),
            _ => self.data_tree.get().map_or(self, |data_tree| data_tree),
        }
    }

    /// As [`Node::get`], but takes constant time if the key is in the entry at `position`.
    pub fn child_named(&self, position: usize, key: &str) -> Option<&Node> {
        let node = self.resolved();
        let no_duplicates = node.entries().len() == node.written.entries().len();
        let entry = node.entries().get(position).filter(|entry| no_duplicates && entry.key.as_deref() == Some(key));
        entry.map(|entry| entry.node.resolved()).or_else(|| node.get(key))
    }

    /// Looks a key up among the map's own entries, then in the maps that it merges.
    pub fn get(&self, key: &str) -> Option<&Node> {
        let entries = self.resolved().entries();
        let with_key = |key| entries.iter().rev().filter(move |entry| entry.key.as_deref() == Some(key));
        if let Some(entry) = with_key(key).next() {
            return Some(entry.node.resolved());
        }
        with_key(MERGE_KEY).find_map(|entry| {
            let merged = entry.node.resolved();
            match merged.value.as_list() {
                Some(_) => merged.entries().iter().find_map(|source| source.node.get(key)),
                None => merged.get(key),
            }
        })
    }
}

/// The tag of an HCL block's [`Node::written`]. No YAML tag is like it, since those start with `!`.
pub(super) const HCL_BLOCK: &str = "block";
/// The same for a list of blocks.
pub(super) const HCL_BLOCKS: &str = "blocks";

/// YAML's key that brings in the entries of other maps.
pub const MERGE_KEY: &str = "<<";
