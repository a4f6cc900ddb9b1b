//! Turns values and text into what people may see: one line long, and free of control characters.

use std::borrow::Cow;

use super::identity::ResourceRef;
use crate::format::yaml::{inline, kind_of};
use crate::tree::{Path, ScalarKind, Value, ValueData};

/// A value on one line: a scalar as YAML would have it, a text by its first line, and a subtree by its size.
pub fn brief(value: &Value) -> String {
    let text = match value.data() {
        ValueData::Scalar(ScalarKind::String, text) if text.trim_end().contains('\n') => {
            format!("{} … ({} lines)", text.trim_start().lines().next().unwrap_or(""), text.lines().count())
        }
        ValueData::Scalar(ScalarKind::String, text)
            if !text.trim().is_empty() && kind_of(text) == ScalarKind::String =>
        {
            text.trim_end_matches('\n').to_owned()
        }
        ValueData::List(items) if value.depth() == 1 && items.len() <= 6 => inline(value),
        _ if value.is_field() => inline(value),
        _ => format!("({} field{})", value.field_count(), if value.field_count() == 1 { "" } else { "s" }),
    };
    match value.tag() {
        Some(tag) if !text.starts_with(tag) => format!("{tag} {text}"),
        _ => text,
    }
}

/// Whether a character is a control character, or one that reorders or breaks a line.
pub fn is_hidden(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}')
}

/// Text with its hidden characters written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if is_plain(text) || text.split('…').all(|part| is_plain(part) || !part.contains(is_hidden)) {
        return text.into();
    }
    text.chars().map(|c| if is_hidden(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// The address of a path in a resource, such as `apps/v1/Deployment:web:spec.replicas`.
pub fn address_of(resource_ref: &ResourceRef, path: &Path) -> String {
    if path.0.is_empty() { resource_ref.to_string() } else { format!("{resource_ref}:{path}") }
}

/// Whether a text is all printable ASCII. It never stops early, which lets the compiler test many bytes at once.
pub fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |so_far, byte| so_far & (b' '..=b'~').contains(&byte))
}
