//! Reads the files that a query is about, and groups them by the unit that gives them their provenance.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::query::BlameQuery;
use super::warning::BlameWarning;
use crate::base::{Blob, RepoPath, below, join, parents};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{
    AddressMatch, Field, Files, ParsedFile, ResourceRef, Snapshot, match_path, names_field_or_line, names_resource,
};
use crate::tree::Address;
use crate::unit::{
    DIGESTS, ResourceProvenance, UNITFILE, Unit, UnitProvenance, is_own_file, owner_of, upstream_branch_name,
};

/// The size in bytes above which [`BlameQuery::folds_large_files`] applies to a file.
const LARGE_FILE: usize = 256 << 10;

/// The files of one unit, or all the files that are in no unit.
pub struct FileGroup {
    pub unit: Option<Arc<Unit>>,
    /// The directory from which `content` and `provenance` name their files. It is the root if there is no unit.
    pub dir: String,
    pub content: Snapshot,
    pub provenance: UnitProvenance,
    /// The paths from the root of those files that the query is about. `content` may have more.
    files_in_scope: FxHashSet<String>,
}

/// A resource whose fields are to be blamed.
pub struct ResourceToBlame<'a> {
    pub group: &'a FileGroup,
    pub provenance: &'a ResourceProvenance,
    /// Its name, with its file named from the root.
    pub resource_ref: ResourceRef,
    /// All the names by which its unit knows it, in the same form.
    all_names: Vec<ResourceRef>,
    /// None if the resource was deleted.
    pub place: Option<ResourcePlace<'a>>,
}

/// The file that a resource is in, and its position among that file's resources.
#[derive(Clone, Copy)]
pub struct ResourcePlace<'a> {
    pub file: &'a ParsedFile,
    pub position: usize,
}

/// The directory of a unit.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct UnitDir<'a> {
    path: &'a str,
    has_base: bool,
}

/// Reads and parses the files in the query's scope, and the units that they belong to.
pub fn read_file_groups(repo: &Repo, query: &BlameQuery) -> Result<Vec<FileGroup>> {
    FormatRegistry::of_repo(repo).check()?;
    let files = repo.files(&query.view, &[&query.scope], |path| is_needed(repo, path))?;
    let paths_above = parents(&query.scope).flat_map(|dir| [join(dir, UNITFILE), join(dir, DIGESTS)]).collect_vec();
    let files_above = repo.files(&query.view, &paths_above.iter().map(String::as_str).collect_vec(), |_| true)?;
    let mut units = find_units(files.keys().chain(files_above.keys()));
    if let Some(root) = units.get_mut("") {
        root.has_base |= upstream_branch_name(repo, &query.view)?.is_some();
    }

    let mut paths_by_unit = BTreeMap::<Option<UnitDir>, Vec<&String>>::new();
    for path in files.keys().filter(|path| !is_own_file(path)) {
        paths_by_unit.entry(unit_of(path, &units)).or_default().push(path);
    }
    // A unit whose files were all deleted still has absences to blame.
    for unit in units.values().filter(|unit| unit.has_base && below(&query.scope, unit.path).is_some()) {
        paths_by_unit.entry(Some(*unit)).or_default();
    }
    paths_by_unit.into_par_iter().map(|(unit, paths)| FileGroup::read(repo, query, unit, &paths, &files)).collect()
}

/// Whether a file is configuration, or one of a unit's own files.
fn is_needed(repo: &Repo, path: &str) -> bool {
    FormatRegistry::of_repo(repo).of(path).is_some() || is_own_file(path)
}

/// The units whose own files are among `paths`, by their directories.
fn find_units<'a>(paths: impl Iterator<Item = &'a String>) -> BTreeMap<&'a str, UnitDir<'a>> {
    let mut units = BTreeMap::new();
    for path in paths.filter(|path| is_own_file(path)) {
        if let Some(dir) = owner_of(path) {
            units.entry(dir).or_insert(UnitDir { path: dir, has_base: false }).has_base |= path.ends_with(DIGESTS);
        }
    }
    units
}

/// A file belongs to the nearest unit that has a base. Else it belongs to the outermost, which knows the others' pins.
fn unit_of<'a>(path: &str, units: &BTreeMap<&str, UnitDir<'a>>) -> Option<UnitDir<'a>> {
    let nearest_first = parents(path).filter_map(|dir| units.get(dir).copied()).collect_vec();
    nearest_first.iter().find(|unit| unit.has_base).or(nearest_first.last()).copied()
}

/// Loads a unit from the files in the query's scope. If the scope is only a part of the unit, the rest is read too,
/// because resources are matched with the base among all of the unit's.
fn load_unit(repo: &Repo, query: &BlameQuery, unit: UnitDir, files_in_scope: &Files) -> Result<Unit> {
    let dir = RepoPath::new(unit.path);
    let in_unit = files_in_scope.range(unit.path.to_owned()..).take_while(|(path, _)| path.starts_with(unit.path));
    let mut files: Files = in_unit.map(|(path, blob)| (path.clone(), blob.clone())).collect();
    if below(&query.scope, &dir).is_none() {
        let is_wanted = |path: &str| is_own_file(path) || (unit.has_base && is_needed(repo, path));
        files.extend(repo.files(&query.view, &[&dir], is_wanted)?);
    }
    Unit::from_files(repo, &query.view, &dir, files)
}

