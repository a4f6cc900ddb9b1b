//! What the page is given. `page.js` declares the same types.

use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::Serialize;

use crate::base::{Oid, shown};
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::commands::{self, ReportData};
use crate::report::DisplayOptions;
use crate::report::changes::{spell, why};
use crate::report::rows::BlameRow;
use crate::report::status::pin_terms;
use crate::resource::{FieldPath, ResourceRef, brief, printable};
use crate::tree::{Side, Value};

/// A position in [`PageData::texts`]. Variants share most of their paths, values and lines. The first text is empty.
type Text = usize;

const OVERRIDE: u8 = 1;
const PIN: u8 = 2;
const WITHHELD: u8 = 4;
const DIFFERS: u8 = 8;

#[derive(Serialize, Default)]
pub struct PageData {
    title: String,
    head: Option<String>,
    /// In seconds since 1970, as are the commits' times.
    made: i64,
    #[serde(serialize_with = "in_order")]
    texts: IndexSet<String, FxBuildHasher>,
    /// Id, author, date, time and summary.
    commits: Vec<(String, Text, Text, i64, Text)>,
    files: Vec<PageFile>,
    matrices: Vec<PageMatrix>,
    #[serde(skip)]
    positions: FxHashMap<Oid, usize>,
}

fn in_order<S: serde::Serializer>(texts: &IndexSet<String, FxBuildHasher>, to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(texts.iter().map(|text| printable(text)))
}

#[derive(Serialize)]
struct PageFile {
    path: Text,
    /// Its unit, or outside any, its directory.
    group: Text,
    lines: Vec<Text>,
    fields: Vec<PageField>,
}

/// Its first and last lines (0 if it is deleted), resource, path, marks and a note. Then each state, newest first: a
/// commit and a value.
type PageField = (usize, usize, Text, Text, u8, Text, Vec<(usize, Text)>);

#[derive(Serialize)]
struct PageMatrix {
    columns: Vec<Text>,
    /// Resource, path and cells.
    rows: Vec<(Text, Text, Vec<PageCell>)>,
}

/// Value (empty if absent), marks, note, file and line.
type PageCell = (Text, u8, Text, Text, usize);

impl PageData {
    pub fn of(report_data: &ReportData, title: &str, showing: DisplayOptions) -> PageData {
        let (head, made) = (report_data.head.map(|it| it.short()), jiff::Timestamp::now().as_second());
        let mut data = PageData { title: printable(title).into(), head, made, ..PageData::default() };
        data.text("");
        report_data.blames.iter().for_each(|blame| data.add_files(blame, showing));
        report_data.matrices.iter().for_each(|matrix| data.add_matrix(matrix, showing));
        data
    }

    fn text(&mut self, text: impl AsRef<str>) -> Text {
        self.texts.get_index_of(text.as_ref()).unwrap_or_else(|| self.texts.insert_full(text.as_ref().to_owned()).0)
    }

    fn commit(&mut self, blame: &Blame, id: Oid) -> usize {
        if !self.positions.contains_key(&id) {
            let (credit, info) = (crate::report::rows::Credit::of(blame, id), blame.commits.get(&id));
            let time = info.and_then(|it| it.timestamp()).map_or(self.made, |it| it.as_second());
            let commit = (
                credit.id.to_string(),
                self.text(credit.author),
                self.text(credit.date),
                time,
                self.text(credit.summary),
            );
            self.positions.insert(id, self.commits.len());
            self.commits.push(commit);
        }
        self.positions[&id]
    }

    fn add_files(&mut self, blame: &Blame, showing: DisplayOptions) {
        let sources: FxHashMap<_, _> = blame.files().collect();
        for (path, resources) in &blame.resources.iter().chunk_by(|it| &*it.resource_ref.file) {
            let resources = resources.collect_vec();
            let lines =
                sources.get(path).map(|file| super::listing::lines(file, &resources, showing)).unwrap_or_default();
            let rows = resources.iter().flat_map(|it| BlameRow::all(&it.fields).map(move |row| (it, row)));
            let fields = rows.map(|(resource, row)| self.field(blame, resource, &row, showing)).collect();
            let unit = resources[0].unit.as_ref().map(|unit| &*unit.dir);
            let group = self.text(shown(unit.or(crate::base::parents(path).next()).unwrap_or("")));
            let file = PageFile {
                path: self.text(path),
                group,
                lines: lines.iter().map(|it| self.text(it)).collect(),
                fields,
            };
            self.files.push(file);
        }
    }

