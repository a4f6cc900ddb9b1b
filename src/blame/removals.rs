//! Finds the resources that history has removed from a file, alone or with the file, and what they last were.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blamed_resource::blamed_removed_resource;
use super::file_group::ResourceToBlame;
use super::file_marks::{ParentResource, RemovedResource};
use super::mark::DeletedField;
use super::marker::Marker;
use super::outcome::BlamedResource;
use super::version_reader::VersionReader;
use super::walk::{FileToWalk, Walker};
use crate::base::Oid;
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::ResourceRef;

/// A resource that a commit took out of its file.
pub struct Removal {
    pub commit: Oid,
    /// The parent of that commit that had the resource, and its position in the file there.
    parent: Oid,
    position: usize,
    pub last: ParentResource,
}

impl Removal {
    /// Every field that the resource has had, with the commit that deleted it.
    pub fn deleted_fields(&self, walker: &Walker) -> Vec<DeletedField> {
        Marker::new(self.commit, &walker.options).deleted_fields(&self.last.resource, &self.last.marks.mark)
    }
}

/// The `wanted` ones among the resources that a file has had, and lacks in the tip.
pub fn removals(walker: &Walker, file: FileToWalk, wanted: &dyn Fn(&ResourceRef) -> bool) -> Result<Vec<Removal>> {
    let mut removed = walker.marks_at_tip(file)?.removed.clone();
    if let Some(commit) = walker.deletion_of(file.path)? {
        for parent in walker.parents_of(commit, file.path)? {
            let (resources, earlier) = walker.resources_at(parent, file)?;
            let names = resources.into_iter().map(|old| old.resource.resource_ref);
            removed
                .extend(earlier.into_iter().chain(names.map(|resource_ref| RemovedResource { resource_ref, commit })));
        }
    }
    removed.retain(|removed| wanted(&removed.resource_ref));

    let mut removals = Vec::new();
    let by_commit = removed.iter().unique_by(|removed| &removed.resource_ref).sorted_by_key(|removed| removed.commit);
    for (commit, removed) in &by_commit.chunk_by(|removed| removed.commit) {
        let mut names: FxHashSet<_> = removed.map(|removed| &removed.resource_ref).collect();
        for parent in walker.parents_of(commit, file.path)? {
            for (position, last) in walker.resources_at(parent, file)?.0.into_iter().enumerate() {
                if names.remove(&last.resource.resource_ref) {
                    removals.push(Removal { commit, parent, position, last });
                }
            }
        }
    }
    Ok(removals)
}

/// Each resource that the tip has in a file, as if the work tree's edits had removed it.
pub fn uncommitted_removals(walker: &Walker, file: FileToWalk) -> Result<Vec<Removal>> {
    let resources = walker.resources_at(walker.tip, file)?.0.into_iter().enumerate();
    Ok(resources
        .map(|(position, last)| Removal { commit: Oid::UNCOMMITTED, parent: walker.tip, position, last })
        .collect())
}

/// Blames the `wanted` resources that were deleted under `scope`, and are none of `today`'s. A resource that was
/// renamed or moved was not deleted.
pub fn blame_removed(
    repo: &Repo,
    walker: &Walker,
    scope: &str,
    today: &[ResourceToBlame],
    wanted: &dyn Fn(&ResourceRef) -> bool,
) -> Result<Vec<BlamedResource>> {
    let known: FxHashSet<_> = today.iter().map(|resource| &resource.resource_ref).collect();
    let is_wanted = |name: &ResourceRef| !known.contains(name) && wanted(name);
    let readers: FxHashMap<&str, VersionReader> = (today.iter())
        .filter_map(|resource| Some((&*resource.resource_ref.file, VersionReader::of(resource.place?.file)?)))
        .collect();
    let mut blamed = Vec::new();
    for path in walker.paths_under(scope)? {
        let of_format = || FormatRegistry::of_repo(repo).of(&path).map(VersionReader::opening_embedded);
        let Some(reader) = readers.get(&*path).copied().or_else(of_format) else { continue };
        for removal in removals(walker, FileToWalk { path: &path, reader, version_limit: None }, &is_wanted)? {
            if !walker.has_moved(removal.parent, removal.commit, &path, removal.position)? {
                blamed.push(blamed_removed_resource(&removal.last, &removal.deleted_fields(walker)));
            }
        }
    }
    Ok(blamed)
}
