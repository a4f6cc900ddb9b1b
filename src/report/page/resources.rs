//! Finds the page's fields for a place in a resource.

use rustc_hash::FxHashMap;

use crate::blame::BlamedResource;
use crate::resource::{FieldPath, ResourceRef};
use crate::tree::PathId;

/// The resources that the page has, by their names, in which files are named from the root.
pub type PageResources<'a> = FxHashMap<&'a ResourceRef, PageResource<'a>>;

/// Where in the page's data the fields of a resource are.
pub struct PageResource<'a> {
    /// The position of its file.
    pub file: usize,
    /// The position of its first field among the file's. The others follow in the blame's order.
    pub first_field: usize,
    pub blamed: &'a BlamedResource,
}

impl PageResource<'_> {
    /// The positions of the fields that the resource has at, below or above a path.
    pub fn present_fields_at(&self, path: &FieldPath) -> Vec<usize> {
        self.named_by(path, 0..self.present_count()).collect()
    }

    /// The positions of the fields that the resource lacks at or below a path.
    pub fn absent_fields_at(&self, path: &FieldPath) -> Vec<usize> {
        let fields = &self.blamed.fields;
        let absent = self.present_count()..fields.len();
        self.named_by(path, absent.filter(|&index| fields[index].field_path.depth() >= path.depth())).collect()
    }

    fn present_count(&self) -> usize {
        self.blamed.fields.partition_point(|field| field.value.is_some())
    }

    /// Keeps those of the resource's fields that agree with a path, whose list items may go by other names.
    fn named_by(&self, path: &FieldPath, indices: impl Iterator<Item = usize>) -> impl Iterator<Item = usize> {
        let spellings = [path.storage_path(), path.current_storage_path()];
        let agrees =
            move |index: &usize| spellings.iter().any(|path| self.blamed.fields[*index].field_path.agrees_with(path));
        indices.filter(agrees).map(|index| self.first_field + index)
    }
}

/// The positions of a resource's fields among its file's, by each path that leads to them.
pub struct FieldIndex(FxHashMap<PathId, Vec<usize>>);

impl FieldIndex {
    pub fn of(resource: &PageResource) -> FieldIndex {
        let mut positions = FxHashMap::<_, Vec<_>>::default();
        for (field, position) in resource.blamed.fields.iter().zip(resource.first_field..) {
            for path in field.field_path.ancestors() {
                positions.entry(path.id()).or_default().push(position);
            }
        }
        FieldIndex(positions)
    }

    /// The fields at or below a path.
    pub fn within(&self, path: &FieldPath) -> &[usize] {
        self.0.get(&path.id()).map_or(&[], Vec::as_slice)
    }
}
