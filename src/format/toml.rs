//! TOML. `toml_edit` checks the text and reads its scalars; this finds what each byte belongs to.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use toml_edit::visit::{self, Visit};

use super::brackets::{BracketReader, Lexicon, ParsedValue};
use super::cursor::{Cursor, Leading, hash_comment};
use super::{Entry, Format, MAX_DEPTH, Span, Style, SyntaxError, SyntaxTree, nest};
use crate::tree::{Key, ScalarKind, Value, ValueData};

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
            ValueData::Map(map) => format!(
                "{{ {} }}",
                map.entries()
                    .iter()
                    .map(|(key, child)| format!("{} = {}", self.key(key), self.inline(child)))
                    .join(", ")
            ),
        }
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        let cursor = Cursor::new(text, hash_comment);
        let document = toml_edit::Document::parse(text)
            .map_err(|error| cursor.error(error.span().map_or(0, |span| span.start), error.message()))?;
        let mut lexicon = Scalars { text, by_start: FxHashMap::default() };
        lexicon.visit_table(document.as_table());
        let mut reader = BracketReader { lexicon, cursor, duplicates: Vec::new() };
        let entries = reader.table(&[], true)?;
        Ok(nest::file_of_lines(entries, text.len(), Vec::new()))
    }
}

/// Each scalar and its end, by its start.
struct Scalars<'a> {
    text: &'a str,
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
        self.by_start.insert(span.start, (value, span.end));
    }
}

/// The dotted key from `start` to the first `end` outside quotes, and where that `end` is.
fn dotted(cursor: &Cursor, start: usize, end: char) -> ParsedValue<(Vec<Key>, usize)> {
    let (rest, mut quote, mut escaped) = (cursor.from(start), None, false);
    let length = rest.find(|c: char| {
        match quote {
            Some('"') if std::mem::replace(&mut escaped, false) => {}
            Some('"') if c == '\\' => escaped = true,
            Some(own) if own == c => quote = None,
            None if matches!(c, '"' | '\'') => quote = Some(c),
            _ => return quote.is_none() && c == end,
        }
        false
    });
    let keys = length.and_then(|length| Some((toml_edit::Key::parse(&rest[..length]).ok()?, length)));
    let (keys, length) = keys.ok_or_else(|| cursor.error(start, "expected a key"))?;
    Ok((keys.iter().map(|key| key.get().into()).collect(), start + length))
}

impl Lexicon for Scalars<'_> {
    fn key(&self, cursor: &mut Cursor) -> ParsedValue<Vec<Key>> {
        let (keys, end) = dotted(cursor, cursor.at, '=')?;
        cursor.at = end + 1;
        Ok(keys)
    }

    fn scalar(&self, cursor: &mut Cursor) -> ParsedValue<Value> {
        let (value, end) = self.by_start.get(&cursor.at).ok_or_else(|| cursor.error(cursor.at, "expected a value"))?;
        cursor.at = *end;
        Ok(value.clone())
    }
}

/// `[keys]`, or for an item of a list, `[[keys]]`.
#[derive(PartialEq)]
struct Header {
    keys: Vec<Key>,
    is_item: bool,
}

impl BracketReader<'_, Scalars<'_>> {
    /// The header that comes next, and its end.
    fn header(&self) -> ParsedValue<Option<(Header, usize)>> {
        let start = self.cursor.next_token();
        let brackets = self.cursor.from(start).bytes().take_while(|&byte| byte == b'[').count();
        let read = |(keys, end)| (Header { keys, is_item: brackets == 2 }, end + brackets);
        (brackets > 0).then(|| dotted(&self.cursor, start + brackets, ']').map(read)).transpose()
    }

    /// The keys up to the next header, and with `has_sections`, the sections after them that lie under `path`.
    fn table(&mut self, path: &[Key], has_sections: bool) -> ParsedValue<Vec<Entry>> {
        let mut entries = Vec::new();
        while self.cursor.next_token() < self.cursor.text.len() {
            entries.push(match self.header()? {
                None => {
                    let leading = self.cursor.leading_line();
                    let keys = self.lexicon.key(&mut self.cursor)?;
                    self.entry(keys, leading, Style::Section, path.len())?
                }
                Some((header, _))
                    if !has_sections || header.keys.len() <= path.len() || !header.keys.starts_with(path) =>
                {
                    break;
                }
                Some((header, end)) if header.keys.len() > MAX_DEPTH => return Err(SyntaxError::too_deep(end)),
                Some((header, _)) if header.is_item => self.list(&header)?.under(&header.keys[path.len()..], "[[]]"),
                Some((header, end)) => self.section(&header, end)?.under(&header.keys[path.len()..], "[]"),
            });
        }
        Ok(entries)
    }

    fn section(&mut self, header: &Header, end: usize) -> ParsedValue<Entry> {
        let leading = self.cursor.leading_line();
        let head = Span::new(leading.indent.end, self.cursor.take_to(end).end);
        let (comment, eol) = self.cursor.rest_of_line();
        let entries = self.table(&header.keys, header.is_item)?;
        let node =
            nest::section(entries, nest::CollectionKind::Map, Span::new(eol.end, self.cursor.at), &mut Vec::new());
        Ok(Entry { head, comment, eol, ..Entry::new(Vec::new(), leading, Arc::new(node), self.cursor.at) })
    }

    /// A run of items with the same header. It has no head of its own.
    fn list(&mut self, header: &Header) -> ParsedValue<Entry> {
        let gap = self.cursor.leading_line().gap;
        self.cursor.at = gap.end;
        let mut items = Vec::new();
        while let Some((_, end)) = self.header()?.filter(|(next, _)| next == header) {
            items.push(self.section(header, end)?);
        }
        let node =
            nest::section(items, nest::CollectionKind::List, Span::new(gap.end, self.cursor.at), &mut Vec::new());
        Ok(Entry::new(Vec::new(), Leading { gap, ..Leading::none(gap.end) }, Arc::new(node), self.cursor.at))
    }
}
