//! Reads an upstream: a directory at a revision of this repository or of another one.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::renames::moved_to;
use crate::base::{Oid, Problem, Progress, RepoPath, problem, shown};
use crate::blame::{BlameQuery, blame};
use crate::git::{Repo, RepoView};
use crate::resource::{Files, ResourceRef, Snapshot};
use crate::unit::{Base, ResourceLineage, Upstream, content_of};

/// How a command came by an upstream's directory, which decides the hint if it is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    /// It was typed, and may be mistyped.
    User,
    /// It was there before, and may have moved.
    Unitfile,
}

/// An upstream as the user names it.
pub struct UpstreamLocation {
    pub repo: Option<String>,
    pub path: String,
    pub rev: Option<String>,
}

impl UpstreamLocation {
    /// As the Unitfile of `dir` stores it, still without a commit.
    pub fn resolve(self, repo: &Repo, dir: &RepoPath) -> Result<Upstream> {
        let path = match self.repo {
            Some(_) => RepoPath::new(self.path.split('/').filter(|part| !matches!(*part, "" | ".")).join("/")),
            None => repo.path_of(&self.path)?,
        };
        if self.repo.is_none()
            && (dir.below(&path).is_some() || path.below(dir).is_some())
            && (path != *dir || self.rev.is_none())
        {
            let cause = format!("{} and {} lie one within the other", shown(&path), shown(dir));
            return Err(problem(cause, "a variant needs a directory apart from its upstream"));
        }
        let url = self.repo.map(|url| stored_url(repo, url));
        Ok(Upstream { repo: url, path: shown(&path).to_owned(), rev: self.rev, commit: String::new(), along: false })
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

/// Whether an upstream is in this repository, on what is checked out.
pub fn follows_head(repo: &Repo, upstream: &Upstream) -> bool {
    upstream.repo.is_none()
        && repo.ref_name(upstream.followed()).is_some_and(|name| Some(name) == repo.ref_name("HEAD"))
}

/// A fresh clone has most branches only as those of its remote.
fn own_commit(repo: &Repo, rev: &str) -> Result<Oid> {
    repo.commit(rev).or_else(|error| repo.try_commit(&format!("refs/remotes/origin/{rev}"))?.ok_or(error))
}

pub type RemoteTips<'a> = FxHashMap<Upstream, Result<FetchedUpstream<'a>, Problem>>;

/// An upstream at one commit.
#[derive(Clone)]
pub struct FetchedUpstream<'a> {
    home: &'a Repo,
    copy: Option<Arc<Repo>>,
    pub upstream: Upstream,
    pub commit: Oid,
}

impl<'a> FetchedUpstream<'a> {
    /// At `rev`, or else at the ref that it follows.
    pub fn fetch(home: &'a Repo, upstream: &Upstream, rev: Option<&str>, progress: &dyn Progress) -> Result<Self> {
        let tip = FetchedUpstream::tips(home, &[(upstream, rev.unwrap_or(upstream.followed()))], progress).pop();
        tip.context("the upstream was not fetched")??.last_touched()
    }

