//! Which commit made each version of each file under one path.
//!
//! Commits are known here by their *position*, a number that is lower for a parent than for its children.

use std::ops::Range;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::Oid;
use crate::git::{Cache, LogEntry, Repo};

/// With fewer new commits than this, reading them again costs less than rewriting the cached history.
const FEWEST_COMMITS_TO_SAVE: usize = 32;

/// A version of a file. It is made by a commit in which the file differs from the first parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    /// The position of the commit that made it.
    pub commit_position: u32,
    /// None if that commit deleted the file.
    pub blob: Option<Oid>,
}

/// The graph of commits, and the versions of all files under one path.
#[derive(Default, Serialize, Deserialize)]
pub struct FileHistory {
    /// The commits, by position.
    commits: Vec<Commit>,
    /// Each file's versions, oldest first, by its path from the root.
    versions: FxHashMap<String, Vec<FileVersion>>,
    #[serde(skip)]
    positions: FxHashMap<Oid, u32>,
    /// Each commit's range of numbers, by position. See [`FileHistory::number_first_parent_tree`].
    #[serde(skip)]
    descendant_ranges: Vec<Range<u32>>,
}

#[derive(Serialize, Deserialize)]
struct Commit {
    id: Oid,
    /// The positions of its parents.
    parents: Vec<u32>,
}

impl FileHistory {
    /// The history of `scope` that `tip` reaches, through the cache that blame uses. It may hold other commits too.
    pub fn read(repo: &Repo, tip: Oid, scope: &str) -> Result<FileHistory> {
        let cache = Cache::new(Some(Cache::dir_in(repo)), &repo.history_overrides()?);
        FileHistory::load(repo, &cache, tip, scope)
    }

    /// The positions of the commits that changed a file and that `tip` reaches, oldest first.
    pub fn changing_commits(&self, tip: Oid) -> Vec<u32> {
        let is_reached = self.reached_from(tip);
        let changing = self.versions.values().flatten().map(|version| version.commit_position);
        changing.filter(|&position| is_reached[position as usize]).sorted().dedup().collect()
    }

    /// For each commit, by its position, whether `tip` reaches it.
    fn reached_from(&self, tip: Oid) -> Vec<bool> {
        let mut is_reached = vec![false; self.commits.len()];
        let mut to_visit = Vec::from_iter(self.positions.get(&tip).copied());
        while let Some(position) = to_visit.pop() {
            if !std::mem::replace(&mut is_reached[position as usize], true) {
                to_visit.extend(self.parents(position));
            }
        }
        is_reached
    }

    /// Asks Git only for the commits that the cache lacks. The result may hold other branches' commits too.
    pub(super) fn load(repo: &Repo, cache: &Cache, tip: Oid, scope: &str) -> Result<FileHistory> {
        FileHistory::load_with(cache, tip, scope, |cached| repo.log(tip, &cached.tips(), scope))
    }

    /// As [`FileHistory::load`], given all the commits that `tip` reaches, without their changes.
    pub(super) fn load_for_graph(
        repo: &Repo,
        cache: &Cache,
        tip: Oid,
        scope: &str,
        graph: impl IntoIterator<Item = LogEntry>,
    ) -> Result<FileHistory> {
        FileHistory::load_with(cache, tip, scope, |cached| {
            repo.with_changes(graph.into_iter().filter(|commit| !cached.has(commit.id)).collect(), scope)
        })
    }

    /// The commits that `tip` reaches, parents first and without their changes.
    pub(super) fn graph(&self, tip: Oid) -> impl Iterator<Item = LogEntry> {
        let reached = self.commits.iter().zip(self.reached_from(tip)).filter(|(_, is_reached)| *is_reached);
        reached.map(|(commit, _)| {
            let parents = commit.parents.iter().map(|&parent| self.id(parent)).collect();
            LogEntry { id: commit.id, parents, changes: Vec::new() }
        })
    }

    /// Reads the cached history. If that lacks `tip`, it gets the commits that `read_missing` gives for it.
    fn load_with(
        cache: &Cache,
        tip: Oid,
        scope: &str,
        read_missing: impl FnOnce(&FileHistory) -> Result<Vec<LogEntry>>,
    ) -> Result<FileHistory> {
        let key = ("history", scope);
        let mut history: FileHistory = cache.get(&key).unwrap_or_default();
        history.positions = history.commits.iter().zip(0..).map(|(commit, position)| (commit.id, position)).collect();
        if !history.has(tip) {
            let cached = history.commits.len();
            for entry in read_missing(&history)? {
                history.add(entry);
            }
            let read = history.commits.len() - cached;
            tracing::debug!(scope, cached, read, "cache miss: the history lacks the tip, so Git's log was read");
            if cached == 0 || read >= FEWEST_COMMITS_TO_SAVE {
                cache.put(&key, &history);
            }
        }
        history.descendant_ranges = history.number_first_parent_tree();
        Ok(history)
    }

