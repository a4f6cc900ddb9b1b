//! Turns a report's blames, withheld changes and matrices into the page's data.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::data::{Marks, PageCommit, PageData, PageDeletion, PageField, PageFile, PageRun, PageState};
use super::file_lines::file_lines;
use super::matrix::add_matrix;
use super::resources::{PageResource, PageResources};
use super::values::{Baseline, add_values};
use super::withheld::mark_withheld;
use crate::base::{Oid, parents, shown};
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::commands::ReportData;
use crate::report::blame_rows::{BlameRow, CommitColumns};
use crate::report::options::DisplayOptions;
use crate::report::words::{WHOLE_RESOURCE, describe_pin};
use crate::resource::{FieldPathPrinter, printable};
use crate::tree::Value;

/// The data for a page with this title.
pub fn page_data(report: &ReportData, title: &str, options: DisplayOptions) -> PageData {
    let data = PageData {
        title: printable(title).into(),
        head: report.head.map(|commit| commit.short()),
        made: jiff::Timestamp::now().as_second(),
        ..PageData::default()
    };
    let mut builder =
        Builder { data, options, commit_positions: FxHashMap::default(), resources: PageResources::default() };
    for blame in &report.blames {
        builder.add_files(blame);
    }
    let Builder { mut data, resources, .. } = builder;
    mark_withheld(&mut data, &resources, &report.withheld, options);
    for matrix in &report.matrices {
        add_matrix(&mut data, &resources, matrix, options);
    }
    data
}

struct Builder<'a> {
    data: PageData,
    options: DisplayOptions<'a>,
    /// Where each commit is in [`PageData::commits`].
    commit_positions: FxHashMap<Oid, usize>,
    resources: PageResources<'a>,
}

impl<'a> Builder<'a> {
    /// The position of a commit, which is added if it is new.
    fn commit(&mut self, blame: &Blame, id: Oid) -> usize {
        *self.commit_positions.entry(id).or_insert_with(|| {
            let columns = CommitColumns::of(blame, id);
            let time = blame.commits.get(&id).and_then(|info| info.timestamp());
            self.data.commits.push(PageCommit {
                id: columns.id,
                author: self.data.texts.add(columns.author),
                date: self.data.texts.add(columns.date),
                time: time.map_or(self.data.made, |time| time.as_second()),
                summary: self.data.texts.add(columns.summary),
            });
            self.data.commits.len() - 1
        })
    }

    fn add_files(&mut self, blame: &'a Blame) {
        let parsed_files: FxHashMap<_, _> = blame.files().collect();
        let by_file =
            blame.resources.iter().chain(&blame.removed).into_group_map_by(|resource| &*resource.resource_ref.file);
        for (path, resources) in by_file.into_iter().sorted_by_key(|(path, _)| *path) {
            if self.resources.contains_key(&resources[0].resource_ref) {
                continue;
            }
            let lines = parsed_files.get(path).map(|file| file_lines(file, &resources, self.options));
            let unit_dir = resources[0].unit.as_ref().map(|unit| &*unit.dir);
            let texts = &mut self.data.texts;
            let mut file = PageFile {
                group: texts.add(shown(unit_dir.or(parents(path).next()).unwrap_or(""))),
                path: texts.add(path),
                lines: lines.iter().flatten().map(|line| texts.add(line)).collect(),
                ..PageFile::default()
            };
            for resource in resources {
                self.add_resource(&mut file, blame, resource);
            }
            self.data.files.push(file);
        }
    }

    /// Adds a resource's fields to the file that will be the page's next.
    fn add_resource(&mut self, file: &mut PageFile, blame: &Blame, resource: &'a BlamedResource) {
        let resource_ref = &resource.resource_ref;
        let mut first_field = file.fields.len();
        let page_resource = PageResource { file: self.data.files.len(), first_field, blamed: resource };
        self.resources.insert(resource_ref, page_resource);

        let name = self.data.texts.add(resource_ref.to_string());
        let mut printer = FieldPathPrinter::new(self.options.masking);
        for field in &resource.fields {
            let first_line = field.line.unwrap_or(0);
            let long_text = field.value.as_ref().and_then(Value::text).filter(|text| text.contains('\n'));
            let path = printer.print(resource_ref, &field.field_path);
            for run in &field.text_lines {
                if let Some(first_line) = run.line {
                    let commit = self.commit(blame, run.commit);
                    file.runs.push(PageRun { first_line, line_count: run.lines.len(), commit });
                }
            }
            file.fields.push(PageField {
                first_line,
                last_line: first_line + long_text.map_or(0, |text| text.lines().count()),
                states: self.states(blame, resource, field),
                resource: name,
                note: self.data.texts.add(field_note(resource, field, self.options)),
                path: self.data.paths.add(if path.is_empty() { WHOLE_RESOURCE } else { path }),
                marks: Marks {
                    is_override: resource.has_base() && field.origin.protected,
                    is_pinned: field.pin.is_some(),
                    ..Marks::default()
                },
            });
        }
        for row in BlameRow::all(&resource.fields) {
            if row.field.value.is_none() {
                let path = self.data.paths.add(&row.path(self.options, resource_ref));
                file.deleted.push(PageDeletion { path, first_field, field_count: row.field_count });
            }
            first_field += row.field_count;
        }
    }

    /// The values that a field has had, newest first. Each has the lines in which it differs from the one before.
    fn states(&mut self, blame: &Blame, resource: &BlamedResource, field: &BlamedField) -> Vec<PageState> {
        let options = self.options;
        let show = |value: &Value| options.shown(&resource.resource_ref, &field.field_path, value);
        let mut history = field.states().collect_vec();
        history.reverse();
        let values = history.iter().map(|state| state.value.as_ref().map(show)).collect_vec();
        let page_values = add_values(&mut self.data, &values, |position| match position {
            // The file shows the only value that a field has had.
            0 if values.len() == 1 => Baseline::None,
            0 => Baseline::Absence,
            _ => Baseline::of(&values[position - 1]),
        });
        let newest_first = history.iter().zip(page_values).rev();
        newest_first.map(|(state, value)| PageState { commit: self.commit(blame, state.commit), value }).collect()
    }
}

/// Where a value came from, and what protects it.
fn field_note(resource: &BlamedResource, field: &BlamedField, options: DisplayOptions) -> String {
    let mut notes = Vec::new();
    if resource.unit.is_some() {
        notes.push(format!("source: {}", field.origin.source.name()));
    }
    notes.extend(resource.detail(field));
    notes.extend(resource.rewrite(field).map(|rewrite| format!("rewrite: {rewrite}")));
    notes.extend(field.pin.as_deref().map(describe_pin));
    for substitution in resource.filled_by(field) {
        notes.push(format!("at apply time: {} of {}", substitution.source_path, substitution.source_ref));
    }
    for moved in field.moves.iter().chain(field.past.iter().flat_map(|state| &state.moves)) {
        notes.push(format!(
            "moved from {} in {}",
            options.path(&resource.resource_ref, &moved.from),
            moved.commit.short()
        ));
    }
    notes.join("; ")
}
