//! Spells values on one line each, so that different values never look the same.

use itertools::Itertools;

use super::excerpts::excerpts;
use super::options::Detail;
use crate::format::yaml::{inline, kind_of};
use crate::resource::{ObjectName, brief, is_hidden};
use crate::tree::{ScalarKind, Value};

/// What is printed for a side that has no value.
pub const ABSENT: &str = "(absent)";

/// A map or a list of up to this many fields is spelled out, and so is a slightly longer list of scalars.
const MAX_INLINE_FIELDS: usize = 4;
const MAX_INLINE_ITEMS: usize = 6;

/// A value, and what may be shown of it. The real one only tells whether two secrets differ.
#[derive(Clone)]
pub struct ShownValue {
    pub real: Value,
    pub masked: Value,
}

/// One line for each of the values that are shown together. Two lines are equal only if their values are.
///
/// A text of several lines is named by its first, and a large subtree by its size, unless that would confuse two of them.
pub fn one_line_each(values: &[&ShownValue], detail: Detail) -> Vec<String> {
    let mut lines = values.iter().map(|value| spelled(&value.masked)).collect_vec();
    if lines.iter().unique().count() < values.iter().unique_by(|value| value.masked.digest()).count() {
        lines = values.iter().map(|value| escape_invisible(&inline(&value.masked))).collect();
    }
    if detail == Detail::Brief {
        lines = excerpts(lines);
    }
    // Different secrets have the same mask.
    let with_rank = |(line, value): (&String, &&ShownValue)| {
        let alike = lines.iter().zip(values).filter(|(other_line, _)| *other_line == line);
        match alike.map(|(_, other)| other.real.digest()).unique().position(|digest| digest == value.real.digest()) {
            None | Some(0) => line.clone(),
            Some(1) => format!("{line} (another value)"),
            Some(rank) => format!("{line} (value {})", rank + 1),
        }
    };
    lines.iter().zip(values).map(with_rank).collect()
}

/// As [`one_line_each`], for sides of which some may have no value.
pub fn one_line_for_present<const N: usize>(values: [Option<&ShownValue>; N], detail: Detail) -> [Option<String>; N] {
    let mut lines = one_line_each(&values.iter().flatten().copied().collect_vec(), detail).into_iter();
    values.map(|value| value.and_then(|_| lines.next()))
}

/// Whether a value is a text of several lines.
pub fn has_several_lines(value: &Value) -> bool {
    value.text().is_some_and(|text| text.trim_end_matches('\n').contains('\n'))
}

/// Whether a value is a map or a list that is too large for one line. A Kubernetes object always is.
pub fn is_large(value: &Value) -> bool {
    let is_short_list = value.depth() == 1 && value.as_list().is_some_and(|items| items.len() <= MAX_INLINE_ITEMS);
    value.field_count() > MAX_INLINE_FIELDS && !is_short_list || ObjectName::of(value).is_some()
}

fn spelled(value: &Value) -> String {
    match value.text() {
        _ if is_large(value) || has_several_lines(value) => escape_invisible(&brief(value)),
        Some(text) if value.kind() == Some(ScalarKind::String) && value.tag().is_none() && needs_no_quotes(text) => {
            text.to_owned()
        }
        _ => escape_invisible(&inline(value)),
    }
}

/// Whether all of a string can be seen without quotes, and it looks like no other kind of value.
fn needs_no_quotes(text: &str) -> bool {
    kind_of(text) == ScalarKind::String
        && text.trim() == text
        && !text.contains(is_invisible)
        && !text.starts_with(['"', '!'])
        && !matches!(text, "[]" | "{}" | ABSENT)
}

/// Whether a character shows as nothing, or as a space that it is not.
fn is_invisible(c: char) -> bool {
    let has_no_width = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}'..='\u{2064}' | '\u{feff}');
    c != ' ' && (c.is_whitespace() || is_hidden(c) || has_no_width)
}

/// The text with an escape, such as `\t` or `\u{a0}`, for each character that cannot be seen.
pub fn escape_invisible(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn different_strings_never_look_the_same(
            start in "|a{200}|(word ){90}|sha256:f{40}|one\n",
            middles in proptest::collection::vec("[a1f \"\\\\nt\n\t\u{a0}é…]{0,3}", 3),
            end in "|é{300}|0{24}|\n",
        ) {
            let values = middles.iter().map(|middle| Value::string(format!("{start}{middle}{end}")));
            let values = values.map(|value| ShownValue { real: value.clone(), masked: value }).collect_vec();
            let lines = one_line_each(&values.iter().collect_vec(), Detail::Brief);
            prop_assert_eq!(lines.iter().map(|line| line.trim()).unique().count(), middles.iter().unique().count());
            prop_assert!(!lines.iter().any(|line| line.contains("value")), "{lines:?}");
        }
    }
}
