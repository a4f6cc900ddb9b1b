//! The regular files that differ between two commits, anywhere in the repository.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::history::FileHistory;
use crate::base::Oid;
use crate::git::{Repo, TreeEntry};

/// A file whose bytes differ between two commits. A side is None if it has no regular file at the path.
pub struct BlobChange {
    pub path: String,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

/// The paths that each commit of a history changed, sorted, by the commit's position.
pub struct ChangedPaths(FxHashMap<u32, Vec<String>>);

/// The changes between any two commits, sorted by path.
pub fn changes_in_trees(repo: &Repo, parent: Oid, commit: Oid) -> Result<Vec<BlobChange>> {
    let blob = |entry: Option<TreeEntry>| entry.filter(|entry| entry.mode.is_regular()).map(|entry| entry.oid);
    let changes = repo.changes(Some(parent), Some(commit), "")?.into_iter();
    let changes = changes.map(|change| BlobChange { path: change.path, old: blob(change.old), new: blob(change.new) });
    Ok(changes.filter(|change| change.old != change.new).collect())
}

impl ChangedPaths {
    /// Indexes a history.
    pub fn of(history: &FileHistory) -> ChangedPaths {
        let mut paths = FxHashMap::<u32, Vec<String>>::default();
        for (path, versions) in history.files() {
            for version in versions {
                paths.entry(version.commit_position).or_default().push(path.to_owned());
            }
        }
        paths.values_mut().for_each(|paths| paths.sort());
        ChangedPaths(paths)
    }

    /// The paths that the commit at a position changed.
    pub fn at(&self, position: u32) -> &[String] {
        self.0.get(&position).map_or(&[], Vec::as_slice)
    }

    /// What [`changes_in_trees`] gives within the scope of the indexed `history`, without reading a tree. It is None
    /// unless `parent` is the commit's first.
    pub fn changes(&self, history: &FileHistory, parent: Oid, commit: Oid) -> Option<Vec<BlobChange>> {
        let position = history.position(commit)?;
        let first_parent = *history.parents(position).first().filter(|&&first| history.id(first) == parent)?;
        let changes = self.at(position).iter().map(|path| {
            let blob_at = |position: u32| history.version_at(position, path).and_then(|version| version.blob);
            BlobChange { path: path.clone(), old: blob_at(first_parent), new: blob_at(position) }
        });
        Some(changes.filter(|change| change.old != change.new).collect())
    }
}
