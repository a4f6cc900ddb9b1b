//! TOML. `toml_edit` checks the text and reads its scalars. This file then assigns each byte to a span.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use toml_edit::visit::{self, Visit};

use super::brackets::{BracketReader, TokenReader};
use super::cursor::{Cursor, hash_comment};
use super::errors::SyntaxError;
use super::interface::Format;
use super::limits::MAX_DEPTH;
use super::nodes;
use super::span::Span;
use super::syntax::{CollectionKind, Entry, Leading, Style, SyntaxTree};
use crate::tree::{Key, ScalarKind, Value, ValueData};

/// The TOML format.
pub struct Toml;

impl Format for Toml {
    fn name(&self) -> &'static str {
        "toml"
    }

    fn key(&self, key: &str) -> String {
        let is_bare = !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        if is_bare { key.to_owned() } else { self.inline(&Value::string(key)) }
    }

    fn inline(&self, value: &Value) -> String {
        match value.data() {
            ValueData::Scalar(ScalarKind::String, _) => format!("{value:?}"),
            ValueData::Scalar(_, text) => text.to_string(),
            ValueData::List(items) => format!("[{}]", items.iter().map(|item| self.inline(item)).join(", ")),
            ValueData::Map(map) => {
                let print_entry = |(key, child): &(Key, Value)| format!("{} = {}", self.key(key), self.inline(child));
                format!("{{ {} }}", map.entries().iter().map(print_entry).join(", "))
            }
        }
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        let cursor = Cursor::new(text, hash_comment);
        let document = toml_edit::Document::parse(text)
            .map_err(|error| cursor.error(error.span().map_or(0, |span| span.start), error.message()))?;
        let mut tokens = Scalars { text, by_start: FxHashMap::default() };
        tokens.visit_table(document.as_table());
        let mut reader = BracketReader::new(tokens, cursor);
        let entries = reader.table(&[], Subsections::Included)?;
        Ok(nodes::file_of_lines(entries, text.len()))
    }
}

/// The scalars that `toml_edit` found in a text.
struct Scalars<'a> {
    text: &'a str,
    /// Each scalar with the offset of its end, by the offset of its start.
    by_start: FxHashMap<usize, (Value, usize)>,
}

impl<'d> Visit<'d> for Scalars<'_> {
    fn visit_value(&mut self, node: &'d toml_edit::Value) {
        use toml_edit::Value::{Array, Boolean, Datetime, InlineTable, String};
        let span = node.span().map_or_else(Span::default, |span| Span::new(span.start, span.end));
        let value = match node {
            Array(_) | InlineTable(_) => return visit::visit_value(self, node),
            // A text of several lines is the same whichever line ends its file has.
            String(text) if span.of(self.text).contains('\r') => Value::string(text.value().replace("\r\n", "\n")),
            String(text) => Value::string(text.value().as_str()),
            Boolean(_) => Value::scalar(ScalarKind::Bool, span.of(self.text)),
            Datetime(_) => Value::scalar(ScalarKind::Unquoted, span.of(self.text)),
            _ => Value::scalar(ScalarKind::Number, span.of(self.text)),
        };
        self.by_start.insert(span.start(), (value, span.end()));
    }
}

/// Reads the dotted key from `start` up to the character `terminator`. Returns its parts and the terminator's offset.
fn dotted_key(cursor: &Cursor, start: usize, terminator: char) -> Result<(Vec<Key>, usize), SyntaxError> {
    let rest = cursor.from(start);
    let error = || cursor.error(start, "expected a key");
    let length = find_outside_quotes(rest, terminator).ok_or_else(error)?;
    let parts = toml_edit::Key::parse(&rest[..length]).map_err(|_| error())?;
    Ok((parts.iter().map(|part| part.get().into()).collect(), start + length))
}

fn find_outside_quotes(text: &str, wanted: char) -> Option<usize> {
    let mut open_quote = None;
    let mut chars = text.char_indices();
    while let Some((offset, c)) = chars.next() {
        match open_quote {
            Some('"') if c == '\\' => _ = chars.next(),
            Some(quote) if c == quote => open_quote = None,
            None if matches!(c, '"' | '\'') => open_quote = Some(c),
            None if c == wanted => return Some(offset),
            _ => {}
        }
    }
    None
}

