//! Looks up in a blame what was once at a path that is now absent.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::outcome::{Blame, BlamedField, BlamedResource};
use crate::resource::{FieldPath, ResourceRef};

/// The resources of one directory in a blame, both today's and the removed ones, indexed by name.
pub struct DeletedFields<'a> {
    resources: FxHashMap<ResourceKey, &'a BlamedResource>,
}

/// A way in which a resource of another directory is recognized.
#[derive(PartialEq, Eq, Hash)]
enum ResourceKey {
    Ref(ResourceRef),
    /// Environments often differ in their namespace, and in their files' names.
    KindAndName(String, String),
}

impl ResourceKey {
    /// The keys of a resource, the surest first.
    fn all_of(resource_ref: &ResourceRef) -> impl Iterator<Item = ResourceKey> + use<> {
        let by_name = resource_ref
            .name
            .as_ref()
            .map(|name| ResourceKey::KindAndName(name.kind.to_string(), name.name.to_string()));
        std::iter::once(ResourceKey::Ref(resource_ref.clone())).chain(by_name)
    }
}

impl<'a> DeletedFields<'a> {
    /// Indexes the resources under `dir`. They are then asked for with their files named from there.
    pub fn new(blame: &'a Blame, dir: &str) -> Self {
        let removed_at = |resource: &BlamedResource| {
            resource.fields.iter().filter_map(|field| blame.commits.get(&field.commit)?.timestamp()).max()
        };
        let newest_removed_first = blame.removed.iter().sorted_by_cached_key(|resource| Reverse(removed_at(resource)));
        let mut resources = FxHashMap::default();
        for resource in blame.resources.iter().chain(newest_removed_first) {
            let Some(name) = resource.resource_ref.below(dir) else { continue };
            for key in std::iter::once(&name).chain(&resource.base_ref).flat_map(ResourceKey::all_of) {
                resources.entry(key).or_insert(resource);
            }
        }
        DeletedFields { resources }
    }

    /// The absent fields at or below a path, with their resource. None if the blame knows of none.
    pub fn at(
        &self,
        resource_ref: &ResourceRef,
        field_path: &FieldPath,
    ) -> Option<(&'a BlamedResource, Vec<&'a BlamedField>)> {
        let resource = *ResourceKey::all_of(resource_ref).find_map(|key| self.resources.get(&key))?;
        let spellings = [field_path.storage_path(), field_path.current_storage_path()];
        let is_at_path = |field: &&BlamedField| {
            field.field_path.depth() >= field_path.depth()
                && spellings.iter().any(|path| field.field_path.agrees_with(path))
        };
        let absent = resource.fields.iter().rev().take_while(|field| field.value.is_none());
        let mut fields = absent.filter(is_at_path).collect_vec();
        fields.reverse();
        (!fields.is_empty()).then_some((resource, fields))
    }
}
