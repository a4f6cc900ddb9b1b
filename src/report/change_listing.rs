//! A list of paths under their resources, each with a sign and a note.

use std::io;

use indexmap::IndexMap;
use itertools::Itertools;

use super::changes::{ListedChange, change_kind, describe_place};
use super::columns::{max_width, width};
use super::folding::{Folded, fold, take_shared};
use super::options::{DisplayOptions, ResourceTitle};
use super::row_note::{RowNote, StackedLine};
use super::screen::{BOLD, Cell, DIM, PLAIN, Screen, VALUE};
use super::words::{WHOLE_RESOURCE, sign};
use crate::merge::Change;
use crate::resource::ResourceRef;

/// A longer path does not push the notes of the other rows to the right.
const MAX_ALIGNED_PATH: usize = 48;
/// The indentation, the sign and the spaces around a path.
const AROUND_PATH: usize = 8;
/// Values that take more columns than this are stacked, however wide the terminal is, since that lines them up.
const MAX_INLINE_VALUES: usize = 100;
/// The heading of a shared change names up to this many of its resources, as far as they fit.
const MAX_NAMED_RESOURCES: usize = 3;

/// Rows such as `~ spec.replicas  2 → 3`, grouped by resource. A note is never cut: a long one goes below its path.
#[derive(Default)]
pub struct ChangeListing {
    /// The rows that many resources have alike, by those resources.
    shared: IndexMap<Vec<ResourceRef>, Vec<Row>>,
    by_resource: IndexMap<ResourceRef, Vec<Row>>,
    has_folded_rows: bool,
}

/// One path of a listing.
pub struct Row {
    pub sign: char,
    pub path: String,
    pub note: RowNote,
    /// What follows the values, such as `(pinned)`, or nothing.
    pub remark: String,
}

impl ChangeListing {
    /// A listing of what the changes do. Their files are named from `dir`.
    pub fn of<'c>(options: DisplayOptions, dir: &str, changes: impl IntoIterator<Item = &'c Change>) -> ChangeListing {
        let mut listing = ChangeListing::default();
        listing.add_changes(options, dir, changes.into_iter().map(ListedChange::plain).collect(), RowNote::effect);
        listing
    }

    /// Adds a row whose note is one line. The resource's file is named from the repository's root.
    pub fn add(&mut self, resource: &ResourceRef, sign: char, path: String, note: String) {
        self.add_row(resource.clone(), Row { sign, path, note: RowNote::plain(note), remark: String::new() });
    }

    /// Adds a row. The resource's file is named from the repository's root.
    pub fn add_row(&mut self, resource: ResourceRef, row: Row) {
        self.by_resource.entry(resource).or_default().push(row);
    }

    /// Adds the changes, and folds them unless the detail is full. Their files are named from `dir`.
    pub fn add_changes(
        &mut self,
        options: DisplayOptions,
        dir: &str,
        mut changes: Vec<ListedChange>,
        note_of: fn(DisplayOptions, &Change) -> RowNote,
    ) {
        let resource_of = |listed: &ListedChange| listed.change.resource_ref().within(dir);
        let row_of = |ListedChange { change, reason }: &ListedChange| Row {
            sign: sign(change_kind(change)),
            path: describe_place(options, change),
            note: note_of(options, change),
            remark: reason.clone().unwrap_or_default(),
        };
        for alike in take_shared(options, &mut changes) {
            self.has_folded_rows = true;
            self.shared.entry(alike.iter().map(resource_of).collect()).or_default().extend(alike.first().map(row_of));
        }
        for folded in fold(options, changes) {
            match folded {
                Folded::Single(listed) => self.add_row(resource_of(&listed), row_of(&listed)),
                Folded::Items { first, path } => {
                    self.has_folded_rows = true;
                    self.add_row(resource_of(&first), Row { path, ..row_of(&first) });
                }
                Folded::Schema { first, path, totals } => {
                    self.has_folded_rows = true;
                    let (note, remark) = (RowNote::plain(totals), first.reason.clone().unwrap_or_default());
                    self.add_row(resource_of(&first), Row { sign: '~', path, note, remark });
                }
            }
        }
    }

    /// Whether no row has been added.
    pub fn is_empty(&self) -> bool {
        self.shared.is_empty() && self.by_resource.is_empty()
    }

    /// Prints the heading and the rows, or `(none)`.
    pub fn print(&self, screen: &mut Screen, options: DisplayOptions, heading: &str) -> io::Result<()> {
        screen.line(heading, BOLD)?;
        if self.is_empty() {
            screen.line("  (none)", DIM)?;
        }
        self.print_body(screen, options)
    }

    /// Prints the rows under their resources, with no heading.
    pub fn print_body(&self, screen: &mut Screen, options: DisplayOptions) -> io::Result<()> {
        for (resources, rows) in &self.shared {
            let title = shared_title(screen, options, resources);
            print_title(screen, &title)?;
            print_rows(screen, rows)?;
        }
        for (resource, rows) in &self.by_resource {
            let title = options.title(resource);
            if !print_on_title_line(screen, &title, rows)? {
                print_title(screen, &title)?;
                print_rows(screen, rows)?;
            }
        }
        if self.has_folded_rows {
            screen.line("  Some changes are folded; --verbose lists each.", DIM)?;
        }
        Ok(())
    }

    /// Prints a blank line and the listing, unless it is empty.
    pub fn print_if_any(&self, screen: &mut Screen, options: DisplayOptions, heading: &str) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        screen.blank()?;
        self.print(screen, options, heading)
    }
}

