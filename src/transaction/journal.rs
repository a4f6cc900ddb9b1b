//! Makes a write all or nothing, even under `kill -9`.
//!
//! Before the work tree changes, the journal names the trees before and after. Whoever holds the lock next and finds
//! a journal completes the write if its commit was made, and undoes it otherwise. That is a watchdog process, which
//! waits for the lock for as long as the write lasts; if it dies too, it is the next command that writes.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::base::{Blob, Oid, parents, problem};
use crate::git::{FileChange, PrivateIndex, Repo, RepoView};

const PATIENCE: Duration = Duration::from_secs(10);

/// Held by the one command that may write in a work tree.
pub struct Lock {
    file: File,
    dir: PathBuf,
}

impl Lock {
    fn dir(repo: &Repo) -> PathBuf {
        repo.git_dir.join("config-blame")
    }

    pub fn acquire(repo: &Repo) -> Result<Lock> {
        let dir = Lock::dir(repo);
        let file = std::fs::create_dir_all(&dir).and_then(|()| File::create(dir.join("lock")));
        let file = file.with_context(|| format!("cannot write in {}", repo.git_dir.display()))?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { file, dir }),
                Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the work tree"),
                Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 500),
                Err(_) => return Err(problem("another `git unit` command is writing here", "let it finish first")),
            }
        }
    }

    /// A child that gets this file holds the lock for as long as it runs, even if we die.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// An empty directory.
    pub fn scratch(&self) -> Result<PathBuf> {
        let dir = self.dir.join("scratch");
        let _ = std::fs::remove_dir_all(&dir);
        std::fs::create_dir(&dir)?;
        Ok(dir)
    }

    fn journal(&self) -> PathBuf {
        self.dir.join("journal")
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.dir.join("scratch"));
    }
}

pub struct Watchdog(Option<Child>);

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(child) = self.0.as_mut().filter(|_| !std::thread::panicking()) {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

/// What the watchdog runs.
pub fn run_watchdog(repo: &Repo) -> Result<()> {
    let dir = Lock::dir(repo);
    let file = File::open(dir.join("lock"))?;
    file.lock()?;
    Journal::recover(repo, &Lock { file, dir }).map(drop)
}

#[derive(Serialize, Deserialize)]
pub struct Journal {
    pub head: Option<Oid>,
    /// The trees that the work tree goes from and to.
    pub before: Oid,
    pub after: Oid,
    pub is_merge: bool,
}

impl Journal {
    pub fn open(&self, repo: &Repo, lock: &Lock) -> Result<Watchdog> {
        if repo.git_dir.join("index.lock").exists() {
            let hint = "let it finish; if none is running, remove index.lock from the Git directory";
            return Err(problem("another Git command has locked the index", hint));
        }
        let mut temporary = tempfile::NamedTempFile::new_in(&lock.dir)?;
        serde_json::to_writer(&mut temporary, self)?;
        temporary.as_file().sync_all()?;
        temporary.persist(lock.journal())?;
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("watchdog").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Watchdog(command.spawn().ok()))
    }

    pub fn close(lock: &Lock) -> Result<()> {
        Ok(std::fs::remove_file(lock.journal())?)
    }

    /// Completes or undoes a write that was cut short, if there is one. It tells of what it had to leave.
    pub fn recover(repo: &Repo, lock: &Lock) -> Result<Vec<String>> {
        let Ok(bytes) = std::fs::read(lock.journal()) else { return Ok(Vec::new()) };
        let recover = || {
            let journal: Journal = serde_json::from_slice(&bytes)?;
            let mut notes = Vec::new();
            match repo.head()? {
                Some(head) if Some(head) != journal.head => journal.move_index(repo, journal.head, head)?,
                _ => notes = journal.undo(repo, lock)?,
            }
            anyhow::Ok(notes)
        };
        let notes = recover().map_err(|error| {
            let hint = format!("mend that; or look at `git status` and remove {}", lock.journal().display());
            problem(format!("cannot undo a command that was cut short: {error}"), hint)
        })?;
        Journal::close(lock)?;
        Ok(notes)
    }

    /// Of the paths that were written, those that the user's index has as `from` does are set as `to` has them.
    fn move_index(&self, repo: &Repo, from: Option<Oid>, to: Oid) -> Result<()> {
        let paths = repo.changes(self.head, Some(self.after), "")?.into_iter().map(|it| it.path).collect_vec();
        let read = |view: &RepoView| repo.files(view, &paths.iter().map(String::as_str).collect_vec(), |_| true);
        let (staged, stale) = (read(&RepoView::Index)?, read(&RepoView::WorkTree { head: from, dirty: Vec::new() })?);
        repo.reset_index(to, &paths.iter().filter(|path| staged.get(*path) == stale.get(*path)).cloned().collect_vec())
    }

    fn undo(&self, repo: &Repo, lock: &Lock) -> Result<Vec<String>> {
        let root = repo.work_tree()?;
        let changes = repo.changes(Some(self.before), Some(self.after), "")?;
        let now = repo.work_files(&changes.iter().map(|it| it.path.clone()).collect_vec())?;
        let side = |of: fn(&FileChange) -> Option<_>| {
            repo.blobs(changes.iter().filter_map(|it| Some((it.path.clone(), of(it)?))))
        };
        let (old, new) = (side(|it| it.old)?, side(|it| it.new)?);
        let (mut restored, mut notes) = (Vec::new(), Vec::new());
        for FileChange { path, .. } in changes.iter().filter(|it| now.get(&it.path) != old.get(&it.path)) {
            // A file that is missing or cut short was being written. Anything else is someone's edit.
            let is_ours = |file: &Blob| {
                [&new, &old].iter().any(|side| side.get(path).is_some_and(|it| it.bytes.starts_with(&file.bytes)))
            };
            if !now.get(path).is_none_or(is_ours) {
                notes.push(format!("{path} has an edit that is not ours, and was left as it is"));
                continue;
            }
            let _ = std::fs::remove_file(root.join(path));
            restored.extend(old.contains_key(path).then(|| path.clone()));
        }
        for path in new.keys().rev() {
            let _ =
                parents(path).take_while(|dir| !dir.is_empty()).try_for_each(|dir| std::fs::remove_dir(root.join(dir)));
        }
        PrivateIndex::new(repo, &lock.scratch()?.join("index"), Some(self.before))?.check_out(&restored)?;
        if self.is_merge {
            repo.set_merge_head(None)?;
        }
        self.move_index(repo, Some(self.after), self.before)?;
        Ok(notes)
    }
}
