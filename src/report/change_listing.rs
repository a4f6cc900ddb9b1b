//! A list of paths under their resources, each with a sign and a note.

use std::io;

use super::changes::describe_place;
use super::columns::width;
use super::options::{DisplayOptions, ResourceTitle};
use super::screen::{BOLD, Cell, DIM, PLAIN, Screen, VALUE};
use crate::merge::Change;
use crate::resource::ResourceRef;

/// A longer path does not push the notes of the other rows to the right.
const MAX_ALIGNED_PATH: usize = 48;
/// The indentation, the sign and the spaces around a path.
const AROUND_PATH: usize = 8;

/// Rows such as `~ spec.replicas  2 → 3`, grouped by resource. A note is never cut: a long one goes below its path.
#[derive(Default)]
pub struct ChangeListing {
    groups: Vec<ResourceRows>,
}

struct ResourceRows {
    /// It is `None` for rows that many resources have alike.
    resource: Option<ResourceRef>,
    rows: Vec<Row>,
}

struct Row {
    sign: char,
    path: String,
    note: String,
}

impl ChangeListing {
    /// Adds a row. The resource's file is named from the repository's root.
    pub fn add(&mut self, resource: &ResourceRef, sign: char, path: String, note: String) {
        self.add_row(Some(resource), Row { sign, path, note });
    }

    /// Adds a row that many resources have alike.
    pub fn add_for_many(&mut self, sign: char, path: String, note: String) {
        self.add_row(None, Row { sign, path, note });
    }

    fn add_row(&mut self, resource: Option<&ResourceRef>, row: Row) {
        match self.groups.last_mut() {
            Some(group) if group.resource.as_ref() == resource => group.rows.push(row),
            _ => self.groups.push(ResourceRows { resource: resource.cloned(), rows: vec![row] }),
        }
    }

    /// Adds a row for a change whose files are named from `dir`.
    pub fn add_change(&mut self, options: DisplayOptions, dir: &str, change: &Change, sign: char, note: String) {
        self.add(&change.resource_ref().within(dir), sign, describe_place(options, change), note);
    }

    /// Whether no row has been added.
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// Prints the heading and the rows, or `(none)`.
    pub fn print(&self, screen: &mut Screen, options: DisplayOptions, heading: &str) -> io::Result<()> {
        screen.line(heading, BOLD)?;
        if self.is_empty() {
            screen.line("  (none)", DIM)?;
        }
        for group in &self.groups {
            let title = match &group.resource {
                Some(resource) => options.title(resource),
                None => ResourceTitle { name: "In many resources".to_owned(), file: String::new() },
            };
            screen.row(&[
                Cell::plain("  "),
                Cell::plain(&title.name),
                Cell::plain("  "),
                Cell::new(&title.file, DIM),
            ])?;
            print_rows(screen, &group.rows)?;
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

fn print_rows(screen: &mut Screen, rows: &[Row]) -> io::Result<()> {
    let path_widths = rows.iter().map(|row| width(&row.path));
    let aligned_width = path_widths.filter(|&columns| columns <= MAX_ALIGNED_PATH).max().unwrap_or(0);
    for Row { sign, path, note } in rows {
        let start = format!("    {sign} {path}");
        let note_column = aligned_width.max(width(path)) + AROUND_PATH;
        if note.is_empty() || screen.fits(note_column + width(note)) {
            screen.row(&[Cell::plain(&start).width(note_column), Cell::new(note, VALUE)])?;
        } else {
            screen.line(&start, PLAIN)?;
            screen.row(&[Cell::plain("").width(AROUND_PATH), Cell::new(note, VALUE)])?;
        }
    }
    Ok(())
}
