//! Where a field is set and what that hides, in tables and in JSON. `--rendered` and `--layers` both print this.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::columns::{cut_middle, max_width, width};
use super::options::DisplayOptions;
use super::screen::{DIM, Screen};
use crate::blame::BlamedField;
use crate::render::{FieldPlaces, Place};
use crate::resource::{ResourceRef, brief};
use crate::tree::Value;

/// A column has whole file names only if that leaves this many columns for the rest of the row.
const ROOM_FOR_THE_REST: usize = 100;
/// A shadowed value is cut to this many columns on a terminal.
const SHADOW_WIDTH: usize = 30;
const UNTRACED: &str = "untraced";

/// The keys that a field with places has in JSON.
#[derive(Serialize)]
pub struct PlacesJson<'a> {
    set_at: Vec<PlaceJson<'a>>,
    shadows: Vec<PlaceJson<'a>>,
    template: Option<&'a str>,
    traced: bool,
    varies: bool,
}

#[derive(Serialize)]
struct PlaceJson<'a> {
    file: &'a str,
    line: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
}

impl<'a> PlacesJson<'a> {
    /// The places of a field, if it has any.
    pub fn of(options: DisplayOptions, resource: &ResourceRef, field: &'a BlamedField) -> Option<PlacesJson<'a>> {
        let places = field.places.as_deref()?;
        let json = |place: &'a Place, value| PlaceJson { file: place.file.name(), line: place.line, value };
        let shadows = places.shadows.iter().map(|place| json(place, masked_value(options, resource, field, place)));
        Some(PlacesJson {
            set_at: places.set_at.iter().map(|place| json(place, None)).collect(),
            shadows: shadows.collect(),
            template: places.template.as_deref(),
            traced: places.is_traced(),
            varies: places.varies,
        })
    }
}

/// The value at a place. It is masked if the field would be, or if the file that it stands in is secret.
fn masked_value(options: DisplayOptions, resource: &ResourceRef, field: &BlamedField, place: &Place) -> Option<Value> {
    let value = options.value(resource, &field.field_path, place.value.as_ref()?);
    Some(options.value(&ResourceRef::of_file(place.file.name()), &field.field_path, &value))
}

/// The places that a table shows for a field. A deleted one is set nowhere.
fn places_of(field: &BlamedField) -> Option<&FieldPlaces> {
    field.places.as_deref().filter(|_| field.value.is_some())
}

fn file_and_line(options: DisplayOptions, place: &Place) -> String {
    format!("{}:{}", place.file.typed(options.repo), place.line)
}

/// The column of one table that says where each row is set. Where whole file names do not fit, it has numbers for them.
#[derive(Default)]
pub struct PlaceColumn {
    /// The text for each row. There is none if the table has no such column.
    cells: Vec<String>,
    /// The files that the cells' numbers stand for.
    numbered_files: Vec<String>,
}

impl PlaceColumn {
    /// The column for the fields of a resource.
    pub fn of(screen: &Screen, options: DisplayOptions, resource: &ResourceRef, fields: &[&BlamedField]) -> Self {
        if fields.iter().all(|field| places_of(field).is_none()) {
            return PlaceColumn::default();
        }
        let sources = fields.iter().map(|field| first_source(options, resource, field)).collect_vec();
        let cells = sources.iter().map(|(file, rest)| format!("{}{rest}", file.as_deref().unwrap_or(""))).collect_vec();
        if screen.fits(max_width(&cells) + ROOM_FOR_THE_REST) {
            return PlaceColumn { cells, numbered_files: Vec::new() };
        }
        let numbered_files = sources.iter().filter_map(|(file, _)| file.clone()).unique().collect_vec();
        let numbered_cell = |(file, rest): &(Option<String>, String)| {
            let position = numbered_files.iter().position(|numbered| Some(numbered) == file.as_ref());
            position.map_or_else(|| rest.clone(), |position| format!("[{}]{rest}", position + 1))
        };
        PlaceColumn { cells: sources.iter().map(numbered_cell).collect(), numbered_files }
    }

