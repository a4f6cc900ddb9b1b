//! Builds Markdown for a pull request.
//!
//! All text from files and commits stands in code spans, where nothing is markup, a mention or a link.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::changes::{ListedChange, compare, describe_place};
use super::comparison::Comparison;
use super::folding::{Folded, MANY_RESOURCES, fold};
use super::line_diff::{DiffLine, LineDiff};
use super::options::{Detail, DisplayOptions};
use super::screen::Screen;
use super::words::{count, names};
use crate::base::{parents, shown};
use crate::merge::Change;
use crate::resource::printable;
use crate::tree::Value;

/// GitHub takes 65,536 characters. Tables end at this size, and what they leave out is counted.
pub const MAX_PAGE_BYTES: usize = 58_000;
/// A longer code span is cut.
const MAX_CODE_CHARACTERS: usize = 200;
/// A longer quotation is cut.
const MAX_QUOTED_SPANS: usize = 8;
const MANY_RESOURCES_TITLE: &str = "**In many resources**";

/// Text as a code span on one line. A long one is cut.
pub fn code(text: &str) -> String {
    let mut text = printable(text).into_owned();
    if let Some((end, _)) = text.char_indices().nth(MAX_CODE_CHARACTERS) {
        text.replace_range(end.., "…");
    }
    whole_code(&text)
}

/// Text as a code span on one line, however long it is.
fn whole_code(text: &str) -> String {
    let text = printable(text);
    let longest_backtick_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_backtick_run + 1);
    let space = if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

/// The cells for an old and a new value. Of a text, each has its changed lines, one below the other.
pub fn value_cells(comparison: &Comparison) -> [String; 2] {
    match comparison {
        Comparison::Values { old, new } => [old, new].map(|side| side.as_deref().map_or("*absent*".into(), whole_code)),
        Comparison::Lines(diff) => {
            let omissions = diff.omissions().into_iter().map(|sentence| format!("*{sentence}*"));
            [line_spans(diff, '-').join("<br>"), line_spans(diff, '+').chain(omissions).join("<br>")]
        }
    }
}

/// A code span for each line that has this sign or `~`, after the line's number.
fn line_spans(diff: &LineDiff, sign: char) -> impl Iterator<Item = String> {
    diff.lines.iter().filter(move |line| line.sign == sign || line.sign == '~').map(
        |DiffLine { number, text, .. }| {
            let span = if text.is_empty() { "*an empty line*".to_owned() } else { whole_code(text) };
            number.map_or(String::new(), |number| format!("{number}: ")) + &span
        },
    )
}

/// One row of a table. Consecutive rows with the same title make one table.
pub struct TableRow {
    /// Empty for a table without a title.
    pub title: String,
    pub cells: Vec<String>,
}

/// The row of one change, before equal rows are joined.
struct ChangeRow<'a> {
    row: TableRow,
    unit: Option<&'a str>,
    /// Whether it counts towards [`MANY_RESOURCES`]. Only single fields that were taken do.
    may_join: bool,
}

/// A page of Markdown that is being written.
pub struct MarkdownPage<'a> {
    text: String,
    options: DisplayOptions<'a>,
    /// The directory from which the changes' files are named.
    pub dir: &'a str,
    /// The units of a command on many. A change that several of them have is listed once, with their names.
    pub units: FxHashSet<&'a str>,
}

