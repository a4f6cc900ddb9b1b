//! `git unit promote`: merges a range of another unit's changes.

use anyhow::Result;

use super::backlog::batches;
use super::draft::Draft;
use super::transaction::Plan;
use super::{Outcome, Place, Selection, Transaction};
use crate::git::{Oid, Repo, View, shown};
use crate::problem::problem;
use crate::resource::Snapshot;
use crate::unit::{Record, Source, Unit, Upstream, content_of};

pub fn promote(
    transaction: Transaction,
    source: &str,
    dir: &str,
    range: Option<&str>,
    selection: &Selection,
) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    let from = Place { repo: None, path: source.to_owned(), rev: None }.resolve(repo, dir)?;
    let (start, end) = match range.map(|range| range.split_once("..").filter(|(_, end)| !end.starts_with('.'))) {
        Some(Some((start, end))) => (Some(start), end),
        Some(None) => return Err(problem("--range needs two revisions", "write it as A..B, or as A.. for up to HEAD")),
        None => (None, ""),
    };
    let commit = |rev: &str| repo.commit(if rev.is_empty() { "HEAD" } else { rev });
    let read = |commit: Oid| {
        anyhow::Ok(Snapshot::parse(content_of(repo, &View::Commit(commit), from.dir())?, &[&unit.content]))
    };
    let new = read(commit(end)?)?;
    let Some(&end) =
        repo.commits_touching(commit(end)?, &[], from.dir(), Some(1))?.first().filter(|_| !new.files.is_empty())
    else {
        return Err(problem(
            format!("`{source}` is not a directory with committed files"),
            "check its name and the range",
        ));
    };
    let start = start.map_or_else(|| usual_start(repo, &unit, &from, end), commit)?;
    let (old, from) = (read(start)?, Upstream { commit: end.to_string(), ..from.clone() });

    let rules = selection.rules(&transaction, &unit.unitfile, dir, dir)?;
    let mut draft =
        Draft::new(&unit, Record { upstream: Some(from.clone()), ..transaction.record(Source::Merge, &unit) });
    for batch in batches(repo, &unit)? {
        match &batch.from {
            Some(earlier) if earlier.path == from.path => draft.retry(&batch, &rules)?,
            _ => draft.carry(batch),
        }
    }
    draft.merge(&old, &new, &rules, Some(&from))?;
    let (next, mut effects) =
        if draft.has_changed() || draft.has_new_withheld() { draft.finish(None)? } else { draft.abandon() };
    effects.warnings.extend(transaction.left_behind(&from));
    let summary = format!("Promote {} to {} ({}..{})", from.path, shown(dir), start.short(), end.short());
    transaction.finish(Plan::of(&unit, &next, summary, effects)?)
}

/// Where the last promotion ended, or else the first commit that has both directories.
fn usual_start(repo: &Repo, unit: &Unit, from: &Upstream, end: Oid) -> Result<Oid> {
    let last = unit
        .records
        .iter()
        .rev()
        .find_map(|record| Some((record, record.promoted_from().filter(|it| it.path == from.path)?)));
    let Some((record, last)) = last else {
        let birth = |dir: &str| {
            anyhow::Ok(repo.commits_touching(repo.commit("HEAD")?, &[], dir, None)?.last().copied().unwrap_or(end))
        };
        let (source, target) = (birth(from.dir())?, birth(&unit.dir)?);
        let later = if repo.is_ancestor(source, target)? { target } else { source };
        return Ok(if repo.is_ancestor(end, later)? { end } else { later });
    };
    if let Some(commit) = repo.try_commit(&last.commit)? {
        return Ok(commit);
    }
    let cause = format!("{}, where the promotion in {} ended, is not in this clone", last.commit, record.name);
    Err(problem(cause, "fetch more history, or say where to start with --range A..B"))
}
