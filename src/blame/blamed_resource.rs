//! Makes a blamed resource from two sources. Its marks say which commit set each field, and its provenance says where
//! the value came from and whether it is protected.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use thin_vec::ThinVec;

use super::file_group::ResourceToBlame;
use super::file_marks::{ParentResource, ResourceMarks};
use super::mark::{ChangeKind, DeletedField, FieldChange, FieldChanges};
use super::outcome::{BlamedField, BlamedResource, PastValue};
use super::text_lines::{BlamedLines, blamed_lines};
use super::version_reader::VersionReader;
use crate::base::Oid;
use crate::format::embedded;
use crate::resource::{Field, FieldPath, Masking, ResourceRef, Substitution, fields, substitutions};
use crate::tree::{Path, Value};
use crate::unit::{FieldProvenance, ResourceLineage, ValueOrigin};

/// A blamed resource, which may be incomplete if the walk was limited.
pub struct Attributed {
    pub resource: BlamedResource,
    /// The positions of the fields that are older than the versions that were walked. Their commits are wrong.
    pub older_than_limit: Vec<usize>,
    /// The positions of the absences whose deletion is not in the marks.
    pub never_deleted: Vec<usize>,
}

/// Blames a resource's fields. An absence whose deletion is not in the marks is blamed on `absent_since`.
pub fn join_marks_and_provenance(
    resource: &ResourceToBlame,
    marks: Option<&ResourceMarks>,
    absent_since: Oid,
) -> Attributed {
    let provenance = resource.provenance;
    let changes = match (marks, &provenance.value) {
        (Some(marks), Some(value)) => {
            let schema = resource.group.provenance.catalog.schema(resource.resource_ref.name.as_ref());
            marks.mark.field_changes(value, &FieldPath::root(schema))
        }
        _ => FieldChanges::default(),
    };
    join_changes(resource, marks, &changes, absent_since)
}

/// Blames a resource that was deleted from its base, given the fields that it has had.
pub fn join_deletion_and_provenance(resource: &ResourceToBlame, deleted: Vec<DeletedField>, commit: Oid) -> Attributed {
    join_changes(resource, None, &FieldChanges { present: Vec::new(), deleted }, commit)
}

/// Blames a resource of which only history knows, given what it last was and the fields that it has had.
pub fn blamed_removed_resource(last: &ParentResource, deleted: &[DeletedField]) -> BlamedResource {
    let resource_ref = &last.resource.resource_ref;
    let blamed_deletion = |field: &DeletedField| BlamedField {
        missing_from_depth: Some(field.missing_from_depth),
        commit: field.change.commit.unwrap_or(Oid::UNCOMMITTED),
        past: past_values(resource_ref, &field.field_path, &field.change).into(),
        ..BlamedField::absent(field.field_path.clone())
    };
    BlamedResource {
        resource_ref: resource_ref.clone(),
        base_ref: None,
        lineage: ResourceLineage::clone(&last.marks.lineage),
        unit: None,
        apply_time: Vec::new(),
        fields: deleted.iter().map(blamed_deletion).collect(),
    }
}

fn join_changes(
    resource: &ResourceToBlame,
    marks: Option<&ResourceMarks>,
    changes: &FieldChanges,
    absent_since: Oid,
) -> Attributed {
    let provenance = resource.provenance;
    let mut fields = Vec::with_capacity(provenance.fields.len() + changes.deleted.len());
    let (mut older_than_limit, mut never_deleted) = (Vec::new(), Vec::new());
    for_each_field(resource, changes, |field, change| {
        if change.is_none() && field.field.value.is_none() {
            never_deleted.push(fields.len());
        }
        if change.is_some_and(FieldChange::is_older_than_limit) {
            older_than_limit.push(fields.len());
        }
        fields.push(blamed_field(resource, field, change, absent_since));
    });
    name_rewrites(resource, &mut fields);
    let resource = BlamedResource {
        resource_ref: resource.resource_ref.clone(),
        base_ref: provenance.base_ref.clone(),
        lineage: lineage(resource, marks),
        unit: resource.group.unit.clone(),
        apply_time: provenance.value.as_ref().map(substitutions_by_target).unwrap_or_default(),
        fields,
    };
    Attributed { resource, older_than_limit, never_deleted }
}

/// Gives each field that is as the base has it the last rewrite that wrote its value, if any did.
fn name_rewrites(resource: &ResourceToBlame, blamed: &mut [BlamedField]) {
    let base = resource.group.unit.as_ref().and_then(|unit| unit.base.as_ref());
    let (Some(base), Some(value)) = (base, &resource.provenance.value) else { return };
    let schema = || resource.group.provenance.catalog.schema(resource.resource_ref.name.as_ref());
    let beside = |other: &Value| fields(Some((value, None)), Some(other), FieldPath::root(schema()));
    for step in base.rewrite_steps(&resource.provenance.lineage.id) {
        for ((field, before), after) in blamed.iter_mut().zip(beside(&step.before)).zip(beside(&step.after)) {
            let is_its_value = after.other_value == field.value && before.other_value != field.value;
            if field.equals_base && !field.origin.protected && is_its_value {
                field.rewrite = Some(Box::new(step.rewrite.clone()));
            }
        }
    }
}

