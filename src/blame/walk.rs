//! Marks a file's versions, oldest first. It starts from the newest versions whose marks the cache has.

use std::hash::Hash;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::blob_changes::BlobChange;
use super::file_chains::{ChainSearch, FileChains, match_in_renamed_file};
use super::file_marks::{FileMarks, ParentResource, RemovedResource};
use super::histories::Histories;
use super::history::{FileHistory, FileVersion};
use super::known_blobs::{BlobSummary, KnownBlobs, ResourceNames};
use super::marker::WalkOptions;
use super::moves::{CommitPair, MoveOrigin, Moves};
use super::once_map::OnceMap;
use super::version_reader::VersionReader;
use super::versions::{MarkedVersion, MarkedVersions, NewVersion, PlannedVersion, plan_versions};
use crate::base::{Oid, Progress, UnitPath, below};
use crate::format::FormatRegistry;
use crate::git::{Cache, Repo, StoredVersion};
use crate::resource::{Resource, ResourceRef};

/// A version behind the newest is cached only if the walk has marked this many before it. Marking fewer versions again
/// is faster than writing to the cache.
const FEWEST_OLDER_VERSIONS: usize = 8;

/// Walks the history of files for one query. All threads share it.
pub struct Walker<'a> {
    repo: &'a Repo,
    progress: &'a dyn Progress,
    pub options: WalkOptions,
    pub tip: Oid,
    histories: Histories,
    /// The marks that earlier runs made.
    cache: Cache,
    /// The marks that this run has made.
    finished_walks: OnceMap<VersionKey, FileMarks>,
    known_blobs: KnownBlobs,
    /// The files that differ between two commits, by parent and child, and what has moved between them.
    changes: OnceMap<(Oid, Oid), Vec<BlobChange>>,
    moves: OnceMap<(Oid, Oid), Moves>,
    chains: OnceMap<(Oid, Oid, ChainSearch), FileChains>,
}

/// A file whose history is to be walked.
#[derive(Clone, Copy)]
pub struct FileToWalk<'a> {
    /// Its path from the root.
    pub path: &'a str,
    pub reader: VersionReader,
    /// With a limit, only so many of the newest versions are marked. Older fields get marks that name no commit.
    pub version_limit: Option<usize>,
}

/// Identifies the marks of one version of a file.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct VersionKey {
    /// The commit that made the version.
    commit: Oid,
    path: String,
    reader: (&'static str, bool),
}

/// Whether a walk writes some of its versions' marks to the cache.
#[derive(Clone, Copy, PartialEq)]
enum Checkpoints {
    Save,
    /// The walk is limited, or it is of a file that a resource has left, where no later run will start.
    Skip,
}

impl FileToWalk<'_> {
    fn key(&self, commit: Oid) -> VersionKey {
        VersionKey { commit, path: self.path.to_owned(), reader: self.reader.cache_key() }
    }
}

impl<'a> Walker<'a> {
    /// A walker for the commits that the tip of the `histories` reaches.
    pub fn new(repo: &'a Repo, histories: Histories, options: WalkOptions, progress: &'a dyn Progress) -> Self {
        let cache = if options.keeps_log {
            tracing::debug!("cached marks have no earlier values, so a log does not use them");
            Cache::off()
        } else {
            histories.cache.with_salt(&cache_salt(repo, &options))
        };
        Walker {
            repo,
            progress,
            options,
            tip: histories.tip,
            histories,
            cache,
            finished_walks: OnceMap::new(),
            known_blobs: KnownBlobs::default(),
            changes: OnceMap::new(),
            moves: OnceMap::new(),
            chains: OnceMap::new(),
        }
    }