/// For example, `In 9 resources` and `Service/web, Service/db, Deployment/web, …`.
fn shared_title(screen: &Screen, options: DisplayOptions, resources: &[ResourceRef]) -> ResourceTitle {
    // The variants of one object have the same name, and are told apart by their files.
    let is_one_object = resources.iter().map(|own| own.name.as_ref().map(|name| (&name.kind, &name.name))).all_equal();
    let short_name = |resource: &ResourceRef| match &resource.name {
        Some(name) if !is_one_object || resource.file.is_empty() => format!("{}/{}", name.kind, name.name),
        _ => options.repo.relative_path(&resource.file),
    };
    let names = resources.iter().map(short_name).unique().take(MAX_NAMED_RESOURCES + 1).collect_vec();
    let first_names = |count: usize| {
        let further = (count < names.len()).then_some("…");
        names.iter().take(count).map(String::as_str).chain(further).join(", ")
    };
    let name = format!("In {} resources", resources.len());
    let fitting =
        (2..=MAX_NAMED_RESOURCES).rev().map(first_names).find(|text| screen.fits(width(&name) + width(text) + 4));
    ResourceTitle { name, file: fitting.unwrap_or_else(|| first_names(1)) }
}

fn print_title(screen: &mut Screen, ResourceTitle { name, file }: &ResourceTitle) -> io::Result<()> {
    if file.is_empty() || screen.fits(width(name) + width(file) + 4) {
        return screen.row(&[Cell::plain("  "), Cell::plain(name), Cell::plain("  "), Cell::new(file, DIM)]);
    }
    screen.line(&format!("  {name}"), PLAIN)?;
    screen.line(&format!("  {file}"), DIM)
}

/// Prints a resource that came or went whole with its sign before its name. It says whether the rows were that.
fn print_on_title_line(screen: &mut Screen, title: &ResourceTitle, rows: &[Row]) -> io::Result<bool> {
    let [Row { sign: sign @ ('+' | '-'), path, note: RowNote { inline: Some(note), .. }, remark }] = rows else {
        return Ok(false);
    };
    if path != WHOLE_RESOURCE {
        return Ok(false);
    }
    let name = format!("  {sign} {}  ", title.name);
    let file = if title.file.is_empty() { String::new() } else { format!("{}  ", title.file) };
    let note = with_remark(note, remark);
    if screen.fits(width(&name) + width(&file) + width(&note)) {
        screen.row(&[Cell::plain(&name), Cell::new(&file, DIM), Cell::new(&note, VALUE)])?;
    } else {
        screen.line(&name, PLAIN)?;
        screen.row(&[Cell::plain("").width(AROUND_PATH), Cell::new(&file, DIM), Cell::new(&note, VALUE)])?;
    }
    Ok(true)
}

fn with_remark(text: &str, remark: &str) -> String {
    [text, remark].iter().filter(|part| !part.is_empty()).join("  ")
}

fn print_rows(screen: &mut Screen, rows: &[Row]) -> io::Result<()> {
    let path_widths = rows.iter().map(|row| width(&row.path));
    let aligned_width = path_widths.filter(|&columns| columns <= MAX_ALIGNED_PATH).max().unwrap_or(0);
    for Row { sign, path, note, remark } in rows {
        let start = format!("    {sign} {path}");
        let is_short = |inline: &&String| {
            let fits_below = screen.fits(AROUND_PATH + width(&with_remark(inline, remark)));
            note.stacked.is_empty() || width(inline) <= MAX_INLINE_VALUES && fits_below
        };
        let inline = note.inline.as_ref().filter(is_short);
        let beside_path = with_remark(inline.map_or("", String::as_str), remark);
        // A note gives up its place in the column before it gives up its line.
        let columns = [aligned_width.max(width(path)), width(path)].map(|path_width| path_width + AROUND_PATH);
        match columns.into_iter().find(|column| beside_path.is_empty() || screen.fits(column + width(&beside_path))) {
            Some(column) => screen.row(&[Cell::plain(&start).width(column), Cell::new(&beside_path, VALUE)])?,
            None => {
                screen.line(&start, PLAIN)?;
                screen.row(&[Cell::plain("").width(AROUND_PATH), Cell::new(&beside_path, VALUE)])?;
            }
        }
        if inline.is_none() {
            print_stacked(screen, &note.stacked)?;
        }
    }
    Ok(())
}

fn print_stacked(screen: &mut Screen, lines: &[StackedLine]) -> io::Result<()> {
    let label_width = match max_width(lines.iter().map(|line| line.label)) {
        0 => 0,
        widest => widest + 2,
    };
    for StackedLine { label, text, style } in lines {
        let label = Cell::new(label, DIM).width(label_width);
        screen.row(&[Cell::plain("").width(AROUND_PATH), label, Cell::new(text, *style)])?;
    }
    Ok(())
}
