//! Reads an upstream: a directory at a revision of this repository or of another one.

use std::cmp::Ordering;
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::locate::{History, LocatedCommit, locate_all, locate_offline};
use super::release::{compare_releases, highest_like, newer_release};
use super::renames::moved_to;
use crate::base::{FilterName, NoProgress, Oid, Problem, Progress, problem};
use crate::blame::{BlameQuery, blame};
use crate::git::{Repo, RepoView, Tag};
use crate::resource::{Files, ResourceRef, Snapshot};
use crate::unit::{Base, LocalValues, Recipient, ResourceLineage, Upstream, content_of, is_tag_pattern};

/// How a command came by an upstream's directory, which decides the hint if it is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedBy {
    /// It was typed, and may be mistyped.
    User,
    /// It was there before, and may have moved.
    Unitfile,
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
    /// The tag that it was fetched at.
    pub tag: Option<String>,
    all_tags: Arc<[Tag]>,
    history: History,
}

impl<'a> FetchedUpstream<'a> {
    /// Fetches the upstream with its history at `rev`, or else at the ref that it follows.
    pub fn fetch(home: &'a Repo, upstream: &Upstream, rev: Option<&str>, progress: &dyn Progress) -> Result<Self> {
        FetchedUpstream::tip(home, (upstream, rev.unwrap_or(upstream.followed())), History::With, progress)
    }

