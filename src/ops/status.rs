//! `git unit status`: how a unit stands to its upstream.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::backlog::batches;
use super::lag::{Gauge, Lag};
use super::upstream::Reached;
use crate::blame::{Blame, Query, Setters, blame, taken_from};
use crate::git::{CommitInfo, Oid, Repo, View, join, shown};
use crate::merge::{Change, Reason};
use crate::problem::problem;
use crate::progress::Progress;
use crate::resource::Content;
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
    pub edited_files: Vec<String>,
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
    let mut ours = blame(repo, &Query::of(view, dir), progress)?;
    let (edited_files, broken) = (edited_files(&unit), broken_files(repo, &unit, &mut warnings));
    ours.resources.retain(|it| !broken.contains(&*it.label.file));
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
        edited_files,
        withheld,
        pins: unitfile.pins,
        stale,
        warnings,
    })
}

/// The files without fields, such as templates, that differ from the base's. They are named from the root.
pub fn edited_files(unit: &Unit) -> Vec<String> {
    let Some(base) = &unit.base else { return Vec::new() };
    let (ours, theirs) = (&unit.content.files, &base.snapshot.files);
    let is_edited = |path: &&Arc<str>| {
        let [own, old] = [ours, theirs].map(|files| files.get(*path));
        own.or(old).is_some_and(|file| file.source().is_none())
            && own.map(|it| &it.blob) != old.map(|it| &it.blob)
            && unit.inner_unit(path).is_none()
    };
    ours.keys().merge(theirs.keys()).dedup().filter(is_edited).map(|path| join(&unit.dir, path)).collect()
}

/// The files that no longer parse, from the root. Their fields are unknown, which is not the same as deleted.
pub fn broken_files(repo: &Repo, unit: &Unit, warnings: &mut Vec<String>) -> BTreeSet<String> {
    let mut broken = BTreeSet::new();
    for file in unit.content.files.values() {
        if let Content::Unreadable(why) = &file.content {
            let path = join(&unit.dir, &file.path);
            warnings
                .extend((!why.template).then(|| format!("{}:{why}; its overrides cannot be told", repo.typed(&path))));
            broken.insert(path);
        }
    }
    broken
}

pub fn stale_links(repo: &Repo, view: &View, unit: &Unit, warnings: &mut Vec<String>) -> Vec<Change> {
    let found = super::functions::stale_links(repo, view, unit);
    found
        .map_err(|error| warnings.push(format!("a link of {} is broken: {error}", shown(&unit.dir))))
        .unwrap_or_default()
}
