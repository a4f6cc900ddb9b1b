//! The journal: what a write is about to do to each path. It is on disk before the first file changes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::plan::Conflicts;
use crate::base::{ContentDigest, Oid};
use crate::git::{Head, IndexEdits, IndexEntries, IndexEntry, TreeEntry};
use crate::unit::MUTATIONS;

/// One write, in enough detail that another process can undo it or complete it.
#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// The HEAD that the write was planned on.
    pub head: Head,
    /// The tree that is to be committed.
    pub tree: Oid,
    pub commit: CommitDetails,
    /// Each path that is to change in the commit, the index or the work tree.
    pub paths: BTreeMap<String, JournalPath>,
    /// The directories that do not exist yet, and that new files need.
    pub new_dirs: BTreeSet<String>,
    /// A hook has made changes that follow from ours, such as a generated README, so ours must not be undone.
    pub is_built_upon: bool,
}

/// What the commit has beside its tree and its first parent.
#[derive(Clone, Serialize, Deserialize)]
pub struct CommitDetails {
    /// The command's summary, by which messages name the write.
    pub summary: String,
    pub message: String,
    /// The second parent.
    pub merged: Option<Oid>,
    /// If there are any, the write is only staged, and the user makes the commit.
    pub conflicts: Conflicts,
}

/// What a write does to one path. `None` means that there is no file.
#[derive(Serialize, Deserialize)]
pub struct JournalPath {
    /// What the HEAD that we planned on has.
    pub committed: Option<TreeEntry>,
    /// What the new commit is to have.
    pub planned: Option<TreeEntry>,
    /// What the user's index had when the write began.
    pub staged: Option<IndexEntry>,
    /// The change is an edit of the user's or of a hook's, which the write commits.
    pub is_adopted: bool,
    /// The work tree is not to have the file, as under a sparse checkout.
    pub is_left_out: bool,
    /// What we do to the work tree, if anything.
    pub swap: Option<FileSwap>,
}

/// What the work tree has at a path before and after we write it.
#[derive(Serialize, Deserialize)]
pub struct FileSwap {
    pub old: DiskContent,
    pub new: DiskContent,
    /// The file becomes executable, or stops being so.
    pub changes_mode: bool,
}

/// What is on disk at a path, byte for byte. Unlike a blob, it does not depend on filters or attributes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DiskContent {
    /// Nothing, or a directory.
    NoFile,
    File(ContentDigest),
    Symlink(ContentDigest),
    /// Something that Git cannot track, such as a named pipe.
    Special,
}

impl JournalPath {
    /// A change that is already in the work tree, at a path where the user has staged nothing.
    pub fn adopted(committed: Option<TreeEntry>, planned: Option<TreeEntry>) -> JournalPath {
        let staged = committed.map(Into::into);
        JournalPath { committed, planned, staged, is_adopted: true, is_left_out: false, swap: None }
    }

    /// The entry that the user's index is to get. It keeps the marks of the old one.
    pub fn planned_index_entry(&self) -> Option<IndexEntry> {
        Some(IndexEntry {
            entry: self.planned?,
            skip_worktree: self.is_left_out || self.staged.is_some_and(|staged| staged.skip_worktree),
            assume_unchanged: self.staged.is_some_and(|staged| staged.assume_unchanged),
        })
    }
}

impl Journal {
    /// The journal in `file`, if there is one.
    pub fn load(file: &Path) -> Result<Option<Journal>> {
        match std::fs::read(file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            bytes => Ok(Some(postcard::from_bytes(&bytes?).context("its journal is not of this release")?)),
        }
    }

    /// Writes the journal in one step, and waits until it is on disk.
    pub fn save(&self, file: &Path) -> Result<()> {
        let mut temporary = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(file))?;
        temporary.write_all(&postcard::to_stdvec(self)?)?;
        temporary.as_file().sync_all()?;
        temporary.persist(file)?;
        Ok(())
    }

    /// The files that the write changes in the work tree.
    pub fn swaps(&self) -> impl Iterator<Item = (&String, &FileSwap)> {
        self.paths.iter().filter_map(|(path, change)| Some((path, change.swap.as_ref()?)))
    }

    /// The edits that stage the write in the user's index. What the user has staged since it began stays.
    pub fn staging_edits(&self, index: &IndexEntries) -> IndexEdits {
        let mut edits = IndexEdits::new();
        for (path, change) in &self.paths {
            if index.get(path).map(|now| now.entry) == change.staged.map(|then| then.entry) {
                edits.insert(path.clone(), change.planned_index_entry());
            }
        }
        edits
    }
}

/// Whether a path is in a `.mutations` folder, where only we may write.
pub fn is_stored_file(path: &str) -> bool {
    path.split('/').rev().skip(1).any(|name| name == MUTATIONS)
}
