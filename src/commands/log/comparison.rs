//! Finds what one commit changed by itself.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::commits::{LogCommit, MergedSide, Touched};
use super::outcome::{LogNote, Move};
use crate::base::{FileMode, Oid, UnitPath};
use crate::commands::diff::by_field;
use crate::format::{FormatRegistry, MAX_FILE_BYTES};
use crate::git::{FileChange, Repo, TreeEntry};
use crate::merge::{self, Change, Symmetric, Verdict};
use crate::resource::{ResourceRef, Snapshot};
use crate::tree::{Side, Sides};
use crate::unit::is_own_file;

/// So many versions of a file that do not parse are looked through, in search of one that does.
const MOST_UNPARSED_VERSIONS: usize = 20;

/// All that a commit changed in the files that a log is about.
#[derive(Default)]
pub struct CommitChanges {
    /// Each has the resource's old name as the base's, and its new name as theirs. A resource that came or went is one.
    pub changes: Vec<Change>,
    pub moves: Vec<Move>,
    /// The old and the new name of each resource that got another name or file.
    pub renames: Vec<(ResourceRef, ResourceRef)>,
    pub notes: Vec<LogNote>,
    pub other_files: Vec<String>,
    /// The resources that either version of a file has, for the files that are not compared by field.
    pub resources_by_file: FxHashMap<UnitPath, Vec<ResourceRef>>,
}

/// Whether a file is read as data.
pub fn is_configuration(repo: &Repo, path: &str) -> bool {
    !is_own_file(path) && FormatRegistry::of_repo(repo).of(path).is_some()
}

/// Reads and parses those of the files that a commit has.
pub fn read_snapshot<'a>(
    repo: &Repo,
    commit: Oid,
    files: impl Iterator<Item = (&'a str, Option<TreeEntry>)>,
) -> Result<Snapshot> {
    let mut blobs = repo.blobs(files.filter_map(|(path, entry)| Some((path.to_owned(), entry?))))?;
    repo.undo_filters_of_commit(commit, &mut blobs)?;
    Ok(Snapshot::parse(blobs, FormatRegistry::of_repo(repo)))
}

fn read_paths(repo: &Repo, commit: Option<Oid>, paths: &[&str]) -> Result<Snapshot> {
    let Some(commit) = commit else { return Ok(Snapshot::default()) };
    let mut files = Vec::new();
    for &path in paths {
        files.push((path, repo.entry(commit, path)?.filter(|entry| entry.mode != FileMode::Directory)));
    }
    read_snapshot(repo, commit, files.into_iter())
}

impl CommitChanges {
    /// Compares the files of a commit that are `in_scope`.
    pub fn of(repo: &Repo, commit: &LogCommit, in_scope: impl Fn(&str) -> bool) -> Result<CommitChanges> {
        let mut comparison = CommitChanges::default();
        match &commit.touched {
            Touched::Files(files) => {
                let files = files.iter().filter(|file| in_scope(&file.path) && !is_own_file(&file.path));
                let (data, others): (Vec<_>, Vec<_>) = files.partition(|file| is_configuration(repo, &file.path));
                comparison.other_files = others.into_iter().map(|file| file.path.clone()).collect();
                comparison.add_files(repo, commit, &data)?;
            }
            Touched::Merge { paths, sides } => {
                // One side may have moved a file that the other has edited, so the files outside the scope take part.
                let paths = paths.iter().map(String::as_str).filter(|path| is_configuration(repo, path)).collect_vec();
                comparison.add_merge(repo, commit, sides, &paths)?;
                let has_file_in_scope =
                    |change: &Change| change.resource_refs.iter().flatten().any(|name| in_scope(&name.file));
                comparison.changes.retain(has_file_in_scope);
                comparison.moves.retain(|moved| in_scope(&moved.from.file) || in_scope(&moved.to.file));
                comparison.notes.retain(|note| note.file().is_none_or(&in_scope));
            }
            Touched::Unknown => comparison.notes.push(LogNote::Boundary),
        }
        Ok(comparison)
    }

    fn add_files(&mut self, repo: &Repo, commit: &LogCommit, files: &[&FileChange]) -> Result<()> {
        let new = read_snapshot(repo, commit.id, files.iter().map(|file| (&*file.path, file.new)))?;
        let mut old = Snapshot::default();
        if let Some(&parent) = commit.parents.first() {
            old = read_snapshot(repo, parent, files.iter().map(|file| (&*file.path, file.old)))?;
            self.look_through_unparsed(repo, parent, &mut old, &new)?;
        }
        self.add_differences(&old, &new);
        Ok(())
    }

    /// Where a commit mends or deletes a file that did not parse, puts the last version that did in its place.
    fn look_through_unparsed(&mut self, repo: &Repo, parent: Oid, old: &mut Snapshot, new: &Snapshot) -> Result<()> {
        let is_mended = |path: &UnitPath| match new.files.get(path) {
            Some(file) => file.parsed().is_some(),
            // If it has moved as it is, its new path has the note.
            None => !new.files.values().any(|file| file.blob == old.files[path].blob),
        };
        let unparsed = old.files.values().filter(|file| file.fault().is_some() && is_mended(&file.path));
        for path in unparsed.map(|file| file.path.clone()).collect_vec() {
            let earlier = last_parsed_version(repo, parent, &path)?;
            let compared_with = earlier.as_ref().map(|(commit, _)| *commit);
            self.notes.push(LogNote::ParentUnparsed { file: path.to_string(), compared_with });
            if let Some((_, earlier)) = earlier {
                old.files.remove(&path);
                old.files.extend(earlier.files);
            }
        }
        Ok(())
    }

