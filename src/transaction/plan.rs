//! What a command wants written.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::base::{Blob, Oid, RepoPath};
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
    /// The commit's second parent, if it is a merge.
    pub merged: Option<Oid>,
    pub effects: Effects,
}

/// The new contents of files, by their paths from the root. `None` removes a file.
pub type Edits = BTreeMap<String, Option<Blob>>;

impl WritePlan {
    /// The plan that turns one version of a unit into another.
    pub fn of(old: &Unit, new: &Unit, summary: String, effects: Effects) -> Result<WritePlan> {
        let (before, after) = (old.files_as_read(), new.files()?);
        Ok(WritePlan { dir: old.dir.clone(), summary, before, after, effects, ..WritePlan::default() })
    }
}

/// The edits that turn `before` into `after`.
pub fn edits(before: &Files, after: &Files) -> Edits {
    let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    changed.map(|path| (path.clone(), after.get(path).cloned())).collect()
}
