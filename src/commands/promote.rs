//! `git unit promote`: merges a range of another unit's changes.

use anyhow::Result;
use itertools::Itertools;

use super::selection::Selection;
use super::upgrade;
use super::upgrade::UpstreamVersion;
use super::withheld::withheld_groups;
use crate::base::{Oid, RepoPath, join, problem, shown};
use crate::blame::taken_from;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::Snapshot;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{MUTATIONS, MutationSource, Record, Unit, UnitMerge, Upstream, content_of};
use crate::upstream::{DirectoryNames, FetchedUpstream, UpstreamLocation, follows_head};

pub fn promote(
    transaction: Transaction,
    source: &str,
    dir: &RepoPath,
    range: Option<&str>,
    selection: &Selection,
) -> Result<Outcome> {
    let (repo, head, unit) = (transaction.repo, transaction.require_head()?, transaction.unit(dir)?);
    let from = UpstreamLocation { repo: None, path: source.to_owned(), rev: None }.resolve(repo, dir)?;
    let commit = |rev: &str| if rev.is_empty() { Ok(head) } else { repo.commit(rev) };
    let (start, end) = match range.map(|range| range.split_once("..").filter(|(_, end)| !end.starts_with('.'))) {
        Some(Some((start, end))) => (Some(commit(start)?), commit(end)?),
        Some(None) => return Err(problem("--range needs two revisions", "write it as A..B, or as A.. for up to HEAD")),
        None => (None, head),
    };
    let names = DirectoryNames::of(repo, head, &from.dir())?;
    let files = |commit: Oid| content_of(repo, &RepoView::Commit(commit), names.at(repo, commit)?);
    let parse = |files| Snapshot::parse_reusing(files, FormatRegistry::of_dir(repo, dir), &[&unit.content]);
    let read = |commit: Oid| files(commit).map(parse);
    let (new, path) = (files(end)?, names.at(repo, end)?.to_owned());
    let Some(&end) = repo.commits_touching(end, &[], &path, Some(1))?.first().filter(|_| !new.is_empty()) else {
        return Err(problem(
            format!("`{source}` is not a directory with committed files"),
            "check its name and the range",
        ));
    };
    if let Some((upstream, taken)) = own_upstream(repo, &unit, &path, end)? {
        let mut upstream_version =
            UpstreamVersion::of(FetchedUpstream::fetch(repo, upstream, Some(&end.to_string()), transaction.progress)?)?;
        let later = start.filter(|&start| !repo.is_ancestor(start, taken).unwrap_or(false));
        upstream_version.source = MutationSource::Merge;
        upstream_version.skipped = later.map(read).transpose()?;
        let plan = upgrade::plan(&transaction, &unit, &upstream_version, selection)?;
        return transaction
            .finish_with_triggers(WritePlan { summary: summary(&path, dir, later.unwrap_or(taken), end), ..plan });
    }
    let last = unit
        .records
        .iter()
        .rev()
        .find(|it| it.promoted_from().is_some_and(|it| names.all.contains(&RepoPath::new(&*it.path))));
    let usual = usual_start(repo, &unit, &names, last, head);
    let usual_old = usual.as_ref().ok().map(|&(commit, _)| read(commit)).transpose()?;
    let (start, squash) = start.map_or(usual, |start| Ok((start, None)))?;
    let (old, new, from) =
        (read(start)?, parse(new), Upstream { commit: end.to_string(), path: path.to_string(), ..from });

    let rules = selection.rules(&transaction, &unit.unitfile, dir, dir)?;
    let partial = usual_old.is_some_and(|usual| usual.blobs() != old.blobs());
    let mut unit_merge = UnitMerge::new(
        &unit,
        Record { upstream: Some(from.clone()), partial, ..transaction.record(MutationSource::Merge, &unit) },
    );
    for group in withheld_groups(repo, &unit)? {
        match &group.from {
            Some(earlier) if names.all.contains(&RepoPath::new(&*earlier.path)) => unit_merge.retry(&group, &rules)?,
            _ => unit_merge.carry(group),
        }
    }
    let squashed = squash.filter(|&squash| repo.is_ancestor(squash, end).unwrap_or(false)).map(read).transpose()?;
    for (old, new) in [&old].into_iter().chain(&squashed).chain([&new]).tuple_windows() {
        unit_merge.merge(old, new, &rules, Some(&from))?;
    }
    let (next, mut effects) = if unit_merge.has_changed() || unit_merge.has_new_withheld() {
        unit_merge.finish(None)?
    } else {
        unit_merge.abandon()
    };
    effects.warnings.extend(transaction.left_behind(&from));
    if last.is_none() && range.is_none() && old.blobs() == new.blobs() && new.blobs() != unit.content.blobs() {
        effects
            .warnings
            .push(format!("{source} has not changed since both directories exist; take earlier changes with --range"));
    }
    transaction.finish_with_triggers(WritePlan::of(&unit, &next, summary(&from.path, dir, start, end), effects)?)
}

fn summary(source: &str, dir: &RepoPath, start: Oid, end: Oid) -> String {
    format!("Promote {source} to {} ({}..{})", shown(dir), start.short(), end.short())
}

/// The unit's upstream and the commit last taken, if that is the `source` and `end` is no step back. Such a promotion moves
/// the base as an upgrade does. With two accounts of one upstream, a change and its undoing could each go to another.
fn own_upstream<'u>(repo: &Repo, unit: &'u Unit, source: &RepoPath, end: Oid) -> Result<Option<(&'u Upstream, Oid)>> {
    let is_source = |it: &&Upstream| it.dir() == *source && follows_head(repo, it);
    let Some(upstream) = unit.unitfile.upstream.as_ref().filter(is_source).filter(|_| unit.base.is_some()) else {
        return Ok(None);
    };
    let taken = taken_from(repo, end, upstream).commit();
    let is_forward = |&taken: &Oid| taken == end || !repo.is_ancestor(end, taken).unwrap_or(false);
    Ok(taken.filter(is_forward).map(|taken| (upstream, taken)))
}

/// Where the `last` promotion ended, or without one, the first commit that has both directories.
///
/// If that was squashed away, it gives the commit before the squash, and the squash as a stop on the way. That offers some
/// changes again, and misses none, nor their undoing.
fn usual_start(
    repo: &Repo,
    unit: &Unit,
    source: &DirectoryNames,
    last: Option<&Record>,
    head: Oid,
) -> Result<(Oid, Option<Oid>)> {
    let Some((record, last)) = last.and_then(|record| Some((record, record.promoted_from()?))) else {
        let target = DirectoryNames::of(repo, head, &unit.dir)?.birth;
        return Ok((if repo.is_ancestor(source.birth, target)? { target } else { source.birth }, None));
    };
    if let Some(commit) = repo.try_commit(&last.commit)? {
        return Ok((commit, None));
    }
    let squash = repo.commits_touching(head, &[], &join(&join(&unit.dir, MUTATIONS), &record.name), None)?;
    let before = squash.last().map(|commit| repo.try_commit(&format!("{commit}^"))).transpose()?.flatten();
    before.map(|before| (before, squash.last().copied())).ok_or_else(|| {
        let cause = format!("{}, where the last promotion ended, is not in this clone", last.commit);
        problem(cause, "fetch more history, or say where to start with --range A..B")
    })
}
