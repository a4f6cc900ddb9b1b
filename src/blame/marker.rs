//! Makes the mark of a value in one commit, by comparing it with the values that the commit's parents have there.

use std::cell::{Cell, OnceCell};
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::mark::{ChangeKind, ChildMarks, DeletedChild, DeletedField, DeletedPaths, FieldChange, Mark, PreviousState};
use super::text_lines::{ChangedLinesGoTo, text_of_several_lines, with_lines};
use super::version_reader::VersionReader;
use crate::base::Oid;
use crate::format::embedded;
use crate::resource::{FieldPath, Resource, Schema, SchemaCatalog, name_items, pair_items};
use crate::tree::{Step, Value, ValueData};

/// All that marks depend on, besides the commits.
pub struct WalkOptions {
    /// The result of [`crate::git::Repo::history_overrides`].
    pub history_overrides: Vec<u8>,
    pub catalog: SchemaCatalog,
    /// The commits that take no blame.
    pub ignored: FxHashSet<Oid>,
    /// Whether each change keeps the field's earlier states.
    pub keeps_log: bool,
}

/// Makes the marks of one commit's values.
pub struct Marker<'a> {
    pub options: &'a WalkOptions,
    pub commit: Oid,
    /// If the commit is ignored, a field that it updates keeps the change that it had.
    is_ignored: bool,
    /// Whether embedded configuration has stayed in its strings. Those are large, and are not blamed by line.
    is_folded: bool,
    /// All fields that the commit adds share this change, and all that it updates share the next one.
    addition: Arc<FieldChange>,
    update: Arc<FieldChange>,
    /// What the commit does to the resource that is being marked, as far as that is known yet.
    edits: Cell<Edits>,
}

/// What a commit does to a resource. This tells whether it may have moved a subtree.
#[derive(Clone, Copy, Default)]
pub struct Edits {
    pub adds_subtree: bool,
    pub sets_field: bool,
    pub deletes: bool,
}

/// The value that a parent commit has at the same path, and its mark.
#[derive(Clone, Copy)]
pub struct ParentValue<'a> {
    pub value: &'a Value,
    pub mark: &'a Mark,
}

/// A parent's map or list, whose children are paired with those of the new value.
struct ParentCollection<'a> {
    value: &'a Value,
    mark: &'a Mark,
    children: Vec<Child<'a>>,
    /// For each child of the new value, its position in `children`.
    old_positions: Vec<Option<usize>>,
}

/// An entry of a map, or an item of a list.
#[derive(Clone, Copy)]
pub struct Child<'a> {
    /// It is empty for an item of a list.
    pub key: &'a str,
    pub value: &'a Value,
}

/// What was at a path before an earlier commit deleted it. Its history goes on from there when the path comes back.
#[derive(Clone, Copy)]
pub struct EarlierDeletion<'a> {
    commit: Oid,
    paths: &'a DeletedPaths,
}

/// Where a value is. If the value is a list, this tells how its items are identified.
#[derive(Clone, Copy)]
pub struct Location<'a> {
    pub schema: &'a Schema,
    /// The key whose value it is, or the empty string.
    pub key: &'a str,
}

impl<'a> Marker<'a> {
    /// A marker that blames changes on `commit`.
    pub fn new(commit: Oid, options: &'a WalkOptions) -> Marker<'a> {
        let change = |kind| Arc::new(FieldChange::new(Some(commit), kind, None));
        Marker {
            options,
            commit,
            is_ignored: options.ignored.contains(&commit),
            is_folded: false,
            addition: change(ChangeKind::Added),
            update: change(ChangeKind::Updated),
            edits: Cell::default(),
        }
    }

    /// The same marker, for values that `reader` has read.
    pub fn for_reader(self, reader: VersionReader) -> Marker<'a> {
        Marker { is_folded: reader.folds_embedded(), ..self }
    }

    /// Marks a resource. Each field keeps the change of the first parent that has the same value there.
    pub fn mark(&self, resource: &Resource, parents: &[ParentValue]) -> (Mark, Edits) {
        let schema = self.options.catalog.schema(resource.resource_ref.name.as_ref());
        self.edits.take();
        let mark = self.mark_value(&resource.value, parents, Location { schema: &schema, key: "" }, None);
        (mark, self.edits.get())
    }

    /// The fields of a resource that this commit deletes, and those that it had lost before.
    pub fn deleted_fields(&self, resource: &Resource, mark: &Mark) -> Vec<DeletedField> {
        let schema = self.options.catalog.schema(resource.resource_ref.name.as_ref());
        let paths = self.deleted_paths(&resource.value, mark, Location { schema: &schema, key: "" });
        let mut fields = Vec::new();
        paths.collect_fields(self.commit, FieldPath::root(schema), 0, &mut fields);
        fields
    }

