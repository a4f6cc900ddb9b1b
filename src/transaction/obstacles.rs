//! What forbids a write: paths that lead out of the unit, and work of the user's that is in the way.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::plan::{Edits, WritePlan};
use crate::base::{FileMode, below, join, parents, problem, shown};
use crate::git::Repo;
use crate::unit::is_own_file;

/// How many paths a message names.
const MAX_NAMED: usize = 5;

/// Upstream is not trusted: nothing that it names may lead out of the unit.
pub fn check_paths(plan: &WritePlan, edits: &Edits) -> Result<()> {
    let is_forbidden = |name: &str| matches!(name, "" | "." | "..") || name.eq_ignore_ascii_case(".git");
    for (path, _) in edits.iter().filter(|(_, blob)| blob.is_some()) {
        if below(&plan.dir, path).is_none() || path.split('/').any(is_forbidden) {
            let cause = format!("`{path}` leads out of {}", shown(&plan.dir));
            return Err(problem(cause, "a unit cannot hold a file of that name; rename it"));
        }
        if !is_own_file(path) && path.contains(char::REPLACEMENT_CHARACTER) {
            return Err(problem(format!("the name of `{path}` is not UTF-8"), "rename that file"));
        }
    }
    let mut dirs = plan.after.keys().flat_map(|path| parents(path));
    match dirs.find(|dir| plan.after.contains_key(*dir)) {
        Some(dir) => Err(problem(format!("`{dir}` would be both a file and a directory"), "rename yours, and commit")),
        None => Ok(()),
    }
}

/// The edited paths at which the user has uncommitted work. `dirty` is what `git status` lists, sorted.
pub fn blocked_paths<'a>(root: &Path, plan: &'a WritePlan, edits: &'a Edits, dirty: &[String]) -> Vec<&'a String> {
    let is_removed = |path: &str| edits.get(path).is_some_and(Option::is_none);
    let mut blocked = Vec::new();
    for (path, blob) in edits.iter().filter(|(path, _)| !plan.adopted.contains_key(*path)) {
        let new_file = blob.as_ref().filter(|_| !plan.before.contains_key(path));
        if dirty.binary_search(path).is_ok()
            || new_file.is_some_and(|new| is_occupied(root, path, new.mode, &is_removed))
        {
            blocked.push(path);
        }
    }
    // A conflict may leave our version in place, and the user will then overwrite it.
    let unedited_conflicts = plan.conflicts.stages.keys().filter(|path| !edits.contains_key(*path));
    blocked.extend(unedited_conflicts.filter(|path| dirty.binary_search(path).is_ok()));
    blocked
}

/// Whether a new file would displace anything on disk that the write does not remove. That includes ignored files and
/// directories, which `git status` does not list and a checkout would overwrite without a word.
pub fn is_occupied(root: &Path, path: &str, mode: FileMode, is_removed: &dyn Fn(&str) -> bool) -> bool {
    let is_file = |path: &str| root.join(path).symlink_metadata().is_ok_and(|metadata| !metadata.is_dir());
    match parents(path).filter(|dir| is_file(dir)).last() {
        Some(file_above) => !is_removed(file_above),
        None => is_file(path) || (mode != FileMode::Submodule && holds_files(root, path, is_removed)),
    }
}

/// Whether `dir` is a directory with a file, at any depth, that the write does not remove.
fn holds_files(root: &Path, dir: &str, is_removed: &dyn Fn(&str) -> bool) -> bool {
    root.join(dir).read_dir().into_iter().flatten().flatten().any(|entry| {
        let path = join(dir, &entry.file_name().to_string_lossy());
        let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_dir { holds_files(root, &path, is_removed) } else { !is_removed(&path) }
    })
}

/// The error for uncommitted work at these paths.
pub fn in_the_way(repo: &Repo, paths: &[&String]) -> anyhow::Error {
    let cause = format!("uncommitted work is in the way: {}", name_paths(repo, paths.iter().copied()));
    problem(cause, "commit it, or set it aside with `git stash -u`; move away what Git ignores")
}

/// The first few paths as the user would type them, and how many more there are.
pub fn name_paths<'a>(repo: &Repo, paths: impl IntoIterator<Item = &'a String>) -> String {
    let mut paths = paths.into_iter();
    let named = paths.by_ref().take(MAX_NAMED).map(|path| repo.relative_path(path)).join(", ");
    match paths.count() {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