impl TokenReader for Scalars<'_> {
    fn key(&mut self, cursor: &mut Cursor) -> Result<Vec<Key>, SyntaxError> {
        let (keys, end) = dotted_key(cursor, cursor.at, '=')?;
        cursor.at = end + 1;
        Ok(keys)
    }

    fn scalar(&mut self, cursor: &mut Cursor) -> Result<Value, SyntaxError> {
        let (value, end) = self.by_start.get(&cursor.at).ok_or_else(|| cursor.error(cursor.at, "expected a value"))?;
        cursor.at = *end;
        Ok(value.clone())
    }
}

/// A section's header: `[a.b]`, or `[[a.b]]` for an item of a list.
struct Header {
    keys: Vec<Key>,
    is_item: bool,
    /// The offset after its closing bracket.
    end: usize,
}

/// Whether the sections under a table's path are entries of that table.
#[derive(Clone, Copy, PartialEq)]
enum Subsections {
    /// They are for the whole file, and for an item of a list, with which they must move.
    Included,
    /// After `[a]`, the section `[a.b]` is a sibling.
    Excluded,
}

impl BracketReader<'_, Scalars<'_>> {
    /// The header at the next token, if there is one. The cursor stays where it is.
    fn peek_header(&self) -> Result<Option<Header>, SyntaxError> {
        let start = self.cursor.next_token();
        let brackets = self.cursor.from(start).bytes().take_while(|&byte| byte == b'[').count();
        if brackets == 0 {
            return Ok(None);
        }
        let (keys, keys_end) = dotted_key(&self.cursor, start + brackets, ']')?;
        Ok(Some(Header { keys, is_item: brackets == 2, end: keys_end + brackets }))
    }

    /// Reads the entries of the table at `path`.
    fn table(&mut self, path: &[Key], subsections: Subsections) -> Result<Vec<Entry>, SyntaxError> {
        let mut entries = Vec::new();
        while self.cursor.next_token() < self.cursor.text.len() {
            let Some(header) = self.peek_header()? else {
                let leading = self.cursor.leading_line();
                let keys = self.tokens.key(&mut self.cursor)?;
                entries.push(self.entry(keys, leading, Style::Section, path.len())?);
                continue;
            };
            let is_under_path = header.keys.len() > path.len() && header.keys.starts_with(path);
            if subsections == Subsections::Excluded || !is_under_path {
                break;
            }
            if header.keys.len() > MAX_DEPTH {
                return Err(SyntaxError::too_deep(header.end));
            }
            let keys = &header.keys[path.len()..];
            if header.is_item {
                entries.push(self.run_of_items(&header.keys)?.under(keys, "[[]]"));
            } else {
                entries.push(self.section(&header)?.under(keys, "[]"));
            }
        }
        Ok(entries)
    }

    /// Reads a header and the entries below it.
    fn section(&mut self, header: &Header) -> Result<Entry, SyntaxError> {
        let leading = self.cursor.leading_line();
        let head = Span::new(leading.indent.end(), self.cursor.take_to(header.end).end());
        let (comment, eol) = self.cursor.rest_of_line();
        let subsections = if header.is_item { Subsections::Included } else { Subsections::Excluded };
        let entries = self.table(&header.keys, subsections)?;
        let node = nodes::section(entries, CollectionKind::Map, Span::new(eol.end(), self.cursor.at), &mut Vec::new());
        Ok(Entry { head, comment, eol, ..Entry::new(Vec::new(), leading, Arc::new(node), self.cursor.at) })
    }

    /// Reads consecutive `[[keys]]` sections as one entry, which is a list and has no head of its own.
    fn run_of_items(&mut self, keys: &[Key]) -> Result<Entry, SyntaxError> {
        let gap = self.cursor.leading_line().gap;
        self.cursor.at = gap.end();
        let mut items = Vec::new();
        while let Some(header) = self.peek_header()?
            && header.is_item
            && header.keys == keys
        {
            items.push(self.section(&header)?);
        }
        let node = nodes::section(items, CollectionKind::List, Span::new(gap.end(), self.cursor.at), &mut Vec::new());
        Ok(Entry::new(Vec::new(), Leading { gap, ..Leading::none(gap.end()) }, Arc::new(node), self.cursor.at))
    }
}