impl<'a> MarkdownPage<'a> {
    /// An empty page, for changes whose files are named from `dir`.
    pub fn new(options: DisplayOptions<'a>, dir: &'a str) -> MarkdownPage<'a> {
        MarkdownPage { text: String::new(), options, dir, units: FxHashSet::default() }
    }

    /// Adds a block of Markdown, after a blank line.
    pub fn paragraph(&mut self, markdown: &str) {
        self.text.extend([if self.text.is_empty() { "" } else { "\n" }, markdown.trim_end(), "\n"]);
    }

    /// Adds what a program said, as a quotation. A long line goes on in further code spans.
    pub fn quotation(&mut self, text: &str) {
        let mut spans = Vec::new();
        for line in text.lines().map(|line| printable(line.trim()).chars().collect_vec()) {
            spans.extend(line.chunks(MAX_CODE_CHARACTERS).map(|part| format!("> {}", code(&String::from_iter(part)))));
        }
        if spans.len() > MAX_QUOTED_SPANS {
            spans.truncate(MAX_QUOTED_SPANS);
            spans.push("> …".to_owned());
        }
        self.paragraph(&spans.join("\\\n"));
    }

    /// Lets `add` write each section until the page has `max_bytes`, and then says how many are left out.
    pub fn sections<T>(&mut self, sections: &[T], max_bytes: usize, add: impl Fn(&mut Self, &T)) {
        for (position, section) in sections.iter().enumerate() {
            if !self.has_room(0, max_bytes) {
                let left_out = count(sections.len() - position, "more section");
                self.paragraph(&format!("… and {left_out}, which `--verbose` lists."));
                return;
            }
            add(self, section);
        }
    }

    /// Whether the page stays below `max_bytes` with so many more. With full detail it has no limit.
    fn has_room(&self, bytes: usize, max_bytes: usize) -> bool {
        self.options.detail == Detail::Full || self.text.len() + bytes < max_bytes
    }

    /// Adds the rows that keep the page below `max_bytes` under their titles, and then says how many are left out.
    pub fn tables(&mut self, headers: &[&str], rows: &[TableRow], max_bytes: usize) {
        let (mut last_title, mut left_out) = (None, 0);
        for TableRow { title, cells } in rows {
            let line = format!("| {} |\n", cells.iter().map(|cell| escape_bars(cell)).join(" | "));
            if !self.has_room(title.len() + line.len(), max_bytes) {
                left_out += 1;
                continue;
            }
            if last_title != Some(title) {
                if !title.is_empty() {
                    self.paragraph(title);
                }
                self.paragraph(&format!("| {} |\n|{}", headers.join(" | "), "---|".repeat(headers.len())));
                last_title = Some(title);
            }
            self.text += &line;
        }
        if left_out > 0 {
            self.paragraph(&format!("… and {left_out} more, which `--verbose` lists."));
        }
    }

    /// Adds a table of old and new values for each resource.
    pub fn changes<'c>(&mut self, changes: impl Iterator<Item = &'c Change>) {
        let listed = changes.map(ListedChange::plain);
        self.change_tables(&["Field", "Old", "New"], listed, MAX_PAGE_BYTES);
    }

    /// Adds a table for each resource. A row has the path, our value, theirs, and the reason if the change has one.
    pub fn change_tables<'c>(
        &mut self,
        headers: &[&str],
        changes: impl Iterator<Item = ListedChange<'c>>,
        max_bytes: usize,
    ) {
        let folded = fold(self.options, changes.collect());
        let rows = folded.into_iter().map(|folded| self.change_row(folded)).collect_vec();
        let mut headers = headers.to_vec();
        if !self.units.is_empty() {
            headers.push("Units");
        }
        self.tables(&headers, &join_equal_rows(&rows, self.options.detail), max_bytes);
    }

    fn change_row(&self, folded: Folded) -> ChangeRow<'a> {
        let (ListedChange { change, reason }, path, [old, new]) = match folded {
            Folded::Single(listed) => {
                let change = listed.change;
                (listed, describe_place(self.options, change), value_cells(&compare(self.options, change)))
            }
            Folded::Items { first, path } => {
                let cells = value_cells(&compare(self.options, first.change));
                (first, path, cells)
            }
            Folded::Schema { first, path, totals } => {
                (first, path, [String::new(), format!("{totals}; `--verbose` lists each")])
            }
        };
        let resource = change.resource_ref().within(self.dir);
        let unit = parents(&resource.file).find_map(|dir| self.units.get(dir)).copied();
        let resource = unit.and_then(|dir| resource.below(dir)).unwrap_or(resource);
        let title = match &resource.name {
            // The namespace is left out, since variants often differ in it.
            Some(name) if unit.is_some() => {
                format!("**{}** in {}", code(&format!("{}/{}", name.kind, name.name)), code(&resource.file))
            }
            Some(_) if !resource.file.is_empty() => {
                format!("**{}** in {}", code(&resource.to_string()), code(&resource.file))
            }
            _ => format!("**{}**", code(&resource.to_string())),
        };
        let is_field = change.field_path.depth() > 0 && change.values.iter().flatten().all(Value::is_field);
        let may_join = self.options.detail == Detail::Brief && reason.is_none() && is_field && !old.is_empty();
        let mut cells = vec![whole_code(&path), old, new];
        cells.extend(reason);
        ChangeRow { row: TableRow { title, cells }, unit, may_join }
    }

    /// Prints the page.
    pub fn print(self, screen: &mut Screen) -> io::Result<()> {
        screen.write_all(self.text.as_bytes())
    }
}

/// Groups rows by title, and lists once those that several units have. What many resources have alike comes first.
fn join_equal_rows(rows: &[ChangeRow], detail: Detail) -> Vec<TableRow> {
    let joinable = rows.iter().filter(|change| change.may_join).map(|change| (&change.row.title, &change.row.cells));
    let resource_counts = joinable.unique().map(|(_, cells)| cells).counts();

    // For each title, its distinct rows, and for each row the units that have it.
    let mut tables = IndexMap::from([(MANY_RESOURCES_TITLE, IndexMap::<Vec<String>, IndexSet<&str>>::new())]);
    for ChangeRow { row, unit, .. } in rows {
        let (mut title, mut cells) = (row.title.as_str(), row.cells.clone());
        if let Some(resources @ MANY_RESOURCES..) = resource_counts.get(&row.cells).copied() {
            title = MANY_RESOURCES_TITLE;
            cells[0] += &format!(" in {resources} resources");
        }
        tables.entry(title).or_default().entry(cells).or_default().extend(*unit);
    }

    let mut joined = Vec::new();
    for (title, table) in tables {
        for (mut cells, units) in table {
            if !units.is_empty() {
                cells.push(names(&Vec::from_iter(units), detail, |dir| code(shown(dir))));
            }
            joined.push(TableRow { title: title.to_owned(), cells });
        }
    }
    joined
}

/// A bar ends a cell even within a code span, so it gets a backslash. Renderers disagree about a bar that has one
/// already, so that bar is written as `\u{7c}`.
fn escape_bars(cell: &str) -> String {
    cell.replace("\\|", "\\\\u{7c}").replace('|', "\\|")
}