/// Parses files that are in no unit.
fn parse_outside_units(repo: &Repo, query: &BlameQuery, files: Files) -> Snapshot {
    let formats = FormatRegistry::of_repo(repo);
    Snapshot::parse_with(files, |path: &str, blob: Blob| {
        if query.folds_large_files && blob.bytes.len() > LARGE_FILE {
            Arc::new(ParsedFile::parse_data_alone(formats.of(path), path, blob))
        } else {
            Arc::new(ParsedFile::parse_as(formats.of(path), path, blob))
        }
    })
}

impl FileGroup {
    /// The group of one file that is in no unit.
    pub fn of_file(file: Arc<ParsedFile>) -> FileGroup {
        let files_in_scope = FxHashSet::from_iter([file.path.to_string()]);
        let content = Snapshot::from_iter([file]);
        let provenance = UnitProvenance::assess(&content, None, Vec::new());
        FileGroup { unit: None, dir: String::new(), content, provenance, files_in_scope }
    }

    /// Makes the group of those `files` that are at `paths`.
    fn read(
        repo: &Repo,
        query: &BlameQuery,
        unit: Option<UnitDir>,
        paths: &[&String],
        files: &Files,
    ) -> Result<FileGroup> {
        let dir = unit.map_or("", |unit| unit.path).to_owned();
        let unit = unit.map(|unit| load_unit(repo, query, unit, files)).transpose()?.map(Arc::new);
        let (content, provenance) = match &unit {
            Some(unit) if query.wants_lines => (unit.content.clone(), unit.provenance()),
            Some(unit) => (unit.content.clone(), unit.provenance_without_offsets()),
            None => {
                let own_files = paths.iter().map(|&path| (path.clone(), files[path].clone())).collect();
                let content = parse_outside_units(repo, query, own_files);
                let provenance = UnitProvenance::assess(&content, None, Vec::new());
                (content, provenance)
            }
        };
        let mut files_in_scope: FxHashSet<String> = paths.iter().map(|&path| path.clone()).collect();
        for deleted in provenance.resources.iter().filter(|resource| resource.value.is_none()) {
            let path = join(&dir, &deleted.resource_ref.file);
            if below(&query.scope, &path).is_some() {
                files_in_scope.insert(path);
            }
        }
        Ok(FileGroup { unit, dir, content, provenance, files_in_scope })
    }

    /// The resources in the query's scope, with those that were deleted from the base.
    pub fn resources_to_blame(&self) -> Vec<ResourceToBlame<'_>> {
        // The provenance lists the content's resources in this order, and then the deleted ones.
        let files = self.content.files.values();
        let mut places =
            files.flat_map(|file| (0..file.resources.len()).map(move |position| ResourcePlace { file, position }));
        let mut resources = Vec::new();
        for provenance in &self.provenance.resources {
            let place = places.next();
            let resource_ref = provenance.resource_ref.within(&self.dir);
            if self.files_in_scope.contains(&*resource_ref.file) {
                let all_names = provenance.resource_refs().iter().map(|name| name.within(&self.dir)).collect();
                resources.push(ResourceToBlame { group: self, provenance, resource_ref, all_names, place });
            }
        }
        resources
    }

    /// The warnings about the files in the query's scope.
    pub fn warnings(&self) -> Vec<BlameWarning> {
        let mut warnings = Vec::new();
        for file in self.content.files.values() {
            let path = join(&self.dir, &file.path);
            if self.files_in_scope.contains(&path) {
                warnings.extend(BlameWarning::of_file(&path, file));
            }
        }
        warnings
    }
}

impl ResourceToBlame<'_> {
    /// The line of one of the resource's fields, from 1. None if the field was deleted.
    pub fn line_of(&self, field: &Field) -> Option<usize> {
        Some(self.place?.file.parsed()?.line_of(field.offset?))
    }

    /// Whether the address names this resource, whatever its path is.
    pub fn is_named_by(&self, address: &Address) -> bool {
        address.readings.iter().any(|reading| self.all_names.iter().any(|name| names_resource(reading, name)))
    }

    /// Whether the address selects a field that the resource or its base has.
    pub fn has_field_at(&self, address: &Address) -> bool {
        self.fields_at(address).next().is_some()
    }

    /// Whether the address names fields that exist, and no map or list. Then it can select no deleted field.
    pub fn has_only_single_fields_at(&self, address: &Address) -> bool {
        let is_single = |field: &Field| {
            let Some(parent) = field.field_path.parent() else { return false };
            field.value.is_some() && match_path(address, &self.all_names, parent) != AddressMatch::Covers
        };
        !address.is_glob() && self.fields_at(address).all(is_single)
    }

    fn fields_at(&self, address: &Address) -> impl Iterator<Item = &Field> {
        let fields = self.provenance.fields.iter().map(|provenance| &provenance.field);
        fields.filter(|field| {
            names_field_or_line(address, &self.all_names, &field.field_path, self.line_of(field), field.value.as_ref())
        })
    }
}
