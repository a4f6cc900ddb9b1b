//! What a merge of two branches does to Unitfiles, bases and records. All paths are from the root.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::base::{RepoPath, below, join};
use crate::resource::Files;
use crate::transaction::Transaction;
use crate::tree::{Side, Sides};
use crate::unit::{DIGESTS, MUTATIONS, Transition, UNITFILE, Unitfile, is_own_file, is_unitfile, owner_of};
use crate::upstream::counterpart_of;

/// Unitfiles merge as data. A base must stay whole, so where both sides have a new one, ours stands with its records.
pub fn merge_own_files(files: &Sides<Files>, warnings: &mut Vec<String>) -> Result<Files> {
    let versions = |path: &str| files.map(|files| files.get(path));
    let paths = files.iter().flat_map(BTreeMap::keys).filter(|path| is_own_file(path)).sorted().dedup();
    let mut merged = Files::new();
    for path in paths {
        let (dir, blobs) = (owner_of(path).unwrap_or(""), versions(path));
        let has_two_bases = versions(&join(dir, DIGESTS)).winner().is_none();
        if has_two_bases && *path == join(dir, DIGESTS) {
            warnings
                .push(format!("both branches upgraded {dir}; it keeps our base, so run `git unit upgrade {dir}` next"));
        }
        let blob = match (blobs.winner(), blobs.ours) {
            (None, Some(ours)) if is_unitfile(path) => {
                let read =
                    |side: Side| blobs[side].map_or(Ok(Unitfile::default()), |blob| Unitfile::read(path, &blob.bytes));
                let sides = Sides::new(read(Side::Base)?, read(Side::Ours)?, read(Side::Theirs)?);
                Some(Unitfile::merge(&sides).write(Some(ours))?)
            }
            _ if has_two_bases && below(&join(dir, MUTATIONS), path).is_some() => blobs.ours.cloned(),
            _ => blobs[blobs.winner_or_ours()].cloned(),
        };
        if let Some(blob) = blob {
            merged.insert(path.clone(), blob);
        }
    }
    Ok(merged)
}

/// Gives pins the new names of what they hold. Where a resource leaves a pin's directory, its new one gets a pin too.
pub fn follow_pins(transition: &Transition, files: &mut Files) -> Result<()> {
    let mut unitfiles = BTreeMap::new();
    let mut moved_out = Vec::new();
    for (path, blob) in files.iter().filter(|(path, blob)| is_unitfile(path) && !blob.is_locked) {
        let (dir, mut unitfile) = (owner_of(path).unwrap_or(""), Unitfile::read(path, &blob.bytes)?);
        moved_out.extend(unitfile.pins.iter().flat_map(|pin| transition.pins_moved_out(pin, dir)));
        unitfile.pins = transition.renamed_pins(&unitfile.pins, dir);
        unitfiles.insert(path.clone(), unitfile);
    }
    for (dir, pin) in moved_out {
        let pins = &mut unitfiles.entry(join(&dir, UNITFILE)).or_default().pins;
        if !pins.contains(&pin) {
            pins.push(pin);
        }
    }
    for (path, unitfile) in unitfiles {
        let blob = unitfile.write(files.get(&path))?;
        files.insert(path, blob);
    }
    Ok(())
}

/// If the merge moves all of the content of `dir` to another directory, its pins and records go along.
pub fn follow_directory_rename(
    transaction: &Transaction,
    dir: &RepoPath,
    before: &mut Files,
    after: &mut Files,
) -> Result<()> {
    let (gone, added) = (content_only_in(before, after), content_only_in(after, before));
    let Some(new_dir) = counterpart_of(dir, &gone, &added).map(RepoPath::new) else { return Ok(()) };
    if after.contains_key(&join(&new_dir, UNITFILE)) {
        return Ok(());
    }
    let committed = transaction.repo.files(&transaction.committed(), &[dir], |_| true)?;
    if !committed.keys().all(|path| is_own_file(path) || gone.contains(&path.as_str())) {
        return Ok(());
    }
    for (path, blob) in committed.into_iter().filter(|(path, _)| is_own_file(path)) {
        let was_merged = before.insert(path.clone(), blob.clone()).is_some();
        let moved = if was_merged { after.remove(&path) } else { Some(blob) };
        if let (Some(name), Some(moved)) = (below(dir, &path), moved) {
            after.insert(join(&new_dir, name), moved);
        }
    }
    Ok(())
}

fn content_only_in<'a>(files: &'a Files, other: &Files) -> Vec<&'a str> {
    files.keys().filter(|path| !is_own_file(path) && !other.contains_key(*path)).map(String::as_str).collect()
}
