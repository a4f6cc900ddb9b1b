//! The names of all the files in one state of the repository, and of those that Git ignores.

use std::collections::BTreeSet;
use std::ops::Bound;

use anyhow::Result;

use super::repo::Repo;
use super::worktree::RepoView;
use crate::base::parents;

/// The paths of files, symlinks and submodules, from the root.
#[derive(Clone)]
pub struct PathSet(BTreeSet<String>);

impl PathSet {
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn insert(&mut self, path: &str) {
        self.0.insert(path.to_owned());
    }

    pub fn remove(&mut self, path: &str) {
        self.0.remove(path);
    }

    pub fn has_file(&self, path: &str) -> bool {
        self.0.contains(path)
    }

    /// Whether a file or a directory is at the path.
    pub fn has(&self, path: &str) -> bool {
        let prefix = format!("{path}/");
        let next = self.0.range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded)).next();
        path.is_empty() || self.has_file(path) || next.is_some_and(|next| next.starts_with(&prefix))
    }

    /// As [`PathSet::has`], but also true if the path leads through a symlink or a submodule, where we cannot look.
    pub fn may_have(&self, path: &str) -> bool {
        self.has(path) || parents(path).any(|dir| self.has_file(dir))
    }
}

impl Repo {
    /// The paths of all the files that the view has.
    pub fn path_set(&self, view: &RepoView) -> Result<PathSet> {
        let listing = self.listing(view, &[""])?;
        // Git lists an untracked repository with a slash at its end.
        let mut paths = PathSet(listing.paths().map(|path| path.trim_end_matches('/').to_owned()).collect());
        for path in view.dirty() {
            if self.work_tree()?.join(path).symlink_metadata().is_err() {
                paths.remove(path);
            }
        }
        Ok(paths)
    }

    /// Those of the paths at which Git would ignore a file or a directory. None need exist.
    pub fn ignored_among<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<BTreeSet<String>> {
        // The `./` keeps a name that starts with a colon from being read as a pathspec's magic.
        let input: String = paths.map(|path| format!("./{path}\0./{path}/\0")).collect();
        if input.is_empty() || self.root.is_none() {
            return Ok(BTreeSet::new());
        }
        // It exits with 1 if it ignores none of them.
        let output = self.git().args(["check-ignore", "--no-index", "-z", "--stdin"]).input(input).output()?;
        let answers = String::from_utf8_lossy(&output.stdout);
        let ignored = answers.split('\0').filter_map(|answer| answer.strip_prefix("./"));
        Ok(ignored.map(|path| path.trim_end_matches('/').to_owned()).collect())
    }
}
