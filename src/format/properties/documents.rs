//! Splits a `.properties` file into documents, as Spring Boot does at a line `#---` or `!---`.

use std::sync::Arc;

use super::line;
use crate::format::cursor::Cursor;
use crate::format::errors::SyntaxError;
use crate::format::span::Span;
use crate::format::syntax::{CollectionKind, DuplicateKey, Entry, Leading, SyntaxTree};
use crate::format::{lines, nodes};

/// The line that we write between two documents.
pub const SEPARATOR: &str = "#---";

/// Parses a file. A document without keys counts as comments, in the gap before the next one.
pub fn parse(text: &str) -> Result<SyntaxTree, SyntaxError> {
    let mut cursor = Cursor::new(text, line::comment_length);
    lines::check_line_ends(&cursor).map_err(|error| SyntaxError::other_dialect(error.offset, &error.message))?;
    let (mut documents, mut duplicates) = (Vec::new(), Vec::new());
    while cursor.next_token() < text.len() {
        documents.push(read_document(&mut cursor, &mut duplicates)?);
    }
    Ok(nodes::file(documents, text.len(), duplicates))
}

fn read_document(cursor: &mut Cursor, duplicates: &mut Vec<DuplicateKey>) -> Result<Entry, SyntaxError> {
    let separator = next_separator(cursor);
    let gap = cursor.take_to(separator.unwrap_or(cursor.at));
    let (mut head, mut comment, mut eol) = (Span::empty(gap.end()), Span::empty(gap.end()), Span::empty(gap.end()));
    if separator.is_some() {
        head = cursor.take_to(gap.end() + SEPARATOR.len());
        (comment, eol) = cursor.rest_of_line();
    }
    let mut entries = vec![lines::read_entry(cursor, line::read_property)?];
    while cursor.next_token() < cursor.text.len() && next_separator(cursor).is_none() {
        entries.push(lines::read_entry(cursor, line::read_property)?);
    }
    let node = nodes::section(entries, CollectionKind::Map, Span::new(eol.end(), cursor.at), duplicates);
    let document = Entry::new(Vec::new(), Leading { gap, ..Leading::none(gap.end()) }, Arc::new(node), cursor.at);
    Ok(Entry { head, props: Span::empty(head.end()), comment, eol, ..document })
}

/// The offset of the last separator between the cursor and the next key.
///
/// A separator is not indented, and the lines directly above and below it are no comments with the same sign.
fn next_separator(cursor: &Cursor) -> Option<usize> {
    let between = Span::new(cursor.at, cursor.next_token()).of(cursor.text);
    let mut lines = between.split_inclusive('\n').peekable();
    let (mut found, mut offset, mut above) = (None, cursor.at, "");
    while let Some(line) = lines.next() {
        if matches!(line.trim_end(), "#---" | "!---") {
            let has_same_sign = |neighbour: &str| neighbour.trim_start().starts_with(&line[..1]);
            if !has_same_sign(above) && !lines.peek().is_some_and(|below| has_same_sign(below)) {
                found = Some(offset);
            }
        }
        offset += line.len();
        above = line;
    }
    found
}
