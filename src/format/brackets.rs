//! Reads values in brackets, with commas between their entries, as JSON and TOML write them.

use std::sync::Arc;

use super::cursor::Cursor;
use super::dropped::SmallCollections;
use super::errors::SyntaxError;
use super::limits::MAX_DEPTH;
use super::nodes;
use super::similar::{EntryFinder, SimilarText};
use super::span::Span;
use super::syntax::{Collection, CollectionKind, DuplicateKey, Entry, Leading, Node, Style};
use crate::tree::{Key, Value};

/// Reads a format's keys and scalars. Each method reads one at the cursor, and moves past it.
pub trait TokenReader {
    /// Reads a key through its `:` or `=`. A dotted key has several parts.
    fn key(&mut self, cursor: &mut Cursor) -> Result<Vec<Key>, SyntaxError>;

    /// Reads a scalar.
    fn scalar(&mut self, cursor: &mut Cursor) -> Result<Value, SyntaxError>;
}

/// Reads brackets, commas and comments, and leaves keys and scalars to `tokens`.
pub struct BracketReader<'a, T> {
    pub tokens: T,
    pub cursor: Cursor<'a>,
    /// The repeated keys that were found so far.
    pub duplicates: Vec<DuplicateKey>,
    /// A text from which to take each map and list that is written alike.
    pub similar: Option<&'a SimilarText<'a>>,
    pub small_collections: SmallCollections<'a>,
}

impl<'a, T: TokenReader> BracketReader<'a, T> {
    /// A reader that shares nothing and drops nothing.
    pub fn new(tokens: T, cursor: Cursor<'a>) -> Self {
        BracketReader {
            tokens,
            cursor,
            duplicates: Vec::new(),
            similar: None,
            small_collections: SmallCollections::Kept,
        }
    }

    /// Reads what follows an entry's head, through the end of its line if nothing else is on it.
    pub fn entry(
        &mut self,
        keys: Vec<Key>,
        leading: Leading,
        style: Style,
        depth: usize,
    ) -> Result<Entry, SyntaxError> {
        self.entry_beside(keys, leading, style, depth, None)
    }

    /// As [`BracketReader::entry`], given what is likely the same entry in the similar text. That must be as deep.
    pub fn entry_beside(
        &mut self,
        keys: Vec<Key>,
        leading: Leading,
        style: Style,
        depth: usize,
        old: Option<&Entry>,
    ) -> Result<Entry, SyntaxError> {
        let head = Span::new(leading.indent.end(), self.cursor.at);
        let props = self.cursor.take_to(self.cursor.next_token());
        if depth + keys.len() > MAX_DEPTH {
            return Err(SyntaxError::too_deep(props.end()));
        }
        let inner_depth = depth + keys.len().max(1);
        let old_node = old.map(|old| &old.node).filter(|node| node.collection().is_some());
        let node = match self.cursor.from(props.end()).chars().next() {
            Some('{') => self.collection(CollectionKind::Map, inner_depth, old_node)?,
            Some('[') => self.collection(CollectionKind::List, inner_depth, old_node)?,
            _ => {
                let value = self.tokens.scalar(&mut self.cursor)?;
                Node::leaf(Span::new(props.end(), self.cursor.at), value)
            }
        };
        let comma = if style == Style::Flow { self.cursor.comma() } else { Span::empty(self.cursor.at) };
        let (comment, eol) = self.cursor.rest_of_line();
        Ok(Entry { head, props, comma, comment, eol, ..Entry::new(keys, leading, Arc::new(node), self.cursor.at) })
    }

    /// Reads from an opening bracket through its closing one. `old` is a collection of the similar text.
    pub fn collection(
        &mut self,
        kind: CollectionKind,
        depth: usize,
        old: Option<&Arc<Node>>,
    ) -> Result<Node, SyntaxError> {
        let start = self.cursor.at;
        if depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(start));
        }
        let mut finder = None;
        if let Some((similar, old)) = self.similar.zip(old) {
            // Nothing outside the brackets has a say in how the text between them is read.
            if similar.is_repeated_by(old.span, self.cursor.from(start).as_bytes()) {
                let node = Node::shifted(old, start as isize - old.span.start() as isize);
                self.cursor.at = node.span.end();
                return Ok(node);
            }
            finder = Some(EntryFinder::new(similar.text, old.entries().iter().collect()));
        }
        let duplicates_before = self.duplicates.len();
        let closer = if kind == CollectionKind::Map { '}' } else { ']' };
        self.cursor.at += 1;
        self.cursor.rest_of_line();
        let open = Span::new(start, self.cursor.at);

        let mut entries = Vec::<Entry>::new();
        let mut is_unspliceable = false;
        loop {
            let mut next = self.cursor.next_token();
            let lacks_comma = entries.last().is_some_and(|last| last.comma.is_empty());
            if lacks_comma && !self.cursor.from(next).starts_with(closer) {
                if !self.cursor.from(next).starts_with(',') {
                    return Err(self.cursor.error(next, format!("expected `,` or `{closer}`")));
                }
                // This comma is not directly after its value, so the entries cannot be spliced.
                is_unspliceable = true;
                self.cursor.distant_comma(entries.last_mut());
                next = self.cursor.next_token();
            }
            if self.cursor.from(next).starts_with(closer) {
                break;
            }
            let mut leading = self.cursor.leading(next);
            // A comment before an entry on its own line is a part of its head.
            leading.indent = Span::new(leading.indent.start(), self.cursor.past_spaces(leading.indent.start()));
            let keys = if kind == CollectionKind::Map { self.tokens.key(&mut self.cursor)? } else { Vec::new() };
            let old_entry = finder.as_mut().and_then(|finder| {
                let head = Span::new(leading.indent.end(), self.cursor.at);
                let position = finder.find(self.cursor.from(head.start()).as_bytes(), head.of(self.cursor.text))?;
                finder.entry(position)
            });
            entries.push(self.entry_beside(keys, leading, Style::Flow, depth, old_entry)?);
        }

        let (foot, close) = self.cursor.closing_bracket();
        let collection =
            Collection { open, foot, close, is_unspliceable, ..Collection::bare(Style::Flow, entries, open) };
        let mut node = nodes::collection(collection, kind, Span::new(start, close.end()), &mut self.duplicates);
        if self.duplicates.len() == duplicates_before {
            self.small_collections.apply_to(&mut node);
        }
        Ok(node)
    }
}
