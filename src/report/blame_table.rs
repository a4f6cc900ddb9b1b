//! The default output of blame: a table for each resource.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io;

use itertools::Itertools;
use rayon::prelude::*;

use super::blame_layout::{RowCells, RowWriter, Widths};
use super::blame_rows::{BlameRow, CommitColumns, FLAGS_LEGEND, flag, is_override, origin_lines, print_title};
use super::blame_schemas::rows_with_schemas_folded;
use super::columns::{cut_end, max_width, width};
use super::comparison::Comparison;
use super::digests::Digests;
use super::options::{Detail, DisplayOptions};
use super::path_column::{INDENT, PrintedPath, heading_lengths};
use super::places::{FirstPlace, PlaceColumn, place_lines};
use super::screen::{BAD, DIM, Screen, VALUE};
use super::words::count;
use crate::base::Oid;
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::resource::FieldPathPrinter;

/// How many of a resource's deletions are listed, unless all are asked for.
const RECENT_DELETIONS: usize = 3;
/// A blame of up to this many fields shows their values in full.
const FEW_FIELDS: usize = 3;
/// In a long table, a text whose lines have more runs than this is one row, unless all are asked for.
const MOST_RUNS: usize = 12;

/// How much the tables list.
#[derive(Clone, Copy)]
pub struct TableDetail {
    /// [`Detail::Brief`] lists only the latest deletions.
    pub deletions: Detail,
    /// [`Detail::Brief`] folds the schemas of CRDs, unless lines may be of any length, as in a pipe.
    pub schemas: Detail,
}

