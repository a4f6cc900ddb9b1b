//! Reads an upstream: a directory at a revision of this repository or of another one.

use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::renames::moved_to;
use crate::base::{FilterName, Oid, Problem, Progress, problem, without_credentials};
use crate::blame::{BlameQuery, blame};
use crate::git::{Repo, RepoView};
use crate::resource::{Files, ResourceRef, Snapshot};
use crate::unit::{Base, LocalValues, Recipient, ResourceLineage, Upstream, content_of};

/// How a command came by an upstream's directory, which decides the hint if it is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    /// It was typed, and may be mistyped.
    User,
    /// It was there before, and may have moved.
    Unitfile,
}

/// The commit that `rev` names in the user's repository. A fresh clone has most branches only under `origin/`.
fn local_commit(repo: &Repo, rev: &str) -> Result<Oid> {
    repo.commit(rev).or_else(|error| repo.try_commit(&format!("refs/remotes/origin/{rev}"))?.ok_or(error))
}

/// A commit, with the copy of the upstream that has it. The copy is `None` for the user's own repository.
#[derive(Clone)]
struct LocatedCommit {
    copy: Option<Arc<Repo>>,
    commit: Oid,
}

fn locate_at_home(home: &Repo, rev: &str) -> Result<LocatedCommit, Problem> {
    Ok(LocatedCommit { copy: None, commit: local_commit(home, rev).map_err(Problem::of)? })
}

/// Fetches from another repository, and gives one result for each of `revs`.
fn fetch_commits(
    home: &Repo,
    url: &str,
    revs: &[&str],
    progress: &dyn Progress,
) -> Vec<Result<LocatedCommit, Problem>> {
    let (copy, commits) = match home.fetch(url, revs, progress) {
        Ok((copy, commits)) => (Arc::new(copy), commits),
        Err(error) => return vec![Err(Problem::of(error)); revs.len()],
    };
    let url = without_credentials(url);
    let hint =
        format!("`git ls-remote {url}` lists its branches and tags; name one with --ref, or in an upgrade with --to");
    let locate = |(rev, commit): (&&str, Option<Oid>)| match commit {
        Some(commit) => Ok(LocatedCommit { copy: Some(copy.clone()), commit }),
        None => Err(Problem::of(problem(format!("{url} has no branch, tag or commit `{rev}`"), &hint))),
    };
    revs.iter().zip(commits).map(locate).collect()
}

/// Each upstream at the ref that it follows, or the reason why it cannot be read.
pub type RemoteTips<'a> = FxHashMap<Upstream, Result<FetchedUpstream<'a>, Problem>>;

/// An upstream at one commit.
#[derive(Clone)]
pub struct FetchedUpstream<'a> {
    /// The user's repository.
    home: &'a Repo,
    /// Our copy of the upstream's repository, if that is another one.
    copy: Option<Arc<Repo>>,
    /// The upstream as a Unitfile stores it after taking this commit.
    pub upstream: Upstream,
    pub commit: Oid,
}

impl<'a> FetchedUpstream<'a> {
    /// Fetches the upstream at `rev`, or else at the ref that it follows.
    pub fn fetch(home: &'a Repo, upstream: &Upstream, rev: Option<&str>, progress: &dyn Progress) -> Result<Self> {
        let tip = FetchedUpstream::tips(home, &[(upstream, rev.unwrap_or(upstream.followed()))], progress).pop();
        tip.context("the upstream was not fetched")??.last_touched()
    }

