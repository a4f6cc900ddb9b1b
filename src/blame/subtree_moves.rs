//! Gives a subtree that a commit moved within its resource the marks that it had at its old path.

use std::sync::Arc;

use itertools::Itertools;

use super::mark::{ChildMarks, FieldChange, FieldMove, Mark};
use super::marker::{Location, Marker, ParentValue, children_of};
use super::subtree_matching::{MovedSubtree, OldSubtree, moved_subtrees};
use crate::base::Oid;
use crate::resource::Resource;
use crate::tree::Value;

/// Marks a resource. A field that no parent has at its path with its value may keep the change from another path.
pub fn mark_through_moves(marker: &Marker, resource: &Resource, parents: &[ParentValue]) -> Mark {
    let (mut mark, edits) = marker.mark(resource, parents);
    // In a merge, one parent may have moved a subtree in which the other has changed a field.
    let may_be_destination = edits.adds_subtree || edits.sets_field && parents.len() > 1;
    if !edits.deletes || !may_be_destination {
        return mark;
    }
    let schema = marker.options.catalog.schema(resource.resource_ref.name.as_ref());
    for parent in parents {
        for MovedSubtree { old, new } in moved_subtrees(*parent, &resource.value, &schema) {
            let old_mark = if marker.options.keeps_log { with_move(&old, marker.commit) } else { old.mark.clone() };
            let source = ParentValue { value: &old.value, mark: &old_mark };
            let moved = marker.mark_value(new.value, &[source], Location { schema: &new.schema, key: new.key }, None);
            replace_at(&mut mark, &resource.value, &new.positions, |in_place| {
                combine(new.value, in_place, &moved, marker.commit)
            });
        }
    }
    mark
}

/// A subtree's mark, in which the change of each field tells that `commit` moved the field from its path.
fn with_move(old: &OldSubtree, commit: Oid) -> Mark {
    if old.value.is_field() {
        let Some(change) = old.mark.own_change() else { return old.mark.clone() };
        let mut change = FieldChange::clone(change);
        change.moves.insert(0, FieldMove { commit, from: old.path.clone() });
        let (own_change, deleted) = (Some(Arc::new(change)), old.mark.deleted_children().to_vec());
        return Mark::ByChild(Arc::new(ChildMarks { own_change, children: Vec::new(), deleted }));
    }
    let children = old.children().iter().map(|child| with_move(child, commit)).collect();
    Mark::ByChild(Arc::new(ChildMarks { own_change: None, children, deleted: old.mark.deleted_children().to_vec() }))
}

/// Replaces the mark of the subtree that `positions` lead to. `mark` is that of `value`.
fn replace_at(mark: &mut Mark, value: &Value, positions: &[usize], replace: impl FnOnce(&Mark) -> Mark) {
    let Some((&position, rest)) = positions.split_first() else {
        *mark = replace(mark);
        return;
    };
    if let Mark::Whole(_) = mark {
        let children = vec![mark.clone(); value.entries().len() + value.items().len()];
        *mark = Mark::ByChild(Arc::new(ChildMarks { own_change: None, children, deleted: Vec::new() }));
    }
    let child = match value.as_map() {
        Some(map) => map.sorted().nth(position).map(|(_, child)| child),
        None => value.items().get(position),
    };
    if let (Mark::ByChild(marks), Some(child)) = (mark, child)
        && let Some(child_mark) = Arc::make_mut(marks).children.get_mut(position)
    {
        replace_at(child_mark, child, rest, replace);
    }
}

/// The mark `in_place`, but with the change from `moved` for each field that it blames on `commit`.
fn combine(value: &Value, in_place: &Mark, moved: &Mark, commit: Oid) -> Mark {
    if let Some(change) = in_place.own_change() {
        return if change.commit == Some(commit) { moved.clone() } else { in_place.clone() };
    }
    let children = children_of(value).into_iter().enumerate();
    let children =
        children.map(|(position, child)| combine(child.value, in_place.child(position), moved.child(position), commit));
    let deleted = in_place.deleted_children().iter().chain(moved.deleted_children()).unique_by(|child| &child.step);
    let (children, deleted) = (children.collect(), deleted.cloned().collect());
    Mark::ByChild(Arc::new(ChildMarks { own_change: None, children, deleted }))
}
