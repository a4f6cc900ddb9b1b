//! Tells whether Git's merge by line is right where ours conflicts, because one side renamed what the other edited.
//!
//! By field, a renamed key is a deletion and an addition, and an edit below it clashes with the deletion. By line, the two
//! are changes to different lines, and the edit lands under the new name.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::change::{Change, Subject};
use crate::resource::{FieldPath, ParsedFile, Schema, fields};
use crate::tree::{Path, Side, Sides, Step, Value};

/// Whether every conflict is an edit of something renamed, and `by_line` has that very edit under the new name.
pub fn follows_renames(by_line: &ParsedFile, sides: Sides<&ParsedFile>, conflicts: &[&Change]) -> bool {
    let repeated_keys = |file: &ParsedFile| file.parsed().map(|parsed| parsed.duplicates.len());
    let adds_no_repeated_key = repeated_keys(by_line).is_some()
        && repeated_keys(by_line) <= sides.iter().map(|side| repeated_keys(side)).max().flatten();
    adds_no_repeated_key && conflicts.iter().all(|conflict| has_edit_under_new_name(by_line, sides, conflict))
}

fn has_edit_under_new_name(by_line: &ParsedFile, sides: Sides<&ParsedFile>, conflict: &Change) -> bool {
    let (renamer, old, edited) = match &conflict.values {
        Sides { base: Some(old), ours: None, theirs: Some(edited) } => (Side::Ours, old, edited),
        Sides { base: Some(old), ours: Some(edited), theirs: None } => (Side::Theirs, old, edited),
        _ => return false,
    };
    let depth = conflict.field_path.depth();
    // A document without a name is told by what it is for, such as its profile. With another purpose it is another document.
    let is_nameless_document = depth == 0 && conflict.resource_ref().name.is_none();
    if conflict.subject != Subject::Value || conflict.obstacle.is_some() || old.is_field() || is_nameless_document {
        return false;
    }
    // An item or an object has its name in one of its fields. If more than that changed, it may be a replacement.
    let is_under_key = matches!(conflict.field_path.last(), Some(Step::Key(_)));
    let most_changed_fields = if is_under_key { old.field_count() / 2 } else { 1 };
    let (before, after) = (subtrees_at(sides[renamer], depth), subtrees_at(by_line, depth));
    let edit = changed_fields(old, edited);
    let results = only_in(&after, &before);
    only_in(&before, &after).into_iter().any(|renamed| {
        changed_fields(old, renamed).len() <= most_changed_fields
            && results.iter().any(|result| changed_fields(renamed, result) == edit)
    })
}

/// The maps and lists that are `depth` steps below the root of a resource.
fn subtrees_at(file: &ParsedFile, depth: usize) -> Vec<&Value> {
    let mut level = file.resources.iter().map(|resource| &resource.value).collect_vec();
    for _ in 0..depth {
        let children =
            level.iter().flat_map(|value| value.entries().iter().map(|(_, child)| child).chain(value.items()));
        level = children.filter(|child| !child.is_field()).collect();
    }
    level
}

fn only_in<'v>(values: &[&'v Value], others: &[&Value]) -> Vec<&'v Value> {
    let mut unmatched = others.iter().map(|value| value.digest()).counts();
    let mut seen = FxHashSet::default();
    let mut is_unmatched = |value: &Value| match unmatched.get_mut(&value.digest()) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => seen.insert(value.digest()),
    };
    values.iter().copied().filter(|value| is_unmatched(value)).collect()
}

/// The path and the new value of each field that differs.
fn changed_fields(old: &Value, new: &Value) -> Vec<(Path, Option<Value>)> {
    let all = fields(Some((new, None)), Some(old), FieldPath::root(Schema::default())).into_iter();
    all.filter(|field| field.value != field.other_value).map(|field| (field.field_path.path(), field.value)).collect()
}
