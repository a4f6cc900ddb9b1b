//! INI, in what its dialects share. Values are strings, and a key alone is null.
//!
//! A value goes on over lines that are indented further, as in Python, or after a backslash, as in Git and systemd.

use itertools::Itertools;

use super::cursor::to_line_end;
use super::errors::SyntaxError;
use super::interface::Format;
use super::lines::{self, LineDialect, ParsedLine, continued_length, first_line};
use super::span::Span;
use super::syntax::SyntaxTree;
use crate::tree::{ScalarKind, Value};

pub struct Ini;

impl Format for Ini {
    fn name(&self) -> &'static str {
        "ini"
    }

    fn has_types(&self) -> bool {
        false
    }

    fn inline(&self, value: &Value) -> String {
        let text = value.text().unwrap_or("");
        if without_comment(text).trim() == text { text.replace('\n', "\n    ") } else { format!("\"{text}\"") }
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        lines::parse(text, &LineDialect { comment, line })
    }
}

fn comment(text: &str) -> Option<usize> {
    text.starts_with([';', '#']).then(|| to_line_end(text))
}

/// Beside a value, a comment needs a space before it and must be outside quotes. `#` needs one after it too.
fn without_comment(line: &str) -> &str {
    let mut is_quoted = false;
    let starts = |&(at, c): &(usize, char)| {
        is_quoted ^= c == '"';
        !is_quoted && line[..at].ends_with([' ', '\t']) && (c == ';' || line[at..].starts_with("# "))
    };
    line.char_indices().find(starts).map_or(line, |(at, _)| line[..at].trim_end_matches([' ', '\t']))
}

fn line(text: &str, indent: usize) -> Result<ParsedLine, &'static str> {
    let line = without_comment(first_line(text));
    if line.get(indent..).is_some_and(|rest| rest.starts_with('[')) {
        let end = line.rfind(']').ok_or("a section's header lacks its `]`")?;
        return Ok(ParsedLine::Header { name: line[indent + 1..end].trim().into(), end: end + 1 });
    }
    let separator = line.find('=').or(line.find(':'));
    let key = line[..separator.unwrap_or(line.len())].trim_end_matches([' ', '\t']);
    if key.len() <= indent || key.contains("{{") || key.contains("{%") {
        return Err("expected a key");
    }
    let (key, key_end) = (key[indent..].into(), key.len());
    let Some(separator) = separator else {
        return Ok(ParsedLine::Pair {
            key,
            key_end,
            value: Value::scalar(ScalarKind::Null, ""),
            span: Span::empty(key_end),
        });
    };
    let mut end = if line.ends_with('\\') { continued_length(text) } else { line.len() };
    let mut next = end;
    while let Some(start) = text[next..].find('\n').map(|at| next + at + 1).filter(|&start| start < text.len()) {
        let below = first_line(&text[start..]);
        let content = below.trim_start_matches([' ', '\t']);
        // `key = value` below one that has a value is more likely a key that is out of line than a part of that value.
        let is_pair = content.contains(" = ") && line.len() > separator + 1;
        match comment(content) {
            Some(_) => {}
            None if below.len() - content.len() > indent && !content.starts_with('[') && !is_pair => {
                // In setup.cfg, a `;` on such a line starts a requirement's condition.
                let bare = without_comment(below);
                end = start + if below[bare.len()..].trim_start().starts_with('#') { bare.len() } else { below.len() }
            }
            None => break,
        }
        next = start;
    }
    let start = end - text[separator + 1..end].trim_start_matches([' ', '\t']).len();
    let joined = text[start..end].lines().map(str::trim).join("\n");
    let bare = joined.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).filter(|inside| !inside.contains('"'));
    Ok(ParsedLine::Pair { key, key_end, value: Value::string(bare.unwrap_or(&joined)), span: Span::new(start, end) })
}