    fn field(
        &mut self,
        blame: &Blame,
        resource: &BlamedResource,
        row: &BlameRow,
        showing: DisplayOptions,
    ) -> PageField {
        let BlameRow { field, .. } = row;
        let values = field
            .states()
            .map(|it| (it.commit, it.value.map(|it| showing.value(&resource.resource_ref, &field.field_path, &it))));
        let values = values.take(if row.fields > 1 { 1 } else { usize::MAX }).collect_vec();
        let state = |(at, (commit, value)): (usize, &(Oid, Option<Value>))| {
            let older = values.get(at + 1).and_then(|(_, it)| it.as_ref());
            (
                self.commit(blame, *commit),
                self.text(value.as_ref().map_or("(deleted)".to_owned(), |it| changed_part(it, older))),
            )
        };
        let states = values.iter().enumerate().map(state).collect();
        let text = field.value.as_ref().and_then(Value::text).filter(|text| text.contains('\n'));
        let first = field.line.unwrap_or(0);
        let marks =
            OVERRIDE * u8::from(resource.has_base() && field.origin.protected) + PIN * u8::from(field.pin.is_some());
        let (resource_ref, note) = (self.text(resource.resource_ref.to_string()), self.text(note(resource, field)));
        (
            first,
            first + text.map_or(0, |it| it.lines().count()),
            resource_ref,
            self.text(row.path()),
            marks,
            note,
            states,
        )
    }

    fn add_matrix(&mut self, matrix: &commands::Matrix, showing: DisplayOptions) {
        let columns = matrix.columns.iter().map(|name| self.text(name)).collect();
        let row = |(resource_ref, field_path, cells): &(ResourceRef, FieldPath, Vec<commands::MatrixCell>)| {
            let cell = |cell: &commands::MatrixCell| {
                let value = cell.value.as_ref().map(|value| {
                    let masked = |value| showing.value(resource_ref, field_path, value);
                    changed_part(
                        &masked(value),
                        cells.iter().filter_map(|it| it.value.as_ref()).find(|it| *it != value).map(masked).as_ref(),
                    )
                });
                let mark = cell.mark.clone().unwrap_or_default();
                let withheld = mark.withheld.as_ref().map(|(change, reason)| {
                    format!("withheld ({}): theirs is {}", why(*reason), spell(showing, change, Side::Theirs))
                });
                let bits = [(OVERRIDE, mark.is_override), (PIN, mark.pin.is_some()), (WITHHELD, withheld.is_some())];
                let marks = bits
                    .into_iter()
                    .chain([(DIFFERS, cell.value != cells[0].value)])
                    .map(|(bit, is_set)| bit * u8::from(is_set))
                    .sum();
                let note = self.text(mark.pin.as_deref().map(pin_terms).into_iter().chain(withheld).join("; "));
                let (file, line) = cell.place.as_ref().map_or((0, 0), |(file, line)| (self.text(&**file), *line));
                (self.text(value.unwrap_or_default()), marks, note, file, line)
            };
            let cells = cells.iter().map(cell).collect();
            let path =
                Some(field_path.path().to_string()).filter(|it| !it.is_empty()).unwrap_or("(the resource)".to_owned());
            (self.text(resource_ref.to_string()), self.text(path), cells)
        };
        let rows = matrix.rows.iter().map(row).collect();
        self.matrices.push(PageMatrix { columns, rows });
    }
}

/// A value on one line. Of a long text, that is the first line that the other lacks there.
fn changed_part(value: &Value, other: Option<&Value>) -> String {
    let texts = value.text().zip(other.and_then(Value::text)).filter(|(text, _)| text.trim_end().contains('\n'));
    let parted = texts
        .and_then(|(text, other)| text.lines().enumerate().zip(other.lines().chain([""])).find(|((_, a), b)| a != b));
    parted.map_or_else(|| brief(value), |((at, line), _)| format!("line {}: {}", at + 1, line.trim()))
}

/// Where a value came from, and what protects it.
fn note(resource: &BlamedResource, field: &BlamedField) -> String {
    let source = resource.unit.as_ref().map(|_| format!("source: {}", field.origin.source.name()));
    let filled = resource.filled_by(field).map(|it| format!("at apply time: {} of {}", it.source_path, it.source_ref));
    source.into_iter().chain(resource.detail(field)).chain(field.pin.as_deref().map(pin_terms)).chain(filled).join("; ")
}
