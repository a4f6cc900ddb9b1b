//! Finds the resources that one commit moved to other files, and where they were before.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::blob_changes::BlobChange;
use super::known_blobs::{BlobSummary, KnownBlobs, ResourceNames};
use crate::base::{Oid, UnitPath};
use crate::format::{self, FormatRegistry, ParsedVersion};
use crate::git::{Repo, StoredVersion};
use crate::resource::{Pairing, Resource, match_resources, resources_of};

/// Where a resource was in the parent commit.
#[derive(Clone)]
pub struct MoveOrigin {
    /// The path of its file, from the root.
    pub file: UnitPath,
    /// Its position among that file's resources.
    pub position: usize,
    /// The resource as it was there. None if the whole file was renamed with the same bytes, and so was not parsed.
    pub resource: Option<Resource>,
}

/// What moved between a parent commit and its child.
#[derive(Default)]
pub struct Moves {
    /// The old path of each file that was renamed with the same bytes, by its new path.
    renamed_files: FxHashMap<String, UnitPath>,
    /// The origin of each other resource that moved, by its new file and then by its position there.
    moved_resources: FxHashMap<UnitPath, FxHashMap<usize, MoveOrigin>>,
}

/// Two commits that are compared, and where their files are read.
#[derive(Clone, Copy)]
pub struct CommitPair<'a> {
    pub repo: &'a Repo,
    pub known_blobs: &'a KnownBlobs,
    pub parent: Oid,
    pub commit: Oid,
}

impl Moves {
    /// Compares two commits by their `changes` in the whole repository, because a resource may come from anywhere.
    pub fn find(pair: CommitPair, changes: &[BlobChange]) -> Result<Moves> {
        let renames = pair_exact_renames(changes);
        let mut moves = Moves::default();
        for (old, new) in renames.pairs() {
            moves.renamed_files.insert(changes[new].path.clone(), UnitPath::new(&*changes[old].path));
        }

        let formats = FormatRegistry::of_repo(pair.repo);
        let mut other_changes = Vec::new();
        for (index, change) in changes.iter().enumerate() {
            let is_renamed = renames.new_of[index].is_some() || renames.old_of[index].is_some();
            if !is_renamed && formats.of(&change.path).is_some() {
                other_changes.push(change);
            }
        }
        moves.add_moved_resources(pair, &changes_that_may_move_resources(pair, other_changes)?)?;
        Ok(moves)
    }

    /// Where the resource at a position of a file came from, if that is another file.
    pub fn origin_in_other_file(&self, path: &str, position: usize) -> Option<MoveOrigin> {
        if let Some(old_path) = self.renamed_files.get(path) {
            return Some(MoveOrigin { file: old_path.clone(), position, resource: None });
        }
        let origin = self.moved_resources.get(path)?.get(&position)?;
        (&*origin.file != path).then(|| origin.clone())
    }

    /// Whether the resource that was at a position of a file has another file or another name now.
    pub fn has_moved(&self, old_path: &str, position: usize) -> bool {
        let mut origins = self.moved_resources.values().flat_map(|origins| origins.values());
        self.renamed_files.values().any(|renamed| **renamed == *old_path)
            || origins.any(|origin| *origin.file == *old_path && origin.position == position)
    }

    /// Matches all the resources that the changed files had with all that they have.
    fn add_moved_resources(&mut self, pair: CommitPair, changes: &[&BlobChange]) -> Result<()> {
        // Each resource is listed with its position in its own file.
        let (mut old, mut new) = (Vec::new(), Vec::new());
        let mut reader = ResourceReader { repo: pair.repo, last_by_name: FxHashMap::default() };
        for change in changes {
            for (commit, blob, resources) in [(pair.parent, change.old, &mut old), (pair.commit, change.new, &mut new)]
            {
                let in_file = reader.read(commit, &change.path, blob)?;
                resources.extend(in_file.into_iter().enumerate());
            }
        }
        let [old_resources, new_resources] =
            [&old, &new].map(|side| side.iter().map(|(_, resource)| resource).collect_vec());
        for (old_index, new_index) in match_resources(&old_resources, &new_resources).pairs() {
            let ((old_position, old_resource), (new_position, new_resource)) = (&old[old_index], &new[new_index]);
            if old_resource.resource_ref == new_resource.resource_ref {
                continue;
            }
            let origin = MoveOrigin {
                file: old_resource.resource_ref.file.clone(),
                position: *old_position,
                resource: Some(old_resource.clone()),
            };
            let new_file = new_resource.resource_ref.file.clone();
            self.moved_resources.entry(new_file).or_default().insert(*new_position, origin);
        }
        Ok(())
    }
}

