//! Looks up in a blame who last changed anything at or below a path.

use rustc_hash::FxHashMap;

use super::outcome::{Blame, BlamedResource};
use crate::git::CommitInfo;
use crate::resource::{FieldPath, ResourceRef};

/// A blame whose resources are indexed by name.
pub struct LastSetters<'a> {
    blame: &'a Blame,
    resources: FxHashMap<ResourceRef, &'a BlamedResource>,
}

impl<'a> LastSetters<'a> {
    /// Indexes the resources under `dir`. They are then asked for with their files named from there.
    pub fn new(blame: &'a Blame, dir: &str) -> Self {
        let by_name = blame.resources.iter().filter_map(|resource| Some((resource.resource_ref.below(dir)?, resource)));
        LastSetters { blame, resources: by_name.collect() }
    }

    /// The newest commit that set any field at or below a path of a resource.
    pub fn last(&self, resource_ref: Option<&ResourceRef>, field_path: &FieldPath) -> Option<CommitInfo> {
        let resource = self.resources.get(resource_ref?)?;
        let spellings = [field_path.storage_path(), field_path.current_storage_path()];
        let fields =
            resource.fields.iter().filter(|field| spellings.iter().any(|path| field.field_path.agrees_with(path)));
        let commits = fields.filter_map(|field| self.blame.commits.get(&field.commit));
        commits.max_by_key(|commit| commit.timestamp()).cloned()
    }
}
