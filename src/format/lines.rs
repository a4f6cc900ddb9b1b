//! What INI, `.env` and `.properties` share: each entry is a line, or several, with a key and a value.

use std::sync::Arc;

use super::cursor::{Cursor, lone_return, to_line_end};
use super::errors::SyntaxError;
use super::nodes;
use super::span::Span;
use super::syntax::{Entry, Node, SyntaxTree};
use crate::tree::{Key, ScalarKind, Value};

/// The characters that indent a line and set its parts apart.
pub const SPACES: [char; 2] = [' ', '\t'];

/// A key and its value. The offsets count from the start of the key's line.
pub struct KeyValue {
    pub key: Key,
    pub key_end: usize,
    pub value: Value,
    pub value_span: Span,
}

impl KeyValue {
    /// A key that stands alone, and so has the value null.
    pub fn without_value(key: &str, key_end: usize) -> KeyValue {
        KeyValue {
            key: key.into(),
            key_end,
            value: Value::scalar(ScalarKind::Null, ""),
            value_span: Span::empty(key_end),
        }
    }
}

/// Why a line could not be read.
pub enum LineError {
    /// The format's own readers refuse it.
    Fault(&'static str),
    /// Some program may well read it, in a syntax that we do not know.
    OtherDialect(&'static str),
}

/// The first line of a text, without its line end.
pub fn whole_first_line(text: &str) -> &str {
    &text[..to_line_end(text)]
}

/// The first line of a text, without its line end and the spaces before that.
pub fn first_line(text: &str) -> &str {
    whole_first_line(text).trim_end_matches(SPACES)
}

/// Refuses a text in which a carriage return alone ends a line, since spans and line numbers go by line feeds.
pub fn check_line_ends(cursor: &Cursor) -> Result<(), SyntaxError> {
    match lone_return(cursor.text) {
        Some(offset) => {
            Err(cursor.error(offset, "a line ends in a carriage return alone; save the file with LF or CRLF"))
        }
        None => Ok(()),
    }
}

/// Reads the next entry, with the comments above it and beside it.
///
/// `read_line` is given the text from the start of the entry's line on, and the length of that line's indentation.
pub fn read_entry(
    cursor: &mut Cursor,
    read_line: impl FnOnce(&str, usize) -> Result<KeyValue, LineError>,
) -> Result<Entry, SyntaxError> {
    let leading = cursor.leading_line();
    let (line_start, key_start) = (leading.indent.start(), cursor.at);
    let line = match read_line(cursor.from(line_start), key_start - line_start) {
        Ok(line) => line,
        Err(LineError::Fault(message)) => return Err(cursor.error(key_start, message)),
        Err(LineError::OtherDialect(message)) => return Err(SyntaxError::other_dialect(key_start, message)),
    };
    let head = Span::new(line_start, line_start + line.key_end);
    let value_span = Span::new(line_start + line.value_span.start(), line_start + line.value_span.end());
    cursor.at = value_span.end();
    let (comment, eol) = cursor.rest_of_line();
    if eol.is_empty() {
        return Err(SyntaxError::other_dialect(cursor.past_spaces(value_span.end()), "expected the end of the line"));
    }
    let entry = Entry::new(vec![line.key], leading, Arc::new(Node::leaf(value_span, line.value)), cursor.at);
    Ok(Entry { head, props: Span::new(head.end(), value_span.start()), comment, eol, ..entry })
}

/// Reads a file that has no sections. `read_line` is as for [`read_entry`].
pub fn read_flat_file(
    mut cursor: Cursor,
    read_line: fn(&str, usize) -> Result<KeyValue, LineError>,
) -> Result<SyntaxTree, SyntaxError> {
    check_line_ends(&cursor)?;
    let mut entries = Vec::new();
    while cursor.next_token() < cursor.text.len() {
        entries.push(read_entry(&mut cursor, read_line)?);
    }
    Ok(nodes::file_of_lines(entries, cursor.text.len()))
}
