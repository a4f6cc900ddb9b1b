//! Follows a directory through its renames, by the names of its files.

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Oid, RepoPath, below};
use crate::git::Repo;

/// Of the directories that hold the `others`, the one with the most of the files that `own` names in `dir`.
pub fn counterpart_of<'a>(dir: &str, own: &[&str], others: &[&'a str]) -> Option<&'a str> {
    let names = own.iter().filter_map(|path| below(dir, path)).take(20).collect_vec();
    let homes =
        names.iter().cartesian_product(others).filter_map(|(name, other)| other.strip_suffix(name)?.strip_suffix('/'));
    let best = homes.counts().into_iter().max_by_key(|&(dir, count)| (count, dir));
    best.filter(|(_, count)| count * 2 > names.len()).map(|(dir, _)| dir)
}

/// The files that a commit removed, and those that it added.
fn removed_and_added(repo: &Repo, commit: Oid) -> Result<(Vec<String>, Vec<String>)> {
    let changes = repo.changes(repo.try_commit(&format!("{commit}^"))?, Some(commit), "")?;
    let whole = changes.into_iter().filter(|it| it.old.is_none() || it.new.is_none());
    Ok(whole.partition_map(|it| {
        if it.new.is_none() { itertools::Either::Left(it.path) } else { itertools::Either::Right(it.path) }
    }))
}

fn strs(paths: &[String]) -> Vec<&str> {
    paths.iter().map(String::as_str).collect()
}

/// Where a directory that `tip` lacks went.
pub fn moved_to(repo: &Repo, tip: Oid, dir: &str) -> Result<Option<String>> {
    let Some(&last) = repo.commits_touching(tip, &[], dir, Some(1))?.first() else { return Ok(None) };
    let (removed, added) = removed_and_added(repo, last)?;
    Ok(counterpart_of(dir, &strs(&removed), &strs(&added)).map(str::to_owned))
}

/// The names that a directory has had.
pub struct DirectoryNames {
    /// Today's first.
    pub all: Vec<RepoPath>,
    /// The commit that made it.
    pub birth: Oid,
}

impl DirectoryNames {
    pub fn of(repo: &Repo, tip: Oid, dir: &RepoPath) -> Result<DirectoryNames> {
        let mut names = DirectoryNames { all: Vec::new(), birth: tip };
        let mut next = Some(dir.clone());
        while let Some(name) = next.take().filter(|name| !names.all.contains(name)) {
            names.birth = repo.commits_touching(names.birth, &[], &name, None)?.last().copied().unwrap_or(names.birth);
            let (removed, added) = removed_and_added(repo, names.birth)?;
            next = counterpart_of(&name, &strs(&added), &strs(&removed)).map(RepoPath::new);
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
