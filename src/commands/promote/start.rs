//! Finds where a promotion starts: the source, with just those changes that earlier promotions have offered.
//!
//! Mostly that is the commit at which the last one ended. But a squash or a rebase takes that commit away, and may put
//! changes before the promotion that it never saw. And two branches may each have made a promotion. The start is then
//! built anew: from an earlier one, and the changes that each record since lists as offered.

use anyhow::Result;
use itertools::Itertools;

use super::source::Source;
use crate::base::{Oid, join, problem};
use crate::git::RepoView;
use crate::resource::Snapshot;
use crate::unit::{MUTATIONS, MutationSource, OfferedChanges, Record, Unit, last_promotions, promotions};
use crate::upstream::DirectoryNames;

/// Where a promotion starts.
#[derive(Clone)]
pub struct Start {
    pub content: Snapshot,
    /// A commit at which the source has the base that goes with that content, or an earlier one.
    pub commit: Oid,
}

impl Start {
    /// The source as it is at a commit.
    pub fn at(source: &Source, commit: Oid) -> Result<Start> {
        Ok(Start { content: source.content_at(commit)?, commit })
    }

    /// Where the promotions that `head` has have ended, or without any, where both directories first exist.
    pub fn after_last_promotions(source: &Source, head: Oid) -> Result<Start> {
        let target_names = DirectoryNames::of(source.repo, head, &source.target.dir)?;
        let finder = StartFinder { source, target_names };
        let (mut start, arrivals) = finder.walk_back(head)?;
        for arrival in arrivals.iter().rev() {
            for record in &arrival.records {
                start = finder.replay(start, record, arrival)?;
            }
        }
        Ok(start)
    }
}

/// Promotions that came with one commit.
struct Arrival {
    commit: Oid,
    records: Vec<Record>,
    /// The target's content before that commit, and in it.
    before: Snapshot,
    after: Snapshot,
}

struct StartFinder<'a> {
    source: &'a Source<'a>,
    target_names: DirectoryNames,
}

impl StartFinder<'_> {
    /// Goes back to a start that some commit has. It gives the promotions since too, the newest first.
    fn walk_back(&self, head: Oid) -> Result<(Start, Vec<Arrival>)> {
        let (source, repo) = (self.source, self.source.repo);
        let (mut tip, mut unit, mut arrivals) = (head, source.target.clone(), Vec::new());
        loop {
            let last = last_promotions(&unit.records, |recorded| source.is(recorded));
            if last.is_empty() {
                return Ok((self.first_start()?, arrivals));
            }
            let folder = join(&unit.dir, MUTATIONS);
            let paths = last.iter().map(|record| join(&folder, &record.name)).collect_vec();
            let commit = repo.last_change_along_first_parents(tip, &paths)?.unwrap_or(tip);
            if let [only] = last[..]
                && !only.partial
                && let Some(end) = self.end_of(only, commit)?
            {
                return Ok((Start::at(source, end)?, arrivals));
            }
            self.require_parents(commit, "the last promotion")?;
            let parent = repo.try_commit(&format!("{commit}^"))?;
            let earlier = parent.map(|parent| self.target_at(parent)).transpose()?.unwrap_or_default();
            let later = self.target_at(commit)?;
            let mut records = promotions(&later.records, |recorded| source.is(recorded));
            records.retain(|record| !earlier.records.contains(record));
            let records = records.into_iter().cloned().collect();
            arrivals.push(Arrival { commit, records, before: earlier.content.clone(), after: later.content });
            (tip, unit) = (parent.unwrap_or(commit), earlier);
        }
    }

    fn target_at(&self, commit: Oid) -> Result<Unit> {
        let repo = self.source.repo;
        Unit::load(repo, &RepoView::Commit(commit), self.target_names.at(repo, commit)?)
    }

    /// A commit that has the source just as a promotion saw it. The record came with the commit `arrival`.
    fn end_of(&self, record: &Record, arrival: Oid) -> Result<Option<Oid>> {
        if let Some(recorded) = &record.upstream
            && let Some(end) = self.source.repo.try_commit(&recorded.commit)?
        {
            return Ok(Some(end));
        }
        let tree = self.source.range_up_to(arrival)?.tree;
        Ok(record.range.as_ref().is_some_and(|range| range.tree == tree).then_some(arrival))
    }

    /// Moves a start past the changes that one promotion offered.
    fn replay(&self, start: Start, record: &Record, arrival: &Arrival) -> Result<Start> {
        let end = self.end_of(record, arrival.commit)?.unwrap_or(arrival.commit);
        let at_end = self.source.content_at(end)?;
        let Some(range) = &record.range else {
            // The record does not list its changes, but those that it took are among the target's.
            let taken = OfferedChanges::between(&arrival.before, &arrival.after);
            return Ok(Start { content: taken.apply(&start.content, &at_end), ..start });
        };
        let offered = OfferedChanges::read(&range.changes);
        // If the source changed a value again within one squash, only the target still has the value that was promoted.
        let content = offered.apply(&offered.apply(&start.content, &at_end), &arrival.after);
        let has_same_base = !record.partial && self.source.range_up_to(end)?.digests == range.digests;
        Ok(Start { content, commit: if has_same_base { end } else { start.commit } })
    }

    /// The source as it was when the younger of the two directories was made. A squash may have put later edits of the
    /// source into that very commit, so those are left out where the source's earlier state is known.
    fn first_start(&self) -> Result<Start> {
        let (source, repo) = (self.source, self.source.repo);
        let (source_birth, our_birth) = (source.names.birth, self.target_names.birth);
        let birth = if repo.is_ancestor(source_birth, our_birth)? { our_birth } else { source_birth };
        self.require_parents(birth, "the first commit that has both directories")?;
        if birth != source_birth {
            let parent = repo.commit(&format!("{birth}^"))?;
            let dir = source.names.at(repo, parent)?;
            return Start::at(source, if repo.entry(parent, dir)?.is_some() { parent } else { birth });
        }
        let is_plain_clone = |unit: &Unit| matches!(&unit.records[..], [only] if only.source == MutationSource::Clone);
        match source.unit_at(birth).ok().filter(is_plain_clone) {
            Some(clone) => Ok(Start { content: source.parse(clone.base_snapshot().blobs()), commit: birth }),
            None => Start::at(source, birth),
        }
    }

    /// Fails if a shallow clone ends at `commit`, so that what seems to begin there may be older.
    fn require_parents(&self, commit: Oid, wanted: &str) -> Result<()> {
        if self.source.repo.shallow_commits().contains(&commit) {
            let cause = format!("this clone is shallow, and does not go back to {wanted}");
            return Err(problem(cause, "run `git fetch --unshallow`, or say where to start with --range A..B"));
        }
        Ok(())
    }
}
