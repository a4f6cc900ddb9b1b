//! What a merge of two branches does to Unitfiles, bases and records. All paths are from the root.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::relation::TheirBranch;
use crate::base::{Blob, RepoPath, below, join};
use crate::resource::Files;
use crate::transaction::Transaction;
use crate::tree::{Side, Sides};
use crate::unit::{
    DIGESTS, Effects, FlagChange, MUTATIONS, Pin, Transition, UNITFILE, Unitfile, is_own_file, is_unitfile, owner_of,
};
use crate::upstream::counterpart_of;

/// The merge of the units' own files.
pub struct OwnFilesMerge<'a> {
    /// The files that either branch has changed.
    pub files: &'a Sides<Files>,
    pub theirs: &'a TheirBranch,
    /// Theirs is our own branch, so their settings and records are ours too.
    pub is_own_branch: bool,
}

impl OwnFilesMerge<'_> {
    /// Makes their changes in `merged`, which has the merged content and our own files. Unitfiles merge as data. A base
    /// must stay whole, so where both sides have a new one, ours stands with its records.
    pub fn apply(&self, merged: &mut Files, effects: &mut Effects) -> Result<()> {
        let versions = |path: &str| self.files.map(|files| files.get(path));
        let has_variant_branch = self.theirs.relation.is_recorded() || self.theirs.upstream.is_some();
        let keeps_root_records = has_variant_branch && !self.is_own_branch;
        for path in self.files.iter().flat_map(BTreeMap::keys).filter(|path| is_own_file(path)).sorted().dedup() {
            let (dir, blobs) = (owner_of(path).unwrap_or(""), versions(path));
            let has_two_bases = versions(&join(dir, DIGESTS)).winner().is_none();
            if has_two_bases && *path == join(dir, DIGESTS) {
                let warning =
                    format!("both branches upgraded {dir}; it keeps our base, so run `git unit upgrade {dir}` next");
                effects.warnings.push(warning);
            }
            let is_stored = below(&join(dir, MUTATIONS), path).is_some();
            let stays_ours = is_stored && (has_two_bases || dir.is_empty() && keeps_root_records);
            if stays_ours || blobs.winner() == Some(Side::Ours) {
                continue;
            }
            let has_content = || merged.keys().any(|file| below(dir, file).is_some() && !is_own_file(file));
            let blob = if is_unitfile(path) && has_content() {
                self.merge_unitfile(path, blobs, effects)?
            } else {
                blobs[blobs.winner_or_ours()].cloned()
            };
            match blob {
                Some(blob) => merged.insert(path.clone(), blob),
                None => merged.remove(path),
            };
        }
        Ok(())
    }

    /// Merges a Unitfile that they have changed, and reports the pins that it gains or loses.
    fn merge_unitfile(&self, path: &str, blobs: Sides<Option<&Blob>>, effects: &mut Effects) -> Result<Option<Blob>> {
        if blobs.iter().flatten().any(|blob| blob.is_locked) {
            return Err(Unitfile::locked_error(path));
        }
        let read = |side: Side| blobs[side].map_or(Ok(Unitfile::default()), |blob| Unitfile::read(path, &blob.bytes));
        let as_they_have_it = read(Side::Theirs)?;
        let sides = Sides::new(read(Side::Base)?, read(Side::Ours)?, as_they_have_it.clone());
        let merged = if self.is_own_branch {
            Unitfile::merge(&sides)
        } else {
            self.merge_keeping_our_settings(path, sides.clone(), effects)
        };
        let has_address = |pin: &Pin| merged.pins.iter().any(|other| other.address == pin.address);
        let lifted = sides.ours.pins.iter().filter(|pin| !pin.is_expired() && !has_address(pin));
        effects.flags.extend(lifted.map(|pin| flag_change(path, pin, false)));
        let is_new = |pin: &&Pin| !sides.ours.pins.iter().any(|own| own.address == pin.address && !own.is_expired());
        for pin in merged.pins.iter().filter(is_new).filter(|pin| !pin.is_expired()) {
            effects.flags.push(flag_change(path, pin, true));
        }
        Ok(if blobs.winner() == Some(Side::Theirs) && merged.sorted() == as_they_have_it.sorted() {
            blobs.theirs.cloned()
        } else if blobs.ours.is_none() && merged == Unitfile::default() {
            None
        } else {
            Some(merged.write(blobs.ours)?)
        })
    }

    /// Merges the Unitfile of another branch, which has no say in our upstream and lifts none of our pins.
    fn merge_keeping_our_settings(&self, path: &str, mut sides: Sides<Unitfile>, effects: &mut Effects) -> Unitfile {
        if path == UNITFILE && self.theirs.has_settings_of_a_variant() {
            sides.theirs = sides.theirs.with_branch_settings_of(&sides.base);
        } else if sides.base.upstream_branch.is_some() && sides.theirs.upstream_branch != sides.base.upstream_branch {
            // The base has another branch's settings. They have left those behind, which lifts none of them.
            let their_pins = std::mem::take(&mut sides.theirs.pins);
            sides.theirs = sides.theirs.with_branch_settings_of(&sides.base);
            sides.theirs.pins.extend(their_pins);
        }
        let mut merged = Unitfile::merge(&sides);
        merged.upstream_branch = sides.ours.upstream_branch.clone();
        if path == UNITFILE {
            // These say how one branch differs from the others.
            (merged.local, merged.ignore) = (sides.ours.local.clone(), sides.ours.ignore.clone());
        }
        for pin in keep_our_pins(&sides.ours.pins, &mut merged.pins) {
            effects.warnings.push(format!("their {path} lifts or shortens the pin on {}, which stays", pin.address));
        }
        merged
    }
}

