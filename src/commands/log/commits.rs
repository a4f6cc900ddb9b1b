//! Finds the commits that landed in a period, and the files that each changed by itself.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use rustc_hash::FxHashMap;

use crate::base::{Memo, Oid, below};
use crate::git::{CommitRange, DatedCommit, FileChange, Repo};

/// Clocks may be wrong, so the search for a period's start goes on until so many commits in a row are older.
const OLDER_IN_A_ROW: usize = 100;
/// So many first parents are read at first, and eight times as many at each further try.
const FIRST_LOOK: usize = 2048;

/// A span of time, of which either end may be open.
#[derive(Clone, Copy)]
pub struct Period {
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

/// The commits of a range, from a period's start on. Each comes before its parents, and a merge just before the
/// commits that it brought.
pub struct LogCommits {
    pub(super) period: Period,
    pub(super) list: Vec<LogCommit>,
    positions: FxHashMap<Oid, usize>,
    /// For the position of a commit, whether each commit up to there descends from it.
    descendants: Memo<usize, Arc<[bool]>>,
}

pub(super) struct LogCommit {
    pub id: Oid,
    pub parents: Vec<Oid>,
    pub committed: Timestamp,
    /// The oldest commit among the tip's first parents that has it. That is itself, or the merge that brought it.
    pub landed_in: Oid,
    pub landed: Timestamp,
    pub touched: Touched,
}

/// What a commit changed by itself.
pub(super) enum Touched {
    /// These files differ from its parent's.
    Files(Vec<FileChange>),
    /// It is a merge, which has not simply taken these files from the one side that changed them.
    Merge { paths: Vec<String>, sides: Vec<MergedSide> },
    /// A shallow clone lacks its parents.
    Unknown,
}

/// A merge's second or later parent, with its merge base with the first.
#[derive(Clone, Copy)]
pub(super) struct MergedSide {
    pub base: Option<Oid>,
    pub tip: Oid,
}

impl Touched {
    pub fn paths(&self) -> Vec<&str> {
        match self {
            Touched::Files(files) => files.iter().map(|file| file.path.as_str()).collect(),
            Touched::Merge { paths, .. } => paths.iter().map(String::as_str).collect(),
            Touched::Unknown => Vec::new(),
        }
    }
}

impl LogCommits {
    pub fn read(repo: &Repo, range: &CommitRange, period: Period) -> Result<LogCommits> {
        let mut range = range.clone();
        if let Some(since) = period.since {
            for tip in range.tips.clone() {
                range.excluded.extend(last_before(repo, tip, since)?);
            }
        }
        let dated = repo.commits_in(&range)?;
        let landings = landings(&dated, &range.tips);
        let mut list = Vec::new();
        for ((commit, touched), &landing) in dated.iter().zip(touched_by_each(repo, &dated)?).zip(&landings) {
            let (id, parents, committed) = (commit.id, commit.parents.clone(), commit.time);
            let (landed_in, landed) = (dated[landing].id, dated[landing].time);
            list.push((landing, LogCommit { id, parents, committed, landed_in, landed, touched }));
        }
        list.sort_by_key(|(landing, _)| *landing);
        let list = list.into_iter().map(|(_, commit)| commit).collect_vec();
        let positions = list.iter().enumerate().map(|(position, commit)| (commit.id, position)).collect();
        Ok(LogCommits { period, list, positions, descendants: Memo::default() })
    }

    /// Whether any of the commits changed a file at or under a path.
    pub fn touch(&self, path: &str) -> bool {
        self.list.iter().any(|commit| commit.touched.paths().iter().any(|file| below(path, file).is_some()))
    }

    pub(super) fn is_in_period(&self, commit: &LogCommit) -> bool {
        self.period.since.is_none_or(|since| commit.landed.max(commit.committed) >= since)
            && self.period.until.is_none_or(|until| commit.landed <= until)
    }

