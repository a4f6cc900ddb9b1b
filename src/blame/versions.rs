//! The versions of a file that one walk goes through, and what it remembers of each until its children are marked.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::file_marks::{FileMarks, ParentResource, RemovedResource, ResourceMarks};
use super::history::{FileHistory, FileVersion};
use super::marker::{Marker, WalkOptions};
use super::version_reader::{ReadVersion, VersionReader};
use crate::base::Oid;
use crate::resource::{Resource, match_resources};

/// A version that a walk will go through.
pub struct PlannedVersion {
    pub version: FileVersion,
    /// For each parent of the commit, the position of the commit that made its version of the file, if it has one.
    pub parents: Vec<Option<u32>>,
    /// Its marks, if they need not be made. The walk then goes no further back, and `parents` is empty.
    pub known_marks: Option<Arc<FileMarks>>,
    /// Which of `parents` has the same blob, as one does at most merges. The blob is then not parsed again.
    identical_parent: Option<usize>,
}

/// Lists the versions that lead to `newest`, oldest first. It goes back as far as those whose marks are known.
///
/// `known_marks` is asked once about each version, newest first. It is also told how many versions are newer.
pub fn plan_versions(
    history: &FileHistory,
    path: &str,
    newest: FileVersion,
    known_marks: impl Fn(FileVersion, usize) -> Option<Arc<FileMarks>>,
) -> Vec<PlannedVersion> {
    let mut planned = Vec::new();
    let mut to_visit = BTreeMap::from([(newest.commit_position, newest)]);
    while let Some((_, version)) = to_visit.pop_last() {
        let known_marks = known_marks(version, planned.len());
        let mut parents = Vec::new();
        if known_marks.is_none() {
            for &parent in history.parents(version.commit_position) {
                parents.push(history.version_at(parent, path).filter(|version| version.blob.is_some()));
            }
        }
        to_visit.extend(parents.iter().flatten().map(|parent| (parent.commit_position, *parent)));
        planned.push(PlannedVersion {
            version,
            known_marks,
            identical_parent: parents
                .iter()
                .position(|parent| parent.is_some_and(|parent| parent.blob == version.blob)),
            parents: parents.iter().map(|parent| parent.map(|parent| parent.commit_position)).collect(),
        });
    }
    planned.reverse();
    planned
}

impl PlannedVersion {
    /// The blob that must be parsed for this version. None if a parent has the same one.
    pub fn blob_to_read(&self) -> Option<Oid> {
        if self.identical_parent.is_some() {
            return None;
        }
        self.known_marks.as_ref().and_then(|marks| marks.blob).or(self.version.blob)
    }

    /// The parsed text of the parent that has the same blob. None if there is none, or if the blob does not parse.
    pub fn text_of_identical_parent(&self, parents: &[Option<Arc<MarkedVersion>>]) -> Option<Arc<ReadVersion>> {
        let parent = parents[self.identical_parent?].as_ref()?;
        if parent.marks.blob == self.version.blob { parent.text.clone() } else { None }
    }
}

/// A version that the walk has gone through.
#[derive(Clone, Default)]
pub struct MarkedVersion {
    pub marks: Arc<FileMarks>,
    pub resources: Vec<Resource>,
    text: Option<Arc<ReadVersion>>,
    /// If this version stands in for a merge that does not parse, these are that merge's other parents.
    pub other_parents: Vec<Arc<MarkedVersion>>,
    /// Whether nothing is known of its resources, so that it may have had any value.
    is_unknown: bool,
}

impl MarkedVersion {
    /// A version that parses.
    pub fn new(text: Arc<ReadVersion>, resources: Vec<Resource>, marks: Arc<FileMarks>) -> Arc<MarkedVersion> {
        Arc::new(MarkedVersion { marks, resources, text: Some(text), ..MarkedVersion::default() })
    }

    /// A version that does not parse, and at which a limited walk stops. Its parents cannot stand in for it, so the
    /// fields of its children count as older than the limit.
    pub fn unknown(blob: Option<Oid>) -> Arc<MarkedVersion> {
        let marks = Arc::new(FileMarks { blob, ..FileMarks::default() });
        Arc::new(MarkedVersion { marks, is_unknown: true, ..MarkedVersion::default() })
    }

    /// What stands in for a version that does not parse. Its children are compared with its parents instead.
    pub fn stand_in(parents: &[Option<Arc<MarkedVersion>>]) -> Arc<MarkedVersion> {
        let mut parents = parents.iter().flatten();
        let first = parents.next().cloned().unwrap_or_default();
        let of_later_parents = parents.flat_map(|parent| std::iter::once(parent).chain(&parent.other_parents));
        let other_parents = (first.other_parents.iter().chain(of_later_parents))
            .filter(|parent| parent.marks.blob != first.marks.blob)
            .unique_by(|parent| parent.marks.blob)
            .cloned()
            .collect_vec();
        if other_parents.len() == first.other_parents.len() {
            return first;
        }
        Arc::new(MarkedVersion { other_parents, ..(*first).clone() })
    }

