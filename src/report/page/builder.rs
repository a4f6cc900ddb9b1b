//! Turns blames and matrices into the page's data.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::data::{
    Marks, NO_TEXT, PageCell, PageCommit, PageData, PageField, PageFile, PageMatrix, PageRow, PageState,
};
use super::file_lines::file_lines;
use crate::base::{Oid, parents, shown};
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::commands::{Matrix, MatrixCell, ReportData};
use crate::report::blame_rows::{BlameRow, CommitColumns, DELETED};
use crate::report::changes::describe_side;
use crate::report::options::DisplayOptions;
use crate::report::words::{WHOLE_RESOURCE, describe_pin, describe_reason};
use crate::resource::{FieldPath, ResourceRef, brief, printable};
use crate::tree::{Side, Value};

/// The data for a page with this title.
pub fn page_data(report: &ReportData, title: &str, options: DisplayOptions) -> PageData {
    let data = PageData {
        title: printable(title).into(),
        head: report.head.map(|commit| commit.short()),
        made: jiff::Timestamp::now().as_second(),
        ..PageData::default()
    };
    let mut builder = Builder { data, options, commit_positions: FxHashMap::default() };
    for blame in &report.blames {
        builder.add_files(blame);
    }
    for matrix in &report.matrices {
        builder.add_matrix(matrix);
    }
    builder.data
}

struct Builder<'a> {
    data: PageData,
    options: DisplayOptions<'a>,
    /// Where each commit is in [`PageData::commits`].
    commit_positions: FxHashMap<Oid, usize>,
}

impl Builder<'_> {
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

    fn add_files(&mut self, blame: &Blame) {
        let parsed_files: FxHashMap<_, _> = blame.files().collect();
        for (path, resources) in &blame.resources.iter().chunk_by(|resource| &*resource.resource_ref.file) {
            let resources = resources.collect_vec();
            let mut fields = Vec::new();
            for resource in &resources {
                fields.extend(BlameRow::all(&resource.fields).map(|row| self.field(blame, resource, &row)));
            }
            let lines = parsed_files.get(path).map(|file| file_lines(file, &resources, self.options));
            let unit_dir = resources[0].unit.as_ref().map(|unit| &*unit.dir);
            let texts = &mut self.data.texts;
            self.data.files.push(PageFile {
                group: texts.add(shown(unit_dir.or(parents(path).next()).unwrap_or(""))),
                path: texts.add(path),
                lines: lines.iter().flatten().map(|line| texts.add(line)).collect(),
                fields,
            });
        }
    }

    fn field(&mut self, blame: &Blame, resource: &BlamedResource, row: &BlameRow) -> PageField {
        let field = row.field;
        let first_line = field.line.unwrap_or(0);
        let long_text = field.value.as_ref().and_then(Value::text).filter(|text| text.contains('\n'));
        PageField {
            first_line,
            last_line: first_line + long_text.map_or(0, |text| text.lines().count()),
            states: self.states(blame, resource, row),
            resource: self.data.texts.add(resource.resource_ref.to_string()),
            note: self.data.texts.add(field_note(resource, field)),
            path: self.data.texts.add(row.path(self.options, &resource.resource_ref)),
            marks: Marks {
                is_override: resource.has_base() && field.origin.protected,
                is_pinned: field.pin.is_some(),
                ..Marks::default()
            },
        }
    }

    /// The values that a row's field has had. A deleted subtree has only its deletion, since its fields' values differ.
    fn states(&mut self, blame: &Blame, resource: &BlamedResource, row: &BlameRow) -> Vec<PageState> {
        let options = self.options;
        let history = row.field.states().take(if row.field_count > 1 { 1 } else { usize::MAX }).collect_vec();
        let shown = |value: &Value| options.value(&resource.resource_ref, &row.field.field_path, value);
        let values = history.iter().map(|state| state.value.as_ref().map(shown)).collect_vec();
        let mut states = Vec::new();
        for (position, state) in history.iter().enumerate() {
            let older = values.get(position + 1).and_then(Option::as_ref);
            let text = values[position].as_ref().map_or(DELETED.to_owned(), |value| excerpt(value, older));
            states.push(PageState { commit: self.commit(blame, state.commit), value: self.data.texts.add(text) });
        }
        states
    }

    fn add_matrix(&mut self, matrix: &Matrix) {
        let columns = matrix.columns.iter().map(|name| self.data.texts.add(name)).collect();
        let rows = matrix.rows.iter().map(|(resource, path, cells)| self.matrix_row(resource, path, cells)).collect();
        self.data.matrices.push(PageMatrix { columns, rows });
    }

    fn matrix_row(&mut self, resource: &ResourceRef, field_path: &FieldPath, cells: &[MatrixCell]) -> PageRow {
        let options = self.options;
        let shown = |value: &Value| options.value(resource, field_path, value);
        let mut page_cells = Vec::new();
        for cell in cells {
            let text = cell.value.as_ref().map(|value| {
                let other = cells.iter().filter_map(|other| other.value.as_ref()).find(|other| *other != value);
                excerpt(&shown(value), other.map(shown).as_ref())
            });
            let mut page_cell = self.matrix_cell(cell, &text.unwrap_or_default());
            page_cell.marks.differs = cell.value != cells[0].value;
            page_cells.push(page_cell);
        }
        let path = if field_path.depth() == 0 { WHOLE_RESOURCE.to_owned() } else { options.path(resource, field_path) };
        let texts = &mut self.data.texts;
        PageRow { resource: texts.add(resource.to_string()), path: texts.add(path), cells: page_cells }
    }

    fn matrix_cell(&mut self, cell: &MatrixCell, value: &str) -> PageCell {
        let mark = cell.mark.clone().unwrap_or_default();
        let mut notes = Vec::from_iter(mark.pin.as_deref().map(describe_pin));
        if let Some((change, reason)) = &mark.withheld {
            let theirs = describe_side(self.options, change, Side::Theirs);
            notes.push(format!("withheld ({}): theirs is {theirs}", describe_reason(*reason)));
        }
        let marks = Marks {
            is_override: mark.is_override,
            is_pinned: mark.pin.is_some(),
            is_withheld: mark.withheld.is_some(),
            differs: false,
        };
        let texts = &mut self.data.texts;
        let note = texts.add(notes.join("; "));
        let (file, line) = cell.place.as_ref().map_or((NO_TEXT, 0), |(file, line)| (texts.add(&**file), *line));
        PageCell { value: texts.add(value), marks, note, file, line }
    }
}

/// A value on one line. Of a text of several lines, that is the first line in which it differs from `other`.
fn excerpt(value: &Value, other: Option<&Value>) -> String {
    if let (Some(text), Some(other_text)) = (value.text(), other.and_then(Value::text))
        && text.trim_end().contains('\n')
    {
        for (index, (line, other_line)) in text.lines().zip(other_text.lines().chain([""])).enumerate() {
            if line != other_line {
                return format!("line {}: {}", index + 1, line.trim());
            }
        }
    }
    brief(value)
}

/// Where a value came from, and what protects it.
fn field_note(resource: &BlamedResource, field: &BlamedField) -> String {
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
    notes.join("; ")
}