    /// Whether the commit at one position is the one at another, or descends from it.
    pub(super) fn descends_from(&self, position: usize, ancestor: usize) -> bool {
        let find_descendants = || {
            let mut descends = vec![true; ancestor + 1];
            for child in (0..ancestor).rev() {
                let mut parents = self.list[child].parents.iter().filter_map(|parent| self.positions.get(parent));
                descends[child] = parents.any(|&parent| descends.get(parent) == Some(&true));
            }
            descends.into()
        };
        position <= ancestor && self.descendants.get(&ancestor, find_descendants)[position]
    }
}

/// The commit at which a branch stood at a time, among its tip's first parents. It is `None` if the branch is younger.
fn last_before(repo: &Repo, tip: Oid, time: Timestamp) -> Result<Option<Oid>> {
    let mut limit = FIRST_LOOK;
    loop {
        let line = repo.first_parents(tip, limit)?;
        let recent = line.iter().rposition(|commit| commit.time >= time).map_or(0, |position| position + 1);
        if line.len() < limit || recent + OLDER_IN_A_ROW <= line.len() {
            return Ok(line.get(recent).map(|commit| commit.id));
        }
        limit = limit.saturating_mul(8);
    }
}

/// For each commit, the position of [`LogCommit::landed_in`].
fn landings(commits: &[DatedCommit], tips: &[Oid]) -> Vec<usize> {
    let positions: FxHashMap<Oid, usize> = commits.iter().enumerate().map(|(at, commit)| (commit.id, at)).collect();
    let mut landings = vec![0; commits.len()];
    for &tip in tips.iter().filter_map(|tip| positions.get(tip)) {
        landings[tip] = tip;
    }
    for (position, commit) in commits.iter().enumerate() {
        let landing = landings[position];
        for (number, parent) in commit.parents.iter().enumerate() {
            let Some(&parent) = positions.get(parent) else { continue };
            let is_on_the_branch = number == 0 && landing == position;
            landings[parent] = if is_on_the_branch { parent } else { landings[parent].max(landing) };
        }
    }
    landings
}

fn touched_by_each(repo: &Repo, commits: &[DatedCommit]) -> Result<Vec<Touched>> {
    let parent_pairs =
        commits.iter().flat_map(|commit| commit.parents.iter().skip(1).map(|&tip| (commit.parents[0], tip)));
    let parent_pairs = parent_pairs.collect_vec();
    let bases = repo.merge_base_of_each(&parent_pairs)?;
    let sides = parent_pairs.iter().zip(bases).map(|(&(_, tip), base)| MergedSide { base, tip }).collect_vec();

    let own_pairs = commits.iter().map(|commit| (commit.parents.first().copied(), commit.id));
    let pairs = own_pairs.chain(sides.iter().map(|side| (side.base, side.tip))).collect_vec();
    let mut own_changes = repo.changes_of_each(&pairs)?;
    let mut sides = sides.into_iter().zip(own_changes.split_off(commits.len()));

    let shallow = repo.shallow_commits();
    let touched_by = |(commit, files): (&DatedCommit, Vec<FileChange>)| {
        let (sides, brought): (Vec<MergedSide>, Vec<_>) =
            sides.by_ref().take(commit.parents.len().saturating_sub(1)).unzip();
        // Without its merge base, a merge can only be compared with its first parent.
        let lacks_a_base = !shallow.is_empty() && sides.iter().any(|side| side.base.is_none());
        if shallow.contains(&commit.id) {
            Touched::Unknown
        } else if sides.is_empty() || lacks_a_base {
            Touched::Files(files)
        } else {
            Touched::Merge { paths: paths_not_simply_taken(&files, &brought), sides }
        }
    };
    Ok(commits.iter().zip(own_changes).map(touched_by).collect())
}

/// A merge has simply taken a file if it changed its first parent's version just as one side changed the base's.
fn paths_not_simply_taken(against_first_parent: &[FileChange], brought: &[Vec<FileChange>]) -> Vec<String> {
    let own: FxHashMap<&String, &FileChange> = against_first_parent.iter().map(|file| (&file.path, file)).collect();
    let of_sides = brought.iter().flatten().into_group_map_by(|file| &file.path);
    let is_simply_taken = |path: &String| {
        own.get(path).zip(of_sides.get(path)).is_some_and(|(own, of_sides)| of_sides.iter().all(|file| file == own))
    };
    let paths = own.keys().chain(of_sides.keys()).copied().filter(|path| !is_simply_taken(path));
    paths.sorted().dedup().cloned().collect()
}
