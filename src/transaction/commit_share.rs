//! How much of an unfinished write the user's own commits have taken, as `git commit -a` does.

use std::collections::BTreeSet;

use anyhow::Result;

use super::journal::{Journal, is_stored_file};
use crate::base::Oid;
use crate::git::{IndexEdits, Repo};
use crate::unit::owner_of;

/// How much of a write a commit has.
#[derive(Default)]
pub struct CommitShare {
    /// It has some file as the write planned it.
    pub has_any: bool,
    /// One of those is in `.mutations`, so it can have come from nowhere else.
    pub has_stored: bool,
    /// Some file has been committed otherwise than the write planned it.
    pub has_edited: bool,
    /// The entries that it needs to have all of the write. There are none if another write has changed `.mutations`.
    pub missing: IndexEdits,
}

impl CommitShare {
    /// Compares `commit`, and the history that leads to it, with the write.
    pub fn of(repo: &Repo, journal: &Journal, commit: Option<Oid>) -> Result<CommitShare> {
        let touched = paths_touched_since(repo, journal.head.commit, commit)?;
        let units: BTreeSet<&str> = journal.paths.keys().filter_map(|path| owner_of(path)).collect();
        let is_another_writes = |path: &String| {
            is_stored_file(path)
                && !journal.paths.contains_key(path)
                && owner_of(path).is_some_and(|unit| units.contains(unit))
        };
        let mut share = CommitShare::default();
        if touched.iter().any(is_another_writes) {
            return Ok(share);
        }
        let files = commit.map(|commit| repo.list(commit, "")).transpose()?.unwrap_or_default();
        for (path, change) in journal.paths.iter().filter(|(_, change)| change.planned != change.committed) {
            let entry = files.get(path).copied();
            if entry == change.planned {
                share.has_any = true;
                share.has_stored |= is_stored_file(path);
            // A file that was committed and then set back is not missing: the user wants it as it was.
            } else if entry == change.committed && !touched.contains(path) {
                if !change.is_adopted {
                    share.missing.insert(path.clone(), change.planned.map(Into::into));
                }
            } else if is_stored_file(path) {
                return Ok(CommitShare::default());
            } else {
                share.has_edited = true;
            }
        }
        Ok(share)
    }

    /// The entries that the commit lacks, if it has a part of the write.
    pub fn entries_to_complete(self) -> IndexEdits {
        if self.has_any || self.has_edited { self.missing } else { IndexEdits::new() }
    }
}

/// The paths that any commit changes which `new` reaches and `old` does not.
fn paths_touched_since(repo: &Repo, old: Option<Oid>, new: Option<Oid>) -> Result<BTreeSet<String>> {
    let Some(new) = new else { return Ok(BTreeSet::new()) };
    let commits = repo.log(new, old.as_slice(), "")?;
    Ok(commits.into_iter().flat_map(|commit| commit.changes).map(|(path, _)| path).collect())
}