    /// Each distinct upstream at the ref that it follows.
    pub fn followed_tips<'u>(
        home: &'a Repo,
        all: impl Iterator<Item = &'u Upstream>,
        progress: &dyn Progress,
    ) -> RemoteTips<'a> {
        let asked = all.unique().map(|it| (it, it.followed())).collect_vec();
        asked.iter().map(|(it, _)| (*it).clone()).zip(FetchedUpstream::tips(home, &asked, progress)).collect()
    }

    /// Each upstream at a revision. Every other repository is asked once.
    fn tips(home: &'a Repo, wanted: &[(&Upstream, &str)], progress: &dyn Progress) -> Vec<Result<Self, Problem>> {
        let mut found = FxHashMap::default();
        for url in wanted.iter().map(|(it, _)| &it.repo).unique() {
            let revs = wanted.iter().filter(|(it, _)| it.repo == *url).map(|(_, rev)| *rev).unique().collect_vec();
            let Some(there) = url else {
                found.extend(
                    revs.into_iter()
                        .map(|rev| ((url, rev), own_commit(home, rev).map(|it| (None, it)).map_err(Problem::of))),
                );
                continue;
            };
            let fetched =
                home.fetch(there, &revs, progress).map(|(copy, all)| (Arc::new(copy), all)).map_err(Problem::of);
            let hint = format!(
                "`git ls-remote {there}` lists its branches and tags; name one with --ref, or in an upgrade with --to"
            );
            for (at, rev) in revs.into_iter().enumerate() {
                let missing = || Problem::of(problem(format!("{there} has no branch, tag or commit `{rev}`"), &hint));
                found.insert(
                    (url, rev),
                    fetched.clone().and_then(|(copy, all)| Ok((Some(copy), all[at].ok_or_else(missing)?))),
                );
            }
        }
        let reach = |(it, rev): &(&Upstream, &str)| {
            found[&(&it.repo, *rev)].clone().map(|(copy, commit)| FetchedUpstream::new(home, copy, it, commit))
        };
        wanted.iter().map(reach).collect()
    }

    /// HEAD moves with every commit, and those that change only the variant say nothing of an upstream beside it.
    pub fn last_touched(self) -> Result<Self> {
        let own =
            self.copy.is_none().then(|| self.home.commits_touching(self.commit, &[], &self.upstream.dir(), Some(1)));
        let commit = own.transpose()?.and_then(|mut it| it.pop()).unwrap_or(self.commit);
        Ok(self.at(commit))
    }

    /// At `rev` as it is known here, without the network.
    pub fn offline(home: &'a Repo, upstream: &Upstream, rev: &str) -> Option<Self> {
        let copy = match &upstream.repo {
            Some(url) => Some(Arc::new(home.fetched(url)?)),
            None => None,
        };
        let rev = if copy.is_some() && rev == "HEAD" { Repo::FETCHED_HEAD } else { rev };
        let commit = copy.as_ref().map_or_else(|| own_commit(home, rev).ok(), |copy| copy.try_commit(rev).ok()?)?;
        Some(FetchedUpstream::new(home, copy, upstream, commit))
    }

    fn new(home: &'a Repo, copy: Option<Arc<Repo>>, upstream: &Upstream, commit: Oid) -> Self {
        FetchedUpstream {
            home,
            copy,
            upstream: Upstream { commit: commit.to_string(), along: false, ..upstream.clone() },
            commit,
        }
    }

    pub fn at(self, commit: Oid) -> Self {
        FetchedUpstream::new(self.home, self.copy, &self.upstream, commit)
    }

    pub fn repo(&self) -> &Repo {
        self.copy.as_deref().unwrap_or(self.home)
    }

    /// Its place and its commit, for people.
    pub fn describe(&self) -> String {
        if self.upstream.along {
            return format!("{} as it is upgraded here", self.upstream.place());
        }
        let rev = self.upstream.rev.as_ref().filter(|rev| !self.upstream.commit.starts_with(*rev));
        format!(
            "{} at {}{}",
            self.upstream.place(),
            self.commit.short(),
            rev.map_or(String::new(), |rev| format!(" ({rev})"))
        )
    }

    /// Its content. It is an error if there is none.
    pub fn files(&self, named_by: NamedBy) -> Result<Files> {
        let files = content_of(self.repo(), &RepoView::Commit(self.commit), &self.upstream.dir())?;
        if !files.is_empty() {
            return Ok(files);
        }
        let is_followed = named_by == NamedBy::Unitfile;
        let hint = match is_followed.then(|| moved_to(self.repo(), self.commit, &self.upstream.dir())).transpose()? {
            None => "name a directory whose files are committed; in another repository, name it from the root".into(),
            Some(Some(new)) => format!("it seems to have moved: set `path: {new}` in the Unitfile, and commit"),
            Some(None) => {
                "if it has moved, set its `path` in the Unitfile and commit; else pick an earlier commit with --to"
                    .into()
            }
        };
        Err(problem(format!("there is no directory {}", self.describe()), hint))
    }

    /// The ids that blame gives its resources, which they keep in every variant.
    pub fn lineages(&self, progress: &dyn Progress) -> FxHashMap<ResourceRef, ResourceLineage> {
        let dir = &self.upstream.dir();
        // Ids are a convenience, and a damaged upstream unit must not keep its content from us.
        let query = BlameQuery { folds: true, ..BlameQuery::of(RepoView::Commit(self.commit), dir) };
        let found = blame(self.repo(), &query, progress).unwrap_or_default();
        found.resources.into_iter().filter_map(|it| Some((it.resource_ref.below(dir)?, it.lineage))).collect()
    }

    pub fn first_base(&self, snapshot: Snapshot, progress: &dyn Progress) -> Result<Base> {
        Base::default().succeeded_by(snapshot, || Ok(self.lineages(progress)))
    }
}
