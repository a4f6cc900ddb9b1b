//! Names the keys that differ between two versions of a SOPS file, whose values cannot be read.

use indexmap::IndexMap;

use super::line_diff::{DiffLine, LineDiff, MAX_CHANGED_LINES};
use super::options::Detail;
use super::value_text::escape_invisible;
use super::words::sign;
use crate::blame::ChangeKind;
use crate::kinds::is_rewritten_on_signing;
use crate::merge::Change;
use crate::resource::{FieldPath, Schema, fields};
use crate::tree::Value;

/// A row for each key that they added, updated or deleted. It is `None` for a change to any other kind of file.
pub fn changed_keys(change: &Change, detail: Detail) -> Option<LineDiff> {
    let documents = change.signed_documents.as_ref()?;
    let old = if change.values.base == change.values.theirs { &documents.ours } else { &documents.base };
    let (old, new) = (values_by_key(old), values_by_key(&documents.theirs));

    let mut keys = Vec::new();
    for (key, value) in &new {
        match old.get(key) {
            None => keys.push((ChangeKind::Added, key)),
            Some(old_value) if old_value != value => keys.push((ChangeKind::Updated, key)),
            Some(_) => {}
        }
    }
    keys.extend(old.keys().filter(|key| !new.contains_key(*key)).map(|key| (ChangeKind::Deleted, key)));

    let shown = if detail == Detail::Full { keys.len() } else { keys.len().min(MAX_CHANGED_LINES) };
    let line =
        |(kind, key): &(ChangeKind, &String)| DiffLine { sign: sign(*kind), number: None, text: escape_invisible(key) };
    Some(LineDiff { lines: keys[..shown].iter().map(line).collect(), left_out: keys.len() - shown, secret: 0 })
}

/// The fields by their paths. List items go by index, since what names them is encrypted too.
fn values_by_key(documents: &[Value]) -> IndexMap<String, Option<Value>> {
    let mut values = IndexMap::new();
    for (position, document) in documents.iter().enumerate() {
        let place = if position == 0 { String::new() } else { format!(" (document {})", position + 1) };
        for field in fields(Some((document, None)), None, FieldPath::root(Schema::default())) {
            if !is_rewritten_on_signing(&field.field_path.keys_and_items()) {
                values.insert(format!("{}{place}", field.field_path.index_path()), field.value);
            }
        }
    }
    values
}
