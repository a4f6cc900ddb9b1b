//! Reads the files that a query is about, each with the flags of the unit that it belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Query, Warning};
use crate::format::Formats;
use crate::git::{Blob, Repo, below, join, parents};
use crate::resource::{Field, File, Files, Label, Reach, Snapshot, reach, selects};
use crate::tree::Address;
use crate::unit::{DIGESTS, Held, Standing, UNITFILE, Unit, is_own_file, owner_of};

/// Files that share their flags: a unit's, or those in no unit.
pub struct Group {
    pub unit: Option<Arc<Unit>>,
    pub dir: String,
    pub content: Snapshot,
    pub standing: Standing,
    /// The files that the query is about, from the root.
    asked: FxHashSet<String>,
}

/// One resource to report.
pub struct Subject<'a> {
    pub group: &'a Group,
    pub held: &'a Held,
    /// Named from the root, as are `labels`: all the names that its unit knows it by.
    pub label: Label,
    pub labels: Vec<Label>,
    /// Its file and its position there, unless it was deleted.
    pub place: Option<(&'a File, usize)>,
}

/// The size from which [`Query::folds`] applies.
const LARGE: usize = 256 << 10;

fn is_wanted(repo: &Repo, path: &str) -> bool {
    Formats::of_repo(repo).of(path).is_some() || is_own_file(path)
}

pub fn read(repo: &Repo, query: &Query) -> Result<Vec<Group>> {
    let formats = Formats::of_repo(repo);
    formats.check()?;
    let files = repo.files(&query.view, &[&query.scope], |path| is_wanted(repo, path))?;
    let above = parents(&query.scope).flat_map(|dir| [join(dir, UNITFILE), join(dir, DIGESTS)]).collect_vec();
    let markers = repo.files(&query.view, &above.iter().map(String::as_str).collect_vec(), |_| true)?;
    let own = files.keys().chain(markers.keys()).filter(|path| is_own_file(path));
    let mut has_base = BTreeMap::<&str, bool>::new();
    for (path, dir) in own.filter_map(|path| Some((path, owner_of(path)?))) {
        *has_base.entry(dir).or_default() |= path.ends_with(DIGESTS);
    }
    // A file belongs to the nearest unit with a base, else to the outermost without, which knows the others' pins.
    let home = |path: &str| {
        let units = parents(path).filter_map(|dir| has_base.get_key_value(dir)).collect_vec();
        units.iter().find(|(_, has_base)| **has_base).or(units.last()).map(|(dir, _)| **dir)
    };
    let mut members = files.keys().filter(|path| !is_own_file(path)).map(|path| (home(path), path)).into_group_map();
    for (dir, _) in has_base.iter().filter(|(dir, has_base)| **has_base && below(&query.scope, dir).is_some()) {
        members.entry(Some(dir)).or_default();
    }
    let group = |(dir, paths): (Option<&str>, Vec<&String>)| {
        let unit = match dir {
            Some(dir) => Some(Arc::new(load_unit(repo, query, dir, has_base.get(dir) == Some(&true), &files)?)),
            None => None,
        };
        let parse = |path: &str, blob: Blob| match query.folds && blob.bytes.len() > LARGE {
            true => Arc::new(File::parse_closed(formats.of(path), path, blob)),
            false => Arc::new(File::parse_as(formats.of(path), path, blob)),
        };
        let loose =
            || Snapshot::parse_with(paths.iter().map(|&path| (path.clone(), files[path].clone())).collect(), parse);
        let content = unit.as_ref().map_or_else(loose, |unit| unit.content.clone());
        let standing = unit.as_ref().map_or_else(|| Standing::assess(&content, None, Vec::new()), |it| it.standing());
        let dir = dir.unwrap_or("").to_owned();
        let deleted = standing.resources.iter().filter(|it| it.value.is_none()).map(|it| join(&dir, &it.label.file));
        let asked =
            deleted.filter(|path| below(&query.scope, path).is_some()).chain(paths.into_iter().cloned()).collect();
        Ok(Group { unit, dir, content, standing, asked })
    };
    members.into_iter().sorted().collect_vec().into_par_iter().map(group).collect()
}

/// `files` are those in the query's scope. Resources are matched to a base among all of their unit's.
fn load_unit(repo: &Repo, query: &Query, dir: &str, has_base: bool, files: &Files) -> Result<Unit> {
    let near = files.range(dir.to_owned()..).take_while(|(path, _)| path.starts_with(dir));
    let mut own: Files = near.map(|(path, blob)| (path.clone(), blob.clone())).collect();
    if below(&query.scope, dir).is_none() {
        own.extend(repo.files(&query.view, &[dir], |path| is_own_file(path) || has_base && is_wanted(repo, path))?);
    }
    Unit::from_files(repo, &query.view, dir, own)
}

impl Group {
    pub fn subjects(&self) -> Vec<Subject<'_>> {
        let places =
            self.content.files.values().flat_map(|file| (0..file.resources.len()).map(move |at| (&**file, at)));
        let all = self.standing.resources.iter().zip(places.map(Some).chain(std::iter::repeat(None)));
        let subjects = all.map(|(held, place)| {
            let labels = held.labels().iter().map(|label| label.within(&self.dir)).collect();
            Subject { group: self, held, label: held.label.within(&self.dir), labels, place }
        });
        subjects.filter(|it| self.asked.contains(&*it.label.file)).collect()
    }

    pub fn warnings(&self) -> Vec<Warning> {
        let named = self.content.files.values().map(|file| (join(&self.dir, &file.path), file));
        named
            .filter(|(path, _)| self.asked.contains(path))
            .flat_map(|(path, file)| Warning::of_file(&path, file))
            .collect()
    }
}

impl Subject<'_> {
    pub fn line(&self, field: &Field) -> Option<usize> {
        Some(self.place?.0.source()?.line_of(field.offset?))
    }

    pub fn is_at(&self, address: &Address, field: &Field) -> bool {
        selects(address, &self.labels, &field.trail, self.line(field), field.value.as_ref())
    }

    /// Below a single field there is nothing deleted to look for.
    pub fn names_single_fields(&self, address: &Address) -> bool {
        let is_single = |field: &Field| {
            field.value.is_some()
                && field.trail.parent().is_some_and(|it| reach(address, &self.labels, it) != Reach::Covers)
        };
        let named = self.held.fields.iter().map(|it| &it.field).filter(|field| self.is_at(address, field));
        !address.is_glob() && named.into_iter().all(is_single)
    }
}
