//! Finds the units whose pins may be on some files.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::load::Unit;
use super::own_files::{UNITFILE, is_own_file, is_unitfile, owner_of};
use super::unitfile::Unitfile;
use crate::base::{RepoPath, join, parents};
use crate::git::{Repo, RepoView};
use crate::resource::{Files, files_under};

/// Each unit that holds one of the `paths` and has a pin in force. A Unitfile that does not parse has no pins here.
pub fn pinned_units<'a>(repo: &Repo, view: &RepoView, paths: impl IntoIterator<Item = &'a str>) -> Result<Vec<Unit>> {
    let candidates = paths.into_iter().flat_map(parents).unique().map(|dir| join(dir, UNITFILE)).collect_vec();
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let mut pinned = Vec::new();
    for (path, blob) in repo.files(view, &candidates.iter().map(String::as_str).collect_vec(), is_unitfile)? {
        let (Some(dir), Ok(unitfile)) = (owner_of(&path), Unitfile::read(&path, &blob.bytes)) else { continue };
        if unitfile.pins.iter().any(|pin| !pin.is_expired()) {
            pinned.push((RepoPath::new(dir), unitfile));
        }
    }
    if pinned.is_empty() {
        return Ok(Vec::new());
    }
    // Each call may list the whole repository, so the files of all units are read at once.
    let files = repo.files(view, &pinned.iter().map(|(dir, _)| &**dir).collect_vec(), |_| true)?;
    pinned.into_par_iter().map(|(dir, unitfile)| load(repo, view, &dir, unitfile, &files)).collect()
}

/// The unit in `dir`, from `files` that include its own. Its pins hold even if its base or its records cannot be read.
fn load(repo: &Repo, view: &RepoView, dir: &RepoPath, unitfile: Unitfile, files: &Files) -> Result<Unit> {
    if let Ok(unit) = Unit::from_files(repo, view, dir, files_under(files, dir)) {
        return Ok(unit);
    }
    let mut content = files_under(files, dir);
    content.retain(|path, _| !is_own_file(path));
    let mut unit = Unit::from_files(repo, view, dir, content)?;
    unit.unitfile = unitfile;
    Ok(unit)
}
