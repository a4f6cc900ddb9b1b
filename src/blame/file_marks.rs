//! The marks of all resources in one version of a file. This is what the cache stores.

use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::mark::Mark;
use super::marker::{Marker, ParentValue};
use super::subtree_moves::mark_through_moves;
use crate::base::Oid;
use crate::resource::{Resource, ResourceRef};
use crate::unit::ResourceLineage;

/// What history says of one version of a file.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct FileMarks {
    /// The blob that was marked. If this version does not parse, it is that of an earlier version.
    pub blob: Option<Oid>,
    /// The marks of each resource, in the order written.
    pub resources: Vec<ResourceMarks>,
    /// The resources that earlier versions had, and this one lacks.
    pub removed: Vec<RemovedResource>,
}

/// What history says of one resource.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResourceMarks {
    pub mark: Mark,
    pub lineage: Arc<ResourceLineage>,
}

/// A resource that was deleted from a file, or moved out of it.
#[derive(Clone, Serialize, Deserialize)]
pub struct RemovedResource {
    pub resource_ref: ResourceRef,
    /// The commit that removed it.
    pub commit: Oid,
}

/// A resource as a parent commit has it, perhaps under another name or in another file.
#[derive(Clone)]
pub struct ParentResource {
    pub resource: Resource,
    pub marks: ResourceMarks,
}

impl FileMarks {
    /// These marks, with an entry for each of the version's resources.
    ///
    /// A version at which a limited walk stops has no entries at first. It gets marks that name no commit.
    pub fn filled_in(self: &Arc<FileMarks>, resources: &[Resource]) -> Arc<FileMarks> {
        if self.resources.len() == resources.len() {
            return self.clone();
        }
        let unknown = resources.iter().map(ResourceMarks::older_than_limit);
        Arc::new(FileMarks { resources: unknown.collect(), ..(**self).clone() })
    }
}

impl ResourceMarks {
    /// The marks of a resource that is older than the versions that the walk was limited to.
    pub fn older_than_limit(resource: &Resource) -> ResourceMarks {
        let lineage = Arc::new(ResourceLineage::fresh(&resource.resource_ref));
        ResourceMarks { mark: Mark::older_than_limit(), lineage }
    }

    /// Marks a resource, given what it was in each parent that has it.
    pub fn new(marker: &Marker, resource: &Resource, parents: &[&ParentResource]) -> ResourceMarks {
        let name = &resource.resource_ref;
        let lineage = match parents.first() {
            Some(parent) if parent.resource.resource_ref == *name => parent.marks.lineage.clone(),
            Some(parent) => Arc::new(parent.marks.lineage.renamed(&parent.resource.resource_ref, name)),
            None => Arc::new(ResourceLineage::fresh(name)),
        };
        let values =
            parents.iter().map(|parent| ParentValue { value: &parent.resource.value, mark: &parent.marks.mark });
        ResourceMarks { mark: mark_through_moves(marker, resource, &values.collect_vec()), lineage }
    }
}
