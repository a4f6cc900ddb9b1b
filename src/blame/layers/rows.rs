//! Turns Helm's values into blamed fields. Each gets the commit that a blame of its own file gives it.

use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::loading::ValuesFile;
use super::setting::{Origin, Setting, Settings, value_of};
use crate::base::{Oid, Progress, RepoPath};
use crate::blame::follow::blame;
use crate::blame::mark::ChangeKind;
use crate::blame::outcome::{Blame, BlamedField, BlamedResource};
use crate::blame::query::BlameQuery;
use crate::blame::warning::BlameWarning;
use crate::git::Repo;
use crate::render::{FieldPlaces, Place, SourceFile};
use crate::resource::{FieldPath, Masking, ResourceRef, Schema, fields, open_document};
use crate::tree::{Path, Step, Value};
use crate::unit::ResourceLineage;

/// A field of some values, with the place that it is written in.
pub struct Row {
    pub field: BlamedField,
    /// The field's path by keys and indices.
    pub path: Path,
    pub origin: Rc<Origin>,
    /// The first steps of the path, which its own file lacks. For a subchart's default, they are the subchart's name.
    prefix: String,
}

/// The blame of one document of a values file.
struct BlamedDocument {
    resource: BlamedResource,
    /// The position of each field that is not deleted, by its path of keys and indices.
    by_path: FxHashMap<Path, usize>,
    /// The position of the first field on each line.
    by_line: BTreeMap<usize, usize>,
}

impl BlamedDocument {
    fn of(resource: BlamedResource) -> BlamedDocument {
        let (mut by_path, mut by_line) = (FxHashMap::default(), BTreeMap::new());
        for (position, field) in resource.fields.iter().enumerate() {
            if let Some(line) = field.line {
                by_path.insert(field.field_path.index_path(), position);
                by_line.entry(line).or_insert(position);
            }
        }
        BlamedDocument { resource, by_path, by_line }
    }

    /// The field that a value is written as. `inner` is its path inside a string that holds configuration.
    fn field_of(&self, origin: &Origin, inner: &[Step]) -> Option<&BlamedField> {
        let at_path = self.by_path.get(&Path([&origin.path.0[..], inner].concat()));
        let at_path = at_path.map(|&position| &self.resource.fields[position]);
        // The path leads elsewhere if Helm takes the value from a `<<` below the key, or has emptied a map of nulls.
        at_path.filter(|field| !inner.is_empty() || field.line == Some(origin.line)).or_else(|| {
            let (_, &position) = self.by_line.range(origin.line..).next()?;
            Some(&self.resource.fields[position])
        })
    }
}

/// The values files of one query, each with its blame if it has a history.
pub struct BlamedFiles {
    files: Vec<ValuesFile>,
    /// By the positions of their files, and their own in those.
    documents: FxHashMap<(usize, usize), BlamedDocument>,
    /// The commit that last changed each archive.
    archive_commits: FxHashMap<RepoPath, Oid>,
    masking: Masking,
}

impl BlamedFiles {
    /// Blames the files. The commits that they name and the warnings about them are added to `outcome`.
    pub fn of(
        repo: &Repo,
        query: &BlameQuery,
        files: Vec<ValuesFile>,
        masking: Masking,
        progress: &dyn Progress,
        outcome: &mut Blame,
    ) -> Result<BlamedFiles> {
        let mut documents = FxHashMap::default();
        for (position, file) in files.iter().enumerate() {
            let (SourceFile::InRepo(path), None) = (&file.source, &file.archive) else { continue };
            let query = BlameQuery { scope: path.clone(), address: None, folds_large_files: false, ..query.clone() };
            let of_file = blame(repo, &query, progress)?;
            for resource in of_file.resources {
                let written = file.parsed.resources.iter().find(|own| own.resource_ref == resource.resource_ref);
                if let Some(written) = written.filter(|written| written.item.is_none()) {
                    documents.insert((position, written.document), BlamedDocument::of(resource));
                }
            }
            outcome.commits.extend(of_file.commits);
            outcome.warnings.extend(of_file.warnings);
            outcome.warnings.extend(BlameWarning::for_helm(path, &file.parsed));
        }

        let mut archive_commits = FxHashMap::default();
        for archive in files.iter().filter_map(|file| file.archive.as_ref()).unique() {
            let is_committed = !query.view.dirty().iter().any(|dirty| *dirty == **archive);
            if let Some(tip) = query.view.commit().filter(|_| is_committed) {
                let last_change = repo.commits_touching(tip, &[], archive, Some(1))?.pop();
                archive_commits.extend(last_change.map(|commit| (archive.clone(), commit)));
            }
        }
        outcome.commits.extend(repo.commit_infos(archive_commits.values().copied())?);
        Ok(BlamedFiles { files, documents, archive_commits, masking })
    }

