//! `git unit promote`: merges a range of another unit's changes.

use anyhow::Result;
use itertools::Itertools;

use super::selection::Selection;
use super::upgrade::{self, UpstreamVersion};
use crate::base::{Oid, RepoPath, join, problem, shown};
use crate::blame::upstream_as_taken;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{MUTATIONS, MutationSource, Record, Unit, UnitMerge, Upstream, WithheldChanges, content_of};
use crate::upstream::{DirectoryNames, FetchedUpstream, UpstreamLocation, follows_head};

/// Merges into `dir` what `source` has changed in `range`, or without one, since the last promotion.
pub fn promote(
    transaction: Transaction,
    source: &str,
    dir: &RepoPath,
    range: Option<&str>,
    selection: &Selection,
) -> Result<Outcome> {
    let (repo, head, unit) = (transaction.repo, transaction.require_head()?, transaction.unit(dir)?);
    let location = UpstreamLocation { repo: None, path: source.to_owned(), rev: None }.resolve(repo, dir)?;
    let CommitRange { start, end } = CommitRange::parse(repo, range, head)?;
    let names = DirectoryNames::of(repo, head, &location.dir())?;
    let (new_files, source_dir) = (source_files(repo, &names, end)?, names.at(repo, end)?.clone());
    let last_change = repo.commits_touching(end, &[], &source_dir, Some(1))?.first().copied();
    let Some(end) = last_change.filter(|_| !new_files.is_empty()) else {
        let cause = format!("`{source}` is not a directory with committed files");
        return Err(problem(cause, "check its name and the range"));
    };
    let promotion = Promotion {
        transaction: &transaction,
        unit: &unit,
        selection,
        typed_source: source,
        names,
        source_dir,
        start,
        end,
    };
    let plan = match promotion.own_upstream() {
        Some((upstream, taken)) => promotion.plan_as_upgrade(upstream, taken)?,
        None => promotion.plan(location, new_files, head)?,
    };
    transaction.finish_with_triggers(plan)
}

/// What `--range` says. Without it, the range ends at HEAD and has no stated start.
struct CommitRange {
    start: Option<Oid>,
    end: Oid,
}

impl CommitRange {
    fn parse(repo: &Repo, range: Option<&str>, head: Oid) -> Result<CommitRange> {
        let Some(range) = range else { return Ok(CommitRange { start: None, end: head }) };
        let commit = |rev: &str| if rev.is_empty() { Ok(head) } else { repo.commit(rev) };
        match range.split_once("..") {
            Some((start, end)) if !end.starts_with('.') => {
                Ok(CommitRange { start: Some(commit(start)?), end: commit(end)? })
            }
            _ => Err(problem("--range needs two revisions", "write it as A..B, or as A.. for up to HEAD")),
        }
    }
}

/// Where a promotion starts.
#[derive(Clone, Copy)]
struct Start {
    commit: Oid,
    /// The commit into which the last promotion was squashed. The merge stops there on its way.
    squash: Option<Oid>,
}

impl Start {
    fn at(commit: Oid) -> Start {
        Start { commit, squash: None }
    }
}

struct Promotion<'a> {
    transaction: &'a Transaction<'a>,
    /// The unit that takes the changes.
    unit: &'a Unit,
    selection: &'a Selection,
    typed_source: &'a str,
    /// Every name that the source directory has had.
    names: DirectoryNames,
    /// Its name at `end`.
    source_dir: RepoPath,
    /// The start that the user gave.
    start: Option<Oid>,
    /// The last commit of the range that changed the source.
    end: Oid,
}

