//! `git unit status`: how a unit stands to its upstream.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Oid, Progress, RepoPath, UnitPath, join, problem, shown};
use crate::blame::{Blame, BlameQuery, LastSetters, blame, taken_from};
use crate::git::{CommitInfo, Repo, RepoView};
use crate::merge::{Change, Reason};
use crate::resource::FileContent;
use crate::unit::{OpenChange, Pin, Unit, Upstream, WithheldChanges};
use crate::upstream::{FetchedUpstream, Lag, LagCalculator, Network};

pub struct UnitStatus {
    pub dir: RepoPath,
    pub upstream: Option<Upstream>,
    /// The commit whose files the base has. The Unitfile cannot name one that upgraded both units.
    pub taken: Option<Oid>,
    pub has_base: bool,
    /// None if there is no upstream, or it could not be read.
    pub lag: Option<Lag>,
    /// Of the unit's fields.
    pub blame: Blame,
    pub edited_files: Vec<String>,
    pub withheld: Vec<WithheldStatus>,
    pub pins: Vec<Pin>,
    /// The linked fields whose providers have another value by now.
    pub stale: Vec<Change>,
    pub warnings: Vec<String>,
}

/// A withheld change, and who set each side.
pub struct WithheldStatus {
    pub change: Change,
    pub reason: Reason,
    /// What upstream had before, as the record quotes it.
    pub was: Option<String>,
    pub ours: Option<CommitInfo>,
    pub theirs: Option<CommitInfo>,
}

pub fn status(repo: &Repo, dir: &RepoPath, network: Network, progress: &dyn Progress) -> Result<UnitStatus> {
    let view = repo.current_view()?;
    let unit = Unit::load(repo, &view, dir)?;
    if !unit.exists() {
        return Err(problem(format!("`{}` is not a directory with files", repo.typed(dir)), "check its name"));
    }
    let mut warnings = Vec::new();
    let lag = LagCalculator::new(repo, unit.unitfile.upstream.iter(), network, progress).lag(&unit, &mut warnings)?;
    let (stale, head) = (stale_links(repo, &view, &unit, &mut warnings), view.commit());
    let mut ours = blame(repo, &BlameQuery::of(view, dir), progress)?;
    let (edited_files, broken) = (edited_files(&unit), broken_files(repo, &unit, &mut warnings));
    ours.resources.retain(|it| !broken.contains(&*it.resource_ref.file));
    let (provenance, mut withheld) = (unit.provenance(), Vec::new());
    for group in WithheldChanges::of(repo, &unit)?.groups {
        let open = group.open(&unit.content, &provenance);
        let from = group.source.as_ref().or(unit.unitfile.upstream.as_ref()).filter(|_| !open.is_empty());
        let there = from.and_then(|from| FetchedUpstream::offline(repo, from, &taken_from(repo, head?, from).commit));
        let theirs = there.and_then(|it| {
            blame(it.repo(), &BlameQuery::of(RepoView::Commit(it.commit), &it.upstream.dir()), progress).ok()
        });
        let theirs = theirs.unwrap_or_default();
        let (our_setters, their_setters) =
            (LastSetters::new(&ours, dir), LastSetters::new(&theirs, &from.map(Upstream::dir).unwrap_or_default()));
        withheld.extend(open.into_iter().map(|OpenChange { withheld, change }| WithheldStatus {
            reason: withheld.entry.reason,
            was: withheld.entry.from,
            ours:
                our_setters.last(
                    change.resource_refs.ours.as_ref().or(change.resource_refs.theirs.as_ref()),
                    &change.field_path,
                ),
            theirs: their_setters.last(change.resource_refs.theirs.as_ref(), &change.field_path),
            change,
        }));
    }
    let Unit { unitfile, base, .. } = unit;
    Ok(UnitStatus {
        dir: dir.clone(),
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
    let is_edited = |path: &&UnitPath| {
        let [own, old] = [ours, theirs].map(|files| files.get(*path));
        own.or(old).is_some_and(|file| file.parsed().is_none())
            && own.map(|it| &it.blob) != old.map(|it| &it.blob)
            && unit.inner_unit(path).is_none()
    };
    ours.keys().merge(theirs.keys()).dedup().filter(is_edited).map(|path| join(&unit.dir, path)).collect()
}

/// The files that no longer parse, from the root. Their fields are unknown, which is not the same as deleted.
pub fn broken_files(repo: &Repo, unit: &Unit, warnings: &mut Vec<String>) -> BTreeSet<String> {
    let mut broken = BTreeSet::new();
    for file in unit.content.files.values() {
        if let FileContent::Unreadable(why) = &file.content {
            let path = join(&unit.dir, &file.path);
            warnings
                .extend((!why.template).then(|| format!("{}:{why}; its overrides cannot be told", repo.typed(&path))));
            broken.insert(path);
        }
    }
    broken
}

pub fn stale_links(repo: &Repo, view: &RepoView, unit: &Unit, warnings: &mut Vec<String>) -> Vec<Change> {
    let found = crate::functions::stale_links(repo, view, unit);
    found
        .map_err(|error| warnings.push(format!("a link of {} is broken: {error}", shown(&unit.dir))))
        .unwrap_or_default()
}
