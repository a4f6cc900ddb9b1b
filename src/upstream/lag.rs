//! How far units are behind their upstreams.

use std::sync::Arc;

use anyhow::Result;

use super::fetch::{FetchedUpstream, RemoteTips};
use crate::base::{Memo, Oid, Problem, Progress, shown};
use crate::blame::upstream_as_taken;
use crate::git::{BranchTip, Repo, RepoView};
use crate::resource::Files;
use crate::unit::{Unit, Upstream, content_of, incoming_files};

/// Whether other repositories may be asked for their newest commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    /// They are asked.
    Online,
    /// They are taken as they were last fetched.
    Offline,
}

/// How far a unit is behind its upstream.
#[derive(Clone)]
pub struct Lag {
    /// How many of upstream's commits changed the directory since the one last taken. It is `None` if that one is not
    /// in upstream's history.
    pub commits: Option<usize>,
    /// Whether upstream's files differ from the base.
    pub differs: bool,
    /// Upstream's newest commit.
    pub tip: Oid,
    /// Whether upstream was not asked or did not answer, so that `tip` is the one last fetched.
    pub is_stale: bool,
}

/// Works out the lag of many units. It asks each remote once, and shares the work among units that took the same
/// commit.
pub struct LagCalculator<'a> {
    home: &'a Repo,
    tips: RemoteTips<'a>,
    last_fetched: Memo<Upstream, Option<FetchedUpstream<'a>>>,
    files: Memo<Upstream, Result<Arc<Files>, Problem>>,
    lags: Memo<Upstream, Result<Lag, Problem>>,
}

impl<'a> LagCalculator<'a> {
    /// Fetches the upstreams, as far as `network` allows.
    pub fn new<'u>(
        home: &'a Repo,
        upstreams: impl Iterator<Item = &'u Upstream>,
        network: Network,
        progress: &dyn Progress,
    ) -> Self {
        let reachable = upstreams.filter(|upstream| network == Network::Online || upstream.repo.is_none());
        let tips = FetchedUpstream::followed_tips(home, reachable, progress);
        LagCalculator { home, tips, last_fetched: Memo::default(), files: Memo::default(), lags: Memo::default() }
    }

    /// How far a unit is behind. It is `None` if the unit has no upstream, or if that cannot be read.
    pub fn lag(&self, unit: &Unit, warnings: &mut Vec<String>) -> Result<Option<Lag>> {
        if let Some(branch) = &unit.branch {
            if branch.tip.is_none() || branch.base.is_none() {
                let Problem { cause, hint, .. } = Problem::of(branch.missing_base());
                warnings.push(format!("{cause}; {hint}"));
            }
            let lag = |(commits, tip): (usize, &BranchTip)| Lag {
                commits: Some(commits),
                differs: commits > 0,
                tip: tip.commit,
                is_stale: false,
            };
            return Ok(branch.lag(self.home)?.zip(branch.tip.as_ref()).map(lag));
        }
        let Some(upstream) = &unit.unitfile.upstream else { return Ok(None) };
        let (fetched, is_stale) = match self.tips.get(upstream) {
            Some(Ok(fetched)) => (Some(fetched.clone()), false),
            not_fetched => {
                if let Some(Err(problem)) = not_fetched {
                    warnings.push(problem.cause.clone());
                }
                tracing::debug!(unit = %unit.dir, "using the upstream as it was last fetched");
                let offline = || FetchedUpstream::offline(self.home, upstream, upstream.followed());
                (self.last_fetched.get(upstream, offline), true)
            }
        };
        let Some(fetched) = fetched else { return Ok(None) };
        let read_files = || {
            let content = content_of(fetched.repo(), &RepoView::Commit(fetched.commit), &upstream.dir())?;
            fetched.local_values()?.remove_from(fetched.repo(), content)
        };
        let files = self.files.get(upstream, || read_files().map(Arc::new).map_err(Problem::of))?;
        if files.is_empty() {
            let dir = shown(&unit.dir);
            warnings.push(format!("the upstream of {dir} is gone: there is no directory {}", fetched.describe()));
        }
        let incoming = incoming_files(self.home, &unit.dir, (*files).clone());
        if unit.base.as_ref().is_some_and(|base| incoming.is_ok_and(|incoming| base.has_files(&incoming))) {
            return Ok(Some(Lag { commits: Some(0), differs: false, tip: fetched.commit, is_stale }));
        }
        let lag = self.lags.get(upstream, || count_commits(upstream, &fetched).map_err(Problem::of))?;
        Ok(Some(Lag { is_stale, ..lag }))
    }
}

/// The lag of a unit whose base differs from `fetched`. `taken` is the upstream as the unit's Unitfile has it.
fn count_commits(taken: &Upstream, fetched: &FetchedUpstream) -> Result<Lag> {
    let (repo, tip) = (fetched.repo(), fetched.commit);
    let commits = match upstream_as_taken(repo, tip, taken).commit() {
        Some(last) if repo.is_ancestor(last, tip).unwrap_or(false) => {
            Some(repo.commits_touching(tip, &[last], &taken.dir(), None)?.len())
        }
        _ => None,
    };
    Ok(Lag { commits, differs: true, tip: fetched.clone().last_touched()?.commit, is_stale: false })
}
