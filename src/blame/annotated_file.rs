//! Puts the fields of a blame on the lines at which they are written, for `-o file`.

use std::cmp::Ordering;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::outcome::{Blame, BlamedField, BlamedResource};
use crate::base::Oid;
use crate::git::Repo;
use crate::resource::{ParsedFile, WrittenForm, WrittenValue, written_values};
use crate::tree::PathId;

/// A file, with the fields on each of its lines.
pub struct AnnotatedFile<'a> {
    /// From the root.
    pub path: String,
    pub file: &'a ParsedFile,
    /// For each line, its fields, with the one that was set last in front. A comment has none, nor has a key alone.
    pub lines: Vec<Vec<FieldOnLine<'a>>>,
}

/// A field, with the commit that set its part of one line.
#[derive(Clone, Copy)]
pub struct FieldOnLine<'a> {
    pub resource: &'a BlamedResource,
    pub field: &'a BlamedField,
    pub commit: Oid,
}

/// The files that have blamed fields, and the file at `scope` even if it has none. They are in the order of their paths.
pub fn annotated_files<'a>(repo: &Repo, blame: &'a Blame, scope: &str) -> Vec<AnnotatedFile<'a>> {
    let resources_by_file = blame.resources.iter().into_group_map_by(|resource| &*resource.resource_ref.file);
    let mut order = CommitOrder { repo, blame, ancestry: FxHashMap::default() };
    let mut files = Vec::new();
    for (path, file) in blame.files().sorted_by(|(a, _), (b, _)| a.cmp(b)) {
        let resources = resources_by_file.get(&*path).map_or(&[][..], Vec::as_slice);
        if file.parsed().is_some() && (path == scope || !resources.is_empty()) {
            let mut lines = fields_by_line(file, resources);
            lines.iter_mut().for_each(|line| order.put_latest_first(line));
            files.push(AnnotatedFile { path, file, lines });
        }
    }
    files
}

fn fields_by_line<'a>(file: &ParsedFile, resources: &[&'a BlamedResource]) -> Vec<Vec<FieldOnLine<'a>>> {
    let Some(source) = file.parsed() else { return Vec::new() };
    let mut lines = vec![Vec::new(); source.text.lines().count()];
    let by_name: FxHashMap<_, _> =
        file.resources.iter().map(|own| ((&own.resource_ref.name, own.resource_ref.ordinal), own)).collect();
    for &resource in resources {
        let Some(own) = by_name.get(&(&resource.resource_ref.name, resource.resource_ref.ordinal)) else { continue };
        let values = written_values(file, own).into_iter().filter(|value| value.form != WrittenForm::Shadowed);
        let by_path: FxHashMap<PathId, WrittenValue> = values.map(|value| (value.path, value)).collect();
        for field in resource.fields.iter().filter(|field| field.value.is_some()) {
            let Some(WrittenValue { span, .. }) = value_that_gives(field, &by_path) else { continue };
            let (first, last) =
                (source.line_of(span.start()), source.line_of(span.end().saturating_sub(1).max(span.start())));
            let mut commits = vec![field.chosen_in(); last + 1 - first];
            for run in field.lines_by_commit() {
                let Some(skipped) = run.line.and_then(|line| line.checked_sub(first)) else { continue };
                commits.iter_mut().skip(skipped).take(run.lines.len()).for_each(|commit| *commit = run.commit);
            }
            for (line, commit) in lines.iter_mut().skip(first - 1).zip(commits) {
                line.push(FieldOnLine { resource, field, commit });
            }
        }
    }
    lines
}

/// The field's own value, or else the alias or the string that it is in.
fn value_that_gives(field: &BlamedField, by_path: &FxHashMap<PathId, WrittenValue>) -> Option<WrittenValue> {
    let mut path = PathId::default();
    let mut deepest = by_path.get(&path);
    for step in &field.field_path.index_path().0 {
        path = path.then(step);
        deepest = by_path.get(&path).or(deepest);
    }
    deepest.copied()
}

/// Tells which of two commits is the later.
struct CommitOrder<'a> {
    repo: &'a Repo,
    blame: &'a Blame,
    /// For two commits of the same second, whether the first is an ancestor of the second.
    ancestry: FxHashMap<(Oid, Oid), bool>,
}

impl CommitOrder<'_> {
    fn put_latest_first(&mut self, line: &mut [FieldOnLine]) {
        let mut latest = 0;
        for position in 1..line.len() {
            if self.is_before(line[latest].commit, line[position].commit) {
                latest = position;
            }
        }
        if latest > 0 {
            line[..=latest].rotate_right(1);
        }
    }

    fn is_before(&mut self, one: Oid, other: Oid) -> bool {
        if one == other {
            return false;
        }
        match self.blame.time_of(one).cmp(&self.blame.time_of(other)) {
            Ordering::Equal => {
                *self.ancestry.entry((one, other)).or_insert_with(|| self.repo.is_ancestor(one, other).unwrap_or(false))
            }
            by_time => by_time == Ordering::Less,
        }
    }
}
