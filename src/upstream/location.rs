//! Turns an upstream that the user names into the one that a Unitfile stores.

use anyhow::Result;
use itertools::Itertools;

use crate::base::{RepoPath, problem, shown, without_credentials};
use crate::git::Repo;
use crate::unit::Upstream;

/// An upstream as the user names it.
pub struct UpstreamLocation {
    /// A URL, a path or the name of a remote. `None` stands for this repository.
    pub repo: Option<String>,
    /// The directory: from the current directory in this repository, and from the root in another.
    pub path: String,
    /// The branch, tag, pattern of tags or commit to follow.
    pub rev: Option<String>,
}

impl UpstreamLocation {
    /// The upstream as the Unitfile of `dir` stores it, still without a commit.
    pub fn resolve(self, repo: &Repo, dir: &RepoPath) -> Result<Upstream> {
        let path = match self.repo {
            Some(_) => RepoPath::new(self.path.split('/').filter(|part| !matches!(*part, "" | ".")).join("/")),
            None => repo.path_of(&self.path)?,
        };
        let overlaps = dir.below(&path).is_some() || path.below(dir).is_some();
        let is_same_dir_at_other_rev = path == *dir && self.rev.is_some();
        if self.repo.is_none() && overlaps && !is_same_dir_at_other_rev {
            let cause = format!("{} and {} lie one within the other", shown(&path), shown(dir));
            return Err(problem(cause, "a variant needs a directory apart from its upstream"));
        }
        let url = self.repo.map(|url| stored_url(repo, url));
        Ok(Upstream {
            repo: url,
            path: shown(&path).to_owned(),
            rev: self.rev,
            tag: None,
            commit: String::new(),
            upgraded_together: false,
        })
    }
}

/// The URL to store for a typed URL, path or remote's name. It means the same from any directory, and has no credential.
fn stored_url(repo: &Repo, typed: String) -> String {
    let url = repo.remote_url(&typed).unwrap_or(typed);
    if url.contains("://") {
        repo.remember_credentials(&url);
        return without_credentials(&url);
    }
    std::fs::canonicalize(&url).ok().and_then(|path| path.to_str().map(str::to_owned)).unwrap_or(url)
}

/// Whether an upstream is in this repository, and follows the branch that is checked out.
pub fn follows_head(repo: &Repo, upstream: &Upstream) -> bool {
    upstream.repo.is_none()
        && repo.ref_name(upstream.followed()).is_some_and(|name| Some(name) == repo.ref_name("HEAD"))
}