/// Visits each field with its last change: first those that the resource or its base has, and then the deleted fields
/// of which only history knows.
fn for_each_field(
    resource: &ResourceToBlame,
    changes: &FieldChanges,
    mut visit: impl FnMut(&FieldProvenance, Option<&FieldChange>),
) {
    let fields = &resource.provenance.fields;
    let mut deleted_by_path = FxHashMap::default();
    let has_absences = fields.len() > changes.present.len();
    if has_absences {
        deleted_by_path
            .extend(changes.deleted.iter().enumerate().map(|(index, deleted)| (deleted.field_path.id(), index)));
    }
    let mut visited_deletions = FxHashSet::default();
    for (position, field) in fields.iter().enumerate() {
        if field.missing_root().is_some()
            && let Some(&index) = deleted_by_path.get(&field.field.field_path.id())
        {
            visited_deletions.insert(index);
            visit(field, Some(&changes.deleted[index].change));
        } else {
            visit(field, changes.present.get(position).and_then(Option::as_deref));
        }
    }
    for (index, deleted) in changes.deleted.iter().enumerate() {
        if !visited_deletions.contains(&index) {
            visit(&provenance_of_deleted(resource, deleted), Some(&deleted.change));
        }
    }
}

/// The provenance of a deleted field that the base lacks too. It has no pin, because there is nothing to protect.
fn provenance_of_deleted(resource: &ResourceToBlame, deleted: &DeletedField) -> FieldProvenance {
    let field = Field {
        field_path: deleted.field_path.clone(),
        value: None,
        other_value: None,
        offset: None,
        position: 0,
        other_position: None,
        missing_from_depth: Some(deleted.missing_from_depth),
    };
    let has_base = resource.group.unit.as_ref().is_some_and(|unit| unit.base.is_some());
    let origin = match resource.group.provenance.record_indexes.first() {
        Some(records) if has_base => {
            records.recorded(&resource.provenance.lineage.id, &field).unwrap_or(&records.inherited).clone()
        }
        _ => ValueOrigin::HAND_EDIT,
    };
    FieldProvenance { field, origin, pin: None }
}

fn blamed_field(
    resource: &ResourceToBlame,
    provenance: &FieldProvenance,
    change: Option<&FieldChange>,
    absent_since: Oid,
) -> BlamedField {
    let field = &provenance.field;
    let is_present = field.value.is_some();
    let (default_kind, default_commit) =
        if is_present { (ChangeKind::Added, Oid::UNCOMMITTED) } else { (ChangeKind::Deleted, absent_since) };
    BlamedField {
        field_path: field.field_path.clone(),
        value: field.value.clone(),
        line: resource.line_of(field),
        missing_from_depth: if is_present { None } else { field.missing_from_depth },
        was_never_there: false,
        kind: change.map_or(default_kind, |change| change.kind),
        commit: change.and_then(|change| change.commit).unwrap_or(default_commit),
        text_lines: change.and_then(|change| lines_of_text(resource, field, change)).unwrap_or_default().into(),
        origin: provenance.origin.clone(),
        pin: provenance.pin.clone(),
        equals_base: is_present && field.value == field.other_value,
        base_value: field.other_value.as_ref().filter(|&base| Some(base) != field.value.as_ref()).cloned(),
        rewrite: None,
        past: change
            .map(|change| past_values(&resource.resource_ref, &field.field_path, change).into())
            .unwrap_or_default(),
        moves: change.map(|change| change.moves.as_slice().into()).unwrap_or_default(),
        hops: ThinVec::new(),
        places: None,
    }
}

/// The commits of a text's lines. Configuration that has stayed in its string for the sake of speed has none.
fn lines_of_text(resource: &ResourceToBlame, field: &Field, change: &FieldChange) -> Option<Vec<BlamedLines>> {
    if change.lines.is_empty() {
        return None;
    }
    let (file, value) = (resource.place?.file, field.value.as_ref()?);
    let is_folded = VersionReader::of(file)?.folds_embedded();
    if is_folded && embedded::format_of(field.field_path.field(), value).is_some() {
        return None;
    }
    Some(blamed_lines(change, value.text()?, file.parsed().zip(field.offset)))
}

/// The states that a field had before a change, newest first.
fn past_values(resource: &ResourceRef, path: &FieldPath, mut change: &FieldChange) -> Vec<PastValue> {
    let mut past = Vec::new();
    let mut former_path = change.moves.last().map(|oldest| &oldest.from);
    while let Some(previous) = &change.previous {
        change = &previous.change;
        former_path = change.moves.last().map(|oldest| &oldest.from).or(former_path);
        if let Some(commit) = change.commit {
            let value = previous.value.as_ref().map(|value| match former_path {
                Some(former_path) => masked_if_only_secret_at(resource, former_path, path, value),
                None => value.clone(),
            });
            past.push(PastValue { value, kind: change.kind, commit, moves: change.moves.clone() });
        }
    }
    past
}

/// Outputs mask a field's values by the path that it has today. This masks one that is secret only by its former path.
fn masked_if_only_secret_at(resource: &ResourceRef, former_path: &FieldPath, path: &FieldPath, value: &Value) -> Value {
    let is_masked_today = Masking::Full.value(resource, path, value) != *value;
    if is_masked_today { value.clone() } else { Masking::Full.value(resource, former_path, value) }
}

/// Joins the aliases that the resource's unit and its history know. The id is from history unless the base has it.
fn lineage(resource: &ResourceToBlame, marks: Option<&ResourceMarks>) -> ResourceLineage {
    let mut lineage = resource.provenance.lineage.clone();
    if let Some(marks) = marks {
        lineage.aliases = lineage.aliases.iter().chain(&marks.lineage.aliases).unique().cloned().collect();
        if resource.provenance.base_ref.is_none() {
            lineage.id = marks.lineage.id.clone();
        }
    }
    lineage
}

/// An object's apply-time substitutions, each with the path that it fills. Faulty ones are left out.
fn substitutions_by_target(object: &Value) -> Vec<(Path, Substitution)> {
    let all = substitutions(object).into_iter().flatten();
    all.filter_map(|substitution| Some((substitution.target_in(object).ok()?, substitution))).collect()
}
