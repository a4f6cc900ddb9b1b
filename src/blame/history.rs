//! Which commit made each version of each file under one path.

use std::ops::Range;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::cache::Cache;
use crate::base::Oid;
use crate::git::{LogEntry, Repo};

/// With fewer new commits than this, reading them again costs less than rewriting the cached history.
const WORTH_SAVING: usize = 32;

/// A commit at which a file differs from the first parent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileVersion {
    /// The commit's position. Parents come before their children.
    pub at: u32,
    /// None if the commit deleted it.
    pub blob: Option<Oid>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct FileHistory {
    commits: Vec<(Oid, Vec<u32>)>,
    /// Each file's versions, in order of position.
    versions: FxHashMap<String, Vec<FileVersion>>,
    #[serde(skip)]
    positions: FxHashMap<Oid, u32>,
    /// A commit's range holds the starts of exactly those that reach it through first parents.
    #[serde(skip)]
    ranges: Vec<Range<u32>>,
}

impl FileHistory {
    /// The history of `scope` that `tip` reaches, read without any cache.
    pub fn read(repo: &Repo, tip: Oid, scope: &str) -> Result<FileHistory> {
        FileHistory::load(repo, &Cache::new(None, &[]), tip, scope)
    }

    /// Git is asked only for the commits that the cache lacks. The result may hold other branches' commits too.
    pub(super) fn load(repo: &Repo, cache: &Cache, tip: Oid, scope: &str) -> Result<FileHistory> {
        let key = ("history", scope);
        let mut history: FileHistory = cache.get(&key).unwrap_or_default();
        history.positions = history.commits.iter().zip(0..).map(|((id, _), at)| (*id, at)).collect();
        let known = history.commits.len();
        if !history.has(tip) {
            repo.log(tip, &history.tips(), scope)?.into_iter().for_each(|commit| history.add(commit));
            if known == 0 || history.commits.len() - known >= WORTH_SAVING {
                cache.put(&key, &history);
            }
        }
        history.number_first_parents();
        Ok(history)
    }

    fn tips(&self) -> Vec<Oid> {
        let mut is_tip = vec![true; self.commits.len()];
        self.commits.iter().flat_map(|(_, parents)| parents).for_each(|&parent| is_tip[parent as usize] = false);
        self.commits.iter().zip(is_tip).filter(|(_, is_tip)| *is_tip).map(|((id, _), _)| *id).collect()
    }

    fn add(&mut self, commit: LogEntry) {
        if self.has(commit.id) {
            return;
        }
        let at = self.commits.len() as u32;
        self.commits.push((
            commit.id,
            commit.parents.iter().filter_map(|parent| self.positions.get(parent).copied()).collect(),
        ));
        self.positions.insert(commit.id, at);
        for (path, blob) in commit.changes {
            self.versions.entry(path).or_default().push(FileVersion { at, blob });
        }
    }

    fn number_first_parents(&mut self) {
        let first_parent = |at: usize| self.commits[at].1.first().map(|&parent| parent as usize);
        let mut sizes = vec![1; self.commits.len()];
        for at in (0..sizes.len()).rev() {
            first_parent(at).into_iter().for_each(|parent| sizes[parent] += sizes[at]);
        }
        // For each commit, where its next child's range starts; the last element is for the roots.
        let mut free = vec![0; sizes.len() + 1];
        let range = |(at, size): (usize, &u32)| {
            let holder = first_parent(at).unwrap_or(sizes.len());
            let start = free[holder];
            (free[holder], free[at]) = (start + size, start + 1);
            start..start + size
        };
        self.ranges = sizes.iter().enumerate().map(range).collect();
    }

    pub fn has(&self, commit: Oid) -> bool {
        self.positions.contains_key(&commit)
    }

    pub fn id(&self, at: u32) -> Oid {
        self.commits[at as usize].0
    }

    pub fn parents(&self, at: u32) -> &[u32] {
        &self.commits[at as usize].1
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[FileVersion])> {
        self.versions.iter().map(|(path, versions)| (&**path, &**versions))
    }

    /// The version of a file that the commit at a position has.
    pub fn version_at(&self, at: u32, path: &str) -> Option<FileVersion> {
        let versions = self.versions.get(path)?;
        let earlier = &versions[..versions.partition_point(|version| version.at <= at)];
        earlier
            .iter()
            .rev()
            .find(|version| self.ranges[version.at as usize].contains(&self.ranges[at as usize].start))
            .copied()
    }

    pub fn version(&self, commit: Oid, path: &str) -> Option<FileVersion> {
        self.version_at(*self.positions.get(&commit)?, path)
    }
}
