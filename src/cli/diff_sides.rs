//! Reads the words of `git unit diff [A] [B] [DIR...] [-- PATH...]` that name places in the repository.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::base::{RepoPath, below, join, problem};
use crate::commands::DiffSide;
use crate::git::{Repo, RepoView};

const WORK_TREE: &str = "the work tree";

/// What one word names: a revision or the work tree, and perhaps a path in it.
struct NamedPlace {
    view: RepoView,
    path: Option<RepoPath>,
}

/// The two sides to compare. A word is a path if there is one, and else a revision. A side that names no path gets the
/// other's.
pub fn sides_of(repo: &Repo, a: Option<&str>, b: Option<&str>) -> Result<[DiffSide; 2]> {
    let work_tree = repo.current_view()?;
    let head = RepoView::WorkTree { head: work_tree.commit(), dirty: Vec::new() };
    let Some(a) = a else { return Ok([side("HEAD", head, ""), side(WORK_TREE, work_tree, "")]) };
    if b.is_none() && repo.is_on_disk(a) {
        let path = repo.path_of(a)?;
        return Ok([side(&format!("HEAD:{a}"), head, &path), side(a, work_tree, &path)]);
    }
    if b.is_none()
        && is_range(repo, a)
        && let Some((from, to)) = a.split_once("..")
    {
        return sides_of_range(repo, from, to);
    }
    let old = read_word(repo, &work_tree, a)?;
    let new = match b {
        Some(b) => read_word(repo, &work_tree, b)?,
        None => NamedPlace { view: work_tree, path: None },
    };
    let old_path = old.path.as_deref().or(new.path.as_deref()).unwrap_or("");
    let new_path = new.path.as_deref().unwrap_or(old_path);
    Ok([side(a, old.view, old_path), side(b.unwrap_or(WORK_TREE), new.view, new_path)])
}

/// Whether a word names both sides, as `A..B` and `A...B` do.
pub fn is_range(repo: &Repo, word: &str) -> bool {
    word.contains("..") && !word.contains(':') && !repo.is_on_disk(word)
}

/// A path that stands after `--`, as it is named from each side. One of the sides must have it.
pub fn path_within(repo: &Repo, sides: &[DiffSide; 2], typed: &str) -> Result<String> {
    path_within_places(repo, &sides.each_ref().map(|side| (&side.view, &*side.path)), typed)
}

/// As [`path_within`], for the directories of a matrix.
pub fn path_within_directories(repo: &Repo, dirs: &[RepoPath], typed: &str) -> Result<String> {
    let view = repo.current_view()?;
    path_within_places(repo, &dirs.iter().map(|dir| (&view, &**dir)).collect::<Vec<_>>(), typed)
}

fn path_within_places(repo: &Repo, places: &[(&RepoView, &str)], typed: &str) -> Result<String> {
    let from_root = repo.path_of(typed)?;
    let from_side = places.iter().find_map(|(_, dir)| below(dir, &from_root));
    let path = from_side.unwrap_or(typed.trim_start_matches("./").trim_end_matches('/'));
    for (view, dir) in places {
        if repo.exists(view, &join(dir, path))? {
            return Ok(path.to_owned());
        }
    }
    bail!("{} side has `{typed}`", if places.len() == 2 { "neither" } else { "no" })
}

/// The columns of a matrix, each of which must be a directory that Git sees in the work tree.
pub fn directories_of(repo: &Repo, words: &[&String]) -> Result<Vec<RepoPath>> {
    let view = repo.current_view()?;
    let mut dirs = Vec::new();
    for word in words {
        let dir = repo.path_of(word)?;
        if !Path::new(word).is_dir() || !repo.exists(&view, &dir)? {
            let hint = "three or more words are directories to compare; paths to narrow a diff go after `--`";
            return Err(problem(format!("`{word}` is no directory that Git sees"), hint));
        }
        dirs.push(dir);
    }
    Ok(dirs)
}

fn side(name: &str, view: RepoView, path: &str) -> DiffSide {
    DiffSide { name: name.to_owned(), view, path: path.to_owned() }
}

/// The sides of `A..B`. For `A...B`, where `to` starts with the third dot, the first side is the merge base.
fn sides_of_range(repo: &Repo, from: &str, to: &str) -> Result<[DiffSide; 2]> {
    let starts_at_merge_base = to.starts_with('.');
    let [from, to] = [from, to.trim_start_matches('.')].map(|rev| if rev.is_empty() { "HEAD" } else { rev });
    let (mut start, end) = (repo.commit(from)?, repo.commit(to)?);
    if starts_at_merge_base {
        let Some(&merge_base) = repo.merge_bases(start, &[end])?.first() else {
            let hint = "a shallow clone may lack it; `git fetch --unshallow` gets it";
            return Err(problem(format!("{from} and {to} have no merge base"), hint));
        };
        start = merge_base;
    }
    Ok([side(from, RepoView::Commit(start), ""), side(to, RepoView::Commit(end), "")])
}

/// Reads a path, `REV` or `REV:PATH`.
fn read_word(repo: &Repo, work_tree: &RepoView, word: &str) -> Result<NamedPlace> {
    if repo.is_on_disk(word) {
        return Ok(NamedPlace { view: work_tree.clone(), path: Some(repo.path_of(word)?) });
    }
    let (rev, path) = match word.split_once(':') {
        Some((rev, path)) => (rev, Some(path)),
        None => (word, None),
    };
    let Some(commit) = repo.try_commit(rev)? else {
        let hint = "name a directory, a file, a revision, or REV:PATH";
        return Err(problem(format!("`{rev}` is no path and no revision"), hint));
    };
    let view = RepoView::Commit(commit);
    let path = path.map(|path| repo.path_of(path)).transpose()?;
    ensure!(repo.exists(&view, path.as_deref().unwrap_or(""))?, "there is no `{word}`");
    Ok(NamedPlace { view, path })
}