/// The report of a pin that the Unitfile at `path` gains or loses.
fn flag_change(path: &str, pin: &Pin, protected: bool) -> FlagChange {
    let place = owner_of(path).filter(|dir| !dir.is_empty()).map(|dir| format!(" in {dir}"));
    FlagChange { address: format!("{}{}", pin.address, place.unwrap_or_default()), protected }
}

/// Puts back each pin of ours that `merged` lacks or ends sooner, and gives those pins.
fn keep_our_pins<'a>(ours: &'a [Pin], merged: &mut Vec<Pin>) -> Vec<&'a Pin> {
    let mut kept = Vec::new();
    for pin in ours.iter().filter(|pin| !pin.is_expired()) {
        let ends_sooner = |other: &Pin| other.until.is_some_and(|until| pin.until.is_none_or(|own| until < own));
        match merged.iter_mut().find(|other| other.address == pin.address) {
            Some(other) if ends_sooner(other) => *other = pin.clone(),
            Some(_) => continue,
            None => merged.push(pin.clone()),
        }
        kept.push(pin);
    }
    kept
}

/// Gives pins the new names of what they hold. Where a resource leaves a pin's directory, its new one gets a pin too.
pub fn follow_pins(transition: &Transition, files: &mut Files) -> Result<()> {
    let mut unitfiles = BTreeMap::new();
    let mut moved_out = Vec::new();
    for (path, blob) in files.iter().filter(|(path, blob)| is_unitfile(path) && !blob.is_locked) {
        let (dir, mut unitfile) = (owner_of(path).unwrap_or(""), Unitfile::read(path, &blob.bytes)?);
        moved_out.extend(unitfile.pins.iter().flat_map(|pin| transition.pins_moved_out(pin, dir)));
        unitfile.pins = transition.renamed_pins(&unitfile.pins, dir);
        transition.rename_entries(&mut unitfile, dir);
        // Our pin may now have the address that they had given theirs.
        unitfile.pins = unitfile.pins.into_iter().unique_by(|pin| pin.address.to_string()).collect();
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
    if dir.is_empty() {
        return Ok(());
    }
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
