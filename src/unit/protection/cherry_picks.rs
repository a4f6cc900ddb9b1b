//! What looks like an edit of ours, but came from the branch that is being merged.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::UnitPath;
use crate::resource::{Field, FieldPath, ResourceRef, Snapshot, fields};
use crate::tree::{PathId, Value};
use crate::unit::provenance::{FieldProvenance, ResourceProvenance, UnitProvenance};

/// Our values, absences and whole files that the merged branch has had since the merge base. They are no overrides.
#[derive(Clone, Default)]
pub struct CherryPicks {
    places: FxHashMap<ResourceRef, FxHashSet<Place>>,
    files: FxHashSet<UnitPath>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    /// A value, by its path of keys and indices.
    Value(PathId),
    /// An absence, by its path in the base.
    Absence(PathId),
}

impl Place {
    fn of(field: &Field) -> Place {
        match field.value {
            Some(_) => Place::Value(field.field_path.index_path().id()),
            None => Place::Absence(field.field_path.id()),
        }
    }
}

impl CherryPicks {
    /// Adds what some files of ours share with one version of them on the merged branch.
    pub fn add_version(&mut self, provenance: &UnitProvenance, ours: &Snapshot, theirs: &Snapshot) {
        for file in ours.files.values() {
            if theirs.files.values().any(|their_file| their_file.blob == file.blob) {
                self.files.insert(file.path.clone());
            }
        }
        let their_values = theirs.resources().map(|(_, resource)| &resource.value).collect_vec();
        for ((_, resource), paired) in ours.resources().zip(ours.match_from(theirs).old_of) {
            if let (Some(resource), Some(paired)) = (provenance.resource(&resource.resource_ref), paired) {
                let root = FieldPath::root(provenance.catalog.schema(resource.resource_ref.name.as_ref()));
                self.add_resource(resource, their_values[paired], &root);
            }
        }
    }

    fn add_resource(&mut self, resource: &ResourceProvenance, theirs: &Value, root: &FieldPath) {
        let beside_theirs = fields(resource.value.as_ref().map(|value| (value, None)), Some(theirs), root.clone());
        let their_fields = fields(Some((theirs, None)), resource.base_value.as_ref(), root.clone());
        let they_deleted: FxHashSet<_> =
            their_fields.iter().filter(|field| field.value.is_none()).map(|field| field.field_path.id()).collect();
        let places = self.places.entry(resource.resource_ref.clone()).or_default();
        for (position, FieldProvenance { field, origin, .. }) in resource.fields.iter().enumerate() {
            // What a command of ours wrote has a record, and is ours whatever it equals.
            if !origin.protected || origin.record.is_some() {
                continue;
            }
            let is_shared = match field.value {
                Some(_) => beside_theirs.get(position).is_some_and(|paired| paired.other_value == field.value),
                None => they_deleted.contains(&field.field_path.id()),
            };
            if is_shared {
                places.insert(Place::of(field));
            }
        }
    }

    /// Whether the merged branch has had this value, or this absence.
    pub(super) fn has_field(&self, resource_ref: &ResourceRef, field: &Field) -> bool {
        self.places.get(resource_ref).is_some_and(|places| places.contains(&Place::of(field)))
    }

    /// Whether the merged branch has had this file's very bytes.
    pub(super) fn has_file(&self, file: &UnitPath) -> bool {
        self.files.contains(file)
    }
}
