//! Git attributes, also of files that the work tree does not have.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Stdio};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Repo;
use crate::base::parents;

/// What has been learnt of the one attribute that [`Repo::marked_files`] and [`Repo::attribute_of`] are asked about.
#[derive(Default)]
pub(super) struct AttributeCache {
    marked: OnceLock<BTreeMap<String, String>>,
    /// For a directory, whether a file of attributes that applies in it names the attribute.
    is_named_for: Mutex<FxHashMap<String, bool>>,
    answers: Mutex<FxHashMap<String, Option<String>>>,
    process: Mutex<Option<CheckAttr>>,
}

/// A running `git check-attr --stdin`, which answers for one path at a time.
struct CheckAttr {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl CheckAttr {
    fn start(repo: &Repo, name: &str) -> Result<CheckAttr> {
        let mut git = repo.git().args(["check-attr", "-z", "--stdin", name]).env("GIT_FLUSH", "1");
        git.command.stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let output = BufReader::new(child.stdout.take().context("git check-attr has no output")?);
        Ok(CheckAttr { child, output })
    }

    fn ask(&mut self, path: &str) -> Result<Option<String>> {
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

fn file_names_attribute(file: &Path, name: &str) -> bool {
    file.is_file() && std::fs::read(file).is_ok_and(|text| memchr::memmem::find(&text, name.as_bytes()).is_some())
}

impl Repo {
    /// The value of a Git attribute for each of the paths for which it is specified.
    pub fn attribute<'a>(
        &self,
        name: &str,
        paths: impl IntoIterator<Item = &'a str>,
    ) -> Result<BTreeMap<String, String>> {
        let input: String = paths.into_iter().flat_map(|path| [path, "\0"]).collect();
        let records = self.git().args(["check-attr", "-z", "--stdin", name]).input(input).records()?;
        Ok(records
            .into_iter()
            .tuples()
            .filter(|(_, _, value)| value != "unspecified")
            .map(|(path, _, value)| (path, value))
            .collect())
    }

    /// The files of the work tree and the index for which an attribute is specified. Only one attribute can be asked about.
    pub fn marked_files(&self, name: &str) -> &BTreeMap<String, String> {
        self.attributes.marked.get_or_init(|| {
            let list = [
                "ls-files",
                "-z",
                "--cached",
                "--others",
                "--exclude-standard",
                "--",
                &format!(":(exclude,attr:!{name})"),
            ];
            let paths =
                self.root.as_ref().and_then(|_| self.git().args(list).records().ok()).filter(|paths| !paths.is_empty());
            paths.and_then(|paths| self.attribute(name, paths.iter().map(String::as_str)).ok()).unwrap_or_default()
        })
    }

    /// The value that the work tree's attributes give to a path, whether or not a file is there. Git is asked only
    /// if the attribute is in use. Only one attribute can be asked about.
    pub fn attribute_of(&self, name: &str, path: &str) -> Option<String> {
        let root = self.root.as_ref()?;
        let marked = self.marked_files(name);
        if let Some(value) = marked.get(path) {
            return Some(value.clone());
        }
        if marked.is_empty() && !self.is_attribute_named_for(root, name, parents(path).next()?) {
            return None;
        }
        let mut answers = self.attributes.answers.lock().unwrap_or_else(PoisonError::into_inner);
        let ask = || {
            self.ask_attribute(name, path).unwrap_or_else(|error| {
                tracing::warn!(path, %error, "Git gives no value for {name}");
                None
            })
        };
        answers.entry(path.to_owned()).or_insert_with(ask).clone()
    }

    /// Git exits at a path that it refuses, such as `../a`, so a process that has failed is not kept.
    fn ask_attribute(&self, name: &str, path: &str) -> Result<Option<String>> {
        let mut kept = self.attributes.process.lock().unwrap_or_else(PoisonError::into_inner);
        let mut process = match kept.take() {
            Some(process) => process,
            None => CheckAttr::start(self, name)?,
        };
        let value = process.ask(path)?;
        *kept = Some(process);
        Ok(value)
    }

    /// Whether `info/attributes`, or a `.gitattributes` in `dir` or above it, names the attribute.
    fn is_attribute_named_for(&self, root: &Path, name: &str, dir: &str) -> bool {
        let known = || self.attributes.is_named_for.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&is_named) = known().get(dir) {
            return is_named;
        }
        let is_named_above = match parents(dir).next() {
            Some(parent) => self.is_attribute_named_for(root, name, parent),
            None => file_names_attribute(&self.common_dir.join("info/attributes"), name),
        };
        let is_named = is_named_above || file_names_attribute(&root.join(dir).join(".gitattributes"), name);
        known().insert(dir.to_owned(), is_named);
        is_named
    }
}
