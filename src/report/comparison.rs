//! What is shown of an old and a new value: both on one line each, or the lines in which they differ.

use super::line_diff::{LineDiff, ShownText};
use super::options::Detail;
use super::value_text::{ShownValue, has_several_lines, is_large, one_line_for_present};
use crate::format::yaml::{ItemLayout, document, inline};
use crate::tree::{ScalarKind, Value};

/// Two versions of a value, ready to be printed.
pub enum Comparison {
    /// A side that has no value is `None`.
    Values {
        old: Option<String>,
        new: Option<String>,
    },
    Lines(LineDiff),
}

impl Comparison {
    /// Texts of several lines are compared by line, and so are large subtrees, as YAML. A large subtree that came or went
    /// is only counted, unless the detail is full.
    pub fn of(old: Option<&ShownValue>, new: Option<&ShownValue>, detail: Detail) -> Comparison {
        let present = || old.into_iter().chain(new).map(|value| &value.masked);
        let opens_subtrees = detail == Detail::Full || old.is_some() && new.is_some();
        if present().any(|value| has_several_lines(value) || opens_subtrees && is_large(value)) {
            let diff = Comparison::lines(old, new, detail);
            if !diff.lines.is_empty() {
                return Comparison::Lines(if present().all(Value::is_field) { diff } else { diff.without_numbers() });
            }
        }
        let [old, new] = one_line_for_present([old, new], detail);
        Comparison::Values { old, new }
    }

    /// The lines in which two values differ, however short they are.
    pub fn lines(old: Option<&ShownValue>, new: Option<&ShownValue>, detail: Detail) -> LineDiff {
        let has_same_tag = old.zip(new).is_some_and(|(old, new)| old.real.tag() == new.real.tag());
        let as_text = |value: &Value| match (value.text(), value.tag()) {
            (Some(text), Some(tag)) if !has_same_tag => format!("{tag} {text}"),
            (Some(text), _) if value.kind() == Some(ScalarKind::String) => text.to_owned(),
            _ if value.is_field() => inline(value),
            _ => document(value, ItemLayout::Block),
        };
        let [old, new] = [old, new].map(|value| match value {
            Some(value) => ShownText { real: as_text(&value.real), masked: as_text(&value.masked) },
            None => ShownText::default(),
        });
        LineDiff::of(&old, &new, detail)
    }
}
