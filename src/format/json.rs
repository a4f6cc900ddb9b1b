//! JSON, with or without comments and trailing commas.

use std::borrow::Cow;
use std::sync::Arc;

use super::brackets::{BracketReader, TokenReader};
use super::cursor::{Cursor, to_line_end};
use super::dropped::{LARGE_TEXT_BYTES, LargeText, SmallCollections};
use super::errors::SyntaxError;
use super::interface::{Format, ParsedText, ParsedVersion, Spelling};
use super::nodes;
use super::recent::RecentScalars;
use super::similar::SimilarText;
use super::span::Span;
use super::syntax::{CollectionKind, Entry, Node, Style, SyntaxTree};
use crate::tree::{Key, ScalarKind, Value};

/// The JSON format.
pub struct Json;

/// The length of the `//` or `/* */` comment that starts the text, if one does.
pub(super) fn comment_length(text: &str) -> Option<usize> {
    match text.as_bytes() {
        [b'/', b'/', ..] => Some(to_line_end(text)),
        [b'/', b'*', ..] => text[2..].find("*/").map(|end| end + 4),
        _ => None,
    }
}

impl Format for Json {
    fn name(&self) -> &'static str {
        "json"
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        parse(reader(text))
    }

    fn parse_beside(&self, text: &str, similar: &SimilarText) -> Result<SyntaxTree, SyntaxError> {
        parse(BracketReader { similar: Some(similar), ..reader(text) })
    }

    fn parse_large(&self, source: &Arc<LargeText>) -> Result<SyntaxTree, SyntaxError> {
        parse(BracketReader { small_collections: SmallCollections::Dropped(source), ..reader(&source.text) })
    }

    fn parse_collection(&self, text: &str, span: Span) -> Option<Node> {
        let mut reader = reader(span.of(text));
        reader.cursor = Cursor::new(text, comment_length);
        reader.cursor.at = span.start();
        let kind = if span.of(text).starts_with('{') { CollectionKind::Map } else { CollectionKind::List };
        reader.collection(kind, 0, None).ok()
    }

    fn read_version(&self, text: String, earlier: Option<&ParsedVersion>) -> Result<ParsedVersion, SyntaxError> {
        let earlier = earlier.and_then(|earlier| earlier.memory.downcast_ref::<EarlierVersion>());
        let similar = earlier.map(|old| SimilarText::new(&old.text, &old.tree.root, &old.tree.duplicates));
        let is_large = text.len() >= LARGE_TEXT_BYTES;
        let small_collections = if is_large { SmallCollections::Discarded } else { SmallCollections::Kept };
        let tree = parse(BracketReader { similar: similar.as_ref(), small_collections, ..reader(&text) })?;
        let documents = tree.root.value.items().to_vec();
        Ok(ParsedVersion { documents, memory: Box::new(EarlierVersion { text, tree }) })
    }

    fn print(&self, documents: &[Value]) -> String {
        documents.iter().map(|document| serde_json::to_string_pretty(document).unwrap_or_default() + "\n").collect()
    }

    fn nests_entries_as_data(&self) -> bool {
        true
    }

    fn holds_embedded(&self) -> bool {
        true
    }

    fn lines_of(&self, _: &ParsedText, node: &Node) -> Option<String> {
        node.value.text().map(str::to_owned)
    }

    fn with_lines(&self, _: &ParsedText, _: &Node, lines: &str) -> Option<Spelling> {
        Some(Spelling { text: self.inline(&Value::string(lines)), body: None, value: Value::string(lines) })
    }
}

/// What is kept of a version in order to read the next one.
struct EarlierVersion {
    text: String,
    tree: SyntaxTree,
}

fn reader(text: &str) -> BracketReader<'_, JsonTokens> {
    BracketReader::new(JsonTokens { recent: RecentScalars::for_text(text) }, Cursor::new(text, comment_length))
}

