//! Git's lock on the user's index, and the one way in which we change that index.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::merge::ConflictStages;
use super::private_index::{IndexEdits, IndexEntries, PrivateIndex};
use super::repo::Repo;
use crate::base::problem;

/// Editors run `git status` in the background, which locks the index for a moment. So we wait a little.
const MAX_WAIT: Duration = Duration::from_secs(2);
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(20);

/// While we hold this, no Git command can stage, switch or begin a commit.
pub struct IndexLock<'a> {
    repo: &'a Repo,
    file: PathBuf,
}

impl<'a> IndexLock<'a> {
    /// Takes the lock. `token` names a file that only the caller uses. The lock is a hard link to it, so a lock that a
    /// kill has left behind is known to be ours, and is taken over.
    pub fn acquire(repo: &'a Repo, token: &Path) -> Result<IndexLock<'a>> {
        let file = repo.index_lock_file()?;
        let token_metadata = File::options().create(true).append(true).open(token)?.metadata()?;
        let identity = |metadata: &fs::Metadata| (metadata.dev(), metadata.ino());
        if file.metadata().is_ok_and(|metadata| identity(&metadata) == identity(&token_metadata)) {
            return Ok(IndexLock { repo, file });
        }
        let start = Instant::now();
        loop {
            // Some file systems have no hard links.
            match fs::hard_link(token, &file).or_else(|_| File::create_new(&file).map(drop)) {
                Ok(()) => return Ok(IndexLock { repo, file }),
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(error).context("cannot lock the index");
                }
                Err(_) if start.elapsed() < MAX_WAIT => std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS),
                Err(_) => return Err(index_is_locked()),
            }
        }
    }

    /// Changes the user's index in one step. `decide` gets its entries, and says which to change. The edits are made
    /// in a copy at `scratch_file`, which gets the `conflicts` too, and then replaces the index.
    pub fn edit(
        &self,
        scratch_file: &Path,
        conflicts: &ConflictStages,
        decide: impl FnOnce(&IndexEntries) -> IndexEdits,
    ) -> Result<()> {
        let edits = decide(&self.repo.index_entries()?);
        if edits.is_empty() && conflicts.is_empty() {
            return Ok(());
        }
        // A Git command that was killed with us may have left its lock on the copy.
        let _ = fs::remove_file(scratch_file.with_added_extension("lock"));
        let copy = PrivateIndex::copy_of_users(self.repo, scratch_file)?;
        copy.set(&edits)?;
        copy.set_conflicts(conflicts)?;
        copy.refresh()?;
        fs::rename(scratch_file, self.repo.users_index_file()?).context("cannot write the index")
    }
}

impl Drop for IndexLock<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.file);
    }
}

impl Repo {
    /// Fails if another Git command keeps the user's index locked. It does not take the lock.
    pub fn require_unlocked_index(&self) -> Result<()> {
        let (file, start) = (self.index_lock_file()?, Instant::now());
        while file.exists() {
            if start.elapsed() > MAX_WAIT {
                return Err(index_is_locked());
            }
            std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS);
        }
        Ok(())
    }

    fn index_lock_file(&self) -> Result<PathBuf> {
        Ok(self.users_index_file()?.with_added_extension("lock"))
    }
}

fn index_is_locked() -> anyhow::Error {
    let hint = "let it finish; if none is running, remove index.lock from the Git directory";
    problem("another Git command has locked the index", hint)
}
