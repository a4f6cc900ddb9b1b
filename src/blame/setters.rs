//! Finds who last changed something in a blame.

use rustc_hash::FxHashMap;

use super::{Blame, BlamedResource};
use crate::git::CommitInfo;
use crate::resource::{FieldPath, ResourceRef};

pub struct LastSetters<'a> {
    blame: &'a Blame,
    resources: FxHashMap<ResourceRef, &'a BlamedResource>,
}

impl<'a> LastSetters<'a> {
    /// It is asked about labels whose files are named from `dir`.
    pub fn new(blame: &'a Blame, dir: &str) -> Self {
        LastSetters {
            blame,
            resources: blame.resources.iter().filter_map(|it| Some((it.resource_ref.below(dir)?, it))).collect(),
        }
    }

    /// The newest commit to set anything at or below a place.
    pub fn last(&self, resource_ref: Option<&ResourceRef>, field_path: &FieldPath) -> Option<CommitInfo> {
        let paths = [field_path.stable(), field_path.current()];
        let inside = self
            .resources
            .get(resource_ref?)?
            .fields
            .iter()
            .filter(|it| paths.iter().any(|path| it.field_path.follows(path)));
        let infos = inside.filter_map(|field| self.blame.commits.get(&field.commit));
        infos.max_by_key(|info| info.timestamp()).cloned()
    }
}