    /// Compares a merge with what its parents give when they are merged by field. Where they clash, it is compared
    /// with the first parent's value, or with the other's if it has kept the first's.
    fn add_merge(&mut self, repo: &Repo, commit: &LogCommit, sides: &[MergedSide], paths: &[&str]) -> Result<()> {
        let first = read_paths(repo, commit.parents.first().copied(), paths)?;
        let result = read_paths(repo, Some(commit.id), paths)?;
        let mut others = Vec::new();
        for side in sides {
            others.push((read_paths(repo, side.base, paths)?, read_paths(repo, Some(side.tip), paths)?));
        }
        let merged_in_favor_of = |winner: Side| {
            let (mut snapshot, mut has_clash) = (first.clone(), false);
            for (base, theirs) in &others {
                let merged = merge::merge(Sides::new(base, &snapshot, theirs), &Symmetric(winner));
                has_clash |= merged.decisions.iter().any(|decision| matches!(decision.verdict, Verdict::Conflict(_)));
                snapshot = merged.snapshot;
            }
            (snapshot, has_clash)
        };
        let (expected, has_clash) = merged_in_favor_of(Side::Ours);
        self.add_differences(&expected, &result);
        if has_clash {
            let place = |change: &Change| (change.resource_ref(), change.field_path.path(), change.subject);
            let listed: FxHashSet<_> = self.changes.iter().map(place).collect();
            let (with_theirs, _) = merged_in_favor_of(Side::Theirs);
            self.changes
                .extend(changes_between(&with_theirs, &result).filter(|change| !listed.contains(&place(change))));
        }
        Ok(())
    }

    fn add_differences(&mut self, old: &Snapshot, new: &Snapshot) {
        self.changes.extend(changes_between(old, new));
        self.add_moves(old, new);
        for file in new.files.values() {
            // Files that are too large to read all look alike.
            let is_too_large = file.blob.bytes.len() > MAX_FILE_BYTES;
            let is_changed = old.files.get(&file.path).is_none_or(|old| old.blob != file.blob || is_too_large);
            if let Some(why) = file.fault().filter(|_| is_changed) {
                self.notes.push(LogNote::Unparsed { file: file.path.to_string(), why: why.clone() });
            }
        }
        let versions = || old.files.values().chain(new.files.values());
        let without_fields =
            versions().filter(|file| file.parsed().is_none() || file.is_sealed()).map(|file| &file.path);
        let noted = self.notes.iter().filter_map(LogNote::file).map(UnitPath::new);
        for path in without_fields.cloned().chain(noted) {
            let resources =
                [old, new].into_iter().filter_map(|side| side.files.get(&path)).flat_map(|file| &file.resources);
            let names = resources.map(|resource| resource.resource_ref.clone()).collect();
            self.resources_by_file.insert(path, names);
        }
    }

    fn add_moves(&mut self, old: &Snapshot, new: &Snapshot) {
        let moved_files = merge::moved_files(old, new);
        for (from, to) in &moved_files {
            self.moves.push(Move {
                from: ResourceRef::of_file(from),
                to: ResourceRef::of_file(to),
                is_whole_file: true,
            });
        }
        let [old_names, new_names] =
            [old, new].map(|side| side.resources().map(|(_, resource)| &resource.resource_ref).collect_vec());
        for (from, to) in new.match_from(old).pairs().map(|(from, to)| (old_names[from], new_names[to])) {
            if from != to {
                self.renames.push((from.clone(), to.clone()));
            }
            if from.file != to.file && moved_files.get(&from.file) != Some(&to.file) {
                self.moves.push(Move { from: from.clone(), to: to.clone(), is_whole_file: false });
            }
        }
    }
}

/// The newest of a commit's first parents in which a file parses or is not there yet, and that version of the file.
fn last_parsed_version(repo: &Repo, mut commit: Oid, path: &str) -> Result<Option<(Oid, Snapshot)>> {
    for _ in 0..MOST_UNPARSED_VERSIONS {
        let Some(changed_in) = repo.last_change_along_first_parents(commit, &[path.to_owned()])? else { break };
        let Some(parent) = repo.try_commit(&format!("{changed_in}^"))? else { break };
        let version = read_paths(repo, Some(parent), &[path])?;
        if version.files.values().all(|file| file.parsed().is_some()) {
            return Ok(Some((parent, version)));
        }
        commit = parent;
    }
    Ok(None)
}

/// The differences by field, each reported under its resource's new name if it has one.
fn changes_between(old: &Snapshot, new: &Snapshot) -> impl Iterator<Item = Change> + use<> {
    merge::differences(old, new).into_iter().flat_map(by_field).map(|change| {
        let (old_name, new_name) = (change.resource_refs.ours.clone(), change.resource_refs.theirs.clone());
        let reported = match (&old_name, &new_name) {
            // A resource may be a Secret on one side alone. Each side must then keep its kind, so that it is masked.
            (Some(old), Some(new)) if old.is_secret() == new.is_secret() => new_name.clone(),
            _ => old_name.clone(),
        };
        Change { resource_refs: Sides::new(old_name, reported, new_name).into(), ..change }
    })
}