fn parse(mut reader: BracketReader<JsonTokens>) -> Result<SyntaxTree, SyntaxError> {
    let text = reader.cursor.text;
    if reader.cursor.next_token() == text.len() {
        return Ok(nodes::file(Vec::new(), text.len(), Vec::new()));
    }
    let leading = reader.cursor.leading_line();
    // A document has no head, so the spaces before it belong to its props.
    reader.cursor.at = leading.indent.start();
    let old = reader.similar.and_then(|similar| similar.root.entries().first());
    let document = reader.entry_beside(Vec::new(), leading, Style::Stream, 0, old)?;
    match reader.cursor.next_token() {
        end if end == text.len() => Ok(nodes::file(vec![document], end, reader.duplicates)),
        more if is_line_of_its_own(&document, text) && text[more..].starts_with(['{', '[']) => {
            Err(SyntaxError::other_dialect(more, "the file has a document on each line, as in JSON Lines"))
        }
        more => Err(reader.cursor.error(more, "more follows the end of the document")),
    }
}

fn is_line_of_its_own(document: &Entry, text: &str) -> bool {
    !document.eol.is_empty() && !document.node.span.of(text).contains('\n')
}

/// Reads the string in double quotes at the cursor.
fn read_string<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, str>, SyntaxError> {
    // Most strings have no escape, and are their own text.
    if let Some(inside) = cursor.from(cursor.at).strip_prefix('"')
        && let Some(length) = inside.bytes().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))
        && inside[length..].starts_with('"')
    {
        cursor.at += length + 2;
        return Ok(inside[..length].into());
    }
    let mut strings = serde_json::Deserializer::from_str(cursor.from(cursor.at)).into_iter::<String>();
    match strings.next().filter(|_| cursor.from(cursor.at).starts_with('"')) {
        Some(Ok(text)) => {
            cursor.at += strings.byte_offset();
            Ok(text.into())
        }
        Some(Err(error)) => {
            // serde_json counts its lines from the string's start, so they are left out.
            let message = error.to_string();
            let cause = message.split(" at line").next().unwrap_or("");
            Err(cursor.error(cursor.at, format!("bad string: {cause}")))
        }
        None => Err(cursor.error(cursor.at, "expected a key in double quotes")),
    }
}

/// Reads JSON's keys and scalars.
struct JsonTokens {
    recent: RecentScalars,
}

impl TokenReader for JsonTokens {
    fn key(&mut self, cursor: &mut Cursor) -> Result<Vec<Key>, SyntaxError> {
        let key = read_string(cursor)?;
        cursor.at = cursor.next_token();
        if !cursor.from(cursor.at).starts_with(':') {
            return Err(cursor.error(cursor.at, "expected `:`"));
        }
        cursor.at += 1;
        Ok(vec![self.recent.key(&key)])
    }

    fn scalar(&mut self, cursor: &mut Cursor) -> Result<Value, SyntaxError> {
        let rest = cursor.from(cursor.at);
        let word = &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && !"+-.".contains(c)).unwrap_or(rest.len())];
        let kind = match word {
            _ if rest.starts_with('"') => return Ok(self.recent.scalar(ScalarKind::String, &read_string(cursor)?)),
            "null" => ScalarKind::Null,
            "true" | "false" => ScalarKind::Bool,
            "NaN" | "Infinity" | "-Infinity" => {
                return Err(SyntaxError::other_dialect(
                    cursor.at,
                    "JSON has no such number, although Python writes it",
                ));
            }
            _ if serde_json::from_str::<serde::de::IgnoredAny>(word).is_ok() => ScalarKind::Number,
            _ => return Err(cursor.error(cursor.at, "expected a value")),
        };
        cursor.at += word.len();
        Ok(self.recent.scalar(kind, word))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn the_versions_of_a_large_file_read_as_each_does_alone() {
        let padding = "x".repeat(1000);
        let item = |id: usize| format!(r#"{{"id": {id}, "size": {{"w": 1, "h": [2, {id}]}}, "note": "{padding}"}}"#);
        let list = |ids: std::ops::Range<usize>| format!("[{}]\n", ids.map(item).join(",\n"));
        let large = list(0..2200);
        assert!(large.len() > LARGE_TEXT_BYTES);
        let edited = large.replace("[2, 17]", "[3]").replace(r#""id": 9"#, r#""id": 0, "id": 8"#);
        let mut earlier = None;
        for text in [&large, &edited, &list(5..2300), &list(7..9), &list(7..10).replace("[2, 8]", "[]"), &edited] {
            let version = Json.read_version(text.clone(), earlier.as_ref()).unwrap();
            assert!(version.documents == Json.parse(text).unwrap().root.value.items());
            earlier = Some(version);
        }
    }
}
