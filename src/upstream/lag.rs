//! How far units are behind their upstreams.

use std::cmp::Ordering;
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
#[derive(Clone, Default)]
pub struct Lag {
    /// How many of upstream's commits changed the directory since the one last taken. It is `None` if that one is not
    /// in upstream's history.
    pub commits: Option<usize>,
    /// Whether upstream's files differ from the base, or its release from the one last taken.
    pub differs: bool,
    /// Upstream's newest commit. The output of a command has none.
    pub tip: Option<Oid>,
    /// Whether upstream was not asked or did not answer, so that `tip` is the one last fetched.
    pub is_stale: bool,
    pub releases: ReleaseLag,
}

/// How a unit that follows a tag, or a pattern of tags, stands to upstream's releases.
#[derive(Clone, Default)]
pub struct ReleaseLag {
    /// The higher release that an upgrade takes.
    pub next: Option<String>,
    /// The highest release, if that is beyond what the unit follows.
    pub beyond: Option<String>,
}

impl ReleaseLag {
    /// The highest release, if the unit has not taken it.
    pub fn newest(&self) -> Option<&str> {
        self.beyond.as_deref().or(self.next.as_deref())
    }
}

/// Works out the lag of many units. It asks each remote once, and shares the work among units that took the same
/// commit.
pub struct LagCalculator<'a> {
    home: &'a Repo,
    pub network: Network,
    progress: &'a dyn Progress,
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
        progress: &'a dyn Progress,
    ) -> Self {
        let reachable = upstreams.filter(|upstream| network == Network::Online || upstream.repo.is_none());
        let tips = FetchedUpstream::followed_tips(home, reachable, progress);
        LagCalculator {
            home,
            network,
            progress,
            tips,
            last_fetched: Memo::default(),
            files: Memo::default(),
            lags: Memo::default(),
        }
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
                tip: Some(tip.commit),
                ..Lag::default()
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
                let offline = || FetchedUpstream::last_fetched(self.home, upstream);
                (self.last_fetched.get(upstream, offline), true)
            }
        };
        let Some(fetched) = fetched else { return Ok(None) };
        let read_files = || {
            let content = if is_stale {
                content_of(fetched.repo(), &RepoView::Commit(fetched.commit), &upstream.dir())?
            } else {
                fetched.content()?
            };
            fetched.local_values()?.remove_from(fetched.repo(), content)
        };
        let files = match self.files.get(upstream, || read_files().map(Arc::new).map_err(Problem::of)) {
            // The shallow copy may have the tag for the sake of another directory.
            Err(_) if is_stale => return Ok(None),
            files => files?,
        };
        if files.is_empty() {
            let dir = shown(&unit.dir);
            warnings.push(format!("the upstream of {dir} is gone: there is no directory {}", fetched.describe()));
        }
        let order = fetched.compare_with_taken(upstream);
        if order == Some(Ordering::Less) {
            if is_stale {
                return Ok(None);
            }
            warnings.push(format!(
                "the upgrade of {} to {} would be a downgrade",
                shown(&unit.dir),
                fetched.describe()
            ));
        }
        let releases = ReleaseLag {
            next: fetched.tag.clone().filter(|_| order == Some(Ordering::Greater)),
            beyond: fetched.newer_release().map(str::to_owned),
        };
        let incoming = incoming_files(self.home, &unit.dir, (*files).clone());
        if unit.base.as_ref().is_some_and(|base| incoming.is_ok_and(|incoming| base.has_files(&incoming))) {
            let differs = releases.next.is_some();
            return Ok(Some(Lag { commits: Some(0), differs, tip: Some(fetched.commit), is_stale, releases }));
        }
        let count = || self.count_commits(upstream, &fetched, is_stale).map_err(Problem::of);
        Ok(Some(Lag { is_stale, releases, ..self.lags.get(upstream, count)? }))
    }

    /// The lag of a unit whose base differs from `fetched`. `taken` is the upstream as the unit's Unitfile has it.
    fn count_commits(&self, taken: &Upstream, fetched: &FetchedUpstream, is_stale: bool) -> Result<Lag> {
        let with_history = if is_stale {
            FetchedUpstream::offline(self.home, taken, &fetched.upstream.commit)
        } else {
            Some(fetched.with_history(self.progress)?)
        };
        let mut commits = None;
        if let Some(repo) = with_history.as_ref().map(FetchedUpstream::repo)
            && let Some(last) = upstream_as_taken(repo, fetched.commit, taken).commit()
            && repo.is_ancestor(last, fetched.commit).unwrap_or(false)
        {
            commits = Some(repo.commits_touching(fetched.commit, &[last], &taken.dir(), None)?.len());
        }
        Ok(Lag { commits, differs: true, tip: Some(fetched.clone().last_touched()?.commit), ..Lag::default() })
    }
}
