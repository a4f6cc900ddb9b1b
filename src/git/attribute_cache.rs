//! What a repository has learnt of its attributes, and the process that it asks about them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::command::Git;

/// The answers for the one attribute that `Repo::marked_files` and `Repo::attribute_of` are asked about.
#[derive(Default)]
pub struct AttributeCache {
    /// The value for each file of the work tree and the index that has one.
    pub marked_files: OnceLock<BTreeMap<String, String>>,
    /// For a directory, whether a file of attributes that applies in it mentions the attribute.
    pub is_mentioned_for: Mutex<FxHashMap<String, bool>>,
    /// The value for each path that `process` was asked about.
    pub answers: Mutex<FxHashMap<String, Option<String>>>,
    pub process: Mutex<Option<CheckAttr>>,
}

/// A running `git check-attr --stdin`, which answers for one path at a time.
pub struct CheckAttr {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl CheckAttr {
    /// Starts the process for one attribute. `git` says in which repository.
    pub fn start(git: Git, name: &str) -> Result<CheckAttr> {
        let mut git = git.args(["check-attr", "-z", "--stdin", name]).env("GIT_FLUSH", "1");
        git.command.stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let output = BufReader::new(child.stdout.take().context("git check-attr has no output")?);
        Ok(CheckAttr { child, output })
    }

    /// The value for a path, or `None` if it is unspecified.
    pub fn ask(&mut self, path: &str) -> Result<Option<String>> {
        let input = self.child.stdin.as_mut().context("git check-attr has no input")?;
        input.write_all(format!("{path}\0").as_bytes())?;
        // An answer is the path, the attribute and the value, each ended by a zero byte.
        let mut part = Vec::new();
        for _ in 0..3 {
            part.clear();
            self.output.read_until(0, &mut part)?;
            ensure!(part.pop() == Some(0), "git check-attr has stopped");
        }
        let value = String::from_utf8_lossy(&part);
        Ok((value != "unspecified").then(|| value.into_owned()))
    }
}

impl Drop for CheckAttr {
    fn drop(&mut self) {
        // Waiting closes its input, at the end of which it exits.
        let _ = self.child.wait();
    }
}