    /// The commits that have no children.
    fn tips(&self) -> Vec<Oid> {
        let mut is_tip = vec![true; self.commits.len()];
        for &parent in self.commits.iter().flat_map(|commit| &commit.parents) {
            is_tip[parent as usize] = false;
        }
        self.commits.iter().zip(is_tip).filter(|(_, is_tip)| *is_tip).map(|(commit, _)| commit.id).collect()
    }

    /// Adds a commit, whose parents must have been added before.
    fn add(&mut self, entry: LogEntry) {
        if self.has(entry.id) {
            return;
        }
        let position = self.commits.len() as u32;
        let parents = entry.parents.iter().filter_map(|parent| self.positions.get(parent).copied()).collect();
        self.commits.push(Commit { id: entry.id, parents });
        self.positions.insert(entry.id, position);
        for (path, blob) in entry.changes {
            self.versions.entry(path).or_default().push(FileVersion { commit_position: position, blob });
        }
    }

    /// Numbers the commits in depth-first order, in the tree that their first parents form.
    ///
    /// A commit's range starts with its own number, and goes on with those of all its descendants in that tree. So one
    /// comparison tells whether a commit descends from another.
    fn number_first_parent_tree(&self) -> Vec<Range<u32>> {
        let count = self.commits.len();
        let first_parent = |position: usize| self.commits[position].parents.first().map(|&parent| parent as usize);
        let mut subtree_sizes = vec![1; count];
        for position in (0..count).rev() {
            if let Some(parent) = first_parent(position) {
                subtree_sizes[parent] += subtree_sizes[position];
            }
        }
        let mut ranges = Vec::with_capacity(count);
        let mut next_root_number = 0;
        let mut next_child_numbers = vec![0; count];
        for (position, size) in subtree_sizes.into_iter().enumerate() {
            let next_number = match first_parent(position) {
                Some(parent) => &mut next_child_numbers[parent],
                None => &mut next_root_number,
            };
            let number = *next_number;
            *next_number += size;
            next_child_numbers[position] = number + 1;
            ranges.push(number..number + size);
        }
        ranges
    }

    /// Whether `ancestor` is `descendant`, or is reached from it through first parents alone.
    fn is_first_parent_ancestor(&self, ancestor: u32, descendant: u32) -> bool {
        self.descendant_ranges[ancestor as usize].contains(&self.descendant_ranges[descendant as usize].start)
    }

    /// Whether the commit is part of this history.
    pub fn has(&self, commit: Oid) -> bool {
        self.positions.contains_key(&commit)
    }

    /// The position of a commit, if it is part of this history.
    pub fn position(&self, commit: Oid) -> Option<u32> {
        self.positions.get(&commit).copied()
    }

    /// The id of the commit at a position.
    pub fn id(&self, position: u32) -> Oid {
        self.commits[position as usize].id
    }

    /// The positions of the parents of the commit at a position.
    pub fn parents(&self, position: u32) -> &[u32] {
        &self.commits[position as usize].parents
    }

    /// Each file's path from the root, with its versions, oldest first.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[FileVersion])> {
        self.versions.iter().map(|(path, versions)| (&**path, &**versions))
    }

    /// The version of a file that the commit at a position has.
    pub fn version_at(&self, position: u32, path: &str) -> Option<FileVersion> {
        let versions = self.versions.get(path)?;
        let not_later = &versions[..versions.partition_point(|version| version.commit_position <= position)];
        not_later.iter().rev().find(|version| self.is_first_parent_ancestor(version.commit_position, position)).copied()
    }

    /// The version of a file that a commit has.
    pub fn version(&self, commit: Oid, path: &str) -> Option<FileVersion> {
        self.version_at(*self.positions.get(&commit)?, path)
    }

    /// The commit that last changed or deleted a file. A merge that took the file from a parent does not count.
    pub(super) fn last_change(&self, tip: Oid, path: &str) -> Option<Oid> {
        let same_in_merged_parent = |version: FileVersion| {
            let merged_parents = self.parents(version.commit_position).iter().skip(1);
            merged_parents
                .filter_map(|&parent| self.version_at(parent, path))
                .find(|merged| merged.blob == version.blob)
        };
        let mut version = self.version(tip, path)?;
        while let Some(merged) = same_in_merged_parent(version) {
            version = merged;
        }
        Some(self.id(version.commit_position))
    }
}