    /// As [`FetchedUpstream::fetch`], but a tag of another repository comes without its history.
    pub fn fetch_files(
        home: &'a Repo,
        upstream: &Upstream,
        rev: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Self> {
        FetchedUpstream::tip(home, (upstream, rev.unwrap_or(upstream.followed())), History::Without, progress)
    }

    fn tip(home: &'a Repo, wanted: (&Upstream, &str), history: History, progress: &dyn Progress) -> Result<Self> {
        let tip = FetchedUpstream::tips(home, &[wanted], history, progress).pop();
        tip.context("the upstream was not fetched")??.last_touched()
    }

    /// Fetches each distinct upstream at the ref that it follows. Tags of other repositories come without history.
    pub fn followed_tips<'u>(
        home: &'a Repo,
        upstreams: impl Iterator<Item = &'u Upstream>,
        progress: &dyn Progress,
    ) -> RemoteTips<'a> {
        let wanted = upstreams.unique().map(|upstream| (upstream, upstream.followed())).collect_vec();
        let tips = FetchedUpstream::tips(home, &wanted, History::Without, progress);
        wanted.iter().map(|(upstream, _)| (*upstream).clone()).zip(tips).collect()
    }

    /// Fetches each upstream at the revision that is paired with it. Equal requests are made only once.
    fn tips(
        home: &'a Repo,
        wanted: &[(&Upstream, &str)],
        history: History,
        progress: &dyn Progress,
    ) -> Vec<Result<Self, Problem>> {
        let mut located = FxHashMap::default();
        for url in wanted.iter().map(|(upstream, _)| &upstream.repo).unique() {
            let wanted_there = wanted.iter().filter(|(upstream, _)| upstream.repo == *url);
            let revs = wanted_there.map(|(_, rev)| *rev).unique().collect_vec();
            let commits = locate_all(home, url.as_deref(), &revs, history, progress);
            located.extend(revs.into_iter().map(|rev| (url, rev)).zip(commits));
        }
        let tip_of = |(upstream, rev): &(&Upstream, &str)| {
            Ok(FetchedUpstream::new(home, upstream, located[&(&upstream.repo, *rev)].clone()?))
        };
        wanted.iter().map(tip_of).collect()
    }

    /// The same upstream in a repository that has the commits before it, which are fetched if need be.
    pub fn with_history(&self, progress: &dyn Progress) -> Result<Self> {
        let (Some(url), History::Without) = (&self.upstream.repo, self.history) else { return Ok(self.clone()) };
        let (copy, _) = self.home.fetch(url, &[&self.upstream.commit], progress)?;
        Ok(FetchedUpstream { copy: Some(Arc::new(copy)), history: History::With, ..self.clone() })
    }

    /// Moves an upstream in this repository back to the last commit that changed its directory. Later commits, such
    /// as those that change only the variant, say nothing about it.
    pub fn last_touched(mut self) -> Result<Self> {
        if self.copy.is_none()
            && let Some(last) = self.home.commits_touching(self.commit, &[], &self.upstream.dir(), Some(1))?.pop()
        {
            (self.commit, self.upstream.commit) = (last, last.to_string());
        }
        Ok(self)
    }

    /// The upstream at `rev` as it was last fetched with its history, without the network.
    pub fn offline(home: &'a Repo, upstream: &Upstream, rev: &str) -> Option<Self> {
        Some(FetchedUpstream::new(home, upstream, locate_offline(home, upstream.repo.as_deref(), rev, History::With)?))
    }

    /// The upstream at the ref that it follows, as that was last fetched with or without its history.
    pub fn last_fetched(home: &'a Repo, upstream: &Upstream) -> Option<Self> {
        let located = locate_offline(home, upstream.repo.as_deref(), upstream.followed(), History::Without)?;
        Some(FetchedUpstream::new(home, upstream, located))
    }

    fn new(home: &'a Repo, upstream: &Upstream, located: LocatedCommit) -> Self {
        let LocatedCommit { copy, history, commit, tag, all_tags } = located;
        let upstream = Upstream { commit: commit.to_string(), upgraded_together: false, ..upstream.clone() };
        let followed = upstream.rev.clone();
        let mut fetched = FetchedUpstream { home, copy, upstream, commit, tag, all_tags, history };
        fetched.follow(followed);
        fetched
    }

    /// Says which ref the unit follows once it has taken this commit.
    pub fn follow(&mut self, rev: Option<String>) {
        self.upstream.tag = self.tag.clone().filter(|_| rev.as_deref().is_some_and(is_tag_pattern));
        self.upstream.rev = rev;
    }

    /// The same upstream at another commit of its history.
    pub fn at(self, commit: Oid) -> Self {
        let FetchedUpstream { home, copy, upstream, all_tags, history, .. } = self;
        let tag = self.tag.filter(|_| commit == self.commit);
        FetchedUpstream::new(home, &upstream, LocatedCommit { copy, history, commit, tag, all_tags })
    }

    /// The tag that a unit last took, whose Unitfile has `taken`. Someone may have edited its `ref` since, so a tag of
    /// its commit comes before the tag that it names.
    pub fn tag_taken<'s>(&'s self, taken: &'s Upstream) -> Option<&'s str> {
        if taken.tag.is_some() {
            return taken.tag.as_deref();
        }
        let name = taken.followed().strip_prefix("refs/tags/").unwrap_or(taken.followed());
        let (named, commit) = (self.all_tags.iter().find(|tag| tag.name == name), taken.commit());
        let is_of_commit = |tag: &&Tag| Some(tag.commit) == commit;
        let of_commit = || highest_like(self.tag.as_ref()?, self.all_tags.iter().filter(is_of_commit));
        let name_of = |tag: &'s Tag| tag.name.as_str();
        named.filter(is_of_commit).map(name_of).or_else(of_commit).or(named.map(name_of))
    }

    /// How its version compares with the one that a unit last took, if both are releases of one series.
    pub fn compare_with_taken(&self, taken: &Upstream) -> Option<Ordering> {
        compare_releases(self.tag.as_ref()?, self.tag_taken(taken)?)
    }

    /// The highest release that is newer than the tag it was fetched at.
    pub fn newer_release(&self) -> Option<&str> {
        newer_release(self.tag.as_ref()?, &self.all_tags)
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
        let rev = self.upstream.tag.as_ref().or(rev);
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

    /// As [`Self::local_values`], for a command that takes its files. It fails if a rename has left an entry behind.
    pub fn checked_local_values(&self) -> Result<LocalValues> {
        let local_values = self.local_values()?;
        local_values.refuse_renamed(self.repo(), self.commit)?;
        Ok(local_values)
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
            NamedBy::Unitfile => match moved_to(
                self.with_history(&NoProgress)?.repo(),
                self.commit,
                &self.upstream.dir(),
            )? {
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
    pub(super) fn content(&self) -> Result<Files> {
        let dir = self.upstream.dir();
        let read = || content_of(self.repo(), &RepoView::Commit(self.commit), &dir);
        let mut files = read()?;
        let Some(url) = &self.upstream.repo else { return Ok(files) };
        if files.values().any(|blob| blob.is_locked && blob.filter.as_ref().is_some_and(FilterName::is_lfs)) {
            if self.history == History::Without {
                // Git LFS looks at every file of the commit, and the shallow copy would get them one by one.
                return self.with_history(&NoProgress)?.content();
            }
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
