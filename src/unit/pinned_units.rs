//! Finds the units whose pins may be on some files.

use anyhow::Result;
use itertools::Itertools;

use super::load::Unit;
use super::own_files::{UNITFILE, is_own_file, is_unitfile, owner_of};
use super::unitfile::Unitfile;
use crate::base::{RepoPath, join, parents};
use crate::git::{Repo, RepoView};

/// Each unit that holds one of the `paths` and has a pin in force. A Unitfile that does not parse has no pins here.
pub fn pinned_units<'a>(repo: &Repo, view: &RepoView, paths: impl IntoIterator<Item = &'a str>) -> Result<Vec<Unit>> {
    let candidates = paths.into_iter().flat_map(parents).unique().map(|dir| join(dir, UNITFILE)).collect_vec();
    if candidates.is_empty() {
        return Ok(Vec::new());
    }
    let mut units = Vec::new();
    for (path, blob) in repo.files(view, &candidates.iter().map(String::as_str).collect_vec(), is_unitfile)? {
        let (Some(dir), Ok(unitfile)) = (owner_of(&path), Unitfile::read(&path, &blob.bytes)) else { continue };
        if unitfile.pins.iter().all(|pin| pin.is_expired()) {
            continue;
        }
        let dir = RepoPath::new(dir);
        // Pins hold even where the base or the records cannot be read.
        let unit = Unit::from_files(repo, view, &dir, repo.files(view, &[&dir], |_| true)?).or_else(|_| {
            let mut unit = Unit::from_files(repo, view, &dir, repo.files(view, &[&dir], |path| !is_own_file(path))?)?;
            unit.unitfile = unitfile;
            anyhow::Ok(unit)
        });
        units.push(unit?);
    }
    Ok(units)
}
