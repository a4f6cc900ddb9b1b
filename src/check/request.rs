//! What the user asks a check to look at.

use anyhow::Result;
use regex::Regex;
use rustc_hash::FxHashSet;

use crate::base::{RepoPath, parents};
use crate::git::Repo;

pub struct CheckRequest {
    pub scope: CheckScope,
    pub paths: PathLimit,
    /// The branch whose values pinned fields must not get.
    pub upstream: Option<String>,
    pub placeholders: Placeholders,
}

/// Whether a check looks at all files, or at a change. In a change, only the problems that it brings count.
pub enum CheckScope {
    /// Every file of the work tree.
    All,
    Staged,
    /// What has changed since the merge base with this revision.
    Since(String),
}

impl CheckScope {
    /// The scope of a run of the pre-commit framework, which passes the `files` but does not say why it chose them.
    /// `from_ref` is its `--from-ref`. A file that is not staged can only come from `--all-files` or `--files`.
    pub fn of_pre_commit(repo: &Repo, files: &FxHashSet<RepoPath>, from_ref: Option<String>) -> Result<CheckScope> {
        if let Some(rev) = from_ref {
            return Ok(CheckScope::Since(rev));
        }
        let staged: FxHashSet<RepoPath> = repo.staged_changes()?.into_iter().map(RepoPath::new).collect();
        // In a merge, it also passes the files that had conflicts, even if they are as in HEAD again.
        let is_commit = files.is_subset(&staged) || repo.merging().is_some();
        Ok(if is_commit { CheckScope::Staged } else { CheckScope::All })
    }
}

/// The files and directories to which a check is limited.
pub enum PathLimit {
    None,
    /// The user typed these, so one that names nothing is a mistake.
    Typed(FxHashSet<RepoPath>),
    /// The pre-commit framework passed these. It leaves out deleted files, and in a merge those that only one side
    /// changed. So deletions and pins are checked whatever it passes.
    FromPreCommit(FxHashSet<RepoPath>),
}

impl PathLimit {
    /// Whether the path is one of those given, or lies under one.
    pub(super) fn includes(&self, path: &str) -> bool {
        match self {
            PathLimit::None => true,
            PathLimit::Typed(paths) | PathLimit::FromPreCommit(paths) => {
                std::iter::once(path).chain(parents(path)).any(|path| paths.contains(&RepoPath::new(path)))
            }
        }
    }
}

/// Which values count as placeholders that nothing has filled. The tokens of links always do, unless it is `Allowed`.
pub enum Placeholders {
    Allowed,
    Usual,
    Matching(Regex),
}
