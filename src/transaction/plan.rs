//! What a command wants written.

use crate::base::{Blob, Oid, RepoPath};
use crate::resource::Files;
use crate::unit::{Effects, Unit};
use anyhow::Result;
use std::collections::BTreeMap;

/// What a command wants written. Paths are from the root.
#[derive(Default)]
pub struct WritePlan {
    pub dir: RepoPath,
    pub summary: String,
    /// The committed files that the plan starts from, and what takes their place.
    pub before: Files,
    pub after: Files,
    /// Edits in the work tree that the command was asked to commit.
    pub adopted: Edits,
    /// The second parent.
    pub merged: Option<Oid>,
    pub effects: Effects,
}

/// `None` removes a file.
pub type Edits = BTreeMap<String, Option<Blob>>;

impl WritePlan {
    pub fn of(old: &Unit, new: &Unit, summary: String, effects: Effects) -> Result<WritePlan> {
        let (before, after) = (old.files_as_read(), new.files()?);
        Ok(WritePlan { dir: old.dir.clone(), summary, before, after, effects, ..WritePlan::default() })
    }
}

pub fn edits(before: &Files, after: &Files) -> Edits {
    let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
    changed.map(|path| (path.clone(), after.get(path).cloned())).collect()
}
