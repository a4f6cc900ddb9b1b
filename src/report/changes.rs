//! Describes one change in a few words: where it is, and what each side has.

use super::options::DisplayOptions;
use super::words::WHOLE_RESOURCE;
use crate::blame::ChangeKind;
use crate::format::yaml::inline;
use crate::merge::{Change, Subject};
use crate::resource::brief;
use crate::tree::{Side, Sides, Value};

/// A map or a list of up to this many fields is spelled out. A larger one is only counted.
const MAX_INLINE_FIELDS: usize = 4;

/// What taking the change does to ours.
pub fn change_kind(change: &Change) -> ChangeKind {
    match (&change.values.ours, &change.values.theirs) {
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Deleted,
        _ => ChangeKind::Updated,
    }
}

/// The path of a change, with its subject unless that is a value: `spec.replicas`, `spec.replicas (comment)`.
pub fn describe_place(options: DisplayOptions, change: &Change) -> String {
    let path = change.masked_path(options.masking).to_string();
    match change.subject {
        Subject::File => "(the file)".to_owned(),
        Subject::Lines => "(lines)".to_owned(),
        Subject::Comment => format!("{path} (comment)").trim_start().to_owned(),
        Subject::Order => format!("{path} (order)").trim_start().to_owned(),
        Subject::Value if path.is_empty() => WHOLE_RESOURCE.to_owned(),
        Subject::Value => path,
    }
}

/// Each side's value on one line. Of a long text, that is the first line in which ours and theirs differ.
pub fn excerpts(options: DisplayOptions, change: &Change) -> Sides<Option<String>> {
    let values = Sides::from_fn(|side| options.side(change, side));
    let skipped = shared_first_lines(&values.ours, &values.theirs);
    Sides::from_fn(|side| {
        let value = values[side].as_ref()?;
        let is_small = !value.is_field() && value.field_count() <= MAX_INLINE_FIELDS && change.field_path.depth() > 0;
        Some(if change.subject == Subject::File {
            "(a file)".into()
        } else if skipped > 0 {
            format!("line {}: {}", skipped + 1, lines(&values[side]).nth(skipped).map_or("(the end)", str::trim))
        } else if is_small {
            inline(value)
        } else {
            brief(value)
        })
    })
}

fn lines(value: &Option<Value>) -> std::str::Lines<'_> {
    value.as_ref().and_then(Value::text).unwrap_or("").lines()
}

/// How many lines two texts share before they differ. It is 0 for equal texts, and for those of one line each.
fn shared_first_lines(ours: &Option<Value>, theirs: &Option<Value>) -> usize {
    if ours == theirs || lines(ours).chain(lines(theirs)).count() <= 2 {
        return 0;
    }
    lines(ours).zip(lines(theirs)).take_while(|(our_line, their_line)| our_line == their_line).count()
}

/// One side's value on one line, or `(absent)`.
pub fn describe_side(options: DisplayOptions, change: &Change, side: Side) -> String {
    excerpts(options, change)[side].clone().unwrap_or_else(|| "(absent)".into())
}

/// What taking the change does: `2 → 3`, `was 2` for a deletion, or `3` for an addition.
pub fn describe_effect(options: DisplayOptions, change: &Change) -> String {
    if change.subject == Subject::File {
        return String::new();
    }
    let excerpts = excerpts(options, change);
    match (excerpts.ours, excerpts.theirs) {
        (Some(old), Some(new)) => format!("{old} → {new}"),
        (Some(old), None) => format!("was {old}"),
        (None, new) => new.unwrap_or_default(),
    }
}
