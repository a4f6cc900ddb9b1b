//! `git unit diff` on three or more directories.

use std::io;

use anstyle::Style;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;

use super::columns::{max_width, width, wrap};
use super::comparison::Comparison;
use super::json::JSON_VERSION;
use super::markdown::{MAX_PAGE_BYTES, MarkdownPage, TableRow, code};
use super::options::DisplayOptions;
use super::screen::{BOLD, Cell, DIM, PLAIN, Screen, VALUE};
use super::value_text::{ABSENT, ShownValue, has_several_lines, one_line_each};
use super::words::{WHOLE_RESOURCE, count, names};
use crate::commands::{MatrixCell, MatrixRow, UnitsDiff};
use crate::merge::Reason;
use crate::resource::ResourceRef;
use crate::tree::Value;
use crate::unit::Pin;

const LEGEND: &str = "* local override   ! pinned   ~ a change is withheld";
const INDENT: usize = 2;
const GAP: usize = 2;
/// The grid leaves this many columns for paths, or all that they need. A longer path gets a line of its own.
const PATH_ROOM: usize = 30;
/// Where lines may be of any length, a longer path or value does not widen its column.
const MAX_ALIGNED: usize = 60;

/// A row with the text of its cells.
struct ShownRow<'a> {
    path: String,
    cells: &'a [MatrixCell],
    values: Vec<Option<ShownValue>>,
    /// Each value on one line, with its marks.
    texts: Vec<String>,
}

impl<'a> ShownRow<'a> {
    fn of((resource, field_path, cells): &'a MatrixRow, options: DisplayOptions) -> ShownRow<'a> {
        let shown = |cell: &MatrixCell| Some(options.shown(resource, field_path, cell.value.as_ref()?));
        let values = cells.iter().map(shown).collect_vec();
        let is_whole =
            field_path.depth() == 0 && cells.iter().flat_map(|cell| &cell.value).all(|value| !value.is_field());
        let mut lines = if is_whole {
            // The fields in which the resource differs have rows of their own.
            values.iter().flatten().map(|_| "(present)".to_owned()).collect_vec().into_iter()
        } else {
            one_line_each(&values.iter().flatten().collect_vec(), options.detail).into_iter()
        };
        let mut text = |cell: &MatrixCell| {
            cell.value.as_ref().and_then(|_| lines.next()).unwrap_or_else(|| ABSENT.to_owned()) + &marks(cell)
        };
        let texts = cells.iter().map(&mut text).collect();
        let path = if field_path.depth() == 0 { WHOLE_RESOURCE.to_owned() } else { options.path(resource, field_path) };
        ShownRow { path, cells, values, texts }
    }

    fn has_long_text(&self) -> bool {
        self.values.iter().flatten().any(|value| has_several_lines(&value.real))
    }
}

/// The marks after a cell's value, with a space before them.
fn marks(cell: &MatrixCell) -> String {
    let Some(mark) = &cell.mark else { return String::new() };
    let flag = match mark.pin {
        Some(_) => " !",
        None if mark.is_override => " *",
        None => "",
    };
    [flag, if mark.withheld.is_some() { " ~" } else { "" }].concat()
}

/// The directories as the user would type them.
fn column_names(diff: &UnitsDiff, options: DisplayOptions) -> Vec<String> {
    diff.matrix.columns.iter().map(|dir| options.repo.relative_path(if dir == "." { "" } else { dir })).collect()
}

/// For example, `3 rows in 2 resources`.
fn totals(diff: &UnitsDiff) -> String {
    let resources = diff.matrix.rows.iter().map(|(resource, ..)| resource).dedup().count();
    match diff.matrix.rows.len() {
        0 => "no field differs".to_owned(),
        rows => format!("{} in {}", count(rows, "row"), count(resources, "resource")),
    }
}

fn other_files(diff: &UnitsDiff, options: DisplayOptions, format_name: impl Fn(&str) -> String) -> Option<String> {
    let files = names(&diff.other_files, options.detail, format_name);
    (!diff.other_files.is_empty()).then(|| format!("Also different, and not configuration: {files}."))
}

fn has_marks(diff: &UnitsDiff) -> bool {
    diff.matrix.rows.iter().flat_map(|(.., cells)| cells).any(|cell| cell.mark.is_some())
}

/// Prints a grid for each resource, with a column for each directory. Values that do not fit there are listed below it.
pub fn matrix(screen: &mut Screen, diff: &UnitsDiff, options: DisplayOptions) -> io::Result<()> {
    let columns = column_names(diff, options);
    for line in wrap(&format!("Across {}: {}", columns.join(", "), totals(diff)), screen.width.unwrap_or(usize::MAX)) {
        screen.line(&line, BOLD)?;
    }
    for (resource, rows) in &diff.matrix.rows.iter().chunk_by(|(resource, ..)| resource) {
        screen.blank()?;
        let file = if resource.name.is_some() { &*resource.file } else { "" };
        screen.row(&[Cell::new(&resource.to_string(), BOLD), Cell::plain("  "), Cell::new(file, DIM)])?;
        print_resource(screen, &columns, rows.map(|row| ShownRow::of(row, options)).collect(), options)?;
    }
    for foot in other_files(diff, options, str::to_owned).into_iter().chain(has_marks(diff).then(|| LEGEND.to_owned()))
    {
        screen.blank()?;
        screen.line(&foot, DIM)?;
    }
    Ok(())
}

fn print_resource(
    screen: &mut Screen,
    columns: &[String],
    rows: Vec<ShownRow>,
    options: DisplayOptions,
) -> io::Result<()> {
    let least_path_width = max_width(rows.iter().map(|row| &row.path)).min(PATH_ROOM);
    let total = |widths: &[usize]| widths.iter().map(|width| GAP + width).sum::<usize>();
    let mut widths = columns.iter().map(|name| width(name)).collect_vec();
    let (in_grid, listed): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| {
        let widened = widths.iter().zip(&row.texts).map(|(&so_far, text)| so_far.max(width(text))).collect_vec();
        let fits = !row.has_long_text() && screen.fits(INDENT + least_path_width + total(&widened));
        if fits {
            widths = widened;
        }
        fits
    });
    if !in_grid.is_empty() {
        let room = screen.width.map_or(MAX_ALIGNED, |screen_width| screen_width - INDENT - total(&widths));
        let path_width = max_width(in_grid.iter().map(|row| &row.path).filter(|path| width(path) <= room));
        print_grid_row(screen, "", path_width, columns, &widths, DIM)?;
        for row in &in_grid {
            let has_own_line = screen.width.is_some() && width(&row.path) > path_width;
            if has_own_line {
                screen.line(&format!("  {}", row.path), PLAIN)?;
            }
            print_grid_row(screen, if has_own_line { "" } else { &row.path }, path_width, &row.texts, &widths, VALUE)?;
        }
    }
    listed.iter().try_for_each(|row| print_listed(screen, columns, row, options))
}