    /// In a partial clone, fetches in one request all the blobs that walking these files will read.
    pub fn prefetch<'f>(&self, files: impl Iterator<Item = FileToWalk<'f>>) -> Result<()> {
        if !self.repo.is_partial() {
            return Ok(());
        }
        let mut blobs = Vec::new();
        for file in files {
            let history = self.histories.covering(self.repo, file.path)?;
            if let Some(newest) = history.version(self.tip, file.path) {
                blobs.extend(self.plan(&history, newest, file).iter().filter_map(|planned| planned.version.blob));
            }
        }
        self.repo.prefetch(&blobs)
    }

    /// The marks of a file as the tip has it. They are empty if the tip lacks the file.
    pub fn marks_at_tip(&self, file: FileToWalk) -> Result<Arc<FileMarks>> {
        self.marks_at(self.tip, file, Checkpoints::Save)
    }

    /// The commit that last changed or deleted a file.
    pub fn last_change(&self, path: &str) -> Result<Option<Oid>> {
        Ok(self.histories.covering(self.repo, path)?.last_change(self.tip, path))
    }

    /// The commit that deleted a file, if the tip lacks it.
    pub fn deletion_of(&self, path: &str) -> Result<Option<Oid>> {
        let history = self.histories.covering(self.repo, path)?;
        let is_deleted = history.version(self.tip, path).is_some_and(|version| version.blob.is_none());
        Ok(history.last_change(self.tip, path).filter(|_| is_deleted))
    }

    /// The parents of a commit that changed the file at `path`.
    pub fn parents_of(&self, commit: Oid, path: &str) -> Result<Vec<Oid>> {
        let history = self.histories.covering(self.repo, path)?;
        let parents = history.position(commit).map_or(&[][..], |position| history.parents(position));
        Ok(parents.iter().map(|&parent| history.id(parent)).collect())
    }

    /// The sorted paths of all files that there have been under `scope`.
    pub fn paths_under(&self, scope: &str) -> Result<Vec<String>> {
        let history = self.histories.covering(self.repo, scope)?;
        let paths = history.files().map(|(path, _)| path).filter(|path| below(scope, path).is_some());
        Ok(paths.sorted().map(str::to_owned).collect())
    }

    /// The resources that a file has in a commit, with their marks, and those that it has lost by then.
    pub fn resources_at(&self, commit: Oid, file: FileToWalk) -> Result<(Vec<ParentResource>, Vec<RemovedResource>)> {
        // With a limit nothing is remembered, and files that were often swapped would be walked again at each swap.
        let marks = self.marks_at(commit, FileToWalk { version_limit: None, ..file }, Checkpoints::Save)?;
        let Some(blob) = marks.blob else { return Ok(Default::default()) };
        let bytes = self.repo.read_version(file.path, StoredVersion { commit, blob })?;
        let text = bytes.and_then(|bytes| file.reader.read(bytes, None));
        let resources = text.map(|text| text.resources(&UnitPath::new(file.path))).unwrap_or_default();
        let marked = resources.into_iter().zip(marks.resources.iter().cloned());
        Ok((marked.map(|(resource, marks)| ParentResource { resource, marks }).collect(), marks.removed.clone()))
    }

    /// Whether `commit` renamed or moved the resource that `parent` has at a position of a file.
    pub fn has_moved(&self, parent: Oid, commit: Oid, path: &str, position: usize) -> Result<bool> {
        Ok(self.moves_between(parent, commit)?.has_moved(path, position)
            || self.chains_between(parent, commit, ChainSearch::Alike)?.has_renamed(path))
    }

    fn marks_at(&self, commit: Oid, file: FileToWalk, checkpoints: Checkpoints) -> Result<Arc<FileMarks>> {
        let history = self.histories.covering(self.repo, file.path)?;
        let Some(version) = history.version(commit, file.path).filter(|version| version.blob.is_some()) else {
            return Ok(Arc::default());
        };
        // The marks of a limited walk are incomplete, so they are kept nowhere.
        if file.version_limit.is_some() {
            return self.walk(&history, version, file, Checkpoints::Skip);
        }
        let key = file.key(history.id(version.commit_position));
        self.finished_walks.get_or_compute(key, || self.walk(&history, version, file, checkpoints))
    }

    /// The versions that must be gone through to mark `newest`, oldest first.
    fn plan(&self, history: &FileHistory, newest: FileVersion, file: FileToWalk) -> Vec<PlannedVersion> {
        plan_versions(history, file.path, newest, |version, newer_versions| {
            let key = file.key(history.id(version.commit_position));
            let known = self.finished_walks.get_if_ready(&key).or_else(|| self.cache.get(&key));
            if known.is_none() && file.version_limit.is_some_and(|limit| newer_versions >= limit) {
                return Some(Arc::new(FileMarks { blob: version.blob, ..FileMarks::default() }));
            }
            known
        })
    }

    /// Marks every version that leads to `newest`, and returns the marks of that one.
    fn walk(
        &self,
        history: &FileHistory,
        newest: FileVersion,
        file: FileToWalk,
        checkpoints: Checkpoints,
    ) -> Result<Arc<FileMarks>> {
        let plan = self.plan(history, newest, file);
        if let [PlannedVersion { known_marks: Some(marks), .. }] = &plan[..] {
            return Ok(marks.clone());
        }
        tracing::debug!(path = file.path, versions = plan.len(), "cache miss: the newest version has no marks yet");
        self.progress.expect(plan.len());
        let mut marked = MarkedVersions::new(plan.iter().map(|planned| &planned.parents));
        read_blobs(self.repo, history, file.path, &plan, |index, bytes| {
            let planned = &plan[index];
            let version = self.visit(history, planned, bytes, &marked, file)?;
            // The cache has no room for the other parents of a merge that does not parse.
            let can_save = planned.known_marks.is_none() && version.other_parents.is_empty();
            // A key or a download would give other marks.
            let can_save = can_save && !self.repo.has_read_locked_version();
            let versions_behind = plan.len() - 1 - index;
            let is_worth_saving =
                versions_behind == 0 || is_checkpoint(versions_behind) && index >= FEWEST_OLDER_VERSIONS;
            if checkpoints == Checkpoints::Save && can_save && is_worth_saving {
                self.cache.put(&file.key(history.id(planned.version.commit_position)), &version.marks);
            }
            marked.add(planned.version.commit_position, &planned.parents, version);
            self.progress.step();
            Ok(())
        })?;
        Ok(marked.latest.marks.clone())
    }

    /// Parses one version, and marks it unless its marks are known. It has no `bytes` if a parent has the same blob,
    /// or if it is opaque.
    fn visit(
        &self,
        history: &FileHistory,
        planned: &PlannedVersion,
        bytes: Option<Vec<u8>>,
        marked: &MarkedVersions,
        file: FileToWalk,
    ) -> Result<Arc<MarkedVersion>> {
        let parents = marked.at(&planned.parents);
        let size = bytes.as_ref().map(Vec::len);
        let text = match bytes {
            Some(bytes) => file.reader.read(bytes, marked.similar_text(&parents)).map(Arc::new),
            None => planned.text_of_identical_parent(&parents),
        };
        let Some(text) = text else {
            let is_at_limit =
                file.version_limit.is_some() && planned.known_marks.as_ref().is_some_and(|marks| marks.blob.is_some());
            if is_at_limit {
                return Ok(MarkedVersion::unknown(planned.version.blob));
            }
            let commit = history.id(planned.version.commit_position);
            tracing::debug!(path = file.path, %commit, "a version does not parse, so its parents stand in for it");
            return Ok(MarkedVersion::stand_in(&parents));
        };
        let resources = text.resources(&UnitPath::new(file.path));
        if let (Some(blob), Some(size)) = (planned.blob_to_read(), size) {
            self.known_blobs.add(
                blob,
                file.reader.format(),
                BlobSummary { size, names: ResourceNames::of(&resources) },
            );
        }
        let marks = match &planned.known_marks {
            Some(known) => known.filled_in(&resources),
            None => Arc::new(self.mark_version(history, planned.version, &resources, parents, file)?),
        };
        Ok(MarkedVersion::new(text, resources, marks))
    }

    /// Marks the resources of one version, given each parent's version of the same file.
    fn mark_version(
        &self,
        history: &FileHistory,
        version: FileVersion,
        resources: &[Resource],
        parents: Vec<Option<Arc<MarkedVersion>>>,
        file: FileToWalk,
    ) -> Result<FileMarks> {
        let commit = history.id(version.commit_position);
        let new_version = NewVersion { commit, blob: version.blob, resources, reader: file.reader };
        let mut through_chains = Vec::new();
        for (index, &parent) in history.parents(version.commit_position).iter().enumerate() {
            let parent = history.id(parent);
            if let Some(search) = self.chain_search(parent, &new_version, &parents, index)? {
                through_chains.push((index, self.follow_chain(parent, &new_version, search, file)?));
            }
        }
        new_version.mark(parents, &self.options, |position, in_parents| {
            for (index, matches) in &through_chains {
                if let Some(Some(old)) = matches.get(position) {
                    in_parents[*index] = Some(old.clone());
                }
            }
            let resource = &resources[position];
            for index in parents_to_search(resource, in_parents) {
                let Some(&parent) = history.parents(version.commit_position).get(index) else { break };
                let parent = history.id(parent);
                if let Some(origin) = self.moves_between(parent, commit)?.origin_in_other_file(file.path, position) {
                    in_parents[index] = self.follow_move(parent, resource, origin, file)?;
                }
            }
            Ok(())
        })
    }

    fn pair(&self, parent: Oid, commit: Oid) -> CommitPair<'_> {
        CommitPair { repo: self.repo, known_blobs: &self.known_blobs, parent, commit }
    }

    fn changes_between(&self, parent: Oid, commit: Oid) -> Result<Arc<Vec<BlobChange>>> {
        let compare = || self.histories.changes_between(self.repo, parent, commit).map(Arc::new);
        self.changes.get_or_compute((parent, commit), compare)
    }

    fn moves_between(&self, parent: Oid, commit: Oid) -> Result<Arc<Moves>> {
        self.moves.get_or_compute((parent, commit), || {
            Moves::find(self.pair(parent, commit), &self.changes_between(parent, commit)?).map(Arc::new)
        })
    }

    fn chains_between(&self, parent: Oid, commit: Oid, search: ChainSearch) -> Result<Arc<FileChains>> {
        self.chains.get_or_compute((parent, commit, search), || {
            let changes = self.changes_between(parent, commit)?;
            FileChains::in_commit(self.pair(parent, commit), &changes, search).map(Arc::new)
        })
    }

    /// The search for chains that is worth making between a version and `parent`, whose version is at an index.
    fn chain_search(
        &self,
        parent: Oid,
        version: &NewVersion,
        parents: &[Option<Arc<MarkedVersion>>],
        index: usize,
    ) -> Result<Option<ChainSearch>> {
        // A merge brings all the changes of a branch, and reading them again would be slow.
        let is_merged_unchanged = parents.iter().flatten().any(|old| old.marks.blob == version.blob);
        Ok(match parents.get(index).and_then(Option::as_ref) {
            Some(old) => {
                let search = ChainSearch::for_edit(&old.resources, version.resources);
                search.map(|search| if is_merged_unchanged { ChainSearch::SameBytes } else { search })
            }
            None if is_merged_unchanged => None,
            None => Some(ChainSearch::for_addition(version.resources, &self.changes_between(parent, version.commit)?)),
        })
    }

    /// If a version of `file` was renamed in a chain, the match of each of its resources under the old name in `parent`.
    fn follow_chain(
        &self,
        parent: Oid,
        version: &NewVersion,
        search: ChainSearch,
        file: FileToWalk,
    ) -> Result<Vec<Option<ParentResource>>> {
        let chains = self.chains_between(parent, version.commit, search)?;
        let Some(path) = chains.old_path(file.path) else { return Ok(Vec::new()) };
        tracing::debug!(from = path, to = file.path, %parent, "following a file that was renamed in a chain");
        let reader = file.reader.for_file(FormatRegistry::of_repo(self.repo), path);
        let (old, _) = self.resources_at(parent, FileToWalk { path, reader, ..file })?;
        let positions = match_in_renamed_file(old.iter().map(|old| &old.resource), version.resources);
        Ok(positions.into_iter().map(|position| old.get(position?).cloned()).collect())
    }

    /// Walks the file from which a resource moved into `file`, and returns the resource as `parent` has it there.
    fn follow_move(
        &self,
        parent: Oid,
        resource: &Resource,
        origin: MoveOrigin,
        file: FileToWalk,
    ) -> Result<Option<ParentResource>> {
        let is_file_renamed = origin.resource.is_none();
        tracing::debug!(from = %origin.file, to = file.path, %parent, is_file_renamed, "following a moved resource");
        let (reader, old_resource) = match origin.resource {
            Some(old) => {
                let reader = file.reader.for_file(FormatRegistry::of_repo(self.repo), &origin.file);
                (reader, Resource { value: reader.open_embedded(&old.value), ..old })
            }
            None => {
                let resource_ref = ResourceRef { file: origin.file.clone(), ..resource.resource_ref.clone() };
                (file.reader, Resource { resource_ref, ..resource.clone() })
            }
        };
        let old_file = FileToWalk { path: &origin.file, reader, ..file };
        let old_marks = self.marks_at(parent, old_file, Checkpoints::Skip)?;
        let marks = old_marks.resources.get(origin.position).cloned();
        Ok(marks.map(|marks| ParentResource { resource: old_resource, marks }))
    }
}

