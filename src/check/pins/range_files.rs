//! What a range did to the files of the pinned units.
//!
//! Each read may list the whole repository. So this reads for all units at once, and each unit looks up its own part.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::changes::Take;
use crate::base::{UnitPath, below, join, parents};
use crate::check::range::CheckedRange;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::{Files, Snapshot, files_under};
use crate::unit::{Pin, Record, UNITFILE, Unit, Unitfile, is_own_file, owner_of};

#[derive(Default)]
pub struct RangeFiles<'a> {
    /// The content that the range changed in each unit, by the unit's directory. Units that it left alone are missing.
    changed_in: FxHashMap<&'a str, Vec<&'a str>>,
    /// Those files as they were before the range.
    old_content: Files,
    /// The Unitfiles of those units in the commit whose pins hold.
    old_unitfiles: Files,
    /// The records of `git unit take` that the range has added, by the directory of their unit.
    takes_in: FxHashMap<String, Vec<Record>>,
}

impl<'a> RangeFiles<'a> {
    pub fn read(repo: &Repo, range: &'a CheckedRange, units: &[Unit]) -> Result<RangeFiles<'a>> {
        let (Some(before), Some(pinned_in)) = (range.before, range.pinned_in) else { return Ok(RangeFiles::default()) };
        let unit_dirs: FxHashSet<&str> = units.iter().map(|unit| &*unit.dir).collect();
        let (own, content): (Vec<&str>, Vec<&str>) =
            range.changed.iter().map(String::as_str).partition(|path| is_own_file(path));
        let mut changed_in: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
        for path in content {
            for dir in parents(path).filter(|dir| unit_dirs.contains(dir)) {
                changed_in.entry(dir).or_default().push(path);
            }
        }
        if changed_in.is_empty() {
            return Ok(RangeFiles::default());
        }

        let changed = changed_in.values().flatten().copied().unique().collect_vec();
        let old_content = repo.files(&RepoView::Commit(before), &changed, |path| !is_own_file(path))?;
        let unitfiles = changed_in.keys().map(|dir| join(dir, UNITFILE)).collect_vec();
        let unitfiles = unitfiles.iter().map(String::as_str).collect_vec();
        let old_unitfiles = repo.files(&RepoView::Commit(pinned_in), &unitfiles, |_| true)?;

        let owners: FxHashSet<&str> = changed_in.keys().flat_map(|dir| itself_and_parents(dir)).collect();
        let own = own.into_iter().filter(|path| owner_of(path).is_some_and(|dir| owners.contains(dir))).collect_vec();
        let mut takes_in: FxHashMap<String, Vec<Record>> = FxHashMap::default();
        for (path, blob) in repo.files(&range.after, &own, |_| true)? {
            if let (Some(dir), Ok(record)) = (owner_of(&path), Record::read(&path, blob))
                && record.is_take()
            {
                takes_in.entry(dir.to_owned()).or_default().push(record);
            }
        }
        Ok(RangeFiles { changed_in, old_content, old_unitfiles, takes_in })
    }

    /// The unit's files that the range changed, before it and after it.
    pub fn changed_content(&self, repo: &Repo, unit: &Unit) -> (Snapshot, Snapshot) {
        let dir = &unit.dir;
        let mut old = Files::new();
        for (path, blob) in files_under(&self.old_content, dir) {
            old.extend(below(dir, &path).map(|inside| (inside.to_owned(), blob)));
        }
        let paths = self.changed_in.get(&**dir).into_iter().flatten();
        let new = paths.filter_map(|path| unit.content.files.get(below(dir, path)?)).cloned().collect();
        (Snapshot::parse(old, FormatRegistry::of_dir(repo, dir)), new)
    }

    /// The pins that a changed unit had in the commit whose pins hold.
    pub fn old_pins(&self, unit: &Unit) -> Vec<Pin> {
        let path = join(&unit.dir, UNITFILE);
        self.old_unitfiles.get(&path).and_then(|blob| Unitfile::read(&path, &blob.bytes).ok()).unwrap_or_default().pins
    }

    /// The records of `git unit take` that the range has added, to a changed unit or to one that contains it.
    pub fn new_takes(&self, unit: &Unit) -> Vec<Take> {
        let mut takes = Vec::new();
        for owner in itself_and_parents(&unit.dir) {
            let (Some(records), Some(inside)) = (self.takes_in.get(owner), below(owner, &unit.dir)) else { continue };
            takes.extend(records.iter().map(|record| Take { record: record.clone(), dir: UnitPath::new(inside) }));
        }
        takes
    }
}

fn itself_and_parents(dir: &str) -> impl Iterator<Item = &str> {
    std::iter::once(dir).chain(parents(dir))
}