/// Prints a blame as tables.
pub fn blame_table(screen: &mut Screen, blame: &Blame, options: DisplayOptions, detail: TableDetail) -> io::Result<()> {
    let tables = blame.resources.iter().map(|resource| Table { resource, fields: resource.fields.iter().collect() });
    print_tables(screen, blame, &tables.collect_vec(), options, detail)?;
    if blame.fields().any(|(resource, field)| !flag(resource, field).is_empty()) {
        screen.blank()?;
        screen.line(FLAGS_LEGEND, DIM)?;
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
    detail: TableDetail,
) -> io::Result<()> {
    let printer = TablePrinter {
        blame,
        options,
        detail,
        author_width: tables.par_iter().map(|table| author_width(blame, table)).max().unwrap_or(0),
        has_few_fields: blame.fields().nth(FEW_FIELDS).is_none(),
    };
    screen.print_in_parallel(tables, |screen, table| {
        if !std::ptr::eq(table, &tables[0]) {
            screen.blank()?;
        }
        printer.print(screen, table)
    })
}

/// The width of the longest author's name in a table.
fn author_width(blame: &Blame, table: &Table) -> usize {
    let commits = table.fields.iter().flat_map(|field| commits_of(field).map(move |commit| (commit, *field)));
    let commits = commits.dedup_by(|(one, a), (other, b)| (one, a.origin.source) == (other, b.origin.source));
    max_width(commits.map(|(commit, field)| CommitColumns::of(blame, commit).for_field(field).author))
}

/// The commit of a field, and those of its lines.
fn commits_of(field: &BlamedField) -> impl Iterator<Item = Oid> {
    std::iter::once(field.chosen_in()).chain(field.lines_by_commit().iter().map(|run| run.commit))
}

/// What all tables of one output share.
struct TablePrinter<'a> {
    blame: &'a Blame,
    options: DisplayOptions<'a>,
    detail: TableDetail,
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

/// A line of a text, which stands for `count` lines of one commit.
struct BlamedLine {
    text: String,
    count: usize,
    commit: Oid,
}

impl<'a> TablePrinter<'a> {
    fn print(&self, screen: &mut Screen, table: &Table<'a>) -> io::Result<()> {
        let resource = table.resource;
        print_title(screen, self.options, resource)?;
        let (mut lines, mut deletions): (Vec<_>, Vec<_>) =
            self.lines(screen, table).into_iter().partition(|line| line.row.field.value.is_some());
        let unlisted = self.keep_deletions_to_list(resource, &mut deletions);
        lines.extend(deletions);
        if screen.width.is_some() && !self.shows_whole_values() {
            let digests = Digests::among(lines.iter().map(|line| &line.value));
            for line in &mut lines {
                if let Cow::Owned(shortened) = digests.shorten(&line.value) {
                    line.value = shortened;
                }
            }
        }
        self.print_lines(screen, resource, &lines)?;
        if lines.iter().any(|line| line.row.is_folded()) {
            screen.line("  … a schema is one row, with its latest commit (--verbose opens it)", DIM)?;
        }
        if unlisted > 0 {
            screen.line(&format!("  … and {} (--deleted shows all)", count(unlisted, "earlier deletion")), DIM)?;
        }
        Ok(())
    }

    fn shows_whole_values(&self) -> bool {
        self.has_few_fields || self.options.detail == Detail::Full
    }

    fn lines(&self, screen: &Screen, table: &Table<'a>) -> Vec<TableLine<'a>> {
        let rows = if self.detail.schemas == Detail::Brief && screen.width.is_some() {
            rows_with_schemas_folded(self.blame, table.resource, &table.fields)
        } else {
            BlameRow::all(table.fields.iter().copied()).collect()
        };
        let mut printer = FieldPathPrinter::new(self.options.masking);
        let mut lines = Vec::with_capacity(rows.len());
        for row in rows {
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
        if self.detail.deletions == Detail::Brief {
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
        let needed = self.needed_widths(screen, resource, lines, places.width());
        let mut writer = RowWriter::new(screen, needed);
        let paths = lines.iter().map(|line| &line.path).collect_vec();
        let path_room = if writer.screen.width.is_some() { writer.widths.path } else { usize::MAX };
        let mut last_heading = "";
        let mut last_origin = Vec::new();
        for (position, (line, heading_length)) in lines.iter().zip(heading_lengths(&paths, path_room)).enumerate() {
            let field = line.row.field;
            writer.turn_to(&line.commit)?;
            let (heading, rest) = line.path.text.split_at(heading_length);
            if !heading.is_empty() && heading != last_heading {
                writer.path_heading(heading)?;
            }
            last_heading = heading;

            let path = if heading.is_empty() { Cow::from(rest) } else { [INDENT, rest].concat().into() };
            let cells = RowCells {
                flag: flag(resource, field),
                path: &path,
                value: &line.value,
                value_style: if field.value.is_some() { VALUE } else { BAD },
                place: places.cell(position),
            };
            writer.row(cells, &line.commit)?;
            if line.row.is_folded() {
                continue;
            }
            self.print_value_below(&mut writer, resource, line)?;
            for note in self.upstreams_value(resource, &line.row) {
                writer.note(&note)?;
            }

            let mut origin = place_lines(writer.screen, self.options, &resource.resource_ref, field, first_place);
            // The items of a list all hide the same list, which is said once. Other places are given for each row.
            let has_own_places = field
                .places
                .as_ref()
                .is_some_and(|places| first_place == FirstPlace::BelowRow || places.set_at.len() > 1 || places.varies);
            origin.extend(origin_lines(self.blame, self.options, resource, field));
            if has_own_places || origin != last_origin {
                origin.iter().try_for_each(|text| writer.note(text))?;
            }
            last_origin = origin;
        }
        Ok(())
    }

    /// The widths of the widest cells, among them those of the lines that are blamed one by one.
    fn needed_widths(&self, screen: &Screen, resource: &BlamedResource, lines: &[TableLine], place: usize) -> Widths {
        let mut needed = Widths {
            path: max_width(lines.iter().map(|line| &line.path.text)),
            value: max_width(lines.iter().map(|line| &line.value)),
            place,
            author: self.author_width,
            subject: 0,
        };
        if self.shows_whole_values() {
            let texts = lines.iter().flat_map(|line| self.blamed_lines(resource, &line.row)).map(|line| line.text);
            needed.make_room_for_text(max_width(texts));
        }
        if screen.width.is_some() {
            let commits = lines.iter().flat_map(|line| commits_of(line.row.field)).dedup();
            needed.subject = max_width(commits.filter_map(|commit| Some(&self.blame.commits.get(&commit)?.summary)));
        }
        needed
    }

    /// For a text that several commits have written, each of its lines with its commit. A long table has only the first
    /// line of each run.
    fn blamed_lines(&self, resource: &BlamedResource, row: &BlameRow) -> Vec<BlamedLine> {
        let runs = row.field.lines_by_commit();
        let Some(value) = row.field.value.as_ref().filter(|_| !runs.is_empty() && !row.is_folded()) else {
            return Vec::new();
        };
        if !self.shows_whole_values() && runs.len() > MOST_RUNS {
            return Vec::new();
        }
        let masked = self.options.value(&resource.resource_ref, row.field_path, value);
        let texts = masked.text().unwrap_or("").lines().collect_vec();
        // A mask for the whole text has no lines to blame.
        if runs.last().is_none_or(|last| last.lines.end != texts.len()) {
            return Vec::new();
        }
        let mut lines = Vec::new();
        for run in runs {
            let texts = &texts[run.lines.clone()];
            if self.shows_whole_values() {
                lines.extend(texts.iter().map(|&text| BlamedLine { text: text.into(), count: 1, commit: run.commit }));
            } else {
                let &text = texts.iter().find(|text| !text.trim().is_empty()).unwrap_or(&"");
                lines.push(BlamedLine { text: text.into(), count: texts.len(), commit: run.commit });
            }
        }
        lines
    }

    /// Prints the lines of a text with their commits, or the whole of a value that its row had no room for.
    fn print_value_below(&self, writer: &mut RowWriter, resource: &BlamedResource, line: &TableLine) -> io::Result<()> {
        let field = line.row.field;
        let blamed_lines = self.blamed_lines(resource, &line.row);
        for BlamedLine { text, count, commit } in &blamed_lines {
            let more = if *count > 1 { format!(" … ({count} lines)") } else { String::new() };
            let is_cut = writer.screen.width.is_some() && !self.shows_whole_values();
            let room = if is_cut { writer.text_room().saturating_sub(width(&more)) } else { usize::MAX };
            let commit = CommitColumns::of(self.blame, *commit);
            writer.turn_to(&commit)?;
            writer.text_line(&format!("{}{more}", cut_end(text, room)), Some(&commit))?;
        }
        if !self.shows_whole_values() && field.lines_by_commit().len() > MOST_RUNS {
            let commits = field.lines_by_commit().iter().map(|run| run.commit).unique().count();
            return writer.note(&format!("      … its lines have {commits} commits (--verbose shows them)"));
        }
        if !self.shows_whole_values() || !blamed_lines.is_empty() {
            return Ok(());
        }
        let value =
            field.value.as_ref().map(|value| self.options.value(&resource.resource_ref, line.row.field_path, value));
        let text = value.as_ref().and_then(|value| value.text()).unwrap_or("");
        if text.trim_end().contains('\n') || writer.screen.width.is_some() && width(text) > writer.widths.value {
            text.lines().try_for_each(|text_line| writer.text_line(text_line, None))?;
        }
        Ok(())
    }

    /// The lines below an override that say what the unit's base has there.
    fn upstreams_value(&self, resource: &BlamedResource, row: &BlameRow) -> Vec<String> {
        let field = row.field;
        let Some(base) = field.base_value.as_ref().filter(|_| row.field_count == 1 && is_override(resource, field))
        else {
            return Vec::new();
        };
        let shown = |value| self.options.shown(&resource.resource_ref, &field.field_path, value);
        let (base, ours) = (shown(base), field.value.as_ref().map(shown));
        // A deleted row may have the path of the subtree that went with its field.
        let place = match row.field_path.depth() == field.field_path.depth() {
            true => String::new(),
            false => format!(" at {}", self.options.path(&resource.resource_ref, &field.field_path)),
        };
        match Comparison::of(Some(&base), ours.as_ref(), self.options.detail) {
            Comparison::Values { old, .. } => vec![format!("      ← upstream has {}{place}", old.unwrap_or_default())],
            Comparison::Lines(diff) => {
                let rows = diff.rows().into_iter().map(|(_, text)| format!("        {text}"));
                std::iter::once(format!("      ← from upstream's{place} to ours:")).chain(rows).collect()
            }
        }
    }
}