/// The indices of the parents in whose other files a resource must be looked for, given its match in each parent's
/// version of its own file. Those are the parents in which that file has no resource of the same name.
fn parents_to_search(resource: &Resource, in_parents: &[Option<ParentResource>]) -> Vec<usize> {
    let has_same_name = |old: &ParentResource| old.resource.resource_ref.identity() == resource.resource_ref.identity();
    // What a merge takes unchanged from one parent needs no search in the others.
    if in_parents.iter().flatten().any(|old| has_same_name(old) && old.resource.value == resource.value) {
        return Vec::new();
    }
    in_parents.iter().positions(|old| !old.as_ref().is_some_and(has_same_name)).collect()
}

/// A hash of all that marks depend on, besides the key of their version.
pub fn cache_salt(repo: &Repo, options: &WalkOptions) -> [u8; 16] {
    let mut hasher = xxhash_rust::xxh3::Xxh3::new();
    options.history_overrides.hash(&mut hasher);
    options.catalog.hash(&mut hasher);
    options.ignored.iter().sorted().collect_vec().hash(&mut hasher);
    // Resources are followed into other files, which are read in their own formats.
    FormatRegistry::of_repo(repo).cache_key().hash(&mut hasher);
    repo.filters_in_use().hash(&mut hasher);
    hasher.digest128().to_le_bytes()
}

