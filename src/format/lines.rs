//! Reads files of `key = value` lines, with or without `[section]` headers: INI, `.env` and `.properties`.

use std::sync::Arc;

use super::cursor::Cursor;
use super::errors::SyntaxError;
use super::nodes;
use super::span::Span;
use super::syntax::{CollectionKind, Entry, Node, SyntaxTree};
use crate::tree::{Key, Value};

/// What a dialect makes of the text from the start of a line. Places count from there.
pub enum ParsedLine {
    Header { name: Key, end: usize },
    Pair { key: Key, key_end: usize, value: Value, span: Span },
}

pub struct LineDialect {
    pub comment: fn(&str) -> Option<usize>,
    /// It is given the text from the line's start on, and the line's indentation.
    pub line: fn(&str, usize) -> Result<ParsedLine, &'static str>,
}

/// The first line of a text, without its line end and the spaces before that.
pub fn first_line(text: &str) -> &str {
    text[..super::cursor::to_line_end(text)].trim_end_matches([' ', '\t'])
}

/// The length of a text's first line, with the lines that a backslash at its end joins to it.
pub fn continued_length(text: &str) -> usize {
    let mut start = 0;
    loop {
        let line = &text[start..start + super::cursor::to_line_end(&text[start..])];
        let backslashes = line.len() - line.trim_end_matches('\\').len();
        match text[start..]
            .find('\n')
            .map(|end| start + end + 1)
            .filter(|&next| backslashes % 2 == 1 && next < text.len())
        {
            Some(next) => start = next,
            None => return start + first_line(line).len(),
        }
    }
}

pub fn parse(text: &str, dialect: &LineDialect) -> Result<SyntaxTree, SyntaxError> {
    let mut cursor = Cursor::new(text, dialect.comment);
    if let Some(at) = super::cursor::lone_return(text) {
        return Err(cursor.error(at, "a line ends in a carriage return alone; save the file with LF or CRLF"));
    }
    let (mut entries, mut duplicates) = (Vec::new(), Vec::new());
    // Each header, and where among the entries it stands.
    let mut headers = Vec::new();
    while cursor.next_token() < text.len() {
        let leading = cursor.leading_line();
        let (start, token) = (leading.indent.start, cursor.at);
        let line = (dialect.line)(cursor.from(start), token - start).map_err(|message| cursor.error(token, message))?;
        let (key, head_end, value, span) = match line {
            ParsedLine::Header { name, end } => {
                headers.push(entries.len());
                (name, end, Value::map(Vec::new(), None), Span::empty(end))
            }
            ParsedLine::Pair { key, key_end, value, span } => (key, key_end, value, span),
        };
        let (head, span) = (Span::new(start, start + head_end), Span::new(start + span.start, start + span.end));
        cursor.at = span.end;
        let (comment, eol) = cursor.rest_of_line();
        if eol.is_empty() {
            return Err(cursor.error(cursor.past_spaces(span.end), "expected the end of the line"));
        }
        let entry = Entry::new(vec![key], leading, Arc::new(Node::leaf(span, value)), cursor.at);
        entries.push(Entry { head, props: Span::new(head.end, span.start), comment, eol, ..entry });
    }
    let mut sections = Vec::new();
    for at in headers.into_iter().rev() {
        let own = entries.split_off(at + 1);
        sections.extend(entries.pop().map(|header| {
            let span = Span::new(header.eol.end, own.last().unwrap_or(&header).notes.end);
            let (keys, node) =
                (header.keys().to_vec(), Arc::new(nodes::section(own, CollectionKind::Map, span, &mut duplicates)));
            Entry { node, notes: Span::empty(span.end), ..header }.under(&keys, "[]")
        }));
    }
    entries.extend(sections.into_iter().rev());
    Ok(nodes::file_of_lines(entries, text.len(), duplicates))
}
