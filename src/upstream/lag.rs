//! How far units are behind their upstreams.

use std::sync::Arc;

use anyhow::Result;

use super::fetch::{FetchedUpstream, RemoteTips};
use crate::base::{Memo, Oid, Problem, Progress, shown};
use crate::git::{Repo, RepoView};
use crate::resource::Files;
use crate::unit::{Unit, Upstream, content_of};

/// Whether other repositories may be asked for their newest commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    Online,
    /// What was last fetched stands in for them.
    Offline,
}

pub struct Lag {
    /// Upstream's commits to the directory since the one last taken. None if that one is not in its history.
    pub commits: Option<usize>,
    /// Its files are other than the base's.
    pub differs: bool,
    pub tip: Oid,
    /// The tip is as it was last fetched.
    pub is_stale: bool,
}

/// It asks each remote once, and does the rest once for all units that took the same commit.
pub struct LagCalculator<'a> {
    home: &'a Repo,
    tips: RemoteTips<'a>,
    earlier: Memo<Upstream, Option<FetchedUpstream<'a>>>,
    files: Memo<Upstream, Result<Arc<Files>, Problem>>,
    steps: Memo<Upstream, Result<(Option<usize>, Oid), Problem>>,
}

impl<'a> LagCalculator<'a> {
    pub fn new<'u>(
        home: &'a Repo,
        all: impl Iterator<Item = &'u Upstream>,
        network: Network,
        progress: &dyn Progress,
    ) -> Self {
        let tips = FetchedUpstream::followed_tips(
            home,
            all.filter(|it| network == Network::Online || it.repo.is_none()),
            progress,
        );
        LagCalculator { home, tips, earlier: Memo::default(), files: Memo::default(), steps: Memo::default() }
    }

    /// None if the unit has no upstream, or that cannot be read.
    pub fn lag(&self, unit: &Unit, warnings: &mut Vec<String>) -> Result<Option<Lag>> {
        let Some(upstream) = &unit.unitfile.upstream else { return Ok(None) };
        let fetched = self.tips.get(upstream).cloned();
        let fetched = fetched.and_then(|tip| tip.map_err(|problem| warnings.push(problem.cause)).ok());
        let is_stale = fetched.is_none();
        let earlier =
            || self.earlier.get(upstream, || FetchedUpstream::offline(self.home, upstream, upstream.followed()));
        let Some(fetched) = fetched.or_else(earlier) else { return Ok(None) };
        let (there, tip) = (fetched.repo(), fetched.commit);
        let read = || content_of(there, &RepoView::Commit(tip), &upstream.dir()).map(Arc::new).map_err(Problem::of);
        let files = self.files.get(upstream, read)?;
        warnings.extend(files.is_empty().then(|| {
            format!("the upstream of {} is gone: there is no directory {}", shown(&unit.dir), fetched.describe())
        }));
        if unit.base.as_ref().is_some_and(|base| base.snapshot.blobs() == *files) {
            return Ok(Some(Lag { commits: Some(0), differs: false, tip, is_stale }));
        }
        let count = || {
            let last = crate::blame::taken_from(there, tip, upstream).commit();
            let last = last.filter(|&last| there.is_ancestor(last, tip).unwrap_or(false));
            let commits = last.map(|last| there.commits_touching(tip, &[last], &upstream.dir(), None)).transpose()?;
            Ok((commits.map(|it| it.len()), fetched.clone().last_touched()?.commit))
        };
        let (commits, tip) = self.steps.get(upstream, || count().map_err(Problem::of))?;
        Ok(Some(Lag { commits, differs: true, tip, is_stale }))
    }
}
