//! `.env` files. Values are strings, `${NAME}` stays as it is written, and a name alone is null.

use super::cursor::hash_comment;
use super::errors::SyntaxError;
use super::interface::Format;
use super::lines::{self, LineDialect, ParsedLine, first_line};
use super::span::Span;
use super::syntax::SyntaxTree;
use crate::tree::{ScalarKind, Value};

pub struct Env;

impl Format for Env {
    fn name(&self) -> &'static str {
        "env"
    }

    fn has_types(&self) -> bool {
        false
    }

    fn inline(&self, value: &Value) -> String {
        let text = value.text().unwrap_or("");
        match text.contains(|c: char| c.is_whitespace() || "\"'`#\\;&|<>()".contains(c)) {
            // Single quotes keep a `$` that starts no `${NAME}` from expanding.
            _ if text.contains('$') && !text.contains("${") && !text.contains('\'') => format!("'{text}'"),
            true => format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n")),
            false => text.to_owned(),
        }
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        lines::parse(text, &LineDialect { comment: hash_comment, line })
    }
}

const SPACES: [char; 2] = [' ', '\t'];

fn line(text: &str, indent: usize) -> Result<ParsedLine, &'static str> {
    let line = first_line(text);
    let exported = line[indent..].strip_prefix("export").filter(|rest| rest.starts_with(SPACES));
    let named = exported.map_or(&line[indent..], |rest| rest.trim_start_matches(SPACES));
    let rest = named.trim_start_matches(|c: char| c.is_alphanumeric() || "_.-".contains(c));
    let (key, key_end) = (&named[..named.len() - rest.len()], line.len() - rest.len());
    let (value, span) = match rest.trim_start_matches(SPACES).strip_prefix('=') {
        _ if key.is_empty() => return Err("expected a variable's name"),
        None if rest.is_empty() || rest.trim_start().starts_with('#') => {
            (Value::scalar(ScalarKind::Null, ""), Span::empty(key_end))
        }
        None => return Err("expected `=` after a variable's name"),
        Some(rest) if rest.trim_start_matches(SPACES).starts_with(['"', '\'', '`']) => {
            let start = line.len() - rest.trim_start_matches(SPACES).len();
            let (value, length) = quoted(&text[start..]).ok_or("a quote is never closed")?;
            (Value::string(value), Span::new(start, start + length))
        }
        Some(rest) => {
            let bare = rest
                .match_indices('#')
                .find(|(at, _)| rest[..*at].ends_with(SPACES))
                .map_or(rest, |(at, _)| &rest[..at]);
            let (end, value) =
                (line.len() - rest.len() + bare.trim_end_matches(SPACES).len(), bare.trim_matches(SPACES));
            (Value::string(value), Span::new(end - value.len(), end))
        }
    };
    Ok(ParsedLine::Pair { key: key.into(), key_end, value, span })
}

/// The text between quotes, and the length with them.
fn quoted(text: &str) -> Option<(String, usize)> {
    let mut chars = text.char_indices();
    let (quote, mut value) = (chars.next()?.1, String::new());
    loop {
        match chars.next()? {
            (at, c) if c == quote => return Some((value.replace("\r\n", "\n"), at + 1)),
            (_, '\\') if quote == '"' => match chars.next()?.1 {
                'n' => value.push('\n'),
                c @ ('"' | '\\') => value.push(c),
                c => value.extend(['\\', c]),
            },
            (_, c) => value.push(c),
        }
    }
}
