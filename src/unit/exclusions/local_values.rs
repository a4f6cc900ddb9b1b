//! Removes a unit's local values from the files that another unit takes from it.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::address_set::AddressSet;
use crate::base::{Blob, Oid, RepoPath, join, parents, problem, shown};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{self, Change, Policy, Verdict};
use crate::resource::{Files, ParsedFile, Resource, ResourceRef, SchemaCatalog, Snapshot, names_resource};
use crate::tree::{Address, Sides};
use crate::unit::own_files::{UNITFILE, content_of, is_unitfile, owner_of};
use crate::unit::stored;

/// Where the unit is that takes a directory's files.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recipient {
    /// The root's Unitfile then speaks of both, so it keeps nothing from one of them.
    InSameRepository,
    InAnotherRepository,
}

/// What one version of a directory keeps to itself.
#[derive(Clone, Default)]
pub struct LocalValues {
    pub(super) dir: RepoPath,
    pub(super) entries: AddressSet,
    /// That version's content. It is read only if there are entries.
    pub(super) content: Snapshot,
}

impl LocalValues {
    /// Reads `local` from the Unitfiles in, inside and above `dir`.
    pub fn read(repo: &Repo, commit: Oid, dir: &RepoPath, recipient: Recipient) -> Result<LocalValues> {
        let view = RepoView::Commit(commit);
        let above = parents(dir).filter(|dir| !dir.is_empty() || recipient == Recipient::InAnotherRepository);
        let paths = above.map(|dir| join(dir, UNITFILE)).chain([dir.to_string()]).collect_vec();
        let mut entries = AddressSet::for_directory(dir);
        for (path, blob) in repo.files(&view, &paths.iter().map(String::as_str).collect_vec(), is_unitfile)? {
            entries.add(owner_of(&path).unwrap_or(""), &local_entries(&path, &blob)?);
        }
        let files = if entries.is_empty() { Files::new() } else { content_of(repo, &view, dir)? };
        let content = Snapshot::parse(files, FormatRegistry::of_dir(repo, dir));
        Ok(LocalValues { dir: dir.clone(), entries, content })
    }

    /// What is local in this version of the directory or in another.
    pub fn and(mut self, other: &LocalValues) -> LocalValues {
        if self.entries.is_empty() {
            return other.clone();
        }
        self.entries.add_all(&other.entries);
        self
    }

    pub fn entries(&self) -> &AddressSet {
        &self.entries
    }

    /// As [`Self::warnings`], with one that says what a new variant lacks.
    pub fn warnings_for_clone(&self) -> Vec<String> {
        let used = self.entries.each().filter(|(_, _, alone)| alone.names_anything_of(&self.content));
        let left_out = used.map(|(_, address, _)| address.to_string()).unique().join(", ");
        let mut warnings = self.warnings();
        if !left_out.is_empty() {
            warnings.push(format!("what is local to {} was left out, so set your own: {left_out}", shown(&self.dir)));
        }
        warnings
    }

    /// A warning for each entry of the directory's own Unitfile that keeps nothing back.
    pub fn warnings(&self) -> Vec<String> {
        let own = self.entries.each().filter(|(dir, ..)| **dir == *self.dir);
        let unused = own.filter(|(_, _, alone)| !alone.names_anything_of(&self.content));
        let warn = |address| format!("`{address}` under `local` in {} matches nothing", join(&self.dir, UNITFILE));
        unused.map(|(_, address, _)| warn(address)).unique().collect()
    }

    /// The `files` of any version of the directory, without the local values. A file that has none keeps its bytes.
    /// `repo` is the one that it was read from.
    pub fn remove_from(&self, repo: &Repo, mut files: Files) -> Result<Files> {
        if self.entries.is_empty() {
            return Ok(files);
        }
        let version = Snapshot::parse_reusing(files.clone(), FormatRegistry::of_dir(repo, &self.dir), &[&self.content]);
        let removal = Removal::new(self, &version);
        for file in version.files.values() {
            let alone = Snapshot::from_iter([file.clone()]);
            let has_local_values = removal.has_local_values(&alone);
            if self.entries.covers_file(&file.path) || has_local_values && file.is_sealed() {
                files.remove(&*file.path);
            } else if has_local_values {
                let rest = removal.apply(&alone).ok_or_else(|| self.inseparable(&file.path))?;
                files.remove(&*file.path);
                let with_bytes = |new: Blob| Blob { bytes: new.bytes, ..file.blob.clone() };
                files.extend(rest.blobs().into_iter().map(|(path, new)| (path, with_bytes(new))));
            } else if let Some(why) = file.fault()
                && self.has_entry_inside(&file.path)
            {
                let cause = format!("their {}:{why}, so its local values cannot be left out", file.path);
                return Err(problem(cause, "have it mended there, or take a revision in which it parses"));
            }
        }
        Ok(files)
    }