    /// The fields of some values, by file and in the order written. The empty maps that Helm adds are left out.
    pub fn rows(&self, values: &Settings) -> Vec<Row> {
        let root = Setting::map(values.clone());
        let opened = open_document(&value_of(values));
        let all = fields(Some((&opened, None)), None, FieldPath::root(Schema::default()));
        let mut rows =
            all.into_iter().filter_map(|field| self.row(&root, field.field_path, field.value?)).collect_vec();
        rows.sort_by_cached_key(|row| (row.origin.file, row.origin.document, row.prefix.clone(), row.origin.position));
        rows
    }

    fn row(&self, root: &Setting, field_path: FieldPath, mut value: Value) -> Option<Row> {
        let path = field_path.index_path();
        let mut on_the_way = vec![root];
        for step in &path.0 {
            let Some(child) = on_the_way.last()?.child(step) else { break };
            on_the_way.push(child);
        }
        let origin = on_the_way.last()?.origins.first()?.clone();
        let (outer, inner) = path.0.split_at(on_the_way.len() - 1);
        if outer != origin.path.0 {
            value = self.masked_as_written(&origin, inner, &value);
        }

        let file = &self.files[origin.file];
        let document = self.documents.get(&(origin.file, origin.document));
        let blamed = document.and_then(|document| document.field_of(&origin, inner));
        let line = blamed.and_then(|field| field.line).filter(|_| !inner.is_empty()).unwrap_or(origin.line);
        let shadows = on_the_way.iter().rev().flat_map(|setting| &setting.shadows);
        let places = FieldPlaces {
            set_at: vec![Place { file: file.source.clone(), line, value: None }],
            shadows: shadows.map(|shadow| self.place_of(shadow)).collect(),
            ..FieldPlaces::default()
        };
        let field = BlamedField {
            value: Some(value),
            line: Some(line),
            places: Some(Box::new(places)),
            field_path: field_path.clone(),
            ..blamed.cloned().unwrap_or_else(|| self.field_without_blame(file, field_path))
        };
        let prefix = Path(outer[..outer.len().saturating_sub(origin.path.0.len())].to_vec()).to_string();
        Some(Row { field, path, origin, prefix })
    }

    /// A field of a file that is in an archive, or that Git does not have.
    fn field_without_blame(&self, file: &ValuesFile, field_path: FieldPath) -> BlamedField {
        let commit = file.archive.as_ref().and_then(|archive| self.archive_commits.get(archive));
        BlamedField {
            missing_from_depth: None,
            kind: ChangeKind::Added,
            commit: commit.copied().unwrap_or(Oid::UNCOMMITTED),
            ..BlamedField::absent(field_path)
        }
    }

    fn place_of(&self, origin: &Origin) -> Place {
        let value = Some(self.masked_as_written(origin, &[], &origin.value));
        Place { file: self.files[origin.file].source.clone(), line: origin.line, value }
    }

    /// A value that is secret where it is written stays so under any other path, of which alone a report would know.
    fn masked_as_written(&self, origin: &Origin, inner: &[Step], value: &Value) -> Value {
        let steps = origin.path.0.iter().chain(inner);
        let field_path = steps.fold(FieldPath::root(Schema::default()), |field_path, step| field_path.step(step));
        self.masking.value(&self.resource_ref(origin), &field_path, value)
    }

    /// The name of the document that a value is written in.
    pub fn resource_ref(&self, origin: &Origin) -> ResourceRef {
        let parsed = &self.files[origin.file].parsed;
        let resource = parsed.resources_in(origin.document).first();
        resource.map_or_else(|| ResourceRef::of_file(&parsed.path), |resource| resource.resource_ref.clone())
    }

    /// Puts each run of rows from one document into a resource.
    pub fn resources(&self, rows: Vec<Row>) -> Vec<BlamedResource> {
        let mut resources = Vec::new();
        for (position, run) in &rows.into_iter().chunk_by(|row| (row.origin.file, row.origin.document)) {
            let run = run.collect_vec();
            let resource_ref = self.resource_ref(&run[0].origin);
            let blamed = self.documents.get(&position).map(|document| &document.resource);
            resources.push(BlamedResource {
                lineage: ResourceLineage::fresh(&resource_ref),
                resource_ref,
                base_ref: blamed.and_then(|blamed| blamed.base_ref.clone()),
                unit: blamed.and_then(|blamed| blamed.unit.clone()),
                apply_time: Vec::new(),
                fields: run.into_iter().map(|row| row.field).collect(),
            });
        }
        resources
    }

    /// The commit that deleted the field at a path from the first file, which has the chart's own defaults.
    pub fn default_dropped_in(&self, path: &Path) -> Option<Oid> {
        let defaults = &self.documents.get(&(0, 0))?.resource.fields;
        let deleted =
            defaults.iter().find(|default| default.value.is_none() && default.field_path.agrees_with(path))?;
        Some(deleted.commit)
    }
}
