//! Finds the list items that a withheld change is about, where the items have no keys.
//!
//! A change was found with three versions of its list, and is found again with two. Without the old base, an item of
//! ours could be taken for a version of any item of theirs in its place.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::change::WithheldChange;
use crate::merge::{KnownItemChange, Subject};
use crate::resource::{FieldPath, name_items_and_patches};
use crate::tree::{Step, Value};
use crate::unit::record::{WithheldEntry, quote};

/// The items that each of the `changes` replaces, deletes or adds in the list at `list`, as far as they are still there.
pub fn known_item_changes(
    changes: &[&WithheldChange],
    list: &FieldPath,
    ours: &[Value],
    theirs: &[Value],
) -> Vec<KnownItemChange> {
    let is_to_an_item = |withheld: &&&WithheldChange| {
        let path = &withheld.entry.path;
        withheld.entry.subject == Subject::Value && path.0.len() == list.depth() + 1 && list.agrees_with(path)
    };
    let changes = changes.iter().filter(is_to_an_item).collect_vec();
    if changes.is_empty() {
        return Vec::new();
    }
    let (only_ours, only_theirs) = (unshared_items(list, ours, theirs), unshared_items(list, theirs, ours));
    let mut known = Vec::new();
    for withheld in changes {
        let WithheldEntry { path, to, was, .. } = &withheld.entry;
        let is_as_before = |item: &UnsharedItem| Some(item.value.fingerprint()) == *was;
        if only_theirs.iter().any(is_as_before) {
            // They have undone the change.
            continue;
        }
        // Items shift, so an index alone names none.
        let is_by_content = matches!(path.0.last(), Some(Step::Select(_)));
        let is_named =
            |item: &&UnsharedItem| item.field_path.agrees_with(path) && (is_by_content || is_as_before(item));
        // A record quotes only the size of a map or a list.
        let is_brought = |item: &&UnsharedItem| item.value.kind().is_some() && *to == Some(quote(&item.value));
        let our_item = only_ours.iter().filter(is_named).exactly_one().ok();
        let their_item = only_theirs.iter().filter(is_brought).exactly_one().ok();
        let is_found = match (our_item, their_item) {
            (Some(_), Some(_)) => true,
            (Some(_), None) => withheld.is_deletion(),
            (None, Some(added)) => is_named(&added),
            (None, None) => false,
        };
        if is_found {
            known.push(KnownItemChange {
                ours: our_item.map(|item| item.position),
                theirs: their_item.map(|item| item.position),
            });
        }
    }
    known
}

/// An item without a key that the other version of its list lacks.
struct UnsharedItem {
    position: usize,
    field_path: FieldPath,
    value: Value,
}

fn unshared_items(list: &FieldPath, items: &[Value], others: &[Value]) -> Vec<UnsharedItem> {
    let others: FxHashSet<_> = others.iter().map(Value::digest).collect();
    let mut unshared = Vec::new();
    for (position, (item, name)) in
        items.iter().zip(name_items_and_patches(items, list.schema(), list.field())).enumerate()
    {
        if !name.is_key && !others.contains(&item.digest()) {
            let field_path = list.item(Some((position, &name, item)), &[]);
            unshared.push(UnsharedItem { position, field_path, value: item.clone() });
        }
    }
    unshared
}
