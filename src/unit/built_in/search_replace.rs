//! The function `search-replace`.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::editable::EditableResources;
use super::encoded::{encoded_parts, is_encoded_child};
use super::kustomization::is_for_kustomize;
use super::set_and_delete::Caller;
use crate::base::{join, parents};
use crate::tree::{ScalarKind, Value, ValueData};

/// The keys that say what type an object has, or what type a reference is to.
const TYPE_KEYS: [&str; 4] = ["apiVersion", "apiGroup", "apiGroups", "kind"];

/// Replaces text in every string, and so in the names of objects too.
///
/// A trigger or a rewrite that replaces `app` by `app-prod` must not make `app-prod-prod`, so it passes over the text that
/// is already replaced. A rewrite meets files that nobody has seen yet, so it also leaves what it would break: types, as in
/// `apps/v1`, and the paths in a kustomization, since no file is renamed. For the same reason it replaces only whole
/// words, and nothing that is encoded.
pub fn search_replace(resources: &mut EditableResources, from: &str, to: &str, caller: Caller) {
    let replace = |text: &str| match caller {
        Caller::Rewrite => replace_words(text, from, to),
        Caller::Trigger if to.contains(from) => text.split(to).map(|part| part.replace(from, to)).join(to),
        Caller::Trigger | Caller::User => text.replace(from, to),
    };
    let is_rewrite = caller == Caller::Rewrite;
    let files = resources.content.files.keys();
    let paths: FxHashSet<&str> = files.flat_map(|file| parents(file).chain([&**file])).collect();
    resources.each_resource(|resource_ref, value| {
        let is_object = value.get("apiVersion").is_some();
        let is_skipped = |parent: &Value, key: &str, child: &Value| {
            is_rewrite && (is_object && TYPE_KEYS.contains(&key) || is_encoded_child(parent, key, child))
        };
        if !is_rewrite || !is_for_kustomize(&resource_ref.file, value) {
            return map_strings(value, &is_skipped, &replace);
        }
        let dir = resource_ref.file.rsplit_once('/').map_or("", |(dir, _)| dir);
        let replace_unless_path = |text: &str| {
            // A generator's file may be written `KEY=PATH`.
            let path = text.rsplit('=').next().unwrap_or(text).trim_start_matches("./").trim_end_matches('/');
            let is_path = path.starts_with("../") || paths.contains(&*join(dir, path));
            if is_path { text.to_owned() } else { replace(text) }
        };
        map_strings_but_names(value, &is_skipped, &replace_unless_path, &replace)
    });
    resources.pass_over_unread(|text| replace(text) != text);
}

/// Replaces `from` where it is a whole word, and no part of something encoded or of `to`.
fn replace_words(text: &str, from: &str, to: &str) -> String {
    if !text.contains(from) {
        return text.to_owned();
    }
    let encoded = encoded_parts(text);
    let replaced_already = if to.contains(from) { whole_words(text, to) } else { Vec::new() };
    let (mut result, mut copied_up_to) = (String::new(), 0);
    for word in whole_words(text, from) {
        // Whoever spells out all of an encoded value means to replace it.
        let cuts_encoded = overlapping(&encoded, &word).any(|part| part.start < word.start || word.end < part.end);
        if !cuts_encoded && overlapping(&replaced_already, &word).next().is_none() {
            result.extend([&text[copied_up_to..word.start], to]);
            copied_up_to = word.end;
        }
    }
    result + &text[copied_up_to..]
}

/// The places of `word` in `text` at which neither of its ends lies within a run of letters and digits.
fn whole_words(text: &str, word: &str) -> Vec<Range<usize>> {
    let is_within_run =
        |at: usize| text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric);
    let places = text.match_indices(word).map(|(start, _)| start..start + word.len());
    places.filter(|place| !is_within_run(place.start) && !is_within_run(place.end)).collect()
}

/// Those of the `parts`, which are in order, that share a byte with `place`.
fn overlapping<'a>(parts: &'a [Range<usize>], place: &Range<usize>) -> impl Iterator<Item = &'a Range<usize>> {
    let (first, end) = (parts.partition_point(|part| part.end <= place.start), place.end);
    parts[first..].iter().take_while(move |part| part.start < end)
}

/// Says whether to leave a value alone. It is given the parent, the key and the value.
type SkipRule<'a> = &'a dyn Fn(&Value, &str, &Value) -> bool;

/// As [`map_strings`] with `change`, but names get `change_name`, since a name may equal that of a directory.
fn map_strings_but_names(
    value: &Value,
    is_skipped: SkipRule,
    change: &dyn Fn(&str) -> String,
    change_name: &dyn Fn(&str) -> String,
) -> Value {
    if value.is_field() {
        return map_strings(value, is_skipped, change);
    }
    value.map_children(|key, child| match key {
        _ if is_skipped(value, key, child) => child.clone(),
        "name" | "namespace" | "pairs" | "literals" | "commonLabels" => {
            map_strings(child, &|_, _, _| false, change_name)
        }
        _ => map_strings_but_names(child, is_skipped, change, change_name),
    })
}

fn map_strings(value: &Value, is_skipped: SkipRule, change: &dyn Fn(&str) -> String) -> Value {
    if let (Some(ScalarKind::String), Some(text)) = (value.kind(), value.text()) {
        return Value::tagged(ValueData::Scalar(ScalarKind::String, change(text).into()), value.tag());
    }
    value.map_children(|key, child| {
        if is_skipped(value, key, child) { child.clone() } else { map_strings(child, is_skipped, change) }
    })
}
