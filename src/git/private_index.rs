//! An index of our own, through which files are written and committed while the user's index stays as it is.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::command::{Git, pathspec};
use super::repo::Repo;
use crate::base::{Blob, Oid};

/// For more paths than this, `git reset` is slow, because it tries every path on every file.
const FEW_PATHS: usize = 200;

/// An index file that Git uses in place of the user's.
pub struct PrivateIndex<'a> {
    repo: &'a Repo,
    file: PathBuf,
}

impl<'a> PrivateIndex<'a> {
    /// Makes an index at `file` that holds `tree`. It starts as a copy of the user's index, so that it knows the
    /// times of the files and what a sparse checkout leaves out.
    pub fn new(repo: &'a Repo, file: &Path, tree: Option<Oid>) -> Result<PrivateIndex<'a>> {
        let users_index = repo.git_dir.join("index");
        if let Ok(modified) = users_index.metadata().and_then(|metadata| metadata.modified()) {
            std::fs::copy(&users_index, file)?;
            // Git compares the index's own time with each entry's, to tell which files may have changed unnoticed.
            File::options().write(true).open(file)?.set_modified(modified)?;
        }
        let index = PrivateIndex { repo, file: file.to_owned() };
        let read_tree = index.git().args(["read-tree", "--no-recurse-submodules"]);
        match tree {
            Some(tree) => read_tree.args(["--reset", &tree.to_string()]).run()?,
            None => read_tree.arg("--empty").run()?,
        }
        Ok(index)
    }

    fn git(&self) -> Git {
        self.repo.git().env("GIT_INDEX_FILE", &self.file)
    }

    /// Copies this index to another file.
    pub fn fork(&self, file: &Path) -> Result<PrivateIndex<'a>> {
        std::fs::copy(&self.file, file)?;
        Ok(PrivateIndex { repo: self.repo, file: file.to_owned() })
    }

    /// Stores the tree that the index holds, and gives its id.
    pub fn tree(&self) -> Result<Oid> {
        Oid::from_hex(&self.git().arg("write-tree").text()?).context("git write-tree gave no id")
    }

    /// Applies the edits to the index, which holds `old_tree`, and gives its new tree. `None` removes a file.
    pub fn edit(&self, edits: &BTreeMap<String, Option<Blob>>, old_tree: Oid) -> Result<Oid> {
        let entries = self.repo.store_edits(edits, old_tree)?;
        // Removals come first, so that a file can take the place of a directory, and the other way round.
        let mut lines = String::new();
        for path in edits.keys().filter(|path| !entries.contains_key(*path)) {
            lines += &removal_line(path, old_tree);
        }
        for (path, entry) in &entries {
            lines += &format!("{} {}\t{path}\0", entry.mode.octal(), entry.oid);
        }
        self.git().args(["update-index", "-z", "--index-info"]).input(lines).run()?;
        self.tree()
    }

    /// Takes this index and the work tree from one tree to another. Git refuses if that would overwrite an edit.
    /// Git holds `lock` for as long as it runs.
    pub fn switch(&self, from: Oid, to: Oid, lock: &File) -> Result<()> {
        self.git().args(["update-index", "-q", "--refresh"]).output()?;
        let mut git =
            self.git().args(["read-tree", "-m", "-u", "--no-recurse-submodules", &from.to_string(), &to.to_string()]);
        git.command.stdin(lock.try_clone()?);
        git.run()
    }

    /// Overwrites these files of the work tree with the index's.
    pub fn check_out(&self, paths: &[String]) -> Result<()> {
        let input: String = paths.iter().flat_map(|path| [path, "\0"]).collect();
        self.git().args(["checkout-index", "--force", "-z", "--stdin"]).input(input).run()
    }

    /// Runs `git commit`, with the user's hooks, signing and identity. Git holds `lock` for as long as it runs.
    pub fn commit(&self, message: &Path, lock: &File) -> Result<()> {
        let mut git =
            self.git().args(["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file"]).arg(message);
        git.command.stdin(lock.try_clone()?);
        git.run()
    }
}

/// The line of `git update-index --index-info` that removes a path. Its id of zeros must be as long as any other id.
fn removal_line(path: &str, any_oid: Oid) -> String {
    format!("0 {}\t{path}\0", "0".repeat(any_oid.as_bytes().len() * 2))
}

impl Repo {
    /// Makes the user's index hold what `tree` has at these paths.
    pub fn reset_index(&self, tree: Oid, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        if paths.len() > FEW_PATHS && !self.git_dir.join("info/sparse-checkout").exists() {
            return self.reset_many_paths(tree, paths);
        }
        let reset = ["reset", "--quiet", &tree.to_string(), "--pathspec-from-file=-", "--pathspec-file-nul"];
        self.git().args(reset).input(paths.iter().map(|path| pathspec(path) + "\0").join("")).run()
    }

    /// Does the work of `git reset` in linear time, but forgets which of the paths a sparse checkout leaves out.
    fn reset_many_paths(&self, tree: Oid, paths: &[String]) -> Result<()> {
        let listing = self.git().args(["ls-tree", "-r", "-z", "--full-tree", &tree.to_string()]).records()?;
        let line_of_path: BTreeMap<&str, &String> =
            listing.iter().filter_map(|line| Some((line.split_once('\t')?.1, line))).collect();
        let (mut removals, mut additions) = (String::new(), String::new());
        for path in paths {
            match line_of_path.get(path.as_str()) {
                Some(line) => additions += &format!("{line}\0"),
                None => removals += &removal_line(path, tree),
            }
        }
        self.git().args(["update-index", "-z", "--index-info"]).input(removals + &additions).run()?;
        self.git().args(["update-index", "-q", "--refresh"]).output().map(drop)
    }

    /// Makes the next commit a merge with the given commit and message, or with `None`, an ordinary commit again.
    pub fn set_merge_head(&self, merge: Option<(Oid, &str)>) -> Result<()> {
        let file = |name: &str| self.git_dir.join(name);
        let Some((commit, message)) = merge else {
            for name in ["MERGE_MSG", "MERGE_MODE", "MERGE_HEAD"] {
                let _ = std::fs::remove_file(file(name));
            }
            return Ok(());
        };
        std::fs::write(file("MERGE_MSG"), message)?;
        std::fs::write(file("MERGE_MODE"), "no-ff")?;
        Ok(std::fs::write(file("MERGE_HEAD"), format!("{commit}\n"))?)
    }
}