/// Calls `visit` for each version in order, with its index in the plan, and with its bytes if it has a blob to read.
fn read_blobs(
    repo: &Repo,
    history: &FileHistory,
    path: &str,
    plan: &[PlannedVersion],
    mut visit: impl FnMut(usize, Option<Vec<u8>>) -> Result<()>,
) -> Result<()> {
    let to_read = plan.iter().enumerate().filter_map(|(index, planned)| Some((index, planned.blob_to_read()?)));
    let (indices, blobs): (Vec<usize>, Vec<Oid>) = to_read.unzip();
    repo.prefetch(&blobs)?;
    let commits = indices.iter().map(|&index| history.id(plan[index].version.commit_position));
    let versions = commits.zip(blobs).map(|(commit, blob)| StoredVersion { commit, blob }).collect_vec();
    let mut visit_up_to_next_blob = |blob_number: usize, bytes: Option<Vec<u8>>| {
        let index = indices[blob_number];
        let next_index = indices.get(blob_number + 1).copied().unwrap_or(plan.len());
        visit(index, bytes)?;
        (index + 1..next_index).try_for_each(|index| visit(index, None))
    };
    let Some((first, rest)) = versions.split_first() else { return Ok(()) };
    // The first version is the one that usually leads on to another file. It is read apart from the others, so that a
    // long chain of renames does not keep a `git cat-file` busy for each of its files.
    visit_up_to_next_blob(0, repo.read_version(path, *first)?)?;
    repo.each_version(path, rest, |number, bytes| visit_up_to_next_blob(number + 1, bytes))
}

/// Whether a version is cached, as those are that lie 0, 1, 4, 16 and so on behind the newest. After a rebase or a
/// switch of branches, the work to redo is then within four times the distance moved.
pub fn is_checkpoint(versions_behind: usize) -> bool {
    let is_power_of_four = versions_behind.is_power_of_two() && versions_behind.trailing_zeros().is_multiple_of(2);
    versions_behind == 0 || is_power_of_four
}