/// Pairs deleted files with added ones that have the same blob. Both sides of the result are indices into `changes`.
///
/// Where several files have one blob, those are paired first whose paths end in the most equal parts.
fn pair_exact_renames(changes: &[BlobChange]) -> Pairing {
    let deleted_blob = |change: &BlobChange| if change.new.is_none() { change.old } else { None };
    let added_blob = |change: &BlobChange| if change.old.is_none() { change.new } else { None };
    let mut renames = Pairing::new(changes.len(), changes.len());
    for equal_parts in [3, 2, 1, 0] {
        let path_end = |index: usize| changes[index].path.rsplit('/').take(equal_parts).collect_vec();
        renames.link_unique(
            |index| Some((deleted_blob(&changes[index])?, path_end(index))),
            |index| Some((added_blob(&changes[index])?, path_end(index))),
        );
    }
    renames
}

/// The changes by which a file loses or gains a resource's name. The list is empty if no file loses one.
fn changes_that_may_move_resources<'a>(pair: CommitPair, changes: Vec<&'a BlobChange>) -> Result<Vec<&'a BlobChange>> {
    if changes.iter().all(|change| change.old.is_none()) {
        return Ok(Vec::new());
    }
    pair.repo.prefetch(&changes.iter().flat_map(|change| [change.old, change.new]).flatten().collect_vec())?;

    let mut with_other_names = Vec::new();
    let mut is_any_name_lost = false;
    for change in changes {
        let old_names = read_names(pair, pair.parent, &change.path, change.old)?;
        let new_names = read_names(pair, pair.commit, &change.path, change.new)?;
        let (Some(old_names), Some(new_names)) = (old_names, new_names) else { continue };
        is_any_name_lost |= !old_names.are_all_in(&new_names);
        if old_names != new_names {
            with_other_names.push(change);
        }
    }
    Ok(if is_any_name_lost { with_other_names } else { Vec::new() })
}

/// The names in one version of a file. There are none if the file is absent, and it is None if it does not parse.
fn read_names(pair: CommitPair, commit: Oid, path: &str, blob: Option<Oid>) -> Result<Option<ResourceNames>> {
    let Some(blob) = blob else { return Ok(Some(ResourceNames::default())) };
    let Some(format) = FormatRegistry::of_repo(pair.repo).of(path) else { return Ok(None) };
    if let Some(known) = pair.known_blobs.get(blob, format) {
        return Ok(Some(known.names));
    }
    let Some(bytes) = pair.repo.read_version(path, StoredVersion { commit, blob })? else { return Ok(None) };
    let size = bytes.len();
    let Some(documents) = format::decode(bytes).ok().and_then(|text| format.skim(text).ok()) else { return Ok(None) };
    let names = ResourceNames::of(&resources_of(&UnitPath::new(path), &documents));
    pair.known_blobs.add(blob, format, BlobSummary { size, names: names.clone() });
    Ok(Some(names))
}

/// Reads whole files. Each is read beside the last one of the same name, with which it mostly has much in common.
struct ResourceReader<'a> {
    repo: &'a Repo,
    last_by_name: FxHashMap<&'a str, ParsedVersion>,
}

impl<'a> ResourceReader<'a> {
    /// The resources of one version of a file. The list is empty if the file is absent or does not parse.
    fn read(&mut self, commit: Oid, path: &'a str, blob: Option<Oid>) -> Result<Vec<Resource>> {
        let (Some(blob), Some(format)) = (blob, FormatRegistry::of_repo(self.repo).of(path)) else {
            return Ok(Vec::new());
        };
        let name = path.rsplit('/').next().unwrap_or(path);
        let bytes = self.repo.read_version(path, StoredVersion { commit, blob })?;
        let text = bytes.and_then(|bytes| format::decode(bytes).ok());
        let Some(version) = text.and_then(|text| format.read_version(text, self.last_by_name.get(name)).ok()) else {
            return Ok(Vec::new());
        };
        let resources = resources_of(&UnitPath::new(path), &version.documents);
        self.last_by_name.insert(name, version);
        Ok(resources)
    }
}
