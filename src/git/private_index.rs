//! An index of our own, in which the next commit is built.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::command::Git;
use super::merge::ConflictStages;
use super::objects::TreeEntry;
use super::repo::Repo;
use crate::base::{Blob, FileMode, Oid};

/// What an index has at one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexEntry {
    /// For a path with an unresolved conflict, the id is [`Oid::UNCOMMITTED`], which no tree has.
    pub entry: TreeEntry,
    /// The user or a sparse checkout has told Git not to look at the file.
    pub skip_worktree: bool,
    pub assume_unchanged: bool,
}

impl IndexEntry {
    pub fn has_conflict(&self) -> bool {
        self.entry.oid == Oid::UNCOMMITTED
    }
}

/// The entries of an index, by their paths.
pub type IndexEntries = BTreeMap<String, IndexEntry>;
/// New entries for an index, by their paths. `None` removes an entry.
pub type IndexEdits = BTreeMap<String, Option<IndexEntry>>;

impl From<TreeEntry> for IndexEntry {
    fn from(entry: TreeEntry) -> IndexEntry {
        IndexEntry { entry, skip_worktree: false, assume_unchanged: false }
    }
}

/// An index file that Git uses in place of the user's.
pub struct PrivateIndex<'a> {
    repo: &'a Repo,
    file: PathBuf,
}

impl<'a> PrivateIndex<'a> {
    /// Makes an index at `file` that holds `tree`. It starts as a copy of the user's index, so that it knows the
    /// times of the files and what a sparse checkout leaves out.
    pub fn new(repo: &'a Repo, file: &Path, tree: Option<Oid>) -> Result<PrivateIndex<'a>> {
        let index = PrivateIndex::copy_of_users(repo, file)?;
        let read_tree = index.git().args(["read-tree", "--no-recurse-submodules"]);
        match tree {
            Some(tree) => read_tree.args(["--reset", &tree.to_string()]).run()?,
            None => read_tree.arg("--empty").run()?,
        }
        Ok(index)
    }

    /// Copies the user's index, with all that is staged in it, to `file`.
    pub(super) fn copy_of_users(repo: &'a Repo, file: &Path) -> Result<PrivateIndex<'a>> {
        copy_index(&repo.users_index_file()?, file)?;
        Ok(PrivateIndex { repo, file: file.to_owned() })
    }

    pub(super) fn git(&self) -> Git {
        self.repo.git().env("GIT_INDEX_FILE", &self.file)
    }

    /// `git update-index`, which marks no file as unchanged unless it is told to. It works on a full index,
    /// because in a sparse one it would add a file beside the entry for its directory, and give a broken tree.
    fn update_index(&self) -> Git {
        self.git().args(["-c", "core.ignoreStat=false", "-c", "index.sparse=false", "update-index"])
    }

    /// Copies this index to another file.
    pub fn fork(&self, file: &Path) -> Result<PrivateIndex<'a>> {
        copy_index(&self.file, file)?;
        Ok(PrivateIndex { repo: self.repo, file: file.to_owned() })
    }

    /// Stores the tree that the index holds, and gives its id.
    pub fn tree(&self) -> Result<Oid> {
        Oid::from_hex(&self.git().arg("write-tree").text()?).context("git write-tree gave no id")
    }

    /// Applies the edits to the index, which holds `old_tree`, and gives its new tree. `None` removes a file.
    pub fn edit(&self, edits: &BTreeMap<String, Option<Blob>>, old_tree: Oid) -> Result<Oid> {
        let entries = self.repo.store_edits(edits, old_tree)?;
        self.set(&edits.keys().map(|path| (path.clone(), entries.get(path).copied().map(IndexEntry::from))).collect())?;
        self.tree()
    }

    /// Writes these entries, with their marks.
    pub fn set(&self, edits: &IndexEdits) -> Result<()> {
        // Removals come first, so that a file can take the place of a directory, and the other way round.
        let removed = edits.iter().filter(|(_, new)| new.is_none()).map(|(path, _)| path);
        self.update_paths(&["--force-remove"], removed)?;
        let added = || edits.iter().filter_map(|(path, new)| Some((path, (*new)?)));
        let lines: String =
            added().map(|(path, new)| format!("{} {}\t{path}\0", new.entry.mode.octal(), new.entry.oid)).collect();
        if !lines.is_empty() {
            self.update_index().args(["-z", "--index-info"]).input(lines).run()?;
        }
        let skipped = added().filter(|(_, new)| new.skip_worktree).map(|(path, _)| path);
        self.update_paths(&["--skip-worktree"], skipped)?;
        let assumed = added().filter(|(_, new)| new.assume_unchanged).map(|(path, _)| path);
        self.update_paths(&["--assume-unchanged"], assumed)
    }

    /// Replaces the entries of these paths with the stages of their conflicts.
    pub(super) fn set_conflicts(&self, conflicts: &ConflictStages) -> Result<()> {
        self.update_paths(&["--force-remove"], conflicts.keys())?;
        let mut lines = String::new();
        for (path, entries) in conflicts {
            for (stage, entry) in (1..).zip(entries) {
                if let Some(TreeEntry { mode, oid }) = entry {
                    lines += &format!("{} {oid} {stage}\t{path}\0", mode.octal());
                }
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        self.update_index().args(["-z", "--index-info"]).input(lines).run()
    }

    /// Stages these files of the work tree, as `git add` does.
    pub fn add(&self, paths: &BTreeSet<String>) -> Result<()> {
        self.update_paths(&["--add"], paths)
    }

    fn update_paths<'p>(&self, options: &[&str], paths: impl IntoIterator<Item = &'p String>) -> Result<()> {
        let input = zero_terminated(paths);
        if input.is_empty() {
            return Ok(());
        }
        self.update_index().args(options).args(["-z", "--stdin"]).input(input).run()
    }

    /// Notes the times of the files that equal their entries, so that Git need not read them again.
    pub fn refresh(&self) -> Result<()> {
        // Its exit status only says whether some file differs.
        self.update_index().args(["-q", "--unmerged", "--refresh"]).output().map(drop)
    }

    /// The files that the work tree lacks or has otherwise than this index. Git does not look at marked ones.
    pub fn modified_files(&self) -> Result<BTreeSet<String>> {
        self.refresh()?;
        let diff = ["diff-files", "--name-only", "-z", "--ignore-submodules"];
        Ok(self.git().args(diff).records()?.into_iter().collect())
    }

    /// The paths of `tree` that this work tree's sparse checkout, if it has one, leaves out. `file` is for scratch.
    pub fn outside_sparse_checkout(&self, tree: Oid, file: &Path) -> Result<BTreeSet<String>> {
        let has_patterns = self.repo.git_dir.join("info/sparse-checkout").exists();
        if !has_patterns || self.repo.config_flag("core.sparseCheckout") != Some(true) {
            return Ok(BTreeSet::new());
        }
        // `git reset` applies the patterns to the entries that it adds, and leaves the work tree alone.
        let trial = self.fork(file)?;
        trial.git().args(["reset", "--quiet", &tree.to_string()]).paths([""]).run()?;
        let entries = list_entries(trial.git())?.into_iter();
        Ok(entries.filter(|(_, entry)| entry.skip_worktree).map(|(path, _)| path).collect())
    }

    /// Writes these files below `dir` as a checkout would write them: through filters and line-end conversion.
    /// Git takes its attributes from the tree `attributes` if that is given, and else from the work tree.
    pub fn export(&self, paths: &BTreeSet<String>, dir: &Path, attributes: Option<Oid>) -> Result<()> {
        let mut prefix = std::ffi::OsString::from("--prefix=");
        prefix.push(dir.join(""));
        let mut git = self.git().arg("checkout-index").arg(prefix);
        if let Some(tree) = attributes {
            git = git.env("GIT_ATTR_SOURCE", tree.to_string());
        }
        git.args(["-z", "--stdin"]).input(zero_terminated(paths)).run()
    }

    /// Overwrites these files of the work tree with the index's.
    pub fn check_out(&self, paths: &BTreeSet<String>) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        self.git().args(["checkout-index", "--force", "-z", "--stdin"]).input(zero_terminated(paths)).run()
    }
}

impl Repo {
    /// The entries of the user's index.
    pub fn index_entries(&self) -> Result<IndexEntries> {
        list_entries(self.git())
    }

