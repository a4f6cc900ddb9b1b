//! The default output of blame: a table for each resource.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io;

use itertools::Itertools;

use super::blame_rows::{BlameRow, CommitColumns, origin_lines, print_title};
use super::columns::{cut_middle, max_width, width};
use super::options::{Detail, DisplayOptions};
use super::path_column::{INDENT, PrintedPath, heading_lengths};
use super::places::{FirstPlace, PlaceColumn, place_lines};
use super::screen::{BAD, COMMIT, Cell, DIM, OURS, Screen, VALUE};
use super::words::count;
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::resource::FieldPathPrinter;

/// How many of a resource's deletions are listed, unless all are asked for.
const RECENT_DELETIONS: usize = 3;
/// A blame of up to this many fields shows their values and commit summaries in full.
const FEW_FIELDS: usize = 3;
/// The columns that the flag, the date, the commit's id and the spaces between the cells take.
const FIXED_WIDTH: usize = 2 + 2 + 2 + 1 + 10 + 1 + 7;

/// Prints a blame as tables. With [`Detail::Full`], every deleted field is listed.
pub fn blame_table(screen: &mut Screen, blame: &Blame, options: DisplayOptions, detail: Detail) -> io::Result<()> {
    let tables = blame.resources.iter().map(|resource| Table { resource, fields: resource.fields.iter().collect() });
    print_tables(screen, blame, &tables.collect_vec(), options, detail)?;
    if blame.fields().any(|(resource, field)| !flag(resource, field).is_empty()) {
        screen.blank()?;
        screen.line("* local override   ! pinned", DIM)?;
    }
    Ok(())
}

/// The fields of one resource that a table lists.
pub struct Table<'a> {
    pub resource: &'a BlamedResource,
    pub fields: Vec<&'a BlamedField>,
}

/// Prints each table under its resource's title.
pub fn print_tables(
    screen: &mut Screen,
    blame: &Blame,
    tables: &[Table],
    options: DisplayOptions,
    detail: Detail,
) -> io::Result<()> {
    let fields = tables.iter().flat_map(|table| &table.fields);
    let authors = fields
        .dedup_by(|a, b| (a.chosen_in(), a.origin.source) == (b.chosen_in(), b.origin.source))
        .map(|field| CommitColumns::of(blame, field.chosen_in()).for_field(field).author);
    let printer = TablePrinter {
        blame,
        options,
        detail,
        author_width: max_width(authors),
        has_few_fields: blame.fields().nth(FEW_FIELDS).is_none(),
    };
    screen.print_in_parallel(tables, |screen, table| {
        if !std::ptr::eq(table, &tables[0]) {
            screen.blank()?;
        }
        printer.print(screen, table)
    })
}

/// What all tables of one output share.
struct TablePrinter<'a> {
    blame: &'a Blame,
    options: DisplayOptions<'a>,
    detail: Detail,
    author_width: usize,
    has_few_fields: bool,
}

/// A row with the text of its cells.
struct TableLine<'a> {
    row: BlameRow<'a>,
    path: PrintedPath,
    value: String,
    commit: CommitColumns<'a>,
}

impl<'a> TablePrinter<'a> {
    fn print(&self, screen: &mut Screen, table: &Table<'a>) -> io::Result<()> {
        let resource = table.resource;
        print_title(screen, self.options, resource)?;
        let (mut lines, mut deletions): (Vec<_>, Vec<_>) =
            self.lines(table).into_iter().partition(|line| line.row.field.value.is_some());
        let unlisted = self.keep_deletions_to_list(resource, &mut deletions);
        lines.extend(deletions);
        self.print_lines(screen, resource, &lines)?;
        if unlisted > 0 {
            screen.line(&format!("  … and {} (--deleted shows all)", count(unlisted, "earlier deletion")), DIM)?;
        }
        Ok(())
    }

