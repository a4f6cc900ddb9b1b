//! Lays out the rows of one table of blame. Where there is room, a commit stands beside its rows:
//!
//! ```text
//!   image.repository  web  Ada 2025-01-01 1a2b3c4  Add the shop
//!   image.tag         1.0  │
//! ```
//!
//! Otherwise it gets a line above them, so that its subject is not cut:
//!
//! ```text
//!   1a2b3c4 2025-01-01 Ada  Add the shop
//!     image.repository  web
//!     image.tag         1.0
//! ```
//!
//! In a pipe every row names its commit, so that a row makes sense when `grep` has picked it out.

use std::borrow::Cow;
use std::io;

use anstyle::Style;
use rustc_hash::FxHashSet;

use super::blame_rows::{CommitColumns, print_commit};
use super::columns::{cut_middle, width};
use super::screen::{COMMIT, Cell, DIM, OURS, Reader, Screen, VALUE};

/// The columns that the date, the commit's id and the spaces before them take.
const DATE_AND_ID_WIDTH: usize = 1 + 10 + 1 + 7;
/// The spaces between two columns.
const GAP: usize = 2;
/// Commits stand beside the rows only if that leaves paths and values this many columns, or all that they need.
const AMPLE_ROOM: usize = 90;
/// Paths and values get this many columns on any screen.
const LEAST_ROOM: usize = 24;
/// What stands before each line of a text of several lines.
const TEXT_MARGIN: &str = "  │ ";

/// The widths of a table's columns.
#[derive(Clone, Copy)]
pub struct Widths {
    pub path: usize,
    pub value: usize,
    /// With the spaces after it. It is 0 if the table does not say where its fields are set.
    pub place: usize,
    pub author: usize,
    pub subject: usize,
}

impl Widths {
    /// Widens the values' column until a line of a text fits across it and the paths'.
    pub fn make_room_for_text(&mut self, text_width: usize) {
        self.value = self.value.max((width(TEXT_MARGIN) + text_width).saturating_sub(self.path + GAP));
    }
}

/// Where a table gives a commit's subject.
#[derive(Clone, Copy, PartialEq)]
enum SubjectPlace {
    BesideRows,
    AboveRows,
}

/// The cells of one row.
pub struct RowCells<'r> {
    pub flag: &'r str,
    pub path: &'r str,
    pub value: &'r str,
    pub value_style: Style,
    pub place: &'r str,
}

/// Prints the rows of one table, in runs that share a commit.
pub struct RowWriter<'s> {
    pub screen: &'s mut Screen,
    pub widths: Widths,
    subject_place: SubjectPlace,
    /// The id and the author of the current run.
    run: Option<(String, String)>,
    is_first_of_run: bool,
    /// The commits whose subjects this table has given in full.
    named: FxHashSet<String>,
}