    /// As [`Self::remove_from`], for files that are parsed. Each keeps its format.
    pub fn remove_from_parsed(&self, repo: &Repo, version: Snapshot) -> Result<Snapshot> {
        if self.entries.is_empty() {
            return Ok(version);
        }
        let rest = self.remove_from(repo, version.blobs())?;
        let without_local_values = |file: Arc<ParsedFile>| match rest.get(&*file.path)? {
            blob if *blob == file.blob => Some(file),
            blob => Some(Arc::new(ParsedFile::parse_as(file.format, &file.path, blob.clone()))),
        };
        Ok(version.files.into_values().filter_map(without_local_values).collect())
    }

    /// The first resource of another version that has a local value, under whatever name.
    pub(super) fn first_local_resource_of(&self, version: &Snapshot) -> Option<String> {
        let removal = Removal::new(self, version);
        let (_, resource) = version.resources().find(|(_, own)| removal.has_local_value(own))?;
        Some(resource.resource_ref.to_string())
    }

    /// Whether an entry starts with the name of this file.
    fn has_entry_inside(&self, path: &str) -> bool {
        let file = ResourceRef::of_file(&join(&self.dir, path));
        self.entries.each().any(|(dir, address, _)| {
            file.below(dir).is_some_and(|file| {
                !address.is_glob() && address.readings.iter().any(|reading| names_resource(reading, &file))
            })
        })
    }

    fn inseparable(&self, path: &str) -> anyhow::Error {
        let cause = format!("the local values of {} cannot be separated from the rest of {path}", shown(&self.dir));
        problem(
            cause,
            "an alias or a folded string may be in the way; write the value out, or make all of the file local",
        )
    }
}

/// The key `local` of a Unitfile. Its other keys are not read, so that a fault in them keeps no content from a variant.
fn local_entries(path: &str, blob: &Blob) -> Result<Vec<Address>> {
    #[derive(Deserialize)]
    struct LocalKey {
        #[serde(default, deserialize_with = "stored::null_as_empty")]
        local: Vec<Address>,
    }
    if blob.is_locked || memchr::memmem::find(&blob.bytes, b"local").is_none() {
        return Ok(Vec::new());
    }
    stored::check_version(path, &blob.bytes)?;
    let hint = "have it mended there; until then its local values cannot be told from the others";
    Ok(stored::read::<LocalKey>(path, &blob.bytes).map_err(|error| error.with_hint(hint))?.local)
}

/// Copies one version's files into nothing, entry by entry, and leaves the local values behind.
struct Removal<'a> {
    entries: &'a AddressSet,
    catalog: SchemaCatalog,
    /// For each resource of the version, its name in the version that the entries were written for.
    current_names: FxHashMap<&'a ResourceRef, &'a ResourceRef>,
}

impl<'a> Removal<'a> {
    fn new(local: &'a LocalValues, version: &'a Snapshot) -> Removal<'a> {
        let names = |snapshot: &'a Snapshot| snapshot.resources().map(|(_, own)| &own.resource_ref).collect_vec();
        let (old, current) = (names(version), names(&local.content));
        let pairing = local.content.match_from(version);
        let current_names = pairing.pairs().map(|(from, to)| (old[from], current[to])).collect();
        Removal { entries: &local.entries, catalog: version.catalog(), current_names }
    }

    fn names(&self, name: &ResourceRef) -> Vec<ResourceRef> {
        std::iter::once(name).chain(self.current_names.get(name).copied()).cloned().collect()
    }

    fn has_local_values(&self, snapshot: &Snapshot) -> bool {
        snapshot.resources().any(|(_, own)| self.has_local_value(own))
    }

    fn has_local_value(&self, resource: &Resource) -> bool {
        self.entries.names_field_of(&self.names(&resource.resource_ref), &resource.value, &self.catalog)
    }

    /// It is `None` unless all the local values are gone, and nothing else is.
    fn apply(&self, snapshot: &Snapshot) -> Option<Snapshot> {
        let nothing = Snapshot::default();
        let merged = merge::merge(Sides::new(&nothing, &nothing, snapshot), self);
        let is_exact = merged.merged_whole.is_empty()
            && merged.decisions.iter().all(|decision| decision.verdict == Verdict::Take)
            && !self.has_local_values(&merged.snapshot);
        is_exact.then_some(merged.snapshot)
    }
}

impl Policy for Removal<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        let names = self.names(&change.resource_ref());
        if self.entries.covers_change(change, &names) {
            Verdict::Ignore
        } else if let Some(obstacle) = change.obstacle {
            Verdict::Withhold(obstacle)
        } else if self.entries.covers_part_of(change, &names) {
            Verdict::Split
        } else {
            Verdict::Take
        }
    }
}
