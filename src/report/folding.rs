//! Finds the changes that are listed as one: those within a CRD's schema, and those that many resources or list items share.

use indexmap::IndexMap;
use itertools::Itertools;

use super::changes::{ListedChange, change_kind, describe_place};
use super::options::{Detail, DisplayOptions};
use crate::blame::ChangeKind;
use crate::merge::{Change, Subject};
use crate::resource::FieldPath;
use crate::tree::{Path, PathId, Side, Step};

/// A change that this many resources or list items have alike, as a new version label is, is listed once.
pub const MANY_RESOURCES: usize = 4;
/// This many changes within one schema are only counted.
const MANY_SCHEMA_CHANGES: usize = 6;

/// One change, or several of one resource that make one row.
pub enum Folded<'a> {
    Single(ListedChange<'a>),
    /// The same change in many items of a list.
    Items {
        first: ListedChange<'a>,
        /// For example, `panels.*.version (17 items)`.
        path: String,
    },
    Schema {
        /// The first of the changes, which names the resource.
        first: ListedChange<'a>,
        path: String,
        /// For example, `12 changes: 9 added, 3 updated`.
        totals: String,
    },
}

/// What the changes of one resource must have in common to be folded.
#[derive(PartialEq, Eq, Hash)]
enum FoldKey<'a> {
    Schema(PathId),
    /// The path without the names of its items, and what happens there.
    Items(Vec<&'a str>, Effect),
}

/// What a change does: its subject, and the digests of the old and the new value, both real and masked. A row is masked
/// as its first change would be, so a secret must not go with an ordinary value.
type Effect = (Subject, [Option<(u128, u128)>; 2]);

fn effect_of(options: DisplayOptions, change: &Change) -> Effect {
    let digests = |side| Some((change.values[side].as_ref()?.digest(), options.side(change, side)?.digest()));
    (change.subject, [Side::Ours, Side::Theirs].map(digests))
}

/// Folds the changes within each resource, unless the detail is full. Each row stands where its first change did.
pub fn fold<'a>(options: DisplayOptions, changes: Vec<ListedChange<'a>>) -> Vec<Folded<'a>> {
    if options.detail == Detail::Full {
        return changes.into_iter().map(Folded::Single).collect();
    }
    let mut groups = IndexMap::<_, Vec<(usize, ListedChange)>>::new();
    for (position, listed) in changes.into_iter().enumerate() {
        let change = listed.change;
        let key = match enclosing_schema(change) {
            Some(schema) => FoldKey::Schema(schema.id()),
            None => FoldKey::Items(change.field_path.keys_and_items(), effect_of(options, change)),
        };
        groups.entry((change.resource_ref(), key, listed.reason.clone())).or_default().push((position, listed));
    }

    let mut rows = Vec::new();
    for group in groups.into_values() {
        let changes = group.iter().map(|(_, listed)| listed.change).collect_vec();
        let (position, first) = group[0].clone();
        match enclosing_schema(first.change) {
            Some(schema) if changes.len() >= MANY_SCHEMA_CHANGES => {
                let path = options.path(&first.change.resource_ref(), schema);
                rows.push((position, Folded::Schema { first, path, totals: totals(&changes) }));
            }
            None if changes.len() >= MANY_RESOURCES && first.change.subject == Subject::Value => {
                let path = format!("{} ({} items)", common_path(options, &changes), changes.len());
                rows.push((position, Folded::Items { first, path }));
            }
            _ => rows.extend(group.into_iter().map(|(position, listed)| (position, Folded::Single(listed)))),
        }
    }
    rows.into_iter().sorted_by_key(|(position, _)| *position).map(|(_, row)| row).collect()
}

/// The path of changes that differ only in their items, with `*` for those.
fn common_path(options: DisplayOptions, changes: &[&Change]) -> Path {
    let mut paths = changes.iter().map(|change| change.masked_path(options.masking).0);
    let mut common = paths.next().unwrap_or_default();
    for path in paths {
        for (step, _) in common.iter_mut().zip(&path).filter(|(step, other)| **step != **other) {
            *step = Step::Glob("*".into());
        }
    }
    Path(common)
}

fn enclosing_schema(change: &Change) -> Option<&FieldPath> {
    let name = change.resource_refs.first()?.name.as_ref()?;
    if &*name.kind != "CustomResourceDefinition" {
        return None;
    }
    change.field_path.ancestors().filter(|place| place.field() == "openAPIV3Schema").last()
}

fn totals(changes: &[&Change]) -> String {
    let named = [(ChangeKind::Added, "added"), (ChangeKind::Updated, "updated"), (ChangeKind::Deleted, "deleted")];
    let counts = named.map(|(kind, name)| (changes.iter().filter(|change| change_kind(change) == kind).count(), name));
    let parts = counts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}"));
    format!("{} changes: {}", changes.len(), parts.format(", "))
}

/// Takes out the changes that many resources have alike, unless the detail is full. It gives a list for each.
pub fn take_shared<'a>(options: DisplayOptions, changes: &mut Vec<ListedChange<'a>>) -> Vec<Vec<ListedChange<'a>>> {
    if options.detail == Detail::Full {
        return Vec::new();
    }
    let mut alike = IndexMap::<_, Vec<usize>>::new();
    for (position, ListedChange { change, reason }) in changes.iter().enumerate() {
        if change.field_path.depth() > 0 && enclosing_schema(change).is_none() {
            let key = (describe_place(options, change), effect_of(options, change), reason.clone());
            alike.entry(key).or_default().push(position);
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
