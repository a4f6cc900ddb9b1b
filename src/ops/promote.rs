//! `git unit promote`: merges a range of another unit's changes.

use anyhow::Result;

use super::backlog::batches;
use super::draft::Draft;
use super::renames::Names;
use super::transaction::Plan;
use super::{Outcome, Place, Selection, Transaction};
use crate::git::{Oid, Repo, View, join, shown};
use crate::problem::problem;
use crate::resource::Snapshot;
use crate::unit::{MUTATIONS, Record, Source, Unit, Upstream, content_of};

pub fn promote(
    transaction: Transaction,
    source: &str,
    dir: &str,
    range: Option<&str>,
    selection: &Selection,
) -> Result<Outcome> {
    let (repo, head, unit) = (transaction.repo, transaction.require_head()?, transaction.unit(dir)?);
    let from = Place { repo: None, path: source.to_owned(), rev: None }.resolve(repo, dir)?;
    let commit = |rev: &str| if rev.is_empty() { Ok(head) } else { repo.commit(rev) };
    let (start, end) = match range.map(|range| range.split_once("..").filter(|(_, end)| !end.starts_with('.'))) {
        Some(Some((start, end))) => (Some(commit(start)?), commit(end)?),
        Some(None) => return Err(problem("--range needs two revisions", "write it as A..B, or as A.. for up to HEAD")),
        None => (None, head),
    };
    let names = Names::of(repo, head, from.dir())?;
    let read = |commit: Oid| {
        anyhow::Ok(Snapshot::parse(content_of(repo, &View::Commit(commit), names.at(repo, commit)?)?, &[&unit.content]))
    };
    let (new, path) = (read(end)?, names.at(repo, end)?.to_owned());
    let Some(&end) = repo.commits_touching(end, &[], &path, Some(1))?.first().filter(|_| !new.files.is_empty()) else {
        return Err(problem(
            format!("`{source}` is not a directory with committed files"),
            "check its name and the range",
        ));
    };
    let last = unit.records.iter().rev().find(|it| it.promoted_from().is_some_and(|it| names.all.contains(&it.path)));
    let usual = usual_start(repo, &unit, &names, last, head);
    let usual_old = usual.as_ref().ok().map(|&commit| read(commit)).transpose()?;
    let start = start.map_or(usual, Ok)?;
    let (old, from) = (read(start)?, Upstream { commit: end.to_string(), path, ..from });

    let rules = selection.rules(&transaction, &unit.unitfile, dir, dir)?;
    let partial = usual_old.is_some_and(|usual| usual.blobs() != old.blobs());
    let mut draft =
        Draft::new(&unit, Record { upstream: Some(from.clone()), partial, ..transaction.record(Source::Merge, &unit) });
    for batch in batches(repo, &unit)? {
        match &batch.from {
            Some(earlier) if names.all.contains(&earlier.path) => draft.retry(&batch, &rules)?,
            _ => draft.carry(batch),
        }
    }
    draft.merge(&old, &new, &rules, Some(&from))?;
    let (next, mut effects) =
        if draft.has_changed() || draft.has_new_withheld() { draft.finish(None)? } else { draft.abandon() };
    effects.warnings.extend(transaction.left_behind(&from));
    if last.is_none() && range.is_none() && old.blobs() == new.blobs() && new.blobs() != unit.content.blobs() {
        effects
            .warnings
            .push(format!("{source} has not changed since both directories exist; take earlier changes with --range"));
    }
    let summary = format!("Promote {} to {} ({}..{})", from.path, shown(dir), start.short(), end.short());
    transaction.finish_with_triggers(Plan::of(&unit, &next, summary, effects)?)
}

/// Where the `last` promotion ended, or without one, the first commit that has both directories.
fn usual_start(repo: &Repo, unit: &Unit, source: &Names, last: Option<&Record>, head: Oid) -> Result<Oid> {
    let Some((record, last)) = last.and_then(|record| Some((record, record.promoted_from()?))) else {
        let target = Names::of(repo, head, &unit.dir)?.birth;
        return Ok(if repo.is_ancestor(source.birth, target)? { target } else { source.birth });
    };
    if let Some(commit) = repo.try_commit(&last.commit)? {
        return Ok(commit);
    }
    // It was squashed away. Starting before the squash offers some changes again, and misses none.
    let squash = repo.commits_touching(head, &[], &join(&join(&unit.dir, MUTATIONS), &record.name), None)?;
    let before = squash.last().map(|commit| repo.try_commit(&format!("{commit}^"))).transpose()?.flatten();
    before.ok_or_else(|| {
        let cause = format!("{}, where the last promotion ended, is not in this clone", last.commit);
        problem(cause, "fetch more history, or say where to start with --range A..B")
    })
}
