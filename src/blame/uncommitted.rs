//! Marks the work tree's edits as if they were one more commit, with the id [`Oid::UNCOMMITTED`].

use std::collections::hash_map::Entry;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::file_chains::{ChainSearch, ChangedFile, FileChains};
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

/// What HEAD has at a path.
enum HeadText {
    Absent,
    /// A file that cannot be read.
    Opaque,
    Bytes(Vec<u8>),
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
    let head_texts: Vec<_> = edited_files.iter().map(|file| text_in_head(repo, view, file.path)).try_collect()?;
    let (mut committed, mut edited, mut changed) = (Vec::new(), Vec::new(), Vec::new());
    let mut is_any_replaced = false;
    for (file, head_text) in edited_files.into_iter().zip(&head_texts) {
        let work_text = work_tree.get(file.path).filter(|blob| !blob.is_opaque()).map(|blob| &blob.bytes[..]);
        let in_work_tree = work_text.and_then(|text| parse_resources(file, text.to_vec())).unwrap_or_default();
        let (old_text, parsed) = match head_text {
            HeadText::Absent => (None, Some(Vec::new())),
            HeadText::Opaque => (None, None),
            HeadText::Bytes(text) => (Some(&text[..]), parse_resources(file, text.clone())),
        };
        let in_head = match parsed {
            Some(resources) => resources,
            None if wanted.contains_key(file.path) => resources_that_last_parsed(repo, walker, view, file)?,
            None => Vec::new(),
        };
        is_any_replaced |= ChainSearch::for_edit(&in_head, &in_work_tree).is_some();
        if old_text != work_text {
            changed.push(ChangedFile { path: file.path, old: old_text, new: work_text });
        }
        edited.extend(in_work_tree);
        for (position, resource) in in_head.into_iter().enumerate() {
            committed.push(CommittedResource { resource, file, position });
        }
    }

    let mut old_resources = committed.iter().map(|old| old.resource.clone()).collect_vec();
    if is_any_replaced {
        rename_chained_files(&changed, &mut old_resources)?;
    }
    let pairing = match_resources(&old_resources.iter().collect_vec(), &edited.iter().collect_vec());
    let pairs = edited.iter().zip(pairing.old_of).map(|(resource, old)| (resource, old.map(|index| &committed[index])));
    mark_pairs(walker, pairs.filter(|(resource, _)| wanted.contains_key(&*resource.resource_ref.file)))
}

/// Gives the resources of each file that was renamed in a chain the file's new path, so that they are matched there.
fn rename_chained_files(changed: &[ChangedFile<&[u8]>], resources: &mut [Resource]) -> Result<()> {
    let chains = FileChains::find(changed, ChainSearch::Alike, |file| {
        Ok((file.old.map(<[u8]>::to_vec), file.new.map(<[u8]>::to_vec)))
    })?;
    let new_paths: FxHashMap<_, _> =
        changed.iter().filter_map(|file| Some((chains.old_path(file.path)?, file.path))).collect();
    for resource in resources {
        if let Some(&path) = new_paths.get(&*resource.resource_ref.file) {
            resource.resource_ref.file = UnitPath::new(path);
        }
    }
    Ok(())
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

fn text_in_head(repo: &Repo, view: &RepoView, path: &str) -> Result<HeadText> {
    let Some(head) = view.commit() else { return Ok(HeadText::Absent) };
    let Some(entry) = repo.entry(head, path)?.filter(|entry| entry.mode.is_regular()) else {
        return Ok(HeadText::Absent);
    };
    let bytes = repo.read_version(path, StoredVersion { commit: head, blob: entry.oid })?;
    Ok(bytes.map_or(HeadText::Opaque, HeadText::Bytes))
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
