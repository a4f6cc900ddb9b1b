//! What a write has changed, as `git unit diff` of the states before and after it would tell.
//!
//! A command's own decisions do not say that. A trigger or a hook may change a value again, and of a text that is merged
//! by line only a part may be taken.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::diff::by_field;
use crate::base::{RepoPath, below, join, parents};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::merge::{self, Change};
use crate::resource::{Files, Masking, Snapshot};
use crate::transaction::Outcome;
use crate::unit::is_own_file;

/// The differences between the files before a write and after it. Files are named from the root.
#[derive(Default)]
pub struct Written {
    /// The changes to configuration, field by field.
    pub changes: Vec<Change>,
    /// The changes to the files that have no format that we read.
    pub other_changes: Vec<Change>,
    /// Those files.
    pub other_files: Vec<String>,
    /// The files of configuration that were written, and in which nothing differs but the layout, the name or the mode.
    pub unaltered_files: Vec<String>,
    /// The encrypted files whose changes are counted, but left out of the lists above.
    pub encrypted_files: Vec<String>,
    /// How many changes to configuration each unit has.
    counts: BTreeMap<String, usize>,
}

impl Written {
    /// How many changes to configuration there are.
    pub fn count(&self) -> usize {
        self.counts.values().sum()
    }

    /// How many of those are in the unit at `dir`.
    pub fn count_in(&self, dir: &str) -> usize {
        self.counts.get(dir).copied().unwrap_or(0)
    }
}

/// Compares the files that a command wrote, or would write, with what they were.
pub fn written(repo: &Repo, outcome: &Outcome, masking: Masking) -> Written {
    let units: FxHashSet<&str> = outcome.effects.units.iter().map(|unit| &*unit.dir).chain([&*outcome.dir]).collect();
    // Units are compared one by one, since many have resources of the same names.
    let mut by_unit = BTreeMap::<&str, [Files; 2]>::new();
    for (side, files) in outcome.versions.iter().enumerate() {
        for (path, blob) in files {
            if !is_own_file(path) && !outcome.conflicts.stages.contains_key(path) {
                let dir = parents(path).find(|dir| units.contains(dir)).unwrap_or("");
                by_unit.entry(dir).or_default()[side].insert(below(dir, path).unwrap_or(path).to_owned(), blob.clone());
            }
        }
    }
    let parts: Vec<_> = by_unit.into_par_iter().map(|(dir, files)| (dir, written_in(repo, dir, files))).collect();

    let mut all = Written::default();
    for (dir, mut part) in parts {
        all.counts.insert(dir.to_owned(), part.changes.len());
        all.changes.append(&mut part.changes);
        all.other_changes.append(&mut part.other_changes);
        all.other_files.append(&mut part.other_files);
        all.unaltered_files.append(&mut part.unaltered_files);
    }
    if masking != Masking::Off {
        leave_out_encrypted(&mut all, outcome);
    }
    all
}

/// Takes the changes to encrypted files out of the lists. Every write prints those lists, often into a CI log or a pull
/// request, where a value that git-crypt protects must not appear.
fn leave_out_encrypted(written: &mut Written, outcome: &Outcome) {
    let encrypted = outcome.versions.iter().flatten().filter(|(_, blob)| blob.is_encrypted());
    let encrypted: FxHashSet<&str> = encrypted.map(|(path, _)| path.as_str()).collect();
    let mut left_out = BTreeSet::new();
    for changes in [&mut written.changes, &mut written.other_changes] {
        changes.retain(|change| {
            let mut files = change.resource_refs.iter().flatten().map(|resource| &*resource.file);
            let Some(file) = files.find(|file| encrypted.contains(file)) else { return true };
            left_out.insert(file.to_owned());
            false
        });
    }
    written.encrypted_files = left_out.into_iter().collect();
}

/// Compares the old and the new files of one unit, which are named from `dir`.
fn written_in(repo: &Repo, dir: &str, versions: [Files; 2]) -> Written {
    let unit_dir = RepoPath::new(dir);
    let formats = FormatRegistry::of_dir(repo, &unit_dir);
    let differences = |paths: &BTreeSet<&String>| {
        let [old, new] = versions.each_ref().map(|files| {
            let chosen = files.iter().filter(|(path, _)| paths.contains(path));
            chosen.map(|(path, blob)| (path.clone(), blob.clone())).collect()
        });
        let old = Snapshot::parse(old, formats);
        let new = Snapshot::parse_reusing(new, formats, &[&old]);
        let from_root = |change: Change| {
            let resource_refs = change.resource_refs.each(|resource| resource.within(dir)).into();
            Change { resource_refs, ..change }
        };
        merge::differences(&old, &new).into_iter().flat_map(by_field).map(from_root).collect_vec()
    };
    let (data_files, other_files): (BTreeSet<_>, BTreeSet<_>) =
        versions.iter().flat_map(Files::keys).partition(|path| formats.of(path).is_some());
    let changes = differences(&data_files);

    let resources = changes.iter().flat_map(|change| change.resource_refs.iter().flatten());
    let altered: FxHashSet<&str> = resources.map(|resource| &*resource.file).collect();
    let unaltered = data_files.iter().map(|path| join(dir, path)).filter(|path| !altered.contains(path.as_str()));
    Written {
        unaltered_files: unaltered.collect(),
        other_changes: differences(&other_files),
        other_files: other_files.iter().map(|path| join(dir, path)).collect(),
        changes,
        encrypted_files: Vec::new(),
        counts: BTreeMap::new(),
    }
}
