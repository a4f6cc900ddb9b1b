//! Measures and cuts text by the columns that it takes on a terminal.

use std::borrow::Cow;

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::resource::{is_plain, printable};

/// The columns that a text takes once its control characters are escaped.
pub fn width(text: &str) -> usize {
    if is_plain(text) {
        return text.len();
    }
    // Most other texts are ASCII that was cut, so their parts take the quick way too.
    let part_width = |part: &str| if is_plain(part) { part.len() } else { printable(part).width() };
    text.split('…').map(|part| part_width(part) + 1).sum::<usize>() - 1
}

/// The width of the widest text, or 0 if there is none.
pub fn max_width(texts: impl IntoIterator<Item = impl AsRef<str>>) -> usize {
    texts.into_iter().map(|text| width(text.as_ref())).max().unwrap_or(0)
}

/// Shortens a text that is too wide by putting `…` in place of its end.
pub fn cut_end(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return text.into();
    }
    take_columns(text.chars(), columns.saturating_sub(1)).chain(['…']).collect()
}

/// Shortens a text that is too wide by putting `…` in place of its middle, since paths and images differ at their ends.
pub fn cut_middle(text: &str, columns: usize) -> Cow<'_, str> {
    if width(text) <= columns {
        return text.into();
    }
    let text = printable(text);
    let start_width = columns.saturating_sub(1) * 2 / 5;
    let reversed_end: Vec<char> = take_columns(text.chars().rev(), columns.saturating_sub(start_width + 1)).collect();
    take_columns(text.chars(), start_width).chain(['…']).chain(reversed_end.into_iter().rev()).collect()
}

/// Breaks a text between its words into lines that fit. A word that is too wide gets a line of its own.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut() {
            Some(line) if width(line) + 1 + width(word) <= columns => line.extend([" ", word]),
            _ => lines.push(word.to_owned()),
        }
    }
    lines
}

/// As many of the first characters as fit.
fn take_columns(chars: impl Iterator<Item = char>, columns: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    chars.take_while(move |c| {
        used += c.width().unwrap_or(0);
        used <= columns
    })
}