    /// Fetches each distinct upstream at the ref that it follows.
    pub fn followed_tips<'u>(
        home: &'a Repo,
        upstreams: impl Iterator<Item = &'u Upstream>,
        progress: &dyn Progress,
    ) -> RemoteTips<'a> {
        let wanted = upstreams.unique().map(|upstream| (upstream, upstream.followed())).collect_vec();
        let tips = FetchedUpstream::tips(home, &wanted, progress);
        wanted.iter().map(|(upstream, _)| (*upstream).clone()).zip(tips).collect()
    }

    /// Fetches each upstream at the revision that is paired with it. Every other repository is asked only once.
    fn tips(home: &'a Repo, wanted: &[(&Upstream, &str)], progress: &dyn Progress) -> Vec<Result<Self, Problem>> {
        let mut located = FxHashMap::default();
        for url in wanted.iter().map(|(upstream, _)| &upstream.repo).unique() {
            let wanted_there = wanted.iter().filter(|(upstream, _)| upstream.repo == *url);
            let revs = wanted_there.map(|(_, rev)| *rev).unique().collect_vec();
            let commits = match url {
                Some(url) => fetch_commits(home, url, &revs, progress),
                None => revs.iter().map(|rev| locate_at_home(home, rev)).collect(),
            };
            located.extend(revs.into_iter().map(|rev| (url, rev)).zip(commits));
        }
        let tip_of = |(upstream, rev): &(&Upstream, &str)| {
            let LocatedCommit { copy, commit } = located[&(&upstream.repo, *rev)].clone()?;
            Ok(FetchedUpstream::new(home, copy, upstream, commit))
        };
        wanted.iter().map(tip_of).collect()
    }

    /// Moves an upstream in this repository back to the last commit that changed its directory. Later commits, such
    /// as those that change only the variant, say nothing about it.
    pub fn last_touched(self) -> Result<Self> {
        if self.copy.is_some() {
            return Ok(self);
        }
        let last = self.home.commits_touching(self.commit, &[], &self.upstream.dir(), Some(1))?.pop();
        let commit = last.unwrap_or(self.commit);
        Ok(self.at(commit))
    }

    /// The upstream at `rev` as it was last fetched, without the network.
    pub fn offline(home: &'a Repo, upstream: &Upstream, rev: &str) -> Option<Self> {
        let Some(url) = &upstream.repo else {
            return Some(FetchedUpstream::new(home, None, upstream, local_commit(home, rev).ok()?));
        };
        let copy = home.fetched(url)?;
        let commit = copy.try_commit(if rev == "HEAD" { Repo::FETCHED_HEAD } else { rev }).ok()??;
        Some(FetchedUpstream::new(home, Some(Arc::new(copy)), upstream, commit))
    }

    fn new(home: &'a Repo, copy: Option<Arc<Repo>>, upstream: &Upstream, commit: Oid) -> Self {
        FetchedUpstream {
            home,
            copy,
            upstream: Upstream { commit: commit.to_string(), upgraded_together: false, ..upstream.clone() },
            commit,
        }
    }

    /// The same upstream at another commit.
    pub fn at(self, commit: Oid) -> Self {
        FetchedUpstream::new(self.home, self.copy, &self.upstream, commit)
    }

    /// The repository that has the commit.
    pub fn repo(&self) -> &Repo {
        self.copy.as_deref().unwrap_or(self.home)
    }

    /// Names the upstream and its commit in a message, such as `base at 1a2b3c4 (main)`.
    pub fn describe(&self) -> String {
        if self.upstream.upgraded_together {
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

    /// What it keeps to itself.
    pub fn local_values(&self) -> Result<LocalValues> {
        let recipient = if self.copy.is_some() { Recipient::InAnotherRepository } else { Recipient::InSameRepository };
        LocalValues::read(self.repo(), self.commit, &self.upstream.dir(), recipient)
    }

    /// Reads its content, without its local values. It is an error if it has no content.
    pub fn files(&self, named_by: NamedBy) -> Result<Files> {
        let files = self.content()?;
        if !files.is_empty() {
            return self.local_values()?.remove_from(self.repo(), files);
        }
        let hint = match named_by {
            NamedBy::User => {
                "name a directory whose files are committed; in another repository, name it from the root".into()
            }
            NamedBy::Unitfile => match moved_to(self.repo(), self.commit, &self.upstream.dir())? {
                Some(new) => format!("it seems to have moved: set `path: {new}` in the Unitfile, and commit"),
                None => {
                    "if it has moved, set its `path` in the Unitfile and commit; else pick an earlier commit with --to"
                        .into()
                }
            },
        };
        Err(problem(format!("there is no directory {}", self.describe()), hint))
    }

    /// Reads its content. What another repository keeps in Git LFS is downloaded, for this one commit.
    fn content(&self) -> Result<Files> {
        let dir = self.upstream.dir();
        let read = || content_of(self.repo(), &RepoView::Commit(self.commit), &dir);
        let mut files = read()?;
        let Some(url) = &self.upstream.repo else { return Ok(files) };
        if files.values().any(|blob| blob.is_locked && blob.filter.as_ref().is_some_and(FilterName::is_lfs)) {
            match self.home.fetch_lfs_objects(url, self.commit, &dir) {
                Ok(()) => files = read()?,
                Err(error) => tracing::warn!(%error, "Git LFS cannot fetch from the upstream"),
            }
        }
        // No filter of ours can read what is still locked, whatever its name.
        for blob in files.values_mut().filter(|blob| blob.is_locked) {
            blob.filter = None;
        }
        Ok(files)
    }

    /// The ids that blame gives its resources, which they keep in every variant.
    pub fn lineages(&self, progress: &dyn Progress) -> FxHashMap<ResourceRef, ResourceLineage> {
        let dir = &self.upstream.dir();
        // Ids are a convenience, and a damaged upstream unit must not keep its content from us.
        let query = BlameQuery { folds_large_files: true, ..BlameQuery::of(RepoView::Commit(self.commit), dir) };
        let found = blame(self.repo(), &query, progress).unwrap_or_default();
        found
            .resources
            .into_iter()
            .filter_map(|resource| Some((resource.resource_ref.below(dir)?, resource.lineage)))
            .collect()
    }

    /// The base of a new variant, whose resources keep upstream's ids. `snapshot` is this upstream's content.
    pub fn first_base(&self, snapshot: Snapshot, progress: &dyn Progress) -> Result<Base> {
        Base::default().succeeded_by(snapshot, || Ok(self.lineages(progress)))
    }
}