    /// For each resource of a child version, the resource of this version that it matches.
    fn match_with_child(&self, child_resources: &[Resource]) -> Vec<Option<ParentResource>> {
        if self.is_unknown {
            let unchanged = |resource: &Resource| {
                Some(ParentResource { resource: resource.clone(), marks: ResourceMarks::older_than_limit(resource) })
            };
            return child_resources.iter().map(unchanged).collect();
        }
        let pairing = match_resources(&self.resources.iter().collect_vec(), &child_resources.iter().collect_vec());
        pairing.old_of.iter().map(|&position| self.resource_at(position?)).collect()
    }

    fn resource_at(&self, position: usize) -> Option<ParentResource> {
        let (resource, marks) = (self.resources.get(position)?, self.marks.resources.get(position)?);
        Some(ParentResource { resource: resource.clone(), marks: marks.clone() })
    }
}

/// A version whose resources are to be marked.
pub struct NewVersion<'a> {
    /// The commit that made it.
    pub commit: Oid,
    pub blob: Option<Oid>,
    pub resources: &'a [Resource],
    /// What has read them.
    pub reader: VersionReader,
}

impl NewVersion<'_> {
    /// Marks the resources, given each parent's version.
    ///
    /// `find_moved` gets each resource's position and its match in each parent. It may put in matches from elsewhere.
    pub fn mark(
        self,
        mut parents: Vec<Option<Arc<MarkedVersion>>>,
        options: &WalkOptions,
        find_moved: impl Fn(usize, &mut [Option<ParentResource>]) -> Result<()>,
    ) -> Result<FileMarks> {
        let NewVersion { commit, blob, resources, reader } = self;
        let other_parents = parents.iter().flatten().flat_map(|parent| &parent.other_parents).cloned().collect_vec();
        parents.extend(other_parents.into_iter().map(Some));
        let match_with = |parent: &Option<Arc<MarkedVersion>>| match parent {
            Some(parent) => parent.match_with_child(resources),
            None => vec![None; resources.len()],
        };
        let mut matches_by_parent = parents.iter().map(match_with).collect_vec();

        let marker = Marker::new(commit, options).for_reader(reader);
        let mut marks = Vec::with_capacity(resources.len());
        for (position, resource) in resources.iter().enumerate() {
            let mut in_parents = matches_by_parent.iter_mut().map(|matches| matches[position].take()).collect_vec();
            find_moved(position, &mut in_parents)?;
            marks.push(ResourceMarks::new(&marker, resource, &in_parents.iter().flatten().collect_vec()));
        }
        Ok(FileMarks { blob, resources: marks, removed: removed_resources(commit, resources, &parents) })
    }
}

/// The resources that a file lacks in `commit`: those that its parents had already lost, and those that it removes.
fn removed_resources(
    commit: Oid,
    resources: &[Resource],
    parents: &[Option<Arc<MarkedVersion>>],
) -> Vec<RemovedResource> {
    let present: FxHashSet<_> = resources.iter().map(|resource| resource.resource_ref.identity()).collect();
    let parents = parents.iter().flatten();
    let earlier = parents.clone().flat_map(|parent| &parent.marks.removed);
    let earlier = earlier.map(|removed| (&removed.resource_ref, removed.commit));
    let in_parents = parents.flat_map(|parent| &parent.resources).map(|resource| (&resource.resource_ref, commit));
    earlier
        .chain(in_parents)
        .filter(|(resource_ref, _)| !present.contains(&resource_ref.identity()))
        .unique_by(|(resource_ref, _)| *resource_ref)
        .map(|(resource_ref, commit)| RemovedResource { resource_ref: resource_ref.clone(), commit })
        .collect()
}

/// The marked versions that a walk still needs. Each is freed when its last child is marked, which bounds the memory.
pub struct MarkedVersions {
    /// The keys of both maps are the positions of commits.
    versions: FxHashMap<u32, Arc<MarkedVersion>>,
    unmarked_children: HashMap<u32, usize>,
    pub latest: Arc<MarkedVersion>,
}

impl MarkedVersions {
    /// The state before the first version is marked. It takes the parents of each version of the walk.
    pub fn new<'a>(parents: impl Iterator<Item = &'a Vec<Option<u32>>>) -> MarkedVersions {
        let unmarked_children = parents.flatten().flatten().copied().counts();
        MarkedVersions { versions: FxHashMap::default(), unmarked_children, latest: Arc::default() }
    }

    /// The versions that the commits at these positions made.
    pub fn at(&self, positions: &[Option<u32>]) -> Vec<Option<Arc<MarkedVersion>>> {
        positions.iter().map(|&position| self.versions.get(&position?).cloned()).collect()
    }

    /// A parsed text that is likely to have much in common with that of a child of `parents`.
    pub fn similar_text<'a>(&'a self, parents: &'a [Option<Arc<MarkedVersion>>]) -> Option<&'a ReadVersion> {
        parents.iter().flatten().chain([&self.latest]).find_map(|version| version.text.as_deref())
    }

    /// Adds a version, and frees those of its parents that have no other child left to mark.
    pub fn add(&mut self, position: u32, parents: &[Option<u32>], marked: Arc<MarkedVersion>) {
        for parent in parents.iter().flatten() {
            let Some(children) = self.unmarked_children.get_mut(parent) else { continue };
            *children -= 1;
            if *children == 0 {
                self.versions.remove(parent);
            }
        }
        self.versions.insert(position, marked.clone());
        self.latest = marked;
    }
}
