//! Assigns each byte of a text to a span, along the syntax tree that `hcl-edit` made of it.

use std::sync::Arc;

use hcl_edit::expr::{Array, Expression, Object};
use hcl_edit::structure::{Block, Body, Structure};
use indexmap::IndexMap;
use itertools::Itertools;

use super::block_types::{OpeningNames, is_always_list, may_be_reopened, must_be_unique};
use super::expression::{key_of, span_of, value_of};
use crate::format::cursor::{Cursor, hash_comment};
use crate::format::errors::{SyntaxError, UnreadableKind};
use crate::format::json::comment_length;
use crate::format::limits::MAX_DEPTH;
use crate::format::nodes;
use crate::format::span::Span;
use crate::format::syntax::{
    Collection, CollectionKind, DuplicateKey, Entry, HCL_BLOCK, HCL_BLOCKS, Leading, Node, Style, SyntaxTree,
};
use crate::tree::Key;

/// Words in the messages of `hcl-edit` for text that Terraform accepts.
const STRICTER_THAN_TERRAFORM: [&str; 3] = ["redefined object key", "nested levels", "chained binary operators"];

/// Parses a file.
pub fn read(text: &str) -> Result<SyntaxTree, SyntaxError> {
    let cursor = Cursor::new(text, |rest| hash_comment(rest).or_else(|| comment_length(rest)));
    let first_token = cursor.next_token();
    if cursor.from(first_token).starts_with('{') {
        return Err(SyntaxError::other_dialect(first_token, "the file is written in JSON"));
    }
    let body = hcl_edit::parser::parse_body(text).map_err(|error| {
        let offset = text.floor_char_boundary(error.location().offset());
        if STRICTER_THAN_TERRAFORM.iter().any(|words| error.message().contains(words)) {
            return SyntaxError::other_dialect(offset, error.message());
        }
        SyntaxError { offset, message: error.message().into(), kind: UnreadableKind::Fault }
    })?;
    let mut reader = Reader { cursor, duplicates: Vec::new() };
    let entries = reader.body(&body, 0)?;
    if entries.is_empty() {
        return Ok(nodes::file(Vec::new(), text.len(), Vec::new()));
    }
    let span = Span::new(0, reader.cursor.at);
    let node = reader.node(Collection::bare(Style::Block, entries, span), CollectionKind::Map, span);
    let document = Entry::new(Vec::new(), Leading::none(0), Arc::new(node), span.end());
    Ok(nodes::file(vec![document], text.len(), reader.duplicates))
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    duplicates: Vec<DuplicateKey>,
}

/// What makes the blocks of one body a list.
#[derive(PartialEq, Eq, Hash)]
enum Group {
    /// They have this type and these labels.
    Blocks(Vec<Key>),
    /// An attribute, or an opening of a reopened block, stands alone. This is its position.
    Alone(usize),
}

