//! Marks: for each field of a value, the commit that set it.
//!
//! These types are stored in the cache, so a change to their layout needs a new `REVISION` in `cache.rs`.

use std::cell::LazyCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::text_lines::LineRun;
use crate::base::Oid;
use crate::resource::{FieldPath, name_items};
use crate::tree::{Step, Value};

/// What a commit did to a field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    Added,
    Updated,
    Deleted,
}

impl ChangeKind {
    /// The word for it in every output, such as `added`.
    pub fn name(self) -> &'static str {
        match self {
            ChangeKind::Added => "added",
            ChangeKind::Updated => "updated",
            ChangeKind::Deleted => "deleted",
        }
    }
}

/// The last change to a field.
#[derive(Clone, Serialize, Deserialize)]
pub struct FieldChange {
    /// None if the change is older than the versions that the walk was limited to.
    pub commit: Option<Oid>,
    pub kind: ChangeKind,
    /// For a text of several lines, the commit of each. It is empty if `commit` set them all.
    pub lines: Box<[LineRun]>,
    /// The field's state before this change, if the walk keeps a log.
    #[serde(skip)]
    pub previous: Option<PreviousState>,
    /// The moves of the field since this change, newest first, if the walk keeps a log.
    #[serde(skip)]
    pub moves: Vec<FieldMove>,
}

/// A commit gave a field another path, by moving a subtree that holds it or by renaming a key above it.
#[derive(Clone)]
pub struct FieldMove {
    pub commit: Oid,
    /// The path that the field had before.
    pub from: FieldPath,
}

/// An earlier change to a field, and the value that it left.
#[derive(Clone)]
pub struct PreviousState {
    pub change: Arc<FieldChange>,
    /// None if that change deleted the field.
    pub value: Option<Value>,
}

/// The last change to each field of a value. It has the shape of that value, but holds neither its keys nor its data.
#[derive(Clone, Serialize, Deserialize)]
pub enum Mark {
    /// One change set every field of the value.
    Whole(Arc<FieldChange>),
    /// Each child has a mark of its own.
    ByChild(Arc<ChildMarks>),
}

/// The marks of the children that a map or a list has, and of those that it has lost.
#[derive(Clone, Serialize, Deserialize)]
pub struct ChildMarks {
    /// The change to the value itself, if it is a field. That is so when it has lost all of its children.
    pub own_change: Option<Arc<FieldChange>>,
    /// A list's marks are in the order of its items. A map's are sorted by key, so that equal maps can share a mark.
    pub children: Vec<Mark>,
    pub deleted: Vec<Arc<DeletedChild>>,
}

/// A child that a map or a list had in an earlier version.
#[derive(Serialize, Deserialize)]
pub struct DeletedChild {
    pub step: Step,
    /// The commit that deleted it.
    pub commit: Oid,
    pub paths: DeletedPaths,
}

/// The tree of paths that a deleted value had.
#[derive(Clone, Serialize, Deserialize)]
pub enum DeletedPaths {
    /// A field, with its last state if the walk keeps a log.
    Field(#[serde(skip)] Option<PreviousState>),
    /// A map or a list, with its last children and with those that it had lost before.
    Collection { children: Vec<(Step, DeletedPaths)>, deleted_before: Vec<Arc<DeletedChild>> },
}

/// A mark as flat lists of fields.
#[derive(Default)]
pub struct FieldChanges {
    /// The last change to each field that the value has, in the order written.
    pub present: Vec<Option<Arc<FieldChange>>>,
    pub deleted: Vec<DeletedField>,
}

/// A field that a value had in an earlier version.
pub struct DeletedField {
    pub field_path: FieldPath,
    /// The depth of the subtree that was deleted with it.
    pub missing_from_depth: usize,
    pub change: Arc<FieldChange>,
}

impl FieldChange {
    /// A change after which the field has not moved.
    pub fn new(commit: Option<Oid>, kind: ChangeKind, previous: Option<PreviousState>) -> FieldChange {
        FieldChange { commit, kind, lines: Box::default(), previous, moves: Vec::new() }
    }

    /// Whether the field, or a line of it, is older than the versions that the walk was limited to.
    pub fn is_older_than_limit(&self) -> bool {
        self.commit.is_none() || self.lines.iter().any(|run| run.commit.is_none())
    }

    /// The deletion of a field by a commit.
    pub fn deletion(commit: Oid, previous: Option<PreviousState>) -> Arc<FieldChange> {
        Arc::new(FieldChange::new(Some(commit), ChangeKind::Deleted, previous))
    }
}

impl Mark {
    /// The mark of a value that is older than the versions that the walk was limited to.
    pub fn older_than_limit() -> Mark {
        Mark::Whole(Arc::new(FieldChange::new(None, ChangeKind::Added, None)))
    }