impl Promotion<'_> {
    /// The unit's upstream and the commit last taken, if that upstream is the source and the range is no step back.
    fn own_upstream(&self) -> Option<(&Upstream, Oid)> {
        let (repo, upstream) = (self.transaction.repo, self.unit.unitfile.upstream.as_ref()?);
        if self.unit.base.is_none() || upstream.dir() != self.source_dir || !follows_head(repo, upstream) {
            return None;
        }
        let taken = upstream_as_taken(repo, self.end, upstream).commit()?;
        (taken == self.end || !self.is_ancestor(self.end, taken)).then_some((upstream, taken))
    }

    /// A promotion from the unit's own upstream moves the base, as an upgrade does. If the two kept separate accounts of
    /// one upstream, a change could go into one and its undoing into the other.
    fn plan_as_upgrade(&self, upstream: &Upstream, taken: Oid) -> Result<WritePlan> {
        let (repo, progress) = (self.transaction.repo, self.transaction.progress);
        let mut version =
            UpstreamVersion::of(FetchedUpstream::fetch(repo, upstream, Some(&self.end.to_string()), progress)?)?;
        let later_start = self.start.filter(|&start| !self.is_ancestor(start, taken));
        version.source = MutationSource::Merge;
        version.deferred = later_start.map(|start| self.source_at(start)).transpose()?;
        let plan = upgrade::plan(self.transaction, self.unit, &version, self.selection)?;
        Ok(WritePlan { summary: self.summary(later_start.unwrap_or(taken)), ..plan })
    }

    /// A promotion from any other unit leaves the base alone. `new_files` are the source's at the end of the range.
    fn plan(&self, location: Upstream, new_files: Files, head: Oid) -> Result<WritePlan> {
        let (transaction, unit) = (self.transaction, self.unit);
        let last = unit.records.iter().rev().find(|record| self.is_source(record.promoted_from()));
        // A missing usual start is an error only if the user gave none.
        let usual_start = self.usual_start(last, head);
        let usual_old = usual_start.as_ref().ok().map(|start| self.source_at(start.commit)).transpose()?;
        let start = self.start.map_or(usual_start, |commit| Ok(Start::at(commit)))?;
        let (old, new) = (self.source_at(start.commit)?, self.parse(new_files));
        let source = Upstream { commit: self.end.to_string(), path: self.source_dir.to_string(), ..location };

        let rules = self.selection.rules(transaction, &unit.unitfile, &unit.dir, &unit.dir)?;
        let partial = usual_old.is_some_and(|usual| usual.blobs() != old.blobs());
        let record =
            Record { upstream: Some(source.clone()), partial, ..transaction.record(MutationSource::Merge, unit) };
        let mut merge = UnitMerge::new(unit, record);
        for group in WithheldChanges::of(transaction.repo, unit)?.groups {
            if self.is_source(group.source.as_ref()) {
                merge.retry(&group, &rules)?;
            } else {
                merge.carry(group);
            }
        }
        let squash = start.squash.filter(|&squash| self.is_ancestor(squash, self.end));
        let at_squash = squash.map(|squash| self.source_at(squash)).transpose()?;
        for (from, to) in [&old].into_iter().chain(&at_squash).chain([&new]).tuple_windows() {
            merge.merge(from, to, &rules, Some(&source))?;
        }
        let (next, mut effects) =
            if merge.has_changed() || merge.has_new_withheld() { merge.finish(None)? } else { merge.abandon() };

        effects.warnings.extend(transaction.left_behind(&source));
        let is_first = last.is_none() && self.start.is_none();
        if is_first && old.blobs() == new.blobs() && new.blobs() != unit.content.blobs() {
            let advice = "take earlier changes with --range";
            effects
                .warnings
                .push(format!("{} has not changed since both directories exist; {advice}", self.typed_source));
        }
        WritePlan::of(unit, &next, self.summary(start.commit), effects)
    }

    /// Where the `last` promotion ended, or without one, the first commit that has both directories.
    ///
    /// If that end was squashed away, the start is the commit before the squash. That offers some changes again, but it
    /// misses none, nor the undoing of any.
    fn usual_start(&self, last: Option<&Record>, head: Oid) -> Result<Start> {
        let (repo, dir) = (self.transaction.repo, &self.unit.dir);
        let Some((record, last_source)) = last.and_then(|record| Some((record, record.promoted_from()?))) else {
            let (source_birth, our_birth) = (self.names.birth, DirectoryNames::of(repo, head, dir)?.birth);
            return Ok(Start::at(if repo.is_ancestor(source_birth, our_birth)? { our_birth } else { source_birth }));
        };
        if let Some(commit) = repo.try_commit(&last_source.commit)? {
            return Ok(Start::at(commit));
        }
        tracing::debug!(record = %record.name, "the last promotion's end is gone, so this one starts before its record");
        let record_path = join(&join(dir, MUTATIONS), &record.name);
        if let Some(&squash) = repo.commits_touching(head, &[], &record_path, None)?.last()
            && let Some(commit) = repo.try_commit(&format!("{squash}^"))?
        {
            return Ok(Start { commit, squash: Some(squash) });
        }
        let cause = format!("{}, where the last promotion ended, is not in this clone", last_source.commit);
        Err(problem(cause, "fetch more history, or say where to start with --range A..B"))
    }

    /// Whether a directory that a record names is the source, under any of its names.
    fn is_source(&self, recorded: Option<&Upstream>) -> bool {
        recorded.is_some_and(|recorded| self.names.all.contains(&RepoPath::new(&*recorded.path)))
    }

    fn is_ancestor(&self, older: Oid, newer: Oid) -> bool {
        self.transaction.repo.is_ancestor(older, newer).unwrap_or(false)
    }

    fn source_at(&self, commit: Oid) -> Result<Snapshot> {
        Ok(self.parse(source_files(self.transaction.repo, &self.names, commit)?))
    }

    fn parse(&self, files: Files) -> Snapshot {
        Snapshot::parse_reusing(
            files,
            FormatRegistry::of_dir(self.transaction.repo, &self.unit.dir),
            &[&self.unit.content],
        )
    }

    fn summary(&self, start: Oid) -> String {
        format!("Promote {} to {} ({}..{})", self.source_dir, shown(&self.unit.dir), start.short(), self.end.short())
    }
}

fn source_files(repo: &Repo, names: &DirectoryNames, commit: Oid) -> Result<Files> {
    content_of(repo, &RepoView::Commit(commit), names.at(repo, commit)?)
}