impl Reader<'_> {
    /// Reads attributes and blocks. The blocks of a list are one entry, also where others stand between them.
    fn body(&mut self, body: &Body, depth: usize) -> Result<Vec<Entry>, SyntaxError> {
        let mut groups = IndexMap::<Group, Vec<Entry>>::new();
        let mut openings = OpeningNames::default();
        for (position, structure) in body.iter().enumerate() {
            let (group, entry) = match structure {
                Structure::Attribute(attribute) => {
                    let (key, head_end) = (attribute.key.as_str().into(), span_of(&attribute.key).end());
                    (Group::Alone(position), self.entry(vec![key], head_end, &attribute.value, depth)?)
                }
                Structure::Block(block) => {
                    let keys = keys_of(block, depth);
                    let entry = self.block(block, keys.clone(), depth)?;
                    if depth == 0 && may_be_reopened(&keys) {
                        let (key, nested_keys) = (Some(openings.next(&keys[0])), Some(keys.into()));
                        (Group::Alone(position), Entry { key, nested_keys, is_opening: true, ..entry })
                    } else {
                        (Group::Blocks(keys), entry)
                    }
                }
            };
            groups.entry(group).or_default().push(entry);
        }

        let mut entries = Vec::with_capacity(groups.len());
        for (group, members) in groups {
            match group {
                Group::Blocks(keys) if members.len() > 1 || is_always_list(&keys[0]) => {
                    if depth == 0 && must_be_unique(&keys[0]) {
                        let key = Key::from(keys.join("."));
                        let duplicate = |later: &Entry| DuplicateKey { key: key.clone(), offset: later.head.start() };
                        self.duplicates.extend(members.iter().skip(1).map(duplicate));
                    }
                    entries.push(self.list_of_blocks(keys, members));
                }
                _ => entries.extend(members),
            }
        }
        refuse_shared_paths(&entries)?;
        Ok(entries)
    }

    fn block(&mut self, block: &Block, keys: Vec<Key>, depth: usize) -> Result<Entry, SyntaxError> {
        let leading = self.leading();
        let head_end = block.labels.last().map_or(span_of(&block.ident), span_of).end();
        let head = Span::new(leading.indent.end(), self.cursor.take_to(head_end).end());
        let props = self.cursor.take_to(self.cursor.next_token());
        // One more level is for the list that the block may be in.
        let inner_depth = depth + keys.len() + 1;
        if inner_depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(head.start()));
        }
        let open = self.opening_bracket();
        let entries = self.body(&block.body, inner_depth)?;
        let node = tagged(self.closed(open, entries, CollectionKind::Map), HCL_BLOCK);
        let (comment, eol) = self.cursor.rest_of_line();
        Ok(Entry { head, props, comment, eol, ..Entry::new(keys, leading, Arc::new(node), self.cursor.at) })
    }

    /// Makes one entry of blocks. It has no head of its own, and takes the gap above the first block.
    fn list_of_blocks(&mut self, keys: Vec<Key>, blocks: Vec<Entry>) -> Entry {
        let mut items = blocks.into_iter().map(|block| Entry { key: None, nested_keys: None, ..block }).collect_vec();
        let gap = items[0].gap;
        items[0].gap = Span::empty(gap.end());
        let span = Span::new(gap.end(), items[items.len() - 1].span().end());
        let list = self.node(Collection::bare(Style::Section, items, span), CollectionKind::List, span);
        Entry::new(keys, Leading { gap, ..Leading::none(gap.end()) }, Arc::new(tagged(list, HCL_BLOCKS)), span.end())
    }

    /// Reads an attribute, an object's entry or a list's item. The `=` and the spaces that align it are its props.
    fn entry(
        &mut self,
        keys: Vec<Key>,
        head_end: usize,
        value: &Expression,
        depth: usize,
    ) -> Result<Entry, SyntaxError> {
        let leading = self.leading();
        let head = Span::new(leading.indent.end(), self.cursor.take_to(head_end).end());
        let props = self.cursor.take_to(span_of(value).start());
        if depth >= MAX_DEPTH {
            return Err(SyntaxError::too_deep(props.end()));
        }
        let node = match value {
            Expression::Object(object) => self.object(object, depth + 1)?,
            Expression::Array(array) => self.array(array, depth + 1)?,
            _ => Node::leaf(self.cursor.take_to(span_of(value).end()), value_of(value, self.cursor.text)?),
        };
        let comma = self.cursor.comma();
        let (comment, eol) = self.cursor.rest_of_line();
        Ok(Entry { head, props, comma, comment, eol, ..Entry::new(keys, leading, Arc::new(node), self.cursor.at) })
    }

    fn object(&mut self, object: &Object, depth: usize) -> Result<Node, SyntaxError> {
        let open = self.opening_bracket();
        let mut entries = Vec::with_capacity(object.len());
        for (key, value) in object.iter() {
            entries.push(self.entry(vec![key_of(key, self.cursor.text)?], span_of(key).end(), value.expr(), depth)?);
            self.distant_comma(entries.last_mut());
        }
        Ok(self.closed(open, entries, CollectionKind::Map))
    }

    fn array(&mut self, array: &Array, depth: usize) -> Result<Node, SyntaxError> {
        let open = self.opening_bracket();
        let mut entries = Vec::with_capacity(array.len());
        for item in array.iter() {
            entries.push(self.entry(Vec::new(), span_of(item).start(), item, depth)?);
            self.distant_comma(entries.last_mut());
        }
        Ok(self.closed(open, entries, CollectionKind::List))
    }

    /// Takes a comma that is not directly after its value, as it cannot be after a heredoc.
    fn distant_comma(&mut self, entry: Option<&mut Entry>) {
        if self.cursor.from(self.cursor.next_token()).starts_with(',') {
            self.cursor.distant_comma(entry);
        }
    }

    /// Takes the text before the next entry. A comment before the entry on its own line is a part of its head.
    fn leading(&mut self) -> Leading {
        let mut leading = self.cursor.leading(self.cursor.next_token());
        leading.indent = Span::new(leading.indent.start(), self.cursor.past_spaces(leading.indent.start()));
        leading
    }

    fn opening_bracket(&mut self) -> Span {
        let start = self.cursor.at;
        self.cursor.at += 1;
        self.cursor.rest_of_line();
        Span::new(start, self.cursor.at)
    }

    /// Takes the closing bracket, and builds the node of the collection.
    fn closed(&mut self, open: Span, entries: Vec<Entry>, kind: CollectionKind) -> Node {
        let (foot, close) = self.cursor.closing_bracket();
        let has_distant_comma = |entry: &Entry| !entry.comma.is_empty() && entry.comma.end() > entry.comment.start();
        let is_unspliceable = entries.iter().any(has_distant_comma);
        let collection =
            Collection { open, foot, close, is_unspliceable, ..Collection::bare(Style::Flow, entries, open) };
        self.node(collection, kind, Span::new(open.start(), close.end()))
    }

    fn node(&mut self, collection: Collection, kind: CollectionKind, span: Span) -> Node {
        nodes::collection(collection, kind, span, &mut self.duplicates)
    }
}