fn print_grid_row(
    screen: &mut Screen,
    path: &str,
    path_width: usize,
    texts: &[String],
    widths: &[usize],
    style: Style,
) -> io::Result<()> {
    let mut cells = vec![Cell::plain("").width(INDENT), Cell::plain(path).width(path_width.max(width(path)) + GAP)];
    cells.extend(texts.iter().zip(widths).map(|(text, width)| Cell::new(text, style).width(width + GAP)));
    screen.row(&cells)
}

/// Prints a row's path, and below it each of its values once, with the directories that have it.
fn print_listed(screen: &mut Screen, columns: &[String], row: &ShownRow, options: DisplayOptions) -> io::Result<()> {
    screen.line(&format!("  {}", row.path), PLAIN)?;
    let mut holders = IndexMap::<&String, Vec<usize>>::new();
    for (column, text) in row.texts.iter().enumerate() {
        holders.entry(text).or_default().push(column);
    }
    let labels =
        holders.values().map(|holders| holders.iter().map(|&column| &columns[column]).join(", ")).collect_vec();
    let leaves_room =
        |label: &&String| screen.fits(2 * INDENT + width(label) + GAP + max_width(&row.texts).min(PATH_ROOM));
    let label_width = max_width(labels.iter().filter(leaves_room));
    for ((text, holders), label) in holders.iter().zip(&labels) {
        let (text, lines) = match changed_lines(row, holders[0], options) {
            Some((first, lines)) => (format!("as {}, but:{}", columns[first], marks(&row.cells[holders[0]])), lines),
            None if row.has_long_text() => (long_text_summary(row, holders[0]), Vec::new()),
            None => ((*text).clone(), Vec::new()),
        };
        let label_width = label_width.max(width(label)) + GAP;
        if screen.fits(2 * INDENT + label_width + width(&text)) {
            screen.row(&[Cell::plain("    "), Cell::new(label, DIM).width(label_width), Cell::new(&text, VALUE)])?;
        } else {
            screen.line(&format!("    {label}"), DIM)?;
            screen.line(&format!("      {text}"), VALUE)?;
        }
        lines.iter().try_for_each(|line| screen.line(&format!("      {line}"), VALUE))?;
    }
    Ok(())
}

