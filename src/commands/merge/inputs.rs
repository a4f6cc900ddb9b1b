//! Reads what a merge of two branches needs: the files that either changed, and our units above them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::git_files::MergeCommits;
use super::own_branch::{is_own_branch, waive_settings};
use crate::base::{Oid, RepoPath, join, parents};
use crate::git::{Repo, RepoView};
use crate::resource::Files;
use crate::tree::Sides;
use crate::unit::{
    AddressSet, DIGESTS, UNITFILE, Unit, Unitfile, is_own_file, is_unitfile, merge_base_files, owner_of,
};

/// The inputs of a merge. All paths are from the root.
pub struct MergeInputs {
    /// The files that either branch has changed since a merge base.
    pub changed_paths: BTreeSet<String>,
    /// Those files, as each side has them.
    pub files: Sides<Files>,
    /// Our units that hold any of them, outermost first and without their content.
    pub units: Vec<Unit>,
    /// What the Unitfile at their root declares local. That of a directory speaks of a unit which both branches have.
    pub local_to_them: AddressSet,
    /// Theirs is our own branch, as another clone has it.
    pub is_own_branch: bool,
}

impl MergeInputs {
    pub fn read(repo: &Repo, commits: &MergeCommits) -> Result<MergeInputs> {
        let MergeCommits { bases, ours, theirs, .. } = *commits;
        let mut changed_paths = BTreeSet::new();
        for &base in bases {
            for tip in [ours, theirs] {
                changed_paths.extend(repo.changes(Some(base), Some(tip), "")?.into_iter().map(|change| change.path));
            }
        }
        let read = |commit: Oid| repo.files(&RepoView::Commit(commit), &[""], |path| changed_paths.contains(path));
        let files = Sides::new(merge_base_files(repo, bases, &read)?, read(ours)?, read(theirs)?);
        let view = RepoView::Commit(ours);
        let mut own_files = own_files_above(repo, &view, &changed_paths)?;
        let is_own_branch = is_own_branch(repo, commits);
        if is_own_branch {
            waive_settings(&mut own_files, &files)?;
        }
        let units = units_of(repo, &view, own_files)?;
        let their_unitfile = repo.files(&RepoView::Commit(theirs), &[UNITFILE], is_unitfile)?.remove(UNITFILE);
        let their_unitfile = their_unitfile.map(|blob| Unitfile::of_blob(UNITFILE, &blob)).transpose()?;
        let local_to_them = AddressSet::of(&their_unitfile.filter(|_| !is_own_branch).unwrap_or_default().local);
        Ok(MergeInputs { changed_paths, files, units, local_to_them, is_own_branch })
    }
}

/// The Unitfiles, the digests and the records of the units that hold any of the `paths`.
fn own_files_above(repo: &Repo, view: &RepoView, paths: &BTreeSet<String>) -> Result<Files> {
    let dirs: BTreeSet<&str> = paths.iter().flat_map(|path| parents(path)).collect();
    let is_wanted = |path: &str| {
        is_own_file(path) && owner_of(path).is_some_and(|dir| dirs.contains(dir)) && !path.contains(".mutations/base/")
    };
    repo.files(view, &[""], is_wanted)
}

fn units_of(repo: &Repo, view: &RepoView, own_files: Files) -> Result<Vec<Unit>> {
    let mut by_dir: BTreeMap<RepoPath, Files> = BTreeMap::new();
    for (path, blob) in own_files {
        by_dir.entry(RepoPath::new(owner_of(&path).unwrap_or(""))).or_default().insert(path, blob);
    }
    let mut units = Vec::new();
    for (dir, mut files) in by_dir {
        // Records that go with a base speak of that base and not of the merge base, so they are left out.
        if files.contains_key(&join(&dir, DIGESTS)) {
            files.retain(|path, _| is_unitfile(path));
        }
        units.push(Unit::as_stored(repo, view, &dir, files)?);
    }
    Ok(units)
}
