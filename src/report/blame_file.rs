//! `git config-blame -o file`: a file as it is written, with the blame of each line's fields beside it.

use std::io;

use indexmap::IndexSet;
use itertools::Itertools;

use super::blame_layout::author_room;
use super::blame_rows::{CommitColumns, FLAGS_LEGEND, flag, print_commit};
use super::columns::{max_width, width};
use super::options::{Detail, DisplayOptions};
use super::screen::{BOLD, COMMIT, Cell, DIM, OURS, PLAIN, Reader, Screen};
use crate::base::Oid;
use crate::blame::{AnnotatedFile, Blame, FieldOnLine};

/// The columns of the flag, of the id with its mark, and of the date, each with the space after it.
const FLAG_WIDTH: usize = 2;
const ID_WIDTH: usize = 9;
const DATE_WIDTH: usize = 11;
/// The file's text keeps this many columns, or all that it needs, before subjects get any.
const TEXT_ROOM: usize = 60;
/// A narrower column of subjects is of no use.
const LEAST_SUBJECT_ROOM: usize = 16;
/// The mark of a line whose fields have several commits.
const SEVERAL_COMMITS: &str = "+";

/// Which lines of a file are printed.
#[derive(Clone, Copy, PartialEq)]
pub enum LineChoice {
    All,
    /// Those from the first blamed field to the last.
    AroundFields,
}

/// Prints each file's lines, under its name unless it is the `scope`. With [`Detail::Full`], the fields of a line that has
/// several commits are listed below it.
pub fn blame_file(
    screen: &mut Screen,
    blame: &Blame,
    files: &[AnnotatedFile],
    scope: &str,
    choice: LineChoice,
    options: DisplayOptions,
) -> io::Result<()> {
    let mut printer = FilePrinter { blame, options, unexplained: IndexSet::new(), legends: IndexSet::new() };
    for (position, file) in files.iter().enumerate() {
        if position > 0 {
            screen.blank()?;
        }
        if file.path != scope {
            screen.line(&options.repo.relative_path(&file.path), BOLD)?;
        }
        printer.print(screen, file, choice)?;
    }
    // A program gets one line for each of the file's, and no more.
    if screen.reader == Reader::Person { printer.print_foot(screen) } else { Ok(()) }
}

struct FilePrinter<'a> {
    blame: &'a Blame,
    options: DisplayOptions<'a>,
    /// The commits whose subjects had no room beside their lines.
    unexplained: IndexSet<Oid>,
    /// What the marks that were printed mean.
    legends: IndexSet<&'static str>,
}

/// The widths of the columns before a file's text.
struct Margin {
    author: usize,
    /// With the spaces after it. It is 0 if there is no such column.
    subject: usize,
    number: usize,
}

impl<'a> FilePrinter<'a> {
    fn commit(&self, on_line: &FieldOnLine) -> CommitColumns<'a> {
        CommitColumns::of(self.blame, on_line.commit).for_field(on_line.field)
    }

    fn print(&mut self, screen: &mut Screen, file: &AnnotatedFile, choice: LineChoice) -> io::Result<()> {
        let texts = self.options.masking.file_lines(file.file, &file.path);
        let mut lines = texts.iter().zip(&file.lines).zip(1usize..).collect_vec();
        if choice == LineChoice::AroundFields {
            lines.truncate(file.lines.iter().rposition(|fields| !fields.is_empty()).map_or(0, |last| last + 1));
            lines.drain(..lines.iter().take_while(|((_, fields), _)| fields.is_empty()).count());
        }
        let margin = self.margin(screen, file, &texts);
        let mut last_commit = None;
        for ((text, fields), number) in lines {
            let number = format!("{number:>width$}) ", width = margin.number);
            let Some(latest) = fields.first() else {
                let empty = FLAG_WIDTH + ID_WIDTH + margin.author + 1 + DATE_WIDTH + margin.subject;
                screen.row_with_text(&[Cell::plain("").width(empty), Cell::new(&number, DIM)], text, PLAIN)?;
                continue;
            };
            let commit = self.commit(latest);
            let has_several = fields.iter().any(|other| other.commit != latest.commit);
            let id = format!("{}{}", commit.id, if has_several { SEVERAL_COMMITS } else { "" });
            let mut flags = fields.iter().map(|own| flag(own.resource, own.field));
            let flag = flags.find(|flag| !flag.is_empty()).unwrap_or("");
            let starts_run = last_commit.replace(latest.commit) != Some(latest.commit);
            let subject = if starts_run && margin.subject > 0 { commit.summary } else { "" };
            let cells = [
                Cell::new(flag, OURS).width(FLAG_WIDTH),
                Cell::new(&id, COMMIT).width(ID_WIDTH),
                Cell::plain(commit.author).width(margin.author),
                Cell::plain(" "),
                Cell::new(commit.date, DIM).width(DATE_WIDTH),
                Cell::new(subject, DIM).width(margin.subject.saturating_sub(1)),
                Cell::plain(if margin.subject > 0 { " " } else { "" }),
                Cell::new(&number, DIM),
            ];
            screen.row_with_text(&cells, text, PLAIN)?;

            if !commit.summary.is_empty() && width(commit.summary) >= margin.subject {
                self.unexplained.insert(latest.commit);
            }
            if !flag.is_empty() {
                self.legends.insert(FLAGS_LEGEND);
            }
            if has_several && self.options.detail == Detail::Full {
                self.print_fields(screen, fields)?;
            } else if has_several {
                self.legends.insert("+ other fields on the line have earlier commits; --verbose lists them");
            }
        }
        Ok(())
    }

    fn margin(&self, screen: &Screen, file: &AnnotatedFile, texts: &[String]) -> Margin {
        let commits = file.lines.iter().filter_map(|fields| Some(self.commit(fields.first()?))).collect_vec();
        let author = max_width(commits.iter().map(|commit| commit.author));
        let number = texts.len().to_string().len();
        let Some(columns) = screen.width else { return Margin { author, subject: 0, number } };
        let author = author.min(author_room(columns));
        let taken = FLAG_WIDTH + ID_WIDTH + author + 1 + DATE_WIDTH + number + 2 + max_width(texts).min(TEXT_ROOM);
        let (room, needed) =
            (columns.saturating_sub(taken), max_width(commits.iter().map(|commit| commit.summary)) + 1);
        Margin { author, subject: if room >= needed.min(LEAST_SUBJECT_ROOM) { room.min(needed) } else { 0 }, number }
    }

    fn print_fields(&self, screen: &mut Screen, fields: &[FieldOnLine]) -> io::Result<()> {
        for on_line in fields {
            let path = self.options.path(&on_line.resource.resource_ref, &on_line.field.field_path);
            let commit = self.commit(on_line);
            screen.line(&format!("      ← {path}: {}{}{}", commit.id, commit.byline(), commit.summary), DIM)?;
        }
        Ok(())
    }

    /// Prints the subjects that were cut or left out, the latest first, and what the marks mean.
    fn print_foot(&self, screen: &mut Screen) -> io::Result<()> {
        if !self.unexplained.is_empty() {
            screen.blank()?;
        }
        for &commit in self.unexplained.iter().sorted_by_key(|&&commit| self.blame.time_of(commit)).rev() {
            print_commit(screen, &CommitColumns::of(self.blame, commit))?;
        }
        if !self.legends.is_empty() {
            screen.blank()?;
        }
        self.legends.iter().try_for_each(|legend| screen.line(legend, DIM))
    }
}