    /// Marks a part of a resource.
    pub fn mark_value(
        &self,
        value: &Value,
        parents: &[ParentValue],
        location: Location,
        deletion: Option<EarlierDeletion>,
    ) -> Mark {
        if let Some(mark) = unchanged_mark(value, parents) {
            return mark;
        }
        if !value.is_field() && !parents.iter().any(|parent| has_comparable_children(parent.value, value)) {
            self.edits.set(Edits { adds_subtree: true, ..self.edits.get() });
        }
        if parents.is_empty() && deletion.is_none() {
            self.edits.set(Edits { sets_field: true, ..self.edits.get() });
            return Mark::Whole(self.addition.clone());
        }
        let own_change = value.is_field().then(|| self.field_change(value, parents, deletion));
        let own_change = own_change.map(|change| self.by_line(change, value, parents, location));
        let children = children_of(value);
        let collections = parents
            .iter()
            .filter(|parent| has_comparable_children(parent.value, value))
            .map(|parent| ParentCollection::pair(*parent, value, &children, location))
            .collect_vec();
        if let Some(change) = &own_change
            && collections.is_empty()
        {
            return Mark::Whole(change.clone());
        }

        let mut deleted = self.deleted_children(&collections, location);
        deleted.extend(deletion.into_iter().flat_map(EarlierDeletion::children));
        // Naming a list's items takes time, and their steps are needed only to compare them with deleted ones.
        let steps = if deleted.is_empty() { Vec::new() } else { child_steps(value, location) };
        let deletions_by_step = OnceCell::new();

        let mut marks = Vec::with_capacity(children.len());
        let mut child_parents = Vec::with_capacity(collections.len());
        for (position, child) in children.iter().enumerate() {
            child_parents.clear();
            child_parents.extend(collections.iter().filter_map(|collection| collection.old_child(position)));
            // Most children are unchanged. Testing for that here saves looking up their schemas.
            if let Some(mark) = unchanged_mark(child.value, &child_parents) {
                marks.push(mark);
                continue;
            }
            let step_if_new = steps.get(position).filter(|_| child_parents.is_empty());
            let child_deletion =
                step_if_new.and_then(|step| deletions_by_step.get_or_init(|| by_step(&deleted)).get(step)).copied();
            let child_location = Location { schema: &child_schema(value, location, child.key), key: child.key };
            marks.push(self.mark_value(child.value, &child_parents, child_location, child_deletion));
        }

        // A child that is back is not deleted. Of several deletions of one step, the first counts.
        let mut seen: FxHashSet<&Step> = steps.iter().collect();
        let deleted = deleted.iter().filter(|child| seen.insert(&child.step)).cloned().collect();
        Mark::ByChild(Arc::new(ChildMarks { own_change, children: marks, deleted }))
    }

    /// The last change to a field that differs from the first parent's.
    fn field_change(
        &self,
        value: &Value,
        parents: &[ParentValue],
        deletion: Option<EarlierDeletion>,
    ) -> Arc<FieldChange> {
        let mut parent_fields = parents
            .iter()
            .filter(|parent| parent.value.is_field())
            .filter_map(|parent| Some((parent.value, parent.mark.own_change()?)));
        if let Some((_, change)) = parent_fields.clone().find(|(old_value, _)| *old_value == value) {
            return change.clone();
        }
        let previous = match (parent_fields.next(), deletion) {
            (Some((_, change)), _) if self.is_ignored => return change.clone(),
            (Some((old_value, change)), _) if self.options.keeps_log => {
                Some(PreviousState { change: change.clone(), value: Some(old_value.clone()) })
            }
            (None, Some(EarlierDeletion { commit, paths: DeletedPaths::Field(last_state) }))
                if self.options.keeps_log =>
            {
                Some(PreviousState { change: FieldChange::deletion(commit, last_state.clone()), value: None })
            }
            _ => None,
        };
        self.edits.set(Edits { sets_field: true, ..self.edits.get() });
        let shared = if parents.is_empty() { &self.addition } else { &self.update };
        match previous {
            Some(_) => Arc::new(FieldChange::new(Some(self.commit), shared.kind, previous)),
            None => shared.clone(),
        }
    }

    /// If the field is a text that no parent has, its change with the commit of each line.
    fn by_line(
        &self,
        change: Arc<FieldChange>,
        value: &Value,
        parents: &[ParentValue],
        location: Location,
    ) -> Arc<FieldChange> {
        let Some(text) = text_of_several_lines(value) else {
            // If an ignored commit cut a text down to one line, the earlier change still has commits for its old lines.
            return if change.lines.is_empty() {
                change
            } else {
                Arc::new(FieldChange { lines: Box::default(), ..(*change).clone() })
            };
        };
        let is_folded = self.is_folded && embedded::format_of(location.key, value).is_some();
        if is_folded || parents.iter().any(|parent| parent.value == value) {
            return change;
        }
        let changed_lines_go_to =
            if self.is_ignored { ChangedLinesGoTo::EarlierCommit } else { ChangedLinesGoTo::Commit };
        with_lines(change, text, parents, self.commit, changed_lines_go_to)
    }

