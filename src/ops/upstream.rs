//! Reads an upstream: a directory at a revision of this repository or of another one.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::renames::moved_to;
use crate::blame::{Query, blame};
use crate::git::{Oid, Repo, View, below, shown};
use crate::problem::problem;
use crate::progress::Progress;
use crate::resource::{Files, Label, Snapshot};
use crate::unit::{Base, Lineage, Upstream, content_of};

/// An upstream as the user names it.
pub struct Place {
    pub repo: Option<String>,
    pub path: String,
    pub rev: Option<String>,
}

impl Place {
    /// As the Unitfile of `dir` stores it, still without a commit.
    pub fn resolve(self, repo: &Repo, dir: &str) -> Result<Upstream> {
        let path = match self.repo {
            Some(_) => self.path.split('/').filter(|part| !matches!(*part, "" | ".")).join("/"),
            None => repo.path_of(&self.path)?,
        };
        if self.repo.is_none()
            && (below(&path, dir).is_some() || below(dir, &path).is_some())
            && (path != dir || self.rev.is_none())
        {
            let cause = format!("{} and {} lie one within the other", shown(&path), shown(dir));
            return Err(problem(cause, "a variant needs a directory apart from its upstream"));
        }
        let url = self.repo.map(|url| stored_url(repo, url));
        Ok(Upstream { repo: url, path: shown(&path).to_owned(), rev: self.rev, commit: String::new() })
    }
}

/// What will mean the same from any directory, and holds no password.
fn stored_url(repo: &Repo, typed: String) -> String {
    let url = repo.remote_url(&typed).unwrap_or(typed);
    if let Some((scheme, rest)) = url.split_once("://") {
        let login = rest.split('/').next().and_then(|host| host.rsplit_once('@')).map_or("", |(login, _)| login);
        return format!("{scheme}://{}{}", login.split(':').next().unwrap_or(""), &rest[login.len()..]);
    }
    std::fs::canonicalize(&url).ok().and_then(|path| path.to_str().map(str::to_owned)).unwrap_or(url)
}

/// An upstream at one commit.
pub struct Reached<'a> {
    home: &'a Repo,
    copy: Option<Repo>,
    pub upstream: Upstream,
    pub commit: Oid,
}

impl<'a> Reached<'a> {
    /// At `rev`, or else at the ref that it follows.
    pub fn fetch(home: &'a Repo, upstream: &Upstream, rev: Option<&str>, progress: &dyn Progress) -> Result<Self> {
        let rev = rev.or(upstream.rev.as_deref()).unwrap_or("HEAD");
        let Some(url) = &upstream.repo else {
            // HEAD moves with every commit, and those that change only the variant say nothing of its upstream.
            let tip = home.commit(rev)?;
            let last = home.commits_touching(tip, &[], upstream.dir(), Some(1))?;
            return Ok(Reached::new(home, None, upstream, last.first().copied().unwrap_or(tip)));
        };
        let (copy, commit) = home.fetch(url, rev, progress)?;
        let hint = format!(
            "`git ls-remote {url}` lists its branches and tags; name one with --ref, or in an upgrade with --to"
        );
        let commit = commit.ok_or_else(|| problem(format!("{url} has no branch, tag or commit `{rev}`"), hint))?;
        Ok(Reached::new(home, Some(copy), upstream, commit))
    }

    /// At `rev` as it is known here, without the network.
    pub fn offline(home: &'a Repo, upstream: &Upstream, rev: &str) -> Option<Self> {
        let copy = match &upstream.repo {
            Some(url) => Some(home.fetched(url)?),
            None => None,
        };
        let rev = if copy.is_some() && rev == "HEAD" { Repo::FETCHED_HEAD } else { rev };
        let commit = copy.as_ref().unwrap_or(home).try_commit(rev).ok()??;
        Some(Reached::new(home, copy, upstream, commit))
    }

    fn new(home: &'a Repo, copy: Option<Repo>, upstream: &Upstream, commit: Oid) -> Self {
        Reached { home, copy, upstream: Upstream { commit: commit.to_string(), ..upstream.clone() }, commit }
    }

    pub fn at(self, commit: Oid) -> Self {
        Reached::new(self.home, self.copy, &self.upstream, commit)
    }

    pub fn repo(&self) -> &Repo {
        self.copy.as_ref().unwrap_or(self.home)
    }

    /// Its place and its commit, for people.
    pub fn describe(&self) -> String {
        let rev = self.upstream.rev.as_ref().filter(|rev| !self.upstream.commit.starts_with(*rev));
        format!(
            "{} at {}{}",
            self.upstream.place(),
            self.commit.short(),
            rev.map_or(String::new(), |rev| format!(" ({rev})"))
        )
    }

    /// With `is_followed`, the directory was there before.
    pub fn files(&self, is_followed: bool) -> Result<Files> {
        let files = content_of(self.repo(), &View::Commit(self.commit), self.upstream.dir())?;
        if !files.is_empty() {
            return Ok(files);
        }
        let hint = match is_followed.then(|| moved_to(self.repo(), self.commit, self.upstream.dir())).transpose()? {
            None => "name a directory whose files are committed; in another repository, name it from the root".into(),
            Some(Some(new)) => format!("it seems to have moved: set `path: {new}` in the Unitfile, and commit"),
            Some(None) => {
                "if it has moved, set its `path` in the Unitfile and commit; else pick an earlier commit with --to"
                    .into()
            }
        };
        Err(problem(format!("there is no directory {}", self.describe()), hint))
    }

    /// The base that follows `old`. New resources take the ids that blame gives them upstream.
    pub fn base(&self, old: &Base, snapshot: Snapshot, progress: &dyn Progress) -> Result<Base> {
        let dir = self.upstream.dir();
        let lineages = || -> Result<FxHashMap<Label, Lineage>> {
            // Ids are a convenience, and a damaged upstream unit must not keep its content from us.
            let found =
                blame(self.repo(), &Query { folds: true, ..Query::of(View::Commit(self.commit), dir) }, progress)
                    .unwrap_or_default();
            Ok(found.resources.into_iter().filter_map(|it| Some((it.label.below(dir)?, it.lineage))).collect())
        };
        old.succeeded_by(snapshot, lineages)
    }
}