/// A value in a row that has a text of several lines, where it is not told by its differences.
fn long_text_summary(row: &ShownRow, column: usize) -> String {
    match row.values[column].as_ref().filter(|value| has_several_lines(&value.real)).and_then(|value| value.real.text())
    {
        Some(text) => format!("({}){}", count(text.lines().count(), "line"), marks(&row.cells[column])),
        None => row.texts[column].clone(),
    }
}

/// For a text of several lines, the first column that has a value, and the lines in which this one differs from it.
fn changed_lines(row: &ShownRow, column: usize, options: DisplayOptions) -> Option<(usize, Vec<String>)> {
    let first = row.values.iter().position(Option::is_some).filter(|_| row.has_long_text())?;
    let (old, new) = (row.values[first].as_ref()?, row.values[column].as_ref()?);
    let rows = || Comparison::lines(Some(old), Some(new), options.detail).rows().into_iter().map(|(_, text)| text);
    (old.real != new.real).then(|| (first, rows().collect()))
}

/// Prints a table for each resource, as Markdown for a pull request.
pub fn matrix_markdown(screen: &mut Screen, diff: &UnitsDiff, options: DisplayOptions) -> io::Result<()> {
    let columns = column_names(diff, options).iter().map(|name| code(name)).collect_vec();
    let mut page = MarkdownPage::new(options, "");
    page.paragraph(&format!("Across {}: {}.", columns.join(", "), totals(diff)));
    if let Some(sentence) = other_files(diff, options, code) {
        page.paragraph(&sentence);
    }
    if has_marks(diff) {
        page.paragraph("`*` is a local override, `!` is pinned, and at `~` a change is withheld.");
    }
    let table_row = |row: &MatrixRow| {
        let shown = ShownRow::of(row, options);
        let cell = |(column, text): (usize, &String)| match changed_lines(&shown, column, options) {
            Some((first, lines)) => {
                let marks = marks(&shown.cells[column]);
                format!("as {}, but:{marks}<br>{}", columns[first], lines.iter().map(|line| code(line)).join("<br>"))
            }
            None => code(text),
        };
        let cells = std::iter::once(code(&shown.path)).chain(shown.texts.iter().enumerate().map(cell));
        TableRow { title: markdown_title(&row.0), cells: cells.collect() }
    };
    let columns = columns.iter().map(|name| name.replace('|', "\\|")).collect_vec();
    let headers = ["Field"].into_iter().chain(columns.iter().map(String::as_str)).collect_vec();
    page.tables(&headers, &diff.matrix.rows.iter().map(table_row).collect_vec(), MAX_PAGE_BYTES);
    page.print(screen)
}

fn markdown_title(resource: &ResourceRef) -> String {
    let file = if resource.name.is_some() { format!(" in {}", code(&resource.file)) } else { String::new() };
    format!("**{}**{file}", code(&resource.to_string()))
}

#[derive(Serialize)]
struct MatrixJson<'a> {
    version: u32,
    units: &'a [String],
    other_files: &'a [String],
    warnings: &'a [String],
    rows: Vec<RowJson<'a>>,
}

#[derive(Serialize)]
struct RowJson<'a> {
    resource: String,
    path: String,
    file: &'a str,
    cells: Vec<CellJson<'a>>,
}

#[derive(Serialize)]
struct CellJson<'a> {
    /// Null is a value, so the key is left out where the field is absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<Value>,
    protected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pin: Option<&'a Pin>,
    #[serde(skip_serializing_if = "Option::is_none")]
    withheld: Option<Reason>,
}

/// Prints the matrix as JSON.
pub fn matrix_json(screen: &mut Screen, diff: &UnitsDiff, options: DisplayOptions) -> io::Result<()> {
    let mut rows = Vec::new();
    for (resource, field_path, cells) in &diff.matrix.rows {
        let cells = cells.iter().map(|cell| {
            let mark = cell.mark.as_deref();
            CellJson {
                value: cell.value.as_ref().map(|value| options.value(resource, field_path, value)),
                protected: mark.is_some_and(|mark| mark.is_override || mark.pin.is_some()),
                pin: mark.and_then(|mark| mark.pin.as_deref()),
                withheld: mark.and_then(|mark| mark.withheld.as_ref()).map(|(_, reason)| *reason),
            }
        });
        let path = options.path(resource, field_path);
        rows.push(RowJson { resource: resource.to_string(), path, file: &resource.file, cells: cells.collect() });
    }
    let UnitsDiff { matrix, other_files, warnings } = diff;
    screen.json(&MatrixJson { version: JSON_VERSION, units: &matrix.columns, other_files, warnings, rows })
}
