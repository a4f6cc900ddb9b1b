//! Writes `MutationSources`, the untracked index of a unit's blame.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::base::{Oid, Progress, RepoPath, join, parents, problem, write_atomically};
use crate::blame::{BlameQuery, MutationSources, blame};
use crate::git::{Repo, RepoView};
use crate::unit::{SIDECAR, UNITFILE, owner_of};

/// Names the commit for which a work tree's sidecars were last refreshed.
const STAMP: &str = "config-blame/sidecars";

/// Each takes a blame. Where one change touches more units than this, their sidecars are removed and left to `rebuild`.
const MOST_REFRESHED: usize = 64;

fn write(repo: &Repo, view: &RepoView, dir: &RepoPath, progress: &dyn Progress) -> Result<()> {
    let found = blame(repo, &BlameQuery::of(view.clone(), dir), progress)?;
    repo.add_info_line("exclude", SIDECAR)?;
    let (name, text) = (join(dir, SIDECAR), MutationSources { blame: &found, dir }.to_yaml());
    write_atomically(&repo.work_tree()?.join(&name), text.as_bytes()).with_context(|| format!("cannot write {name}"))
}

/// Writes the sidecars of these directories, or without any, of every unit. It gives the directories.
pub fn rebuild(repo: &Repo, mut dirs: Vec<RepoPath>, progress: &dyn Progress) -> Result<Vec<RepoPath>> {
    let (root, view) = (repo.work_tree()?, repo.current_view()?);
    if dirs.is_empty() {
        let tracked = repo.tracked_files()?;
        let units = tracked.iter().chain(view.dirty()).filter_map(|path| owner_of(path)).sorted().dedup();
        dirs = units.filter(|dir| root.join(dir).is_dir()).map(RepoPath::new).collect();
    }
    if let Some(odd) = dirs.iter().find(|dir| !root.join(dir).is_dir()) {
        return Err(problem(format!("`{}` is not a directory", repo.typed(odd)), "name a directory of configuration"));
    }
    dirs.iter().try_for_each(|dir| write(repo, &view, dir, progress))?;
    Ok(dirs)
}

/// Refreshes the units that hold any of the paths, and any other such directory that has a sidecar.
pub fn refresh(repo: &Repo, paths: &[String], progress: &dyn Progress) -> Result<Vec<RepoPath>> {
    let root = repo.work_tree()?;
    let holders: BTreeSet<&str> = paths.iter().flat_map(|path| parents(path)).collect();
    let has = |dir: &str, name: &str| root.join(dir).join(name).is_file();
    let dirs =
        holders.into_iter().filter(|dir| has(dir, UNITFILE) || has(dir, SIDECAR) || has(dir, crate::unit::DIGESTS));
    // A sidecar that is alone would keep a directory that Git has removed.
    let is_alone = |dir: &&str| has(dir, SIDECAR) && root.join(dir).read_dir().is_ok_and(|files| files.count() == 1);
    let (gone, dirs): (Vec<_>, Vec<_>) = dirs.partition(is_alone);
    for dir in gone {
        std::fs::remove_file(root.join(dir).join(SIDECAR))?;
        let _ = std::fs::remove_dir(root.join(dir));
    }
    if dirs.len() > MOST_REFRESHED {
        dirs.iter().for_each(|dir| _ = std::fs::remove_file(root.join(dir).join(SIDECAR)));
        return Ok(Vec::new());
    }
    let Some(view) = (!dirs.is_empty()).then(|| repo.current_view()).transpose()? else { return Ok(Vec::new()) };
    // One unit that fails does not keep the others stale.
    let results =
        dirs.into_iter().map(RepoPath::new).map(|dir| write(repo, &view, &dir, progress).map(|()| dir)).collect_vec();
    results.into_iter().collect()
}

/// Refreshes the units that the commits between the last such call and HEAD touch, in either direction.
pub fn rebuild_changed(repo: &Repo, progress: &dyn Progress) -> Result<Vec<RepoPath>> {
    let Some(head) = repo.head()? else { return Ok(Vec::new()) };
    let stamp = repo.git_dir.join(STAMP);
    let last = std::fs::read_to_string(&stamp).ok().and_then(|text| Oid::from_hex(text.trim()));
    let touched = |last: Oid| {
        let commits = repo.log(head, &[last], "")?.into_iter().chain(repo.log(last, &[head], "")?);
        anyhow::Ok(commits.flat_map(|commit| commit.changes).map(|(path, _)| path).collect())
    };
    let paths = last.and_then(|last| touched(last).ok()).map_or_else(|| repo.tracked_files(), Ok)?;
    std::fs::create_dir_all(stamp.parent().unwrap_or(&stamp))?;
    std::fs::write(&stamp, format!("{head}\n"))?;
    refresh(repo, &paths, progress)
}
