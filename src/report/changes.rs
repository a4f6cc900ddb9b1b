//! Describes one change: where it is, and what each side has.

use super::comparison::Comparison;
use super::encrypted_keys::changed_keys;
use super::options::DisplayOptions;
use super::value_text::{ShownValue, one_line_for_present};
use super::words::WHOLE_RESOURCE;
use crate::blame::ChangeKind;
use crate::merge::{Change, Subject};
use crate::tree::{Side, Sides};

/// A change to list, with a remark such as why it was withheld.
#[derive(Clone)]
pub struct ListedChange<'a> {
    pub change: &'a Change,
    pub reason: Option<String>,
}

impl<'a> ListedChange<'a> {
    /// A change without a remark.
    pub fn plain(change: &'a Change) -> ListedChange<'a> {
        ListedChange { change, reason: None }
    }
}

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
        Subject::File if change.signed_documents.is_some() => "(the encrypted file)".to_owned(),
        Subject::File => "(the file)".to_owned(),
        Subject::Lines => "(lines)".to_owned(),
        Subject::Comment => format!("{path} (comment)").trim_start().to_owned(),
        Subject::Order => format!("{path} (order)").trim_start().to_owned(),
        Subject::Value if path.is_empty() => WHOLE_RESOURCE.to_owned(),
        Subject::Value => path,
    }
}

fn shown_side(options: DisplayOptions, change: &Change, side: Side) -> Option<ShownValue> {
    Some(ShownValue { real: change.values[side].clone()?, masked: options.side(change, side)? })
}

/// Each side's value on one line. Sides that differ never look the same.
pub fn describe_sides(options: DisplayOptions, change: &Change) -> Sides<Option<String>> {
    if change.subject == Subject::File {
        let ours = &change.values.ours;
        let name = |file| if ours.is_none() || ours.as_ref() == Some(file) { "(a file)" } else { "(another version)" };
        return change.values.each(|file| name(file).to_owned());
    }
    let values = [Side::Ours, Side::Theirs, Side::Base].map(|side| shown_side(options, change, side));
    let [ours, theirs, base] = one_line_for_present(values.each_ref().map(Option::as_ref), options.detail);
    Sides::new(base, ours, theirs)
}

/// Compares the values that two sides of a change have.
pub fn compare_sides(options: DisplayOptions, change: &Change, [old, new]: [Side; 2]) -> Comparison {
    if change.subject == Subject::File {
        if let Some(keys) = changed_keys(change, options.detail).filter(|keys| !keys.lines.is_empty()) {
            return Comparison::Lines(keys);
        }
        let sides = describe_sides(options, change);
        return Comparison::Values { old: sides[old].clone(), new: sides[new].clone() };
    }
    let values = [old, new].map(|side| shown_side(options, change, side));
    let [old, new] = values.each_ref().map(Option::as_ref);
    // One indented line of a file reads better as a line than in quotes.
    let is_indented = |value: &ShownValue| value.masked.text().is_some_and(|text| text.starts_with([' ', '\t']));
    if change.subject == Subject::Lines && old.into_iter().chain(new).any(is_indented) {
        return Comparison::Lines(Comparison::lines(old, new, options.detail).without_numbers());
    }
    match Comparison::of(old, new, options.detail) {
        Comparison::Lines(diff) if change.subject != Subject::Value => Comparison::Lines(diff.without_numbers()),
        comparison => comparison,
    }
}

/// Compares our value with theirs, which shows what taking the change does.
pub fn compare(options: DisplayOptions, change: &Change) -> Comparison {
    compare_sides(options, change, [Side::Ours, Side::Theirs])
}
