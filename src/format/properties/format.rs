//! The methods of [`Format`] for `.properties`.

use itertools::Itertools;

use super::documents::{self, SEPARATOR};
use crate::format::errors::SyntaxError;
use crate::format::interface::{Format, print_sections};
use crate::format::syntax::{Style, SyntaxTree};
use crate::tree::Value;

/// The `.properties` format.
pub struct Properties;

impl Format for Properties {
    fn name(&self) -> &'static str {
        "properties"
    }

    fn parse(&self, text: &str) -> Result<SyntaxTree, SyntaxError> {
        documents::parse(text)
    }

    fn has_types(&self) -> bool {
        false
    }

    fn has_other_encodings(&self) -> bool {
        true
    }

    fn head(&self, _key: Option<&str>, style: Style) -> String {
        if style == Style::Stream { SEPARATOR.to_owned() } else { String::new() }
    }

    fn print(&self, documents: &[Value]) -> String {
        documents.iter().map(|document| print_sections(self, document, "")).join(&format!("{SEPARATOR}\n"))
    }

    fn key(&self, key: &str) -> String {
        escape(key, "=: #!{")
    }

    fn inline(&self, value: &Value) -> String {
        let text = value.text().unwrap_or("");
        // After a key and a space, a first `=` or `:` would be taken for the separator.
        let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
        let spelling = escape(first, "=: ") + &escape(rest, "");
        // Editors remove a space at the end of a line.
        match spelling.strip_suffix(' ') {
            Some(before) if !rest.is_empty() => format!("{before}\\u0020"),
            _ => spelling,
        }
    }

    fn respell(&self, _old_spelling: &str, value: &Value) -> String {
        self.inline(value)
    }
}

/// Spells a text in ASCII, which reads the same as ISO 8859-1 and as UTF-8. `punctuation` gets a backslash too.
fn escape(text: &str, punctuation: &str) -> String {
    let mut spelling = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' => spelling.push_str("\\n"),
            '\r' => spelling.push_str("\\r"),
            '\t' => spelling.push_str("\\t"),
            _ if c == '\\' || punctuation.contains(c) => spelling.extend(['\\', c]),
            ' '..='~' => spelling.push(c),
            _ => spelling.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
        }
    }
    spelling
}
