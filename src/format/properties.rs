//! Java's `.properties`. Keys are flat and values are strings. Unlike Java, we take spaces at a line's end for layout.

use super::cursor::to_line_end;
use super::errors::SyntaxError;
use super::interface::Format;
use super::lines::{self, LineDialect, ParsedLine, continued_length};
use super::span::Span;
use super::syntax::SyntaxTree;
use crate::tree::Value;

pub struct Properties;

impl Format for Properties {
    fn name(&self) -> &'static str {
        "properties"
    }

    fn key(&self, key: &str) -> String {
        key.chars().flat_map(|c| "\\=: #!".contains(c).then_some('\\').into_iter().chain([c])).collect()
    }

    fn has_types(&self) -> bool {
        false
    }

    fn inline(&self, value: &Value) -> String {
        let text = value
            .text()
            .unwrap_or("")
            .replace('\\', "\\\\")
            .replace('\n', "\\n")
            .replace('\r', "\\r")
            .replace('\t', "\\t");
        if text.trim() == text { text } else { text.replace(' ', "\\u0020") }
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        lines::parse(
            text,
            &LineDialect { comment: |text| text.starts_with(['#', '!']).then(|| to_line_end(text)), line },
        )
    }
}

const SPACES: [char; 3] = [' ', '\t', '\u{c}'];

fn line(text: &str, indent: usize) -> Result<ParsedLine, &'static str> {
    let line = &text[..continued_length(text)];
    if line[indent..].starts_with("{{") {
        return Err("expected a key");
    }
    let mut escaped = false;
    let ends = |c: char| {
        let is_literal = std::mem::replace(&mut escaped, false);
        escaped = c == '\\' && !is_literal;
        !is_literal && (matches!(c, '=' | ':') || SPACES.contains(&c))
    };
    let key_end = line[indent..].find(ends).map_or(line.len(), |length| indent + length);
    let rest = line[key_end..].trim_start_matches(SPACES);
    let value = rest.strip_prefix(['=', ':']).unwrap_or(rest).trim_start_matches(SPACES);
    let span = Span::new(line.len() - value.len(), line.len());
    Ok(ParsedLine::Pair {
        key: unescape(&line[indent..key_end])?.into(),
        key_end,
        value: Value::string(unescape(value)?),
        span,
    })
}

fn unescape(text: &str) -> Result<String, &'static str> {
    let (mut units, mut rest) = (Vec::with_capacity(text.len()), text);
    while let Some((before, after)) = rest.split_once('\\') {
        units.extend(before.encode_utf16());
        let c = after.chars().next().unwrap_or(' ');
        rest = after.get(c.len_utf8()..).unwrap_or("");
        match c {
            '\r' | '\n' => rest = rest.trim_start_matches('\n').trim_start_matches(SPACES),
            'u' => {
                let unit = rest.get(..4).and_then(|digits| u16::from_str_radix(digits, 16).ok());
                units.push(unit.ok_or("`\\u` needs four hexadecimal digits; write a backslash as `\\\\`")?);
                rest = &rest[4..];
            }
            c => {
                let control =
                    [('t', '\t'), ('n', '\n'), ('r', '\r'), ('f', '\u{c}')].into_iter().find(|(name, _)| *name == c);
                units.extend(control.map_or(c, |(_, control)| control).encode_utf16(&mut [0; 2]).iter());
            }
        }
    }
    units.extend(rest.encode_utf16());
    Ok(String::from_utf16_lossy(&units))
}
