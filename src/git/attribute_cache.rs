//! What a repository has learnt of its attributes, and the process that it asks about them.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashMap;

use super::command::Git;
use crate::base::FilterName;

/// The attribute that names a file's format. It is the one that `Repo::marked_files` and `Repo::attribute_of` know.
pub const FORMAT_ATTRIBUTE: &str = "config-format";

/// The rare attributes that the files of the work tree and the index have. One process finds them all.
#[derive(Default)]
pub struct AttributesInUse {
    /// The value of the [`FORMAT_ATTRIBUTE`] for each file that has one.
    pub formats: BTreeMap<String, String>,
    pub filters: BTreeSet<FilterName>,
    /// Whether any file has a `working-tree-encoding`.
    pub has_encoding: bool,
}

/// The answers that Git has given about the work tree's attributes.
#[derive(Default)]
pub struct AttributeCache {
    pub in_use: OnceLock<AttributesInUse>,
    /// For an attribute and a directory, whether a file of attributes that applies there mentions the attribute.
    pub is_mentioned_for: Mutex<FxHashMap<(String, String), bool>>,
    /// The value for each path that `process` was asked about.
    pub answers: Mutex<FxHashMap<String, Option<String>>>,
    pub process: Mutex<Option<CheckAttr>>,
}

/// A running `git check-attr --stdin`, which answers for one path at a time.
pub struct CheckAttr {
    child: Child,
    output: BufReader<ChildStdout>,
    attribute_count: usize,
}

impl CheckAttr {
    /// Starts the process for some attributes. `git` says in which repository.
    pub fn start(git: Git, names: &[&str]) -> Result<CheckAttr> {
        let mut git = git.args(["check-attr", "-z", "--stdin"]).args(names).env("GIT_FLUSH", "1");
        git.command.stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let output = BufReader::new(child.stdout.take().context("git check-attr has no output")?);
        Ok(CheckAttr { child, output, attribute_count: names.len() })
    }

    /// The value of each attribute for a path, which is `None` if it is unspecified.
    pub fn ask(&mut self, path: &str) -> Result<Vec<Option<String>>> {
        let input = self.child.stdin.as_mut().context("git check-attr has no input")?;
        input.write_all(format!("{path}\0").as_bytes())?;
        (0..self.attribute_count).map(|_| self.next_value()).collect()
    }

    fn next_value(&mut self) -> Result<Option<String>> {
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
