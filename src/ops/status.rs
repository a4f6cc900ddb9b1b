//! `git unit status`: how a unit stands to its upstream.

use anyhow::Result;

use super::backlog::batches;
use super::lag::{Gauge, Lag};
use super::upstream::Reached;
use crate::blame::{Blame, Query, Setters, blame, taken_from};
use crate::git::{CommitInfo, Oid, Repo, View, shown};
use crate::merge::{Change, Reason};
use crate::problem::problem;
use crate::progress::Progress;
use crate::unit::{Pin, Unit, Upstream};

pub struct Status {
    pub dir: String,
    pub upstream: Option<Upstream>,
    /// The commit whose files the base has. The Unitfile cannot name one that upgraded both units.
    pub taken: Option<Oid>,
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
    let lag = Gauge::new(repo, unit.unitfile.upstream.iter(), offline, progress).lag(&unit, &mut warnings)?;
    let (stale, head) = (stale_links(repo, &view, &unit, &mut warnings), view.commit());
    let ours = blame(repo, &Query::of(view, dir), progress)?;
    let (standing, mut withheld) = (unit.standing(), Vec::new());
    for batch in batches(repo, &unit)? {
        let open = batch.open(&unit.content, &standing);
        let from = batch.from.as_ref().or(unit.unitfile.upstream.as_ref()).filter(|_| !open.is_empty());
        let there = from.and_then(|from| Reached::offline(repo, from, &taken_from(repo, head?, from).commit));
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
        taken: unitfile.upstream.as_ref().zip(head).and_then(|(it, head)| taken_from(repo, head, it).commit()),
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

pub fn stale_links(repo: &Repo, view: &View, unit: &Unit, warnings: &mut Vec<String>) -> Vec<Change> {
    let found = super::functions::stale_links(repo, view, unit);
    found
        .map_err(|error| warnings.push(format!("a link of {} is broken: {error}", shown(&unit.dir))))
        .unwrap_or_default()
}
