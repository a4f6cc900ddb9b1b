//! Marks the work tree's edits as if they were one more commit, with the id [`Oid::UNCOMMITTED`].

use std::collections::hash_map::Entry;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::file_marks::{ParentResource, ResourceMarks};
use super::marker::Marker;
use super::version_reader::VersionReader;
use super::walk::{FileToWalk, Walker};
use crate::base::{Oid, UnitPath};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView, StoredVersion};
use crate::resource::{Resource, ResourceRef, match_resources};

/// The marks of the resources in edited files, which are named from the root.
pub type UncommittedMarks = FxHashMap<ResourceRef, ResourceMarks>;

/// A resource as HEAD has it.
struct CommittedResource<'a> {
    resource: Resource,
    file: FileToWalk<'a>,
    /// Its position among that file's resources.
    position: usize,
}

/// Marks the resources in those of the `wanted` files that have edits.
///
/// All other edited files are read too, because a resource may have moved out of one of them.
pub fn mark_uncommitted<'a>(
    repo: &Repo,
    walker: &Walker,
    view: &'a RepoView,
    wanted: impl Iterator<Item = FileToWalk<'a>>,
    version_limit: Option<usize>,
) -> Result<UncommittedMarks> {
    let wanted: FxHashMap<&str, FileToWalk> = wanted.map(|file| (file.path, file)).collect();
    let mut edited_files = Vec::new();
    for path in view.dirty() {
        if let Some(file) = wanted.get(&**path) {
            edited_files.push(*file);
        } else if let Some(format) = FormatRegistry::of_repo(repo).of(path) {
            edited_files.push(FileToWalk { path, reader: VersionReader::opening_embedded(format), version_limit });
        }
    }

    let work_tree = repo.read_work_files(&edited_files.iter().map(|file| file.path.to_owned()).collect_vec())?;
    let (mut committed, mut edited) = (Vec::new(), Vec::new());
    for file in edited_files {
        if let Some(blob) = work_tree.get(file.path).filter(|blob| !blob.is_opaque()) {
            edited.extend(parse_resources(file, blob.bytes.to_vec()).unwrap_or_default());
        }
        let in_head = match resources_in_head(repo, view, file)? {
            Some(resources) => resources,
            None if wanted.contains_key(file.path) => resources_that_last_parsed(repo, walker, view, file)?,
            None => Vec::new(),
        };
        for (position, resource) in in_head.into_iter().enumerate() {
            committed.push(CommittedResource { resource, file, position });
        }
    }

    let old_resources = committed.iter().map(|old| &old.resource).collect_vec();
    let pairing = match_resources(&old_resources, &edited.iter().collect_vec());
    let pairs = edited.iter().zip(pairing.old_of).map(|(resource, old)| (resource, old.map(|index| &committed[index])));
    mark_pairs(walker, pairs.filter(|(resource, _)| wanted.contains_key(&*resource.resource_ref.file)))
}

/// Marks each edited resource, given the committed one that it matches.
fn mark_pairs<'a>(
    walker: &Walker,
    pairs: impl Iterator<Item = (&'a Resource, Option<&'a CommittedResource<'a>>)>,
) -> Result<UncommittedMarks> {
    let marker = Marker::new(Oid::UNCOMMITTED, &walker.options);
    let mut marks_in_head = FxHashMap::default();
    let mut uncommitted = UncommittedMarks::default();
    for (resource, old) in pairs {
        let mut parent = None;
        if let Some(old) = old {
            let file_marks = match marks_in_head.entry(old.file.path) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(slot) => slot.insert(walker.marks_at_tip(old.file)?),
            };
            let marks = file_marks.resources.get(old.position).cloned();
            parent = marks.map(|marks| ParentResource { resource: old.resource.clone(), marks });
        }
        let marks = ResourceMarks::new(&marker, resource, parent.as_ref().as_slice());
        uncommitted.insert(resource.resource_ref.clone(), marks);
    }
    Ok(uncommitted)
}

/// A file's resources in HEAD. The list is empty if HEAD lacks the file, and None if its version does not parse.
fn resources_in_head(repo: &Repo, view: &RepoView, file: FileToWalk) -> Result<Option<Vec<Resource>>> {
    let Some(head) = view.commit() else { return Ok(Some(Vec::new())) };
    match repo.entry(head, file.path)? {
        Some(entry) if entry.mode.is_regular() => {
            read_resources(repo, file, StoredVersion { commit: head, blob: entry.oid })
        }
        _ => Ok(Some(Vec::new())),
    }
}

/// A file's resources in the newest committed version that parses.
fn resources_that_last_parsed(
    repo: &Repo,
    walker: &Walker,
    view: &RepoView,
    file: FileToWalk,
) -> Result<Vec<Resource>> {
    let (Some(commit), Some(blob)) = (view.commit(), walker.marks_at_tip(file)?.blob) else { return Ok(Vec::new()) };
    Ok(read_resources(repo, file, StoredVersion { commit, blob })?.unwrap_or_default())
}

fn read_resources(repo: &Repo, file: FileToWalk, version: StoredVersion) -> Result<Option<Vec<Resource>>> {
    Ok(repo.read_version(file.path, version)?.and_then(|bytes| parse_resources(file, bytes)))
}

fn parse_resources(file: FileToWalk, bytes: Vec<u8>) -> Option<Vec<Resource>> {
    Some(file.reader.read(bytes, None)?.resources(&UnitPath::new(file.path)))
}
