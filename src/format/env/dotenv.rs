//! Env files as Compose and godotenv read them. `${NAME}` stays as it is written.

use super::spelling::{self, FileHabit, resolve_escape};
use crate::format::cursor::{Cursor, hash_comment};
use crate::format::errors::SyntaxError;
use crate::format::interface::{Format, ParsedText};
use crate::format::lines::{self, KeyValue, LineError, SPACES, first_line};
use crate::format::span::Span;
use crate::format::syntax::SyntaxTree;
use crate::tree::Value;

/// The format of `.env` files. The habit bears only on how values are written.
pub struct Env(FileHabit);

/// The format for a file whose habits are not known yet.
pub const ENV: Env = Env(FileHabit::Unknown);

impl Format for Env {
    fn name(&self) -> &'static str {
        "env"
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        lines::read_flat_file(Cursor::new(text, hash_comment), read_variable)
    }

    fn has_types(&self) -> bool {
        false
    }

    fn has_other_encodings(&self) -> bool {
        true
    }

    fn inline(&self, value: &Value) -> String {
        self.respell("", value)
    }

    fn respell(&self, old_spelling: &str, value: &Value) -> String {
        spelling::spell(self.0, old_spelling, value.text().unwrap_or(""))
    }

    fn printer_for(&self, source: &ParsedText) -> Option<Box<dyn Format>> {
        Some(Box::new(Env(FileHabit::of(source))))
    }
}

/// Reads `[export] NAME=value`, `NAME: value` or a name alone. Any other line may be a command for a shell.
fn read_variable(text: &str, indent: usize) -> Result<KeyValue, LineError> {
    let line = first_line(text);
    let from_name = match line[indent..].strip_prefix("export") {
        Some(rest) if rest.starts_with(SPACES) => rest.trim_start_matches(SPACES),
        _ => &line[indent..],
    };
    let after_name = from_name.trim_start_matches(|c: char| c.is_alphanumeric() || "_.-[]".contains(c));
    let key = &from_name[..from_name.len() - after_name.len()];
    let key_end = line.len() - after_name.len();
    if key.is_empty() || key.starts_with('[') {
        return Err(LineError::OtherDialect("expected a variable's name"));
    }
    let after_name = after_name.trim_start_matches(SPACES);
    if after_name.is_empty() || after_name.starts_with('#') {
        return Ok(KeyValue::without_value(key, key_end));
    }
    let after_separator =
        after_name.strip_prefix(['=', ':']).ok_or(LineError::OtherDialect("expected `=` after a variable's name"))?;

    let start = line.len() - after_separator.trim_start_matches(SPACES).len();
    let (value, value_span) = if line[start..].starts_with(['"', '\'']) {
        let (value, length) = read_quoted(&text[start..]).ok_or(LineError::Fault("a quote is never closed"))?;
        (Value::string(value), Span::new(start, start + length))
    } else {
        let bare = without_comment(after_separator).trim_end_matches(SPACES);
        let end = line.len() - after_separator.len() + bare.len();
        let span = Span::new(start.min(end), end);
        (Value::string(span.of(line)), span)
    };
    Ok(KeyValue { key: key.into(), key_end, value, value_span })
}

/// The text before the first `#` that follows a space.
fn without_comment(text: &str) -> &str {
    let comment = text.match_indices('#').find(|(offset, _)| text[..*offset].ends_with(SPACES));
    comment.map_or(text, |(offset, _)| &text[..offset])
}

/// Reads the quoted string that starts the text. Returns its value, and its length with the quotes.
fn read_quoted(text: &str) -> Option<(String, usize)> {
    let mut chars = text.char_indices();
    let (_, quote) = chars.next()?;
    let mut value = String::new();
    loop {
        let (offset, c) = chars.next()?;
        let rest = &text[offset + c.len_utf8()..];
        match c {
            _ if c == quote => return Some((value, offset + 1)),
            '\r' if rest.starts_with('\n') => {}
            '\\' if quote == '"' => {
                if let Some(meaning) = rest.chars().next().and_then(resolve_escape) {
                    value.push(meaning);
                    chars.next();
                } else {
                    value.push(c);
                }
            }
            '\\' if rest.strip_prefix('\'').is_some_and(continues_on_line) => value.extend(chars.next().map(|_| '\'')),
            _ => value.push(c),
        }
    }
}

/// Whether a value goes on after `\'`. If nothing follows, as in `'C:\temp\'`, the file is for a reader without that
/// escape, and the quote closes the value.
fn continues_on_line(rest: &str) -> bool {
    let line = first_line(rest);
    line.contains('\'') || !without_comment(line).trim().is_empty()
}