impl<'s> RowWriter<'s> {
    /// A writer for rows whose widest cells have the `needed` widths.
    pub fn new(screen: &'s mut Screen, needed: Widths) -> RowWriter<'s> {
        let (widths, subject_place) = match screen.width {
            Some(columns) => fit(needed, columns, screen.reader),
            None => {
                (Widths { path: needed.path.min(72), value: needed.value.min(40), ..needed }, SubjectPlace::BesideRows)
            }
        };
        RowWriter { screen, widths, subject_place, run: None, is_first_of_run: true, named: FxHashSet::default() }
    }

    /// Says which commit the next row has. Call it before that row's heading.
    pub fn turn_to(&mut self, commit: &CommitColumns) -> io::Result<()> {
        let repeats_all = self.subject_place == SubjectPlace::BesideRows && self.screen.reader == Reader::Program;
        if repeats_all || self.run.as_ref().is_some_and(|(id, author)| *id == commit.id && author == commit.author) {
            return Ok(());
        }
        self.run = Some((commit.id.clone(), commit.author.to_owned()));
        self.is_first_of_run = true;
        if self.subject_place == SubjectPlace::BesideRows {
            return Ok(());
        }
        if self.named.insert(commit.id.clone()) {
            return print_commit(self.screen, commit);
        }
        // The table has given the whole subject before, so one line is enough now.
        let byline = commit.byline();
        let room = self.screen.width.map(|columns| columns.saturating_sub(2 + width(&commit.id) + width(&byline)));
        self.screen.row(&[
            Cell::plain("  "),
            Cell::new(&commit.id, COMMIT),
            Cell::new(&byline, DIM),
            Cell::plain(commit.summary).width(room),
        ])
    }

    /// Prints the start that the paths of the next rows share.
    pub fn path_heading(&mut self, heading: &str) -> io::Result<()> {
        let room = self.screen.width.unwrap_or(usize::MAX).saturating_sub(self.indent());
        self.screen.row(&[Cell::plain("").width(self.indent()), Cell::new(&cut_middle(heading, room), DIM)])
    }

    /// Prints a line that says more about the row above it. The text brings its own indentation.
    pub fn note(&mut self, text: &str) -> io::Result<()> {
        self.screen.row(&[Cell::new(text, DIM).width(self.screen.width)])
    }

    /// Prints a field.
    pub fn row(&mut self, cells: RowCells, commit: &CommitColumns) -> io::Result<()> {
        let widths = self.widths;
        let path_and_value = widths.path + widths.value;
        let (mut path, mut value) = (Cow::from(cells.path), Cow::from(cells.value));
        if self.screen.width.is_some() {
            // A key that is too long for its column takes the room that its value leaves.
            path = cut_middle(cells.path, widths.path.max(path_and_value.saturating_sub(width(&value))));
            value = cut_middle(cells.value, path_and_value.saturating_sub(widths.path.max(width(&path))));
        }
        let path_width = widths.path.max(width(&path));
        let value_width = path_and_value.saturating_sub(path_width).max(width(&value));
        let start = [
            Cell::new(cells.flag, OURS).width(self.indent()),
            Cell::plain(&path).width(path_width + GAP),
            Cell::new(&value, cells.value_style).width(value_width + GAP),
            Cell::new(cells.place, DIM).width(widths.place),
        ];
        self.finish_row(start, commit)
    }

    /// The columns that a line of a text has before its commit.
    pub fn text_room(&self) -> usize {
        (self.widths.path + GAP + self.widths.value).saturating_sub(width(TEXT_MARGIN))
    }

    /// Prints one line of a text, uncut. It has a commit if the text is blamed by line.
    pub fn text_line(&mut self, text: &str, commit: Option<&CommitColumns>) -> io::Result<()> {
        let (indent, margin) = (Cell::plain("").width(self.indent()), Cell::new(TEXT_MARGIN, DIM));
        let Some(commit) = commit else { return self.screen.row(&[indent, margin, Cell::new(text, VALUE)]) };
        let text = Cell::new(text, VALUE).width(self.text_room().max(width(text)) + GAP);
        self.finish_row([indent, margin, text, Cell::plain("").width(self.widths.place)], commit)
    }

    fn finish_row(&mut self, start: [Cell; 4], commit: &CommitColumns) -> io::Result<()> {
        let is_first_of_run = std::mem::take(&mut self.is_first_of_run);
        let [first, second, third, fourth] = start;
        let subject = match (self.subject_place, self.screen.reader) {
            (SubjectPlace::AboveRows, Reader::Person) => return self.screen.row(&[first, second, third, fourth]),
            (SubjectPlace::AboveRows, Reader::Program) => "",
            (SubjectPlace::BesideRows, Reader::Person) if !is_first_of_run => {
                return self.screen.row(&[first, second, third, fourth, Cell::new("│", DIM)]);
            }
            (SubjectPlace::BesideRows, _) => commit.summary,
        };
        self.screen.row(&[
            first,
            second,
            third,
            fourth,
            Cell::plain(commit.author).width(self.widths.author),
            Cell::plain(" "),
            Cell::new(commit.date, DIM).width(11),
            Cell::new(&commit.id, COMMIT).width(9),
            Cell::plain(subject),
        ])
    }

    fn indent(&self) -> usize {
        self.subject_place.indent()
    }
}

impl SubjectPlace {
    /// The columns before a row's path, of which the first has its flag.
    fn indent(self) -> usize {
        match self {
            SubjectPlace::BesideRows => 2,
            SubjectPlace::AboveRows => 4,
        }
    }
}

/// The most columns that an author's name gets on a screen of so many.
pub fn author_room(columns: usize) -> usize {
    if columns < 100 { 11 } else { 16 }
}

/// Shares out a screen's columns. Paths and values get what they need if that fits, and else values get up to half.
fn fit(needed: Widths, columns: usize, reader: Reader) -> (Widths, SubjectPlace) {
    let author = needed.author.min(author_room(columns));
    let room_without = |subject_place: SubjectPlace, commit_width: usize| {
        columns.saturating_sub(subject_place.indent() + GAP + needed.place + commit_width)
    };
    let commit_width = GAP + author + DATE_AND_ID_WIDTH;
    let room_beside = room_without(SubjectPlace::BesideRows, commit_width + GAP + needed.subject);
    let (subject_place, room) = if room_beside >= AMPLE_ROOM.min(needed.path + needed.value) {
        (SubjectPlace::BesideRows, room_beside)
    } else {
        let commit_width = if reader == Reader::Program { commit_width } else { 0 };
        (SubjectPlace::AboveRows, room_without(SubjectPlace::AboveRows, commit_width))
    };
    let room = room.max(LEAST_ROOM);
    let path = needed.path.min(room - needed.value.min(room / 2));
    (Widths { path, value: needed.value.min(room - path), author, ..needed }, subject_place)
}
