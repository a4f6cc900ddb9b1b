//! Adds a matrix to the page, and ties each cell to the blamed fields that have its history.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::data::{Marks, PageCell, PageData, PageMatrix, PageRow, PageValue};
use super::resources::{FieldIndex, PageResources};
use super::values::{Baseline, add_values};
use super::withheld::add_withheld;
use crate::commands::{Matrix, MatrixCell};
use crate::merge::{Change, Subject};
use crate::report::changes::describe_place;
use crate::report::options::DisplayOptions;
use crate::report::words::{WHOLE_RESOURCE, describe_pin};
use crate::resource::{FieldPath, ResourceRef};
use crate::tree::Value;

/// Adds a matrix. The files must have been added before.
pub fn add_matrix(data: &mut PageData, resources: &PageResources, matrix: &Matrix, options: DisplayOptions) {
    let columns = matrix.columns.iter().map(|name| data.texts.add(name)).collect();
    let mut rows = Vec::new();
    for of_one_resource in matrix.rows.chunk_by(|(a, ..), (b, ..)| a == b) {
        let mut builder = RowBuilder { data, resources, options, indexes: FxHashMap::default() };
        rows.extend(of_one_resource.iter().map(|(resource, path, cells)| builder.row(resource, path, cells)));
    }
    data.matrices.push(PageMatrix { columns, rows });
}

/// Makes the rows of one resource.
struct RowBuilder<'a> {
    data: &'a mut PageData,
    resources: &'a PageResources<'a>,
    options: DisplayOptions<'a>,
    /// The fields of that resource in each column.
    indexes: FxHashMap<&'a ResourceRef, FieldIndex>,
}

impl RowBuilder<'_> {
    fn row(&mut self, resource: &ResourceRef, field_path: &FieldPath, cells: &[MatrixCell]) -> PageRow {
        let options = self.options;
        let show = |value: &Value| options.shown(resource, field_path, value);
        let values = cells.iter().map(|cell| cell.value.as_ref().map(show)).collect_vec();
        // Each value is compared with the first that the row has. The fields of a resource have rows of their own.
        let first = values.iter().flatten().next().filter(|_| field_path.depth() > 0 || is_all_fields(cells));
        let page_values = add_values(self.data, &values, |_| first.map_or(Baseline::None, Baseline::Value));
        let mut page_cells = Vec::with_capacity(cells.len());
        for (cell, value) in cells.iter().zip(page_values) {
            let mut page_cell = self.cell(field_path, cell, value);
            page_cell.marks.differs = cell.value != cells[0].value;
            page_cells.push(page_cell);
        }
        let mut path = options.path(resource, field_path);
        if let Some(change) = change_to_other_file(cells) {
            path = describe_place(options, change);
            let placeholder = PageValue::Line(self.data.texts.add("(not read as data)"));
            page_cells.iter_mut().for_each(|cell| cell.value = placeholder);
        } else if path.is_empty() {
            path = WHOLE_RESOURCE.to_owned();
        }
        PageRow {
            resource: self.data.texts.add(resource.to_string()),
            path: self.data.paths.add(&path),
            cells: page_cells,
            file: self.data.texts.add(&*resource.file),
        }
    }

    fn cell(&mut self, field_path: &FieldPath, cell: &MatrixCell, value: PageValue) -> PageCell {
        let mark = cell.mark.clone().unwrap_or_default();
        let marks = Marks {
            is_override: mark.is_override,
            is_pinned: mark.pin.is_some(),
            is_withheld: mark.withheld.is_some(),
            differs: false,
        };
        let note = self.data.texts.add(mark.pin.as_deref().map(describe_pin).unwrap_or_default());
        let withheld = mark.withheld.map(|(change, reason)| add_withheld(self.data, &change, reason, self.options));
        let resources = self.resources;
        let resource = cell.resource_ref.as_deref().and_then(|resource_ref| resources.get(resource_ref));
        let fields = resource.map_or(Vec::new(), |resource| {
            let index = self.indexes.entry(&resource.blamed.resource_ref).or_insert_with(|| FieldIndex::of(resource));
            match index.within(field_path) {
                [] if cell.value.is_none() => resource.absent_fields_at(field_path),
                found => found.to_vec(),
            }
        });
        PageCell { value, marks, note, file: resource.map(|resource| resource.file), fields, withheld }
    }
}

/// The withheld change for whose sake a file that is not read as data has a row.
fn change_to_other_file(cells: &[MatrixCell]) -> Option<&Change> {
    let withheld = cells.iter().flat_map(|cell| &cell.mark).flat_map(|mark| &mark.withheld);
    withheld.map(|(change, _)| change).find(|change| matches!(change.subject, Subject::Lines | Subject::File))
}

/// Whether no cell holds a subtree.
fn is_all_fields(cells: &[MatrixCell]) -> bool {
    cells.iter().flat_map(|cell| &cell.value).all(Value::is_field)
}
