//! What a blame is asked for.

use anyhow::Result;
use rustc_hash::FxHashSet;

use crate::base::{Oid, RepoPath};
use crate::git::{Repo, RepoView};
use crate::tree::Address;

/// Which fields to blame, and how much to find out about them.
#[derive(Clone)]
pub struct BlameQuery {
    /// The commit or the work tree whose fields are blamed.
    pub view: RepoView,
    /// The file or the directory whose fields are blamed.
    pub scope: RepoPath,
    /// If there is an address, only the fields that it selects are blamed.
    pub address: Option<Address>,
    pub ignored: IgnoredCommits,
    /// Whether to list each field's earlier values.
    pub wants_log: bool,
    /// Whether the lines of a unit's fields are wanted. In a large file, to find them takes time and memory.
    pub wants_lines: bool,
    /// Whether to follow each value into the upstream that it was taken from.
    pub follow_upstream: bool,
    /// Whether the resources' ids and aliases are wanted. They depend on all of history, so no walk may stop early.
    pub wants_lineages: bool,
    /// Whether embedded configuration stays one field in a large file that is outside any unit. The fields of
    /// such a file may have no lines either.
    pub folds_large_files: bool,
    /// Whether to fill [`super::Blame::removed`]. That walks the history of every deleted file in the scope.
    pub lists_removed_resources: bool,
    pub whole_strings: WholeStrings,
}

/// Which YAML strings are listed whole, each as one more field before the fields that it holds.
#[derive(Clone, Copy, PartialEq)]
pub enum WholeStrings {
    None,
    /// Those at which the address ends.
    Addressed,
    /// All that the query selects.
    All,
}

impl BlameQuery {
    /// A query for every field under `scope`, with no log and without following upstream.
    pub fn of(view: RepoView, scope: &RepoPath) -> BlameQuery {
        BlameQuery {
            view,
            scope: scope.clone(),
            address: None,
            ignored: IgnoredCommits::default(),
            wants_log: false,
            wants_lines: true,
            follow_upstream: false,
            wants_lineages: true,
            folds_large_files: false,
            lists_removed_resources: false,
            whole_strings: WholeStrings::None,
        }
    }

    /// The commits that take no blame.
    pub(super) fn ignored_commits(&self, repo: &Repo) -> Result<FxHashSet<Oid>> {
        match self.view.commit() {
            Some(tip) => self.ignored.resolve(repo, tip),
            None => Ok(FxHashSet::default()),
        }
    }
}

/// Commits that take no blame. A value that one of them changed is blamed on the change before.
#[derive(Clone, Default)]
pub struct IgnoredCommits {
    pub commits: FxHashSet<Oid>,
    /// Every commit is ignored whose `Name <email>` matches one of these.
    pub authors: Vec<regex::Regex>,
}

impl IgnoredCommits {
    /// The listed commits, and those by the listed authors that `tip` reaches.
    fn resolve(&self, repo: &Repo, tip: Oid) -> Result<FxHashSet<Oid>> {
        let mut ignored = self.commits.clone();
        if !self.authors.is_empty() {
            for commit in repo.all_commit_infos(tip)?.into_values() {
                if self.authors.iter().any(|pattern| commit.is_by(pattern)) {
                    ignored.insert(commit.id);
                }
            }
        }
        Ok(ignored)
    }
}