/// A block's type and its labels. A provider with an alias has the label by which Terraform knows it, such as `aws.west`.
fn keys_of(block: &Block, depth: usize) -> Vec<Key> {
    let block_type = block.ident.as_str();
    let alias = || block.body.get_attribute("alias")?.value.as_str();
    if let ("provider", 0, [name]) = (block_type, depth, &block.labels[..])
        && let Some(alias) = alias()
    {
        return vec![block_type.into(), format!("{}.{alias}", name.as_str()).into()];
    }
    [block_type].into_iter().chain(block.labels.iter().map(|label| label.as_str())).map(Key::from).collect()
}

/// Tags what is written, and not the data. A merge then never mixes `a {}` with `a = {}`, to which paths are blind.
fn tagged(node: Node, tag: &str) -> Node {
    Node { written: node.written.with_tag(Some(tag)), ..node }
}

/// Refuses a body in which one entry would hide another from paths, as a local in two `locals` blocks would.
fn refuse_shared_paths(entries: &[Entry]) -> Result<(), SyntaxError> {
    let mut paths: Vec<(Vec<Key>, usize)> = Vec::with_capacity(entries.len());
    for entry in entries {
        if entry.is_opening {
            let path_of = |inner: &Entry| ([entry.keys(), inner.keys()].concat(), inner.span().start());
            paths.extend(entry.node.entries().iter().map(path_of));
        } else {
            paths.push((entry.keys().to_vec(), entry.span().start()));
        }
    }
    paths.sort();
    let mut neighbours = paths.iter().tuple_windows();
    match neighbours.find(|((shorter, _), (longer, _))| longer.starts_with(shorter)) {
        Some(((path, first), (_, second))) => {
            Err(SyntaxError::other_dialect(*first.max(second), &format!("`{}` is set twice", path.join("."))))
        }
        None => Ok(()),
    }
}