    /// The columns that it takes, with the spaces after it.
    pub fn width(&self) -> usize {
        if self.cells.is_empty() { 0 } else { max_width(&self.cells) + 2 }
    }

    /// The text for the row at this position.
    pub fn cell(&self, position: usize) -> &str {
        self.cells.get(position).map_or("", String::as_str)
    }

    /// Prints which file each number stands for.
    pub fn print_files(&self, screen: &mut Screen) -> io::Result<()> {
        for (position, file) in self.numbered_files.iter().enumerate() {
            let number = format!("  [{}] ", position + 1);
            let room = screen.width.map_or(usize::MAX, |columns| columns.saturating_sub(number.len()));
            screen.line(&format!("{number}{}", cut_middle(file, room)), DIM)?;
        }
        Ok(())
    }
}

/// The file that a field's cell names, and the text after it. The file is left out if the table's title names it.
fn first_source(options: DisplayOptions, resource: &ResourceRef, field: &BlamedField) -> (Option<String>, String) {
    let Some(places) = places_of(field) else { return (None, String::new()) };
    match (places.set_at.first(), &places.template) {
        (Some(place), _) if place.file.name() == &*resource.file => (None, format!("line {}", place.line)),
        (Some(place), _) => (Some(place.file.typed(options.repo)), format!(":{}", place.line)),
        (None, Some(template)) => (Some(options.repo.relative_path(template)), String::new()),
        (None, None) => (None, UNTRACED.into()),
    }
}

/// Where a table says which line sets a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FirstPlace {
    InColumn,
    BelowRow,
}

/// The lines below a field's row that say where it is set and what that hides.
pub fn place_lines(
    screen: &Screen,
    options: DisplayOptions,
    resource: &ResourceRef,
    field: &BlamedField,
    first_place: FirstPlace,
) -> Vec<String> {
    let Some(places) = places_of(field) else { return Vec::new() };
    // Each line is a label and a file. Where it is too long, the file's middle gives way, and its line number stays.
    let line = |label: &str, file: &str| {
        let label = format!("      {label}");
        let room = screen.width.map_or(usize::MAX, |columns| columns.saturating_sub(width(&label)));
        format!("{label}{}", cut_middle(file, room))
    };
    let mut lines = Vec::new();
    for (position, place) in places.set_at.iter().enumerate() {
        if position > 0 {
            lines.push(line("← and at ", &file_and_line(options, place)));
        } else if first_place == FirstPlace::BelowRow {
            lines.push(line("← set at ", &file_and_line(options, place)));
        }
    }
    if first_place == FirstPlace::BelowRow {
        lines.extend(template_line(options, places).map(|(label, file)| line(label, &file)));
    }
    // Many values files start as a copy of the defaults, so a long table leaves out what hides only its own value.
    let is_listed = |place: &&Place| first_place == FirstPlace::BelowRow || place.value != field.value;
    for place in places.shadows.iter().filter(is_listed) {
        let value = masked_value(options, resource, field, place).map_or("the value".into(), |value| brief(&value));
        let value = cut_middle(&value, if screen.width.is_some() { SHADOW_WIDTH } else { usize::MAX });
        lines.push(line(&format!("hides {value} at "), &file_and_line(options, place)));
    }
    if places.varies {
        lines.push(line("differs on every run", ""));
    }
    lines
}

/// The label and the file of the line that names a field's template, or says that nothing is known.
fn template_line(options: DisplayOptions, places: &FieldPlaces) -> Option<(&'static str, String)> {
    match (&places.template, places.set_at.is_empty()) {
        (Some(template), true) => Some(("← from the template ", options.repo.relative_path(template))),
        (Some(template), false) => Some(("← through the template ", options.repo.relative_path(template))),
        (None, true) => Some(("← could not be traced to a line", String::new())),
        (None, false) => None,
    }
}
