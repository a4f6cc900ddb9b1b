//! Where HEAD is, and the compare-and-swap that moves it to a new commit.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};

use super::repo::Repo;
use crate::base::{Oid, problem};

/// The branch that is checked out, and its commit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Head {
    /// A full name such as `refs/heads/main`, or `None` if HEAD is detached.
    pub branch: Option<String>,
    /// `None` before the branch's first commit.
    pub commit: Option<Oid>,
}

impl std::fmt::Display for Head {
    /// Such as `main at 1a2b3c4`.
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let branch = self.branch.as_deref().map_or("no branch", |name| name.trim_start_matches("refs/heads/"));
        match self.commit {
            Some(commit) => write!(f, "{branch} at {}", commit.short()),
            None => write!(f, "{branch} without a commit"),
        }
    }
}

impl Repo {
    /// The full name of the branch that is checked out, even if it has no commit yet.
    pub fn checked_out_branch(&self) -> Option<String> {
        self.git().args(["symbolic-ref", "--quiet", "HEAD"]).text().ok()
    }

    /// Where HEAD is at this moment.
    pub fn current_head(&self) -> Result<Head> {
        let (branch, commit) = rayon::join(|| self.checked_out_branch(), || self.head());
        Ok(Head { branch, commit: commit? })
    }

    /// The local branches that have `commit` in their history, each with its own commit.
    pub fn branches_containing(&self, commit: Oid) -> Result<Vec<Head>> {
        let list = ["for-each-ref", "--format=%(objectname) %(refname)", "--contains", &commit.to_string()];
        let text = self.git().args(list).arg("refs/heads").text()?;
        let branches = text.lines().filter_map(|line| line.split_once(' '));
        Ok(branches.map(|(id, name)| Head { branch: Some(name.to_owned()), commit: Oid::from_hex(id) }).collect())
    }

    /// Fails if a Git command has stopped halfway in this work tree. A commit of ours would conclude that command, or
    /// be dropped when it is aborted.
    pub fn require_no_operation(&self) -> Result<()> {
        let exists = |name: &str| self.git_dir.join(name).exists();
        let operation = if exists("rebase-apply/applying") {
            Some("am")
        } else if exists("rebase-apply") || exists("rebase-merge") {
            Some("rebase")
        } else {
            self.unfinished_operation()
        };
        if let Some(name) = operation {
            let noun = if name == "am" { "`git am`" } else { name };
            let hint = format!("conclude it with `git {name} --continue`, or give it up with `git {name} --abort`");
            return Err(problem(format!("a {noun} is under way"), hint));
        }
        if exists("BISECT_START") {
            return Err(problem("a bisect is under way", "end it with `git bisect reset`"));
        }
        Ok(())
    }

    /// Fails unless HEAD is still where it was, and no Git command has stopped halfway since.
    pub fn require_head_at(&self, expected: &Head) -> Result<()> {
        let head = self.current_head()?;
        if head != *expected {
            let cause = format!("HEAD has moved from {expected} to {head} while this command ran");
            return Err(problem(cause, "check where you are, and run this again"));
        }
        self.require_no_operation()
    }

    /// Moves the branch, or a detached HEAD, to `commit`, if and only if HEAD is still `expected`.
    ///
    /// Git locks HEAD and its branch, and compares the commit. We compare the branch's name while it holds those locks,
    /// so no commit or switch can come in between. If we are killed, Git sees its input end and gives the locks up.
    /// It has `lock` as its standard error, and so holds that for as long as it runs.
    pub fn advance_head(&self, expected: &Head, commit: Oid, reflog_message: &str, mut lock: &File) -> Result<()> {
        lock.set_len(0)?;
        lock.rewind()?;
        let mut git = self.git().args(["update-ref", "-m", reflog_message, "--stdin"]);
        // In a process group of its own, it outlives a signal to ours, which would leave its locks behind.
        git.command.stdin(Stdio::piped()).stderr(lock.try_clone()?).process_group(0);
        let mut child = git.spawn()?;
        let mut requests = child.stdin.take().context("git update-ref has no input")?;
        let mut replies = BufReader::new(child.stdout.take().context("git update-ref has no output")?).lines();

        let old = expected.commit.map_or_else(|| "0".repeat(commit.as_bytes().len() * 2), |old| old.to_string());
        // If a request cannot be written, Git has ended, and the missing reply shows that.
        let _ = requests.write_all(format!("start\nupdate HEAD {commit} {old}\nprepare\n").as_bytes());
        let mut has_reply = |wanted: &str| replies.by_ref().map_while(Result::ok).any(|reply| reply == wanted);
        let is_locked = has_reply("prepare: ok");
        let head_check = self.require_head_at(expected);
        if is_locked && head_check.is_ok() {
            let _ = requests.write_all(b"commit\n");
        }
        drop(requests);
        let is_committed = has_reply("commit: ok");
        child.wait()?;
        head_check?;
        if !is_committed {
            let mut errors = Vec::new();
            lock.rewind()?;
            lock.read_to_end(&mut errors)?;
            bail!("Git did not move the branch: {}", String::from_utf8_lossy(&errors).trim());
        }
        Ok(())
    }

    /// Makes the next commit a merge with the given commit and message, or with `None`, an ordinary commit again.
    pub fn set_merge_head(&self, merge: Option<(Oid, &[u8])>) -> Result<()> {
        let file = |name: &str| self.git_dir.join(name);
        let Some((commit, message)) = merge else {
            for name in ["MERGE_HEAD", "MERGE_MODE", "MERGE_MSG"] {
                let _ = std::fs::remove_file(file(name));
            }
            return Ok(());
        };
        std::fs::write(file("MERGE_MSG"), message)?;
        std::fs::write(file("MERGE_MODE"), "no-ff")?;
        Ok(std::fs::write(file("MERGE_HEAD"), format!("{commit}\n"))?)
    }
}