    fn lines(&self, table: &Table<'a>) -> Vec<TableLine<'a>> {
        let mut printer = FieldPathPrinter::new(self.options.masking);
        let mut lines = Vec::with_capacity(table.fields.len());
        for row in BlameRow::all(table.fields.iter().copied()) {
            lines.push(TableLine {
                path: PrintedPath::of(&table.resource.resource_ref, row.field_path, &mut printer),
                value: row.value(self.options, &table.resource.resource_ref),
                commit: CommitColumns::of(self.blame, row.field.chosen_in()).for_field(row.field),
                row,
            });
        }
        lines
    }

    /// Sorts deletions, overrides first and then the newest, and drops the old ones. Returns how many it dropped.
    fn keep_deletions_to_list(&self, resource: &BlamedResource, deletions: &mut Vec<TableLine>) -> usize {
        deletions.sort_by_key(|line| {
            let is_committed = !line.commit.date.is_empty();
            (!is_override(resource, line.row.field), is_committed, Reverse(line.commit.date))
        });
        let total = deletions.len();
        if self.detail == Detail::Brief {
            let overrides = deletions.iter().filter(|line| is_override(resource, line.row.field)).count();
            deletions.truncate(overrides.max(RECENT_DELETIONS));
        }
        total - deletions.len()
    }

    fn print_lines(&self, screen: &mut Screen, resource: &BlamedResource, lines: &[TableLine]) -> io::Result<()> {
        let first_place = if self.has_few_fields { FirstPlace::BelowRow } else { FirstPlace::InColumn };
        let mut places = PlaceColumn::default();
        if first_place == FirstPlace::InColumn {
            let fields = lines.iter().map(|line| line.row.field).collect_vec();
            places = PlaceColumn::of(screen, self.options, &resource.resource_ref, &fields);
        }
        places.print_files(screen)?;
        let widths = Widths::of(lines, self.author_width, places.width(), screen.width);
        let paths = lines.iter().map(|line| &line.path).collect_vec();
        let path_room = if screen.width.is_some() { widths.path } else { usize::MAX };
        let mut last_heading = "";
        let mut last_origin = Vec::new();
        for (position, (line, heading_length)) in lines.iter().zip(heading_lengths(&paths, path_room)).enumerate() {
            let (heading, rest) = line.path.text.split_at(heading_length);
            if !heading.is_empty() && heading != last_heading {
                let room = screen.width.unwrap_or(0).saturating_sub(2);
                screen.line(&format!("  {}", cut_middle(heading, room)), DIM)?;
            }
            last_heading = heading;

            let path = if heading.is_empty() { Cow::from(rest) } else { [INDENT, rest].concat().into() };
            print_line(screen, line, flag(resource, line.row.field), &path, places.cell(position), &widths)?;
            if self.has_few_fields {
                self.print_what_was_cut(screen, resource, line, &widths)?;
            }

            let mut origin = place_lines(screen, self.options, &resource.resource_ref, line.row.field, first_place);
            // The items of a list all hide the same list, which is said once. Other places are given for each row.
            let has_own_places =
                line.row.field.places.as_ref().is_some_and(|places| {
                    first_place == FirstPlace::BelowRow || places.set_at.len() > 1 || places.varies
                });
            origin.extend(origin_lines(self.blame, self.options, resource, line.row.field));
            if has_own_places || origin != last_origin {
                for text in &origin {
                    screen.row(&[Cell::new(text, DIM).width(screen.width)])?;
                }
            }
            last_origin = origin;
        }
        Ok(())
    }

    /// Prints the whole value and the whole commit summary below a row that had no room for them.
    fn print_what_was_cut(
        &self,
        screen: &mut Screen,
        resource: &BlamedResource,
        line: &TableLine,
        widths: &Widths,
    ) -> io::Result<()> {
        let value = line.row.field.value.as_ref();
        let value = value.map(|value| self.options.value(&resource.resource_ref, line.row.field_path, value));
        let text = value.as_ref().and_then(|value| value.text()).unwrap_or("");
        if text.trim_end().contains('\n') || screen.width.is_some() && width(text) > widths.value {
            for text_line in text.lines() {
                screen.row(&[Cell::new("    │ ", DIM), Cell::new(text_line, VALUE)])?;
            }
        }
        let CommitColumns { id, summary, .. } = &line.commit;
        if !summary.is_empty() && widths.summary.is_some_and(|room| room < width(summary) + 2) {
            screen.line(&format!("    {id}: {summary}"), DIM)?;
        }
        Ok(())
    }
}

fn is_override(resource: &BlamedResource, field: &BlamedField) -> bool {
    resource.has_base() && field.is_protected()
}

/// The mark in the first column.
fn flag(resource: &BlamedResource, field: &BlamedField) -> &'static str {
    match field.pin {
        Some(_) => "!",
        None if is_override(resource, field) => "*",
        None => "",
    }
}

