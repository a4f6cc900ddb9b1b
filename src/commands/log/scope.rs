//! Which files of each commit a log is about: those in its directory, and those that are moved there later.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::commits::{LogCommits, Touched};
use super::comparison::{is_configuration, read_snapshot};
use crate::base::{RepoPath, below};
use crate::git::{FileChange, Repo};
use crate::merge::moved_files;

/// A file or a directory, followed through renames. Commits go by their positions in [`LogCommits`].
pub struct Scope<'a> {
    path: &'a RepoPath,
    commits: &'a LogCommits,
    /// The earlier paths of its files, each with the commits that moved a file from there.
    earlier_paths: FxHashMap<String, Vec<usize>>,
    /// The commits that moved a file out of it, each with that file's new path.
    departures: FxHashSet<(usize, String)>,
}

impl<'a> Scope<'a> {
    pub fn follow(repo: &Repo, commits: &'a LogCommits, path: &'a RepoPath) -> Result<Scope<'a>> {
        let mut scope = Scope { path, commits, earlier_paths: FxHashMap::default(), departures: FxHashSet::default() };
        for (position, commit) in commits.list.iter().enumerate() {
            let (Touched::Files(files), Some(&parent)) = (&commit.touched, commit.parents.first()) else { continue };
            let deleted = || files.iter().filter(|file| file.new.is_none() && is_configuration(repo, &file.path));
            let added = || files.iter().filter(|file| file.old.is_none() && is_configuration(repo, &file.path));
            let is_inside = |file: &FileChange| scope.has(&file.path, position);
            let may_arrive = added().any(is_inside) && !deleted().all(is_inside);
            let may_depart = deleted().any(is_inside) && !added().all(is_inside);
            if !may_arrive && !may_depart {
                continue;
            }
            let old = read_snapshot(repo, parent, deleted().map(|file| (&*file.path, file.old)))?;
            let new = read_snapshot(repo, commit.id, added().map(|file| (&*file.path, file.new)))?;
            for (from, to) in moved_files(&old, &new) {
                match (scope.has(&from, position), scope.has(&to, position)) {
                    (false, true) => scope.earlier_paths.entry(from.to_string()).or_default().push(position),
                    (true, false) => drop(scope.departures.insert((position, to.to_string()))),
                    _ => {}
                }
            }
        }
        Ok(scope)
    }

    /// Whether the log is about a commit's file. An earlier path counts in each commit that has not seen the move, so
    /// also on a branch that is merged after it.
    pub fn has(&self, file: &str, position: usize) -> bool {
        let is_before = |&moved_in: &usize| moved_in == position || !self.commits.descends_from(position, moved_in);
        below(self.path, file).is_some()
            || self.earlier_paths.get(file).is_some_and(|moves| moves.iter().any(is_before))
            || self.departures.contains(&(position, file.to_owned()))
    }
}