    /// The children that the parents had already lost, and then those that this commit deletes.
    ///
    /// With that order, a merge takes no blame for a deletion that one of its parents made.
    fn deleted_children(&self, collections: &[ParentCollection], location: Location) -> Vec<Arc<DeletedChild>> {
        let mut deleted = collections.iter().flat_map(|parent| parent.mark.deleted_children()).cloned().collect_vec();
        for parent in collections {
            let kept = parent.old_positions.iter().flatten();
            if kept.clone().count() == parent.children.len() {
                continue;
            }
            self.edits.set(Edits { deletes: true, ..self.edits.get() });
            let kept: FxHashSet<usize> = kept.copied().collect();
            for (position, step) in child_steps(parent.value, location).into_iter().enumerate() {
                if kept.contains(&position) {
                    continue;
                }
                let child = parent.children[position];
                let child_location =
                    Location { schema: &child_schema(parent.value, location, child.key), key: child.key };
                let paths = self.deleted_paths(child.value, parent.mark.child(position), child_location);
                deleted.push(Arc::new(DeletedChild { step, commit: self.commit, paths }));
            }
        }
        deleted
    }

    /// The paths of a value that this commit deletes.
    fn deleted_paths(&self, value: &Value, mark: &Mark, location: Location) -> DeletedPaths {
        if value.is_field() {
            let last_state = match mark.own_change() {
                Some(change) if self.options.keeps_log => {
                    Some(PreviousState { change: change.clone(), value: Some(value.clone()) })
                }
                _ => None,
            };
            return DeletedPaths::Field(last_state);
        }
        let mut paths = Vec::new();
        for (position, (step, child)) in child_steps(value, location).into_iter().zip(children_of(value)).enumerate() {
            let child_location = Location { schema: &child_schema(value, location, child.key), key: child.key };
            paths.push((step, self.deleted_paths(child.value, mark.child(position), child_location)));
        }
        DeletedPaths::Collection { children: paths, deleted_before: mark.deleted_children().to_vec() }
    }
}

impl EarlierDeletion<'_> {
    /// The children of the deleted value. They stay deleted if it comes back without them.
    fn children(self) -> Vec<Arc<DeletedChild>> {
        let DeletedPaths::Collection { children, deleted_before } = self.paths else { return Vec::new() };
        let with_the_value =
            children.iter().cloned().map(|(step, paths)| DeletedChild { step, commit: self.commit, paths });
        with_the_value.map(Arc::new).chain(deleted_before.iter().cloned()).collect()
    }
}

/// What each of these children was before it was deleted. Of several deletions of one step, the last counts.
fn by_step(deleted: &[Arc<DeletedChild>]) -> FxHashMap<&Step, EarlierDeletion<'_>> {
    deleted.iter().map(|child| (&child.step, EarlierDeletion { commit: child.commit, paths: &child.paths })).collect()
}

impl<'a> ParentCollection<'a> {
    fn pair(parent: ParentValue<'a>, new_value: &Value, new_children: &[Child], location: Location) -> Self {
        let children = children_of(parent.value);
        let old_positions = match parent.value.as_list() {
            Some(items) => pair_items(items, new_value.items(), location.schema, location.key).old_of,
            None => pair_sorted_keys(&children, new_children),
        };
        ParentCollection { value: parent.value, mark: parent.mark, children, old_positions }
    }

    /// This parent's version of the new value's child at a position.
    fn old_child(&self, new_position: usize) -> Option<ParentValue<'a>> {
        let position = self.old_positions[new_position]?;
        Some(ParentValue { value: self.children[position].value, mark: self.mark.child(position) })
    }
}

/// For each new child, the position of the old one with the same key. Both lists are sorted by key.
pub fn pair_sorted_keys(old: &[Child], new: &[Child]) -> Vec<Option<usize>> {
    let joined = new.iter().merge_join_by(old.iter().enumerate(), |new, (_, old)| new.key.cmp(old.key));
    joined.filter(|pair| pair.has_left()).map(|pair| pair.right().map(|(position, _)| position)).collect()
}

/// The first parent's mark, if that parent has the same value.
fn unchanged_mark(value: &Value, parents: &[ParentValue]) -> Option<Mark> {
    let first = parents.first()?;
    (first.value == value).then(|| first.mark.clone())
}

/// Whether both are maps or both are lists, with the same tag, or else `old` has lost all of its children.
pub fn has_comparable_children(old: &Value, new: &Value) -> bool {
    (old.same_collection(new) && old.tag() == new.tag()) || (new.is_field() && !old.is_field())
}

/// A value's children, in the order of [`ChildMarks::children`].
pub fn children_of(value: &Value) -> Vec<Child<'_>> {
    match value.as_map() {
        Some(map) => map.sorted().map(|(key, value)| Child { key, value }).collect(),
        None => value.items().iter().map(|value| Child { key: "", value }).collect(),
    }
}

/// The step to each of a value's children, in the same order.
fn child_steps(value: &Value, location: Location) -> Vec<Step> {
    match value.data() {
        ValueData::Map(map) => map.sorted().map(|(key, _)| Step::Key(key.clone())).collect(),
        _ => name_items(value.items(), location.schema, location.key).into_iter().map(|name| name.stable).collect(),
    }
}

/// The schema of a map's entry. The items of a list have the list's own schema.
fn child_schema(value: &Value, location: Location, key: &str) -> Schema {
    if value.as_map().is_some() { location.schema.field(key) } else { location.schema.clone() }
}
