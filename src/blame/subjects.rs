//! Reads the files that a query is about, each with the flags of the unit that it belongs to.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{BlameQuery, BlameWarning};
use crate::base::{Blob, RepoPath, below, join, parents};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{AddressMatch, Field, Files, ParsedFile, ResourceRef, Snapshot, reach, selects};
use crate::tree::Address;
use crate::unit::{DIGESTS, ResourceProvenance, UNITFILE, Unit, UnitProvenance, is_own_file, owner_of};

/// Files that share their flags: a unit's, or those in no unit.
pub struct FileGroup {
    pub unit: Option<Arc<Unit>>,
    pub dir: String,
    pub content: Snapshot,
    pub provenance: UnitProvenance,
    /// The files that the query is about, from the root.
    asked: FxHashSet<String>,
}

/// One resource to report.
pub struct ResourceToBlame<'a> {
    pub group: &'a FileGroup,
    pub resource_provenance: &'a ResourceProvenance,
    /// Named from the root, as are `resource_refs`: all the names that its unit knows it by.
    pub resource_ref: ResourceRef,
    pub resource_refs: Vec<ResourceRef>,
    /// Its file and its position there, unless it was deleted.
    pub place: Option<(&'a ParsedFile, usize)>,
}

/// The size from which [`BlameQuery::folds`] applies.
const LARGE: usize = 256 << 10;

fn is_wanted(repo: &Repo, path: &str) -> bool {
    FormatRegistry::of_repo(repo).of(path).is_some() || is_own_file(path)
}

pub fn read(repo: &Repo, query: &BlameQuery) -> Result<Vec<FileGroup>> {
    let formats = FormatRegistry::of_repo(repo);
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
            Some(dir) => {
                Some(Arc::new(load_unit(repo, query, &RepoPath::new(dir), has_base.get(dir) == Some(&true), &files)?))
            }
            None => None,
        };
        let parse = |path: &str, blob: Blob| match query.folds && blob.bytes.len() > LARGE {
            true => Arc::new(ParsedFile::parse_closed(formats.of(path), path, blob)),
            false => Arc::new(ParsedFile::parse_as(formats.of(path), path, blob)),
        };
        let loose =
            || Snapshot::parse_with(paths.iter().map(|&path| (path.clone(), files[path].clone())).collect(), parse);
        let content = unit.as_ref().map_or_else(loose, |unit| unit.content.clone());
        let provenance =
            unit.as_ref().map_or_else(|| UnitProvenance::assess(&content, None, Vec::new()), |it| it.provenance());
        let dir = dir.unwrap_or("").to_owned();
        let deleted =
            provenance.resources.iter().filter(|it| it.value.is_none()).map(|it| join(&dir, &it.resource_ref.file));
        let asked =
            deleted.filter(|path| below(&query.scope, path).is_some()).chain(paths.into_iter().cloned()).collect();
        Ok(FileGroup { unit, dir, content, provenance, asked })
    };
    members.into_iter().sorted().collect_vec().into_par_iter().map(group).collect()
}

/// `files` are those in the query's scope. Resources are matched to a base among all of their unit's.
fn load_unit(repo: &Repo, query: &BlameQuery, dir: &RepoPath, has_base: bool, files: &Files) -> Result<Unit> {
    let near = files.range(dir.to_string()..).take_while(|(path, _)| path.starts_with(&**dir));
    let mut own: Files = near.map(|(path, blob)| (path.clone(), blob.clone())).collect();
    if below(&query.scope, dir).is_none() {
        own.extend(repo.files(&query.view, &[dir], |path| is_own_file(path) || has_base && is_wanted(repo, path))?);
    }
    Unit::from_files(repo, &query.view, dir, own)
}

impl FileGroup {
    pub fn subjects(&self) -> Vec<ResourceToBlame<'_>> {
        let places =
            self.content.files.values().flat_map(|file| (0..file.resources.len()).map(move |at| (&**file, at)));
        let all = self.provenance.resources.iter().zip(places.map(Some).chain(std::iter::repeat(None)));
        let subjects = all.map(|(resource_provenance, place)| {
            let resource_refs =
                resource_provenance.resource_refs().iter().map(|resource_ref| resource_ref.within(&self.dir)).collect();
            ResourceToBlame {
                group: self,
                resource_provenance,
                resource_ref: resource_provenance.resource_ref.within(&self.dir),
                resource_refs,
                place,
            }
        });
        subjects.filter(|it| self.asked.contains(&*it.resource_ref.file)).collect()
    }

    pub fn warnings(&self) -> Vec<BlameWarning> {
        let named = self.content.files.values().map(|file| (join(&self.dir, &file.path), file));
        named
            .filter(|(path, _)| self.asked.contains(path))
            .flat_map(|(path, file)| BlameWarning::of_file(&path, file))
            .collect()
    }
}

impl ResourceToBlame<'_> {
    pub fn line(&self, field: &Field) -> Option<usize> {
        Some(self.place?.0.parsed()?.line_of(field.offset?))
    }

    pub fn is_at(&self, address: &Address, field: &Field) -> bool {
        selects(address, &self.resource_refs, &field.field_path, self.line(field), field.value.as_ref())
    }

    /// Below a single field there is nothing deleted to look for.
    pub fn names_single_fields(&self, address: &Address) -> bool {
        let is_single = |field: &Field| {
            field.value.is_some()
                && field
                    .field_path
                    .parent()
                    .is_some_and(|it| reach(address, &self.resource_refs, it) != AddressMatch::Covers)
        };
        let named =
            self.resource_provenance.fields.iter().map(|it| &it.field).filter(|field| self.is_at(address, field));
        !address.is_glob() && named.into_iter().all(is_single)
    }
}
