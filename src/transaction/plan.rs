//! What a command wants written.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::{Blob, Oid, RepoPath};
use crate::git::{ConflictStages, FastForward, TreeEntry};
use crate::resource::Files;
use crate::unit::{Effects, Unit};

/// What a command wants written. Paths are from the root.
#[derive(Default)]
pub struct WritePlan {
    /// The directory that every written file must be in.
    pub dir: RepoPath,
    /// What the command does, in one line.
    pub summary: String,
    /// The committed files that the plan starts from.
    pub before: Files,
    /// The files that take their place. One that only `before` has is removed.
    pub after: Files,
    /// Edits in the work tree that the command was asked to commit.
    pub adopted: Edits,
    /// The changes come from another branch. The report then names each.
    pub is_from_branch: bool,
    /// The commit's second parent, if it is a merge.
    pub merged: Option<Oid>,
    /// Whether the branch moves to `merged` itself, if that has the planned files. It must then descend from HEAD.
    pub fast_forward: FastForward,
    /// A last paragraph for the commit's message.
    pub merge_log: Option<String>,
    /// Files of `after` that Git has merged and stored.
    pub stored: BTreeMap<String, StoredFile>,
    /// If there are any, the merge is staged with them, and not committed.
    pub conflicts: Conflicts,
    pub effects: Effects,
}

/// A file that Git has stored already. Unless a trigger changes it, its entry is committed without any conversion.
pub struct StoredFile {
    pub blob: Blob,
    pub entry: TreeEntry,
}

/// What Git could not merge.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Conflicts {
    pub stages: ConflictStages,
    /// Git's words for each conflict. One about a directory may have no stages.
    pub messages: Vec<String>,
}

impl Conflicts {
    pub fn is_empty(&self) -> bool {
        self.stages.is_empty() && self.messages.is_empty()
    }
}

/// The new contents of files, by their paths from the root. `None` removes a file.
pub type Edits = BTreeMap<String, Option<Blob>>;

impl WritePlan {
    /// The plan that turns one version of a unit into another.
    pub fn of(old: &Unit, new: &Unit, summary: String, effects: Effects) -> Result<WritePlan> {
        let (before, after) = (old.files_as_read(), new.files()?);
        Ok(WritePlan { dir: old.dir.clone(), summary, before, after, effects, ..WritePlan::default() })
    }

    /// The entry to commit at a path, if the plan has the file there as Git stored it.
    pub(super) fn stored_entry(&self, path: &str) -> Option<TreeEntry> {
        let stored = self.stored.get(path)?;
        (self.after.get(path) == Some(&stored.blob)).then_some(stored.entry)
    }

    /// The files that change. One that Git has stored counts even if only its stored form does, as when it is encrypted.
    pub(super) fn edits(&self) -> Edits {
        let mut all = edits(&self.before, &self.after);
        let stored = self.stored.iter().filter(|(path, _)| self.stored_entry(path).is_some());
        all.extend(stored.map(|(path, stored)| (path.clone(), Some(stored.blob.clone()))));
        all
    }
}

/// The edits that turn `before` into `after`.
pub fn edits(before: &Files, after: &Files) -> Edits {
    let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    changed.map(|path| (path.clone(), after.get(path).cloned())).collect()
}
