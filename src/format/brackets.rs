//! Reads values in brackets, with commas between their entries, as JSON and TOML write them.

use std::sync::Arc;

use super::cursor::{Cursor, Leading};
use super::{Collection, DuplicateKey, Entry, MAX_DEPTH, Node, Span, Style, SyntaxError, nest};
use crate::tree::{Key, Value};

pub type ParsedValue<T> = Result<T, SyntaxError>;

/// A format's keys and scalars. Each method reads one at the cursor, and moves past it.
pub trait Lexicon {
    /// Through its `:` or `=`. A dotted key has several parts.
    fn key(&self, cursor: &mut Cursor) -> ParsedValue<Vec<Key>>;

    fn scalar(&self, cursor: &mut Cursor) -> ParsedValue<Value>;
}

pub struct BracketReader<'a, L> {
    pub lexicon: L,
    pub cursor: Cursor<'a>,
    pub duplicates: Vec<DuplicateKey>,
}

impl<L: Lexicon> BracketReader<'_, L> {
    /// Reads what follows an entry's head, through the end of its line if nothing else is on it.
    pub fn entry(&mut self, keys: Vec<Key>, leading: Leading, style: Style, depth: usize) -> ParsedValue<Entry> {
        let head = Span::new(leading.indent.end, self.cursor.at);
        let props = self.cursor.take_to(self.cursor.next_token());
        let node = match self.cursor.from(props.end).chars().next() {
            _ if depth + keys.len() > MAX_DEPTH => return Err(SyntaxError::too_deep(props.end)),
            Some(open @ ('{' | '[')) => self.collection(open == '{', depth + keys.len().max(1))?,
            _ => {
                let value = self.lexicon.scalar(&mut self.cursor)?;
                Node::leaf(Span::new(props.end, self.cursor.at), value)
            }
        };
        let comma = if style == Style::Flow { self.cursor.comma() } else { Span::empty(self.cursor.at) };
        let (comment, eol) = self.cursor.rest_of_line();
        Ok(Entry { head, props, comma, comment, eol, ..Entry::new(keys, leading, Arc::new(node), self.cursor.at) })
    }

    fn collection(&mut self, is_map: bool, depth: usize) -> ParsedValue<Node> {
        let (start, closer) = (self.cursor.at, if is_map { '}' } else { ']' });
        if depth > MAX_DEPTH {
            return Err(SyntaxError::too_deep(start));
        }
        self.cursor.at += 1;
        self.cursor.rest_of_line();
        let open = Span::new(start, self.cursor.at);
        let (mut entries, mut rigid) = (Vec::<Entry>::new(), false);
        loop {
            let mut next = self.cursor.next_token();
            if entries.last().is_some_and(|last| last.comma.is_empty()) && !self.cursor.from(next).starts_with(closer) {
                if !self.cursor.from(next).starts_with(',') {
                    return Err(self.cursor.error(next, format!("expected `,` or `{closer}`")));
                }
                (self.cursor.at, rigid) = (next + 1, true);
                next = self.cursor.next_token();
            }
            let mut leading = self.cursor.leading(next);
            if self.cursor.from(next).starts_with(closer) {
                self.cursor.at += 1;
                let (foot, close) =
                    (Span::new(leading.gap.start, leading.lead.end), Span::new(leading.indent.start, self.cursor.at));
                let collection = Collection { style: Style::Flow, entries, open, foot, close, rigid };
                let kind = if is_map { nest::CollectionKind::Map } else { nest::CollectionKind::List };
                return Ok(nest::node(collection, kind, Span::new(start, close.end), &mut self.duplicates));
            }
            // A comment before an entry on its line travels with its head.
            leading.indent.end = self.cursor.past_spaces(leading.indent.start);
            let keys = if is_map { self.lexicon.key(&mut self.cursor)? } else { Vec::new() };
            entries.push(self.entry(keys, leading, Style::Flow, depth)?);
        }
    }
}
