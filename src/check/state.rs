//! One state of the repository, as the rules read it.

use anyhow::Result;

use crate::git::{PathSet, Repo, RepoView};
use crate::resource::Files;

/// The work tree, the index or a commit, with the names of its files.
pub struct RepoState<'a> {
    pub repo: &'a Repo,
    pub view: RepoView,
    pub paths: PathSet,
}

impl<'a> RepoState<'a> {
    pub fn of(repo: &'a Repo, view: RepoView) -> Result<RepoState<'a>> {
        Ok(RepoState { repo, paths: repo.path_set(&view)?, view })
    }

    /// Reads the `wanted` files at or under the paths. Each call may list the whole repository, so a rule reads the files
    /// of all its units at once, and divides them with [`crate::resource::files_under`].
    pub fn read(&self, paths: &[impl AsRef<str>], wanted: impl Fn(&str) -> bool) -> Result<Files> {
        let paths: Vec<&str> = paths.iter().map(AsRef::as_ref).collect();
        self.repo.files(&self.view, &paths, wanted)
    }
}
