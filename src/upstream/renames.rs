//! Follows a directory through its renames, by the names of its files.

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Oid, RepoPath, below};
use crate::git::Repo;

/// How many of a directory's files are looked for elsewhere.
const SAMPLE_SIZE: usize = 20;

/// The directory among the `others` that has most of the files that `own` has in `dir`, if it has over half of them.
/// For `base`, with `base/web.yaml` in `own` and `apps/base/web.yaml` in `others`, it is `apps/base`.
pub fn counterpart_of<'a>(dir: &str, own: &[&str], others: &[&'a str]) -> Option<&'a str> {
    let names = own.iter().filter_map(|path| below(dir, path)).take(SAMPLE_SIZE).collect_vec();
    let candidates =
        names.iter().cartesian_product(others).filter_map(|(name, other)| other.strip_suffix(name)?.strip_suffix('/'));
    let (best, count) = candidates.counts().into_iter().max_by_key(|&(candidate, count)| (count, candidate))?;
    (count * 2 > names.len()).then_some(best)
}

/// The files that a commit removed, and those that it added.
#[derive(Default)]
struct RemovedAndAdded {
    removed: Vec<String>,
    added: Vec<String>,
}

fn removed_and_added(repo: &Repo, commit: Oid) -> Result<RemovedAndAdded> {
    let parent = repo.try_commit(&format!("{commit}^"))?;
    let mut files = RemovedAndAdded::default();
    for change in repo.changes(parent, Some(commit), "")? {
        if change.new.is_none() {
            files.removed.push(change.path);
        } else if change.old.is_none() {
            files.added.push(change.path);
        }
    }
    Ok(files)
}

fn strs(paths: &[String]) -> Vec<&str> {
    paths.iter().map(String::as_str).collect()
}

/// The new name of a directory that `tip` lacks, if the commit that removed it seems to have moved it.
pub fn moved_to(repo: &Repo, tip: Oid, dir: &str) -> Result<Option<String>> {
    let Some(&last) = repo.commits_touching(tip, &[], dir, Some(1))?.first() else { return Ok(None) };
    let RemovedAndAdded { removed, added } = removed_and_added(repo, last)?;
    Ok(counterpart_of(dir, &strs(&removed), &strs(&added)).map(str::to_owned))
}

/// The earlier name of a directory, if the commit that created it seems to have moved it there.
pub fn moved_from(repo: &Repo, birth: Oid, dir: &str) -> Result<Option<RepoPath>> {
    let RemovedAndAdded { removed, added } = removed_and_added(repo, birth)?;
    Ok(counterpart_of(dir, &strs(&added), &strs(&removed)).map(RepoPath::new))
}

/// The names that a directory has had.
pub struct DirectoryNames {
    /// The names, from the newest to the oldest.
    pub all: Vec<RepoPath>,
    /// The commit that created the directory under its oldest name.
    pub birth: Oid,
}

impl DirectoryNames {
    /// Follows `dir` back from `tip`.
    pub fn of(repo: &Repo, tip: Oid, dir: &RepoPath) -> Result<DirectoryNames> {
        let mut names = DirectoryNames { all: Vec::new(), birth: tip };
        let mut next = Some(dir.clone());
        while let Some(name) = next.take().filter(|name| !names.all.contains(name)) {
            names.birth = repo.commits_touching(names.birth, &[], &name, None)?.last().copied().unwrap_or(names.birth);
            next = moved_from(repo, names.birth, &name)?;
            names.all.push(name);
        }
        Ok(names)
    }

    /// Its name at a commit.
    pub fn at(&self, repo: &Repo, commit: Oid) -> Result<&RepoPath> {
        for name in &self.all {
            if repo.entry(commit, name)?.is_some() {
                return Ok(name);
            }
        }
        Ok(&self.all[0])
    }
}
