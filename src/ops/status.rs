//! `git unit status`: how a unit stands to its upstream.

use anyhow::Result;

use super::backlog::batches;
use super::upstream::Reached;
use crate::blame::{Blame, Query, Setters, blame};
use crate::git::{CommitInfo, Oid, Repo, View, shown};
use crate::merge::{Change, Reason};
use crate::problem::problem;
use crate::progress::Progress;
use crate::unit::{Pin, Unit, Upstream, content_of};

pub struct Status {
    pub dir: String,
    pub upstream: Option<Upstream>,
    pub has_base: bool,
    /// None if there is no upstream, or it could not be read.
    pub lag: Option<Lag>,
    /// Of the unit's fields.
    pub blame: Blame,
    pub withheld: Vec<Waiting>,
    pub pins: Vec<Pin>,
    /// The linked fields whose providers have another value by now.
    pub stale: Vec<Change>,
    pub warnings: Vec<String>,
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

/// A withheld change, and who set each side.
pub struct Waiting {
    pub change: Change,
    pub reason: Reason,
    /// What upstream had before, as the record quotes it.
    pub was: Option<String>,
    pub ours: Option<CommitInfo>,
    pub theirs: Option<CommitInfo>,
}

pub fn status(repo: &Repo, dir: &str, offline: bool, progress: &dyn Progress) -> Result<Status> {
    let view = repo.current_view()?;
    let unit = Unit::load(repo, &view, dir)?;
    if !unit.exists() {
        return Err(problem(format!("`{}` is not a directory with files", repo.typed(dir)), "check its name"));
    }
    let mut warnings = Vec::new();
    let lag =
        unit.unitfile.upstream.as_ref().map(|upstream| lag(repo, &unit, upstream, offline, &mut warnings, progress));
    let lag = lag.transpose()?.flatten();
    let stale = super::functions::stale_links(repo, &view, &unit).unwrap_or_else(|error| {
        warnings.push(format!("a link is broken: {error}"));
        Vec::new()
    });
    let ours = blame(repo, &Query::of(view, dir), progress)?;
    let (standing, mut withheld) = (unit.standing(), Vec::new());
    for batch in batches(repo, &unit)? {
        let open = batch.open(&unit.content, &standing);
        let from = batch.from.as_ref().or(unit.unitfile.upstream.as_ref()).filter(|_| !open.is_empty());
        let there = from.and_then(|from| Reached::offline(repo, from, &from.commit));
        let theirs = there
            .and_then(|it| blame(it.repo(), &Query::of(View::Commit(it.commit), it.upstream.dir()), progress).ok());
        let theirs = theirs.unwrap_or_default();
        let (our_setters, their_setters) =
            (Setters::new(&ours, dir), Setters::new(&theirs, from.map_or("", Upstream::dir)));
        withheld.extend(open.into_iter().map(|(pending, change)| Waiting {
            reason: pending.withheld.reason,
            was: pending.withheld.from,
            ours: our_setters.last(change.labels.ours.as_ref().or(change.labels.theirs.as_ref()), &change.trail),
            theirs: their_setters.last(change.labels.theirs.as_ref(), &change.trail),
            change,
        }));
    }
    let Unit { unitfile, base, .. } = unit;
    Ok(Status {
        dir: dir.to_owned(),
        upstream: unitfile.upstream,
        has_base: base.is_some(),
        lag,
        blame: ours,
        withheld,
        pins: unitfile.pins,
        stale,
        warnings,
    })
}

fn lag(
    repo: &Repo,
    unit: &Unit,
    upstream: &Upstream,
    offline: bool,
    warnings: &mut Vec<String>,
    progress: &dyn Progress,
) -> Result<Option<Lag>> {
    let fetched = (!offline || upstream.repo.is_none()).then(|| Reached::fetch(repo, upstream, None, progress));
    let fetched = fetched.and_then(|result| result.map_err(|error| warnings.push(error.to_string())).ok());
    let is_stale = fetched.is_none();
    let Some(reached) = fetched.or_else(|| Reached::offline(repo, upstream, upstream.rev.as_deref().unwrap_or("HEAD")))
    else {
        return Ok(None);
    };
    let (there, tip) = (reached.repo(), reached.commit);
    let files = content_of(there, &View::Commit(tip), upstream.dir())?;
    warnings.extend(files.is_empty().then(|| {
        format!("the upstream of {} is gone: there is no directory {}", shown(&unit.dir), reached.describe())
    }));
    let differs = unit.base.as_ref().is_none_or(|base| base.snapshot.blobs() != files);
    let commits = match upstream.commit() {
        _ if !differs => Some(0),
        Some(last) if there.is_ancestor(last, tip)? => {
            Some(there.commits_touching(tip, &[last], upstream.dir(), None)?.len())
        }
        _ => None,
    };
    Ok(Some(Lag { commits, differs, tip, is_stale }))
}
