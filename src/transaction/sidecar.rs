//! Writes `MutationSources`, the untracked index of a unit's blame.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::base::{Oid, Progress, RepoPath, join, parents, problem, write_atomically};
use crate::blame::{BlameQuery, MutationSources, blame};
use crate::git::{Repo, RepoView};
use crate::unit::{DIGESTS, SIDECAR, UNITFILE, owner_of};

/// The file in the Git directory that names the commit for which the work tree's sidecars were last refreshed.
const LAST_REFRESH_FILE: &str = "config-blame/sidecars";

/// Each sidecar costs a blame. If a change touches more units than this, their sidecars are removed instead, and
/// `rebuild` makes them again.
const MAX_REFRESHED_UNITS: usize = 64;

/// Writes the sidecars of these directories, or without any, of every unit. It gives the directories.
pub fn rebuild(repo: &Repo, mut dirs: Vec<RepoPath>, progress: &dyn Progress) -> Result<Vec<RepoPath>> {
    let root = repo.work_tree()?;
    let view = repo.current_view()?;
    if dirs.is_empty() {
        let tracked = repo.tracked_files()?;
        let units = tracked.iter().chain(view.dirty()).filter_map(|path| owner_of(path)).sorted().dedup();
        dirs = units.filter(|dir| root.join(dir).is_dir()).map(RepoPath::new).collect();
    }
    if let Some(missing) = dirs.iter().find(|dir| !root.join(dir).is_dir()) {
        let cause = format!("`{}` is not a directory", repo.relative_path(missing));
        return Err(problem(cause, "name a directory of configuration"));
    }
    for dir in &dirs {
        write_sidecar(repo, &view, dir, progress)?;
    }
    Ok(dirs)
}

/// Refreshes the units that the commits between the last such call and HEAD touch, in either direction.
pub fn rebuild_changed(repo: &Repo, progress: &dyn Progress) -> Result<Vec<RepoPath>> {
    let Some(head) = repo.head()? else { return Ok(Vec::new()) };
    let stamp = repo.git_dir.join(LAST_REFRESH_FILE);
    let last_head = std::fs::read_to_string(&stamp).ok().and_then(|text| Oid::from_hex(text.trim()));
    let paths = match last_head.map(|last_head| paths_touched_between(repo, last_head, head)) {
        Some(Ok(paths)) => paths,
        _ => {
            tracing::debug!("the commit of the last refresh is unknown, so every sidecar is refreshed");
            repo.tracked_files()?
        }
    };
    std::fs::create_dir_all(stamp.parent().unwrap_or(&stamp))?;
    std::fs::write(&stamp, format!("{head}\n"))?;
    refresh(repo, &paths, progress)
}

/// Refreshes each directory above any of the paths that is a unit or has a sidecar. It gives those directories.
pub fn refresh(repo: &Repo, paths: &[String], progress: &dyn Progress) -> Result<Vec<RepoPath>> {
    let root = repo.work_tree()?;
    let above_paths: BTreeSet<&str> = paths.iter().flat_map(|path| parents(path)).collect();
    let mut dirs = Vec::new();
    for dir in above_paths {
        let on_disk = root.join(dir);
        if has_only_sidecar(&on_disk) {
            // Git would have removed this directory, but for our file in it.
            std::fs::remove_file(on_disk.join(SIDECAR))?;
            let _ = std::fs::remove_dir(on_disk);
        } else if [UNITFILE, SIDECAR, DIGESTS].iter().any(|name| on_disk.join(name).is_file()) {
            dirs.push(RepoPath::new(dir));
        }
    }
    if dirs.len() > MAX_REFRESHED_UNITS {
        tracing::debug!(units = dirs.len(), "too many units changed, so their sidecars are removed");
        for dir in dirs.drain(..) {
            let _ = std::fs::remove_file(root.join(&dir).join(SIDECAR));
        }
    }
    if dirs.is_empty() {
        return Ok(dirs);
    }
    let view = repo.current_view()?;
    // Every unit is tried before an error is returned, so that one that fails does not leave the others stale.
    let results = dirs.iter().map(|dir| write_sidecar(repo, &view, dir, progress)).collect_vec();
    results.into_iter().collect::<Result<()>>()?;
    Ok(dirs)
}

fn has_only_sidecar(dir: &Path) -> bool {
    dir.join(SIDECAR).is_file() && dir.read_dir().is_ok_and(|entries| entries.count() == 1)
}

/// The paths that are changed by the commits that only one of `a` and `b` has.
fn paths_touched_between(repo: &Repo, a: Oid, b: Oid) -> Result<Vec<String>> {
    let commits = repo.log(b, &[a], "")?.into_iter().chain(repo.log(a, &[b], "")?);
    Ok(commits.flat_map(|commit| commit.changes).map(|(path, _)| path).collect())
}

fn write_sidecar(repo: &Repo, view: &RepoView, dir: &RepoPath, progress: &dyn Progress) -> Result<()> {
    let query = BlameQuery { wants_lines: false, ..BlameQuery::of(view.clone(), dir) };
    let blame = blame(repo, &query, progress)?.without_files();
    repo.add_info_line("exclude", SIDECAR)?;
    let path = join(dir, SIDECAR);
    let text = MutationSources { blame: &blame, dir }.to_yaml();
    write_atomically(&repo.work_tree()?.join(&path), text.as_bytes()).with_context(|| format!("cannot write {path}"))
}