/// The widths of a table's columns.
struct Widths {
    path: usize,
    value: usize,
    /// With the spaces after it. It is 0 if the table does not say where its fields are set.
    place: usize,
    author: usize,
    /// `None` if the screen has no limit.
    summary: Option<usize>,
}

impl Widths {
    /// The path and the value get what they need if that fits. Otherwise the value gets two fifths of their room.
    fn of(lines: &[TableLine], author: usize, place: usize, screen_width: Option<usize>) -> Widths {
        let path = max_width(lines.iter().map(|line| &line.path.text));
        let value = max_width(lines.iter().map(|line| &line.value));
        let Some(screen_width) = screen_width else {
            return Widths { path: path.min(72), value: value.min(40), place, author, summary: None };
        };
        let author = author.min(if screen_width < 100 { 11 } else { 16 });
        let room = screen_width.saturating_sub(FIXED_WIDTH + place + author).max(24);
        let path_and_value = if screen_width < 110 + place { room } else { room * 4 / 5 };
        let path = path.min(path_and_value - value.min(path_and_value * 2 / 5));
        let value = value.min(path_and_value - path);
        Widths { path, value, place, author, summary: Some(room - path - value) }
    }

    /// Whether there is room for enough of a commit's summary to be of use.
    fn has_summary(&self) -> bool {
        self.summary.is_none_or(|room| room >= 14)
    }
}

fn print_line(
    screen: &mut Screen,
    line: &TableLine,
    flag: &str,
    path: &str,
    place: &str,
    widths: &Widths,
) -> io::Result<()> {
    let path_and_value = widths.path + widths.value;
    let (mut path, mut value) = (Cow::from(path), Cow::from(&line.value));
    let mut path_width = widths.path;
    if screen.width.is_some() {
        // A long path or value takes the room that the other leaves.
        let path_room = widths.path.max(path_and_value.saturating_sub(width(&value)));
        path = cut_middle(&path, path_room).into_owned().into();
        value = cut_middle(&line.value, path_and_value - width(&path));
        path_width = widths.path.min(path_and_value.saturating_sub(width(&value)));
    }
    let path_width = path_width.max(width(&path));
    let value_width = path_and_value.saturating_sub(path_width).max(width(&value));
    let value_style = if line.row.field.value.is_some() { VALUE } else { BAD };
    let summary = if widths.has_summary() { line.commit.summary } else { "" };
    screen.row(&[
        Cell::new(flag, OURS).width(2),
        Cell::plain(&path).width(path_width + 2),
        Cell::new(&value, value_style).width(value_width + 2),
        Cell::new(place, DIM).width(widths.place),
        Cell::plain(line.commit.author).width(widths.author),
        Cell::plain(" "),
        Cell::new(line.commit.date, DIM).width(11),
        Cell::new(&line.commit.id, COMMIT).width(9),
        Cell::new(summary, DIM).width(widths.summary.map(|room| room.saturating_sub(2))),
    ])
}
