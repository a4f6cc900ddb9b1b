//! Warnings about what a Unitfile lists in vain, and about what it should perhaps list.

use anyhow::Result;
use itertools::Itertools;

use super::address_set::AddressSet;
use crate::base::join;
use crate::git::Repo;
use crate::merge::Change;
use crate::resource::{ResourceRef, Snapshot};
use crate::unit::load::Unit;
use crate::unit::own_files::UNITFILE;

/// How many encrypted files a warning names.
const FILES_NAMED: usize = 5;

/// A warning for each entry of `local`, `ignore` and `eligible` that names nothing in the unit, its base or the `sources`.
pub fn unmatched_entry_warnings(repo: &Repo, unit: &Unit, sources: &[&Snapshot]) -> Result<Vec<String>> {
    let (unitfile, base) = (&unit.unitfile, unit.base_snapshot());
    let snapshots = [&[&unit.content, &base], sources].concat();
    let mut unmatched = Vec::new();
    for (key, addresses) in [("local", &unitfile.local), ("ignore", &unitfile.ignore), ("eligible", &unitfile.eligible)]
    {
        for (_, address, alone) in AddressSet::of(addresses).each() {
            if !snapshots.iter().any(|snapshot| alone.names_anything_of(snapshot)) {
                unmatched.push((key, address.to_string(), alone));
            }
        }
    }
    if unmatched.is_empty() {
        return Ok(Vec::new());
    }
    // An `ignore` may have a resource's earlier name, since what we have deleted is in no record of a rename.
    let provenance = unit.provenance();
    for resource in &provenance.resources {
        let (aliases, value) = (resource.aliases(), resource.base_value.as_ref());
        unmatched.retain(|(key, _, alone)| {
            *key != "ignore" || !value.is_some_and(|value| alone.names_field_of(&aliases, value, &provenance.catalog))
        });
    }
    // The snapshots of a branch lack most of the files that have no fields.
    if let Some(branch) = &unit.branch {
        for commit in repo.head()?.into_iter().chain(branch.tip.as_ref().map(|tip| tip.commit)) {
            let paths = repo.list(commit, "")?;
            unmatched.retain(|(_, _, alone)| !paths.keys().any(|path| alone.covers_file(path)));
        }
    }
    let path = join(&unit.dir, UNITFILE);
    Ok(unmatched
        .iter()
        .map(|(key, address, _)| format!("`{address}` under `{key}` in {path} matches nothing"))
        .collect())
}

/// A warning if any of the `taken` changes brings something encrypted from `theirs` into the unit in `dir`.
pub fn encrypted_files_warning<'a>(
    taken: impl IntoIterator<Item = &'a Change>,
    theirs: &Snapshot,
    dir: &str,
) -> Option<String> {
    let is_encrypted = |name: &&ResourceRef| {
        name.name.as_ref().is_some_and(|object| &*object.kind == "SealedSecret")
            || theirs.files.get(&name.file).is_some_and(|file| file.is_sealed() || file.blob.is_encrypted())
    };
    let names = taken.into_iter().filter_map(|change| change.resource_refs.theirs.as_ref()).dedup();
    let files = names.filter(is_encrypted).map(|name| join(dir, &name.file)).unique().collect_vec();
    let (verb, pronoun) = match files.len() {
        0 => return None,
        1 => ("is encrypted and comes", "it"),
        _ => ("are encrypted and come", "them"),
    };
    let mut listed = files.iter().take(FILES_NAMED).join(", ");
    if files.len() > FILES_NAMED {
        listed += &format!(" and {} more", files.len() - FILES_NAMED);
    }
    let advice = format!("if each has secrets of its own, list {pronoun} under `local` in the source's Unitfile");
    Some(format!("{listed} {verb} from another unit; {advice}"))
}