    /// The mark of a child, by its position in the order of [`ChildMarks::children`].
    pub fn child(&self, position: usize) -> &Mark {
        match self {
            Mark::ByChild(marks) => marks.children.get(position).unwrap_or(self),
            Mark::Whole(_) => self,
        }
    }

    /// The last change to the value, if that is a field.
    pub fn own_change(&self) -> Option<&Arc<FieldChange>> {
        match self {
            Mark::Whole(change) => Some(change),
            Mark::ByChild(marks) => marks.own_change.as_ref(),
        }
    }

    /// The children that the value has lost.
    pub fn deleted_children(&self) -> &[Arc<DeletedChild>] {
        match self {
            Mark::ByChild(marks) => &marks.deleted,
            Mark::Whole(_) => &[],
        }
    }

    /// Lists the changes to the fields of `value`, which is the value that this mark was made for.
    pub fn field_changes(&self, value: &Value, root: &FieldPath) -> FieldChanges {
        let mut changes = FieldChanges { present: Vec::with_capacity(value.field_count()), deleted: Vec::new() };
        self.collect_changes(value, &|| root.clone(), &mut changes);
        changes
    }

    /// Most values have one change and have lost nothing, so a value's path is made only if it is needed.
    fn collect_changes(&self, value: &Value, make_path: &dyn Fn() -> FieldPath, changes: &mut FieldChanges) {
        if let Mark::Whole(change) = self {
            changes.present.extend(std::iter::repeat_n(Some(change.clone()), value.field_count()));
            return;
        }
        let path = &make_path();
        if value.is_field() {
            changes.present.push(self.own_change().cloned());
        } else if let Some(map) = value.as_map() {
            for (key, child) in map.entries() {
                let sorted_position = map.rank(key).map_or(0, |(rank, _)| rank);
                self.child(sorted_position).collect_changes(child, &|| path.key_in(key, [value]), changes);
            }
        } else {
            let names = LazyCell::new(|| name_items(value.items(), path.schema(), path.field()));
            for (index, item) in value.items().iter().enumerate() {
                let item_path = || path.item(Some((index, &names[index], item)), &[]);
                self.child(index).collect_changes(item, &item_path, changes);
            }
        }
        for child in self.deleted_children() {
            let child_path = path_of_deleted(path, &child.step, value);
            child.paths.collect_fields(child.commit, child_path, path.depth() + 1, &mut changes.deleted);
        }
    }
}

impl DeletedPaths {
    /// Lists the fields of a value that was at `field_path` until `commit` deleted it.
    pub fn collect_fields(
        &self,
        commit: Oid,
        field_path: FieldPath,
        missing_from_depth: usize,
        out: &mut Vec<DeletedField>,
    ) {
        match self {
            DeletedPaths::Field(last_state) => {
                let change = FieldChange::deletion(commit, last_state.clone());
                out.push(DeletedField { field_path, missing_from_depth, change });
            }
            DeletedPaths::Collection { children, deleted_before } => {
                let map = last_known_entries(children);
                for (step, child) in children {
                    child.collect_fields(commit, path_of_deleted(&field_path, step, &map), missing_from_depth, out);
                }
                for child in deleted_before {
                    let child_path = path_of_deleted(&field_path, &child.step, &map);
                    child.paths.collect_fields(child.commit, child_path, field_path.depth() + 1, out);
                }
            }
        }
    }
}

/// The path of a deleted child of `parent`, which is the value at `path`.
fn path_of_deleted(path: &FieldPath, step: &Step, parent: &Value) -> FieldPath {
    match step {
        Step::Key(key) => path.key_in(key, [parent]),
        _ => path.step(step),
    }
}

/// A deleted map as far as it is known, from which the rule for secrets tells what its entries were.
fn last_known_entries(children: &[(Step, DeletedPaths)]) -> Value {
    let mut entries = Vec::new();
    for (step, child) in children {
        let Step::Key(key) = step else { continue };
        let value = match child {
            DeletedPaths::Field(Some(state)) => state.value.clone(),
            // Only a log keeps values. Without one, any deleted object may have been a Secret.
            DeletedPaths::Field(None) => (&**key == "kind").then(|| Value::string("Secret")),
            DeletedPaths::Collection { children: inner, .. } => (&**key == "target").then(|| last_known_entries(inner)),
        };
        entries.extend(value.map(|value| (key.clone(), value)));
    }
    Value::map(entries, None)
}
