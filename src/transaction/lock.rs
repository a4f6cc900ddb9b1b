//! The lock that lets one command at a time write in a work tree, and the files that only its holder may touch.

use std::fs::{DirBuilder, File, TryLockError};
use std::os::unix::fs::DirBuilderExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use crate::base::{UNIT_PROGRAM, problem, short_hash};
use crate::git::{IndexLock, Repo};

const MAX_WAIT: Duration = Duration::from_secs(10);
const PAUSE_BETWEEN_ATTEMPTS: Duration = Duration::from_millis(20);

/// Held by the one command that may write in a work tree. Each linked work tree has its own.
pub struct Lock {
    file: File,
    dir: PathBuf,
}

impl Lock {
    /// Takes the lock, or fails if another command keeps it for long.
    pub fn acquire(repo: &Repo) -> Result<Lock> {
        let (file, dir) = open(repo)?;
        let start = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { file, dir }),
                Err(TryLockError::Error(error)) => return Err(error).context("cannot lock the work tree"),
                Err(TryLockError::WouldBlock) if start.elapsed() < MAX_WAIT => {
                    std::thread::sleep(PAUSE_BETWEEN_ATTEMPTS)
                }
                Err(_) => return Err(problem("another `git unit` command is writing here", "let it finish first")),
            }
        }
    }

    /// Takes the lock, however long that takes.
    pub fn wait_for(repo: &Repo) -> Result<Lock> {
        let (file, dir) = open(repo)?;
        file.lock()?;
        Ok(Lock { file, dir })
    }

    /// A child that gets this file holds the lock for as long as it runs, even if we are killed.
    pub fn file(&self) -> &File {
        &self.file
    }

    /// Takes Git's lock on the user's index too.
    pub fn lock_index<'a>(&self, repo: &'a Repo) -> Result<IndexLock<'a>> {
        IndexLock::acquire(repo, &self.dir.join("index-token"))
    }

    /// The file of the journal, which exists only while a write is unfinished.
    pub fn journal_file(&self) -> PathBuf {
        self.dir.join("journal")
    }

    /// Where the journal of a write waits if a commit on this branch holds only a part of it.
    pub fn incomplete_file(&self, branch: Option<&str>) -> PathBuf {
        self.dir.join(format!("incomplete-{}", short_hash(branch)))
    }

    /// Where the messages of a recovery wait until a command has shown them.
    pub fn notes_file(&self) -> PathBuf {
        self.dir.join("notes")
    }

    /// A place in the scratch directory, which lasts as long as the journal does.
    pub fn scratch(&self, name: &str) -> PathBuf {
        self.dir.join("scratch").join(name)
    }

    /// Makes the scratch directory exist, and be empty. Only the user can read it, since it holds copies of files.
    pub fn clear_scratch(&self) -> Result<()> {
        let _ = std::fs::remove_dir_all(self.scratch(""));
        Ok(DirBuilder::new().mode(0o700).create(self.scratch(""))?)
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if !self.journal_file().exists() {
            let _ = std::fs::remove_dir_all(self.scratch(""));
        }
        // Closing the file is not enough, because a hook may have left a process behind that has it open too.
        let _ = self.file.unlock();
    }
}

fn open(repo: &Repo) -> Result<(File, PathBuf)> {
    let dir = repo.git_dir.join("config-blame");
    let file = std::fs::create_dir_all(&dir)
        .and_then(|()| File::options().read(true).write(true).create(true).truncate(false).open(dir.join("lock")));
    Ok((file.with_context(|| format!("cannot write in {}", repo.git_dir.display()))?, dir))
}

/// A process that waits for the lock, and so gets it only if we are killed. It then recovers from our write.
pub struct Watchdog(Option<Child>);

impl Watchdog {
    /// If it cannot be started, recovery is left to the next command that writes.
    pub fn start() -> Watchdog {
        let child = std::env::current_exe().and_then(|program| {
            let mut command = Command::new(program);
            command.arg0(UNIT_PROGRAM).arg("watchdog").stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
            command.process_group(0).spawn()
        });
        Watchdog(child.ok())
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(child) = &mut self.0
            && !std::thread::panicking()
        {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}