    pub(super) fn users_index_file(&self) -> Result<PathBuf> {
        match std::env::var_os("GIT_INDEX_FILE") {
            Some(file) => Ok(std::path::absolute(file)?),
            None => Ok(self.git_dir.join("index")),
        }
    }
}

/// A repository in which nothing was ever staged has no index, and then neither has `to`.
fn copy_index(from: &Path, to: &Path) -> Result<()> {
    let _ = std::fs::remove_file(to);
    let mut source = match File::open(from) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        result => result?,
    };
    let mut copy = File::create_new(to)?;
    std::io::copy(&mut source, &mut copy)?;
    // Git compares the index's own time with each entry's, to tell which files may have changed unnoticed.
    Ok(copy.set_modified(source.metadata()?.modified()?)?)
}

fn list_entries(git: Git) -> Result<IndexEntries> {
    let records = git.args(["ls-files", "-z", "--stage", "-v"]).records()?;
    records.iter().map(|record| parse_entry(record).context("git ls-files gave an unknown line")).collect()
}

/// Parses `TAG MODE ID STAGE<tab>PATH`. The tag is `S` for skip-worktree, and in lower case for assume-unchanged.
fn parse_entry(record: &str) -> Option<(String, IndexEntry)> {
    let (fields, path) = record.split_once('\t')?;
    let [tag, mode, oid, stage] = fields.split(' ').collect::<Vec<_>>()[..] else { return None };
    let oid = if stage == "0" { Oid::from_hex(oid)? } else { Oid::UNCOMMITTED };
    let entry = IndexEntry {
        entry: TreeEntry { mode: FileMode::from_octal(mode)?, oid },
        skip_worktree: tag.eq_ignore_ascii_case("S"),
        assume_unchanged: tag.starts_with(char::is_lowercase),
    };
    Some((path.to_owned(), entry))
}

fn zero_terminated<'p>(paths: impl IntoIterator<Item = &'p String>) -> String {
    paths.into_iter().flat_map(|path| [path, "\0"]).collect()
}
