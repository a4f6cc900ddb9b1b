//! Finds the changes that are listed as one: those within a CRD's schema, and those that many resources share.

use indexmap::IndexMap;
use itertools::Itertools;

use super::changes::{ListedChange, change_kind, describe_place};
use super::options::{Detail, DisplayOptions};
use crate::blame::ChangeKind;
use crate::merge::Change;
use crate::resource::FieldPath;
use crate::tree::{Side, Value};

/// A change that this many resources have alike, as a new version label is, is listed once.
pub const MANY_RESOURCES: usize = 4;
/// This many changes within one schema are only counted.
const MANY_SCHEMA_CHANGES: usize = 6;

/// One change, or all those within a schema.
pub enum Folded<'a> {
    Single(ListedChange<'a>),
    Schema {
        /// The first of the changes, which names the resource.
        first: ListedChange<'a>,
        path: String,
        /// For example, `12 changes: 9 added, 3 updated`.
        totals: String,
    },
}

/// Folds the changes within each schema of a CRD, unless the detail is full. The others keep their order.
pub fn fold_schemas<'a>(options: DisplayOptions, changes: Vec<ListedChange<'a>>) -> Vec<Folded<'a>> {
    let key_of = |listed: &ListedChange| {
        let schema = enclosing_schema(listed.change).filter(|_| options.detail == Detail::Brief)?;
        Some((listed.change.resource_ref(), schema.id(), listed.reason.clone()))
    };
    let keys = changes.iter().map(key_of).collect_vec();
    let in_schemas = keys.iter().zip(&changes).filter_map(|(key, own)| Some((key.as_ref()?, change_kind(own.change))));
    let mut kinds_by_schema = in_schemas.into_group_map();

    let mut folded = Vec::new();
    for (key, listed) in keys.iter().zip(changes) {
        match key.as_ref().and_then(|key| kinds_by_schema.get_mut(key)).zip(enclosing_schema(listed.change)) {
            // The schema has its row already.
            Some((kinds, _)) if kinds.is_empty() => {}
            Some((kinds, schema)) if kinds.len() >= MANY_SCHEMA_CHANGES => {
                let path = options.path(&listed.change.resource_ref(), schema);
                folded.push(Folded::Schema { first: listed, path, totals: totals(&std::mem::take(kinds)) });
            }
            _ => folded.push(Folded::Single(listed)),
        }
    }
    folded
}

fn enclosing_schema(change: &Change) -> Option<&FieldPath> {
    let name = change.resource_refs.first()?.name.as_ref()?;
    if &*name.kind != "CustomResourceDefinition" {
        return None;
    }
    change.field_path.ancestors().filter(|place| place.field() == "openAPIV3Schema").last()
}

fn totals(kinds: &[ChangeKind]) -> String {
    let named = [(ChangeKind::Added, "added"), (ChangeKind::Updated, "updated"), (ChangeKind::Deleted, "deleted")];
    let counts = named.map(|(kind, name)| (kinds.iter().filter(|own| **own == kind).count(), name));
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}"));
    format!("{} changes: {}", kinds.len(), parts.format(", "))
}

/// Takes out the changes that many resources have alike, unless the detail is full. It gives a list for each.
pub fn take_shared<'a>(options: DisplayOptions, changes: &mut Vec<ListedChange<'a>>) -> Vec<Vec<ListedChange<'a>>> {
    if options.detail == Detail::Full {
        return Vec::new();
    }
    let mut alike = IndexMap::<_, Vec<usize>>::new();
    for (position, ListedChange { change, reason }) in changes.iter().enumerate() {
        if change.field_path.depth() > 0 && enclosing_schema(change).is_none() {
            let values = [&change.values.ours, &change.values.theirs].map(|value| value.as_ref().map(Value::digest));
            // The row is masked as the first resource's would be, so a secret must not go with an ordinary value.
            let masked = [Side::Ours, Side::Theirs].map(|side| options.side(change, side).as_ref().map(Value::digest));
            alike.entry((describe_place(options, change), values, masked, reason.clone())).or_default().push(position);
        }
    }
    let mut remaining = changes.drain(..).map(Some).collect_vec();
    let mut shared = Vec::new();
    for positions in alike.into_values() {
        let resources = positions.iter().filter_map(|&at| Some(remaining[at].as_ref()?.change.resource_ref()));
        if positions.len() >= MANY_RESOURCES && resources.collect_vec().iter().all_unique() {
            shared.push(positions.iter().filter_map(|&at| remaining[at].take()).collect());
        }
    }
    changes.extend(remaining.into_iter().flatten());
    shared
}
