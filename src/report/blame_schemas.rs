//! Folds the schema of a CustomResourceDefinition, which may have thousands of fields, into one row of a table.

use itertools::Itertools;

use super::blame_rows::{BlameRow, flag};
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::resource::FieldPath;

/// A schema of fewer fields is not worth folding.
const LEAST_FIELDS: usize = 10;
/// The depths of `spec.versions[].schema.openAPIV3Schema`, and of the older `spec.validation.openAPIV3Schema`.
const SCHEMA_DEPTHS: [usize; 2] = [5, 3];

/// The rows for some fields of a resource. The row of a schema has the field that was set last.
///
/// Overrides, pins, uncommitted edits and deletions keep their own rows.
pub fn rows_with_schemas_folded<'a>(
    blame: &Blame,
    resource: &BlamedResource,
    fields: &[&'a BlamedField],
) -> Vec<BlameRow<'a>> {
    if resource.resource_ref.name.as_ref().is_none_or(|name| &*name.kind != "CustomResourceDefinition") {
        return BlameRow::all(fields.iter().copied()).collect();
    }
    let may_fold =
        |field: &&BlamedField| field.value.is_some() && !field.commit.is_zero() && flag(resource, field).is_empty();
    let mut rows = Vec::new();
    for (_, group) in &fields.iter().copied().chunk_by(|field| schema_around(&field.field_path).map(FieldPath::id)) {
        let group = group.collect_vec();
        let (folded, listed): (Vec<_>, Vec<_>) = group.iter().copied().partition(may_fold);
        let one_for_each_commit = folded.iter().copied().unique_by(|field| field.chosen_in());
        if let Some(schema) = schema_around(&group[0].field_path)
            && folded.len() >= LEAST_FIELDS
            && let Some(field) = one_for_each_commit.max_by_key(|field| blame.time_of(field.chosen_in()))
        {
            rows.push(BlameRow { field, field_path: schema, field_count: folded.len() });
            rows.extend(BlameRow::all(listed));
        } else {
            rows.extend(BlameRow::all(group));
        }
    }
    rows
}

fn schema_around(field_path: &FieldPath) -> Option<&FieldPath> {
    field_path.ancestors().find(|place| SCHEMA_DEPTHS.contains(&place.depth()) && place.field() == "openAPIV3Schema")
}
