//! The default output of blame: a table for each resource.
//!
//! A path that does not fit its column is cut in two: its start heads a run of rows, which show the rest.

use std::cmp::Reverse;
use std::io;

use itertools::Itertools;

use super::rows::{Credit, Row};
use super::screen::{BAD, BOLD, COMMIT, Cell, DIM, OURS, PLAIN, VALUE, cut_middle, width};
use super::{Screen, Showing, count};
use crate::blame::{Blame, BlamedResource};

/// How many of a resource's deletions show unless all are asked for.
const RECENT_DELETIONS: usize = 3;
/// Up to this many rows show their values in full.
const FEW: usize = 3;
/// The date, the commit, and the spaces between and before the columns.
const FIXED: usize = 2 + 2 + 2 + 1 + 10 + 1 + 7;

struct Line<'a> {
    row: Row<'a>,
    path: String,
    value: String,
    credit: Credit<'a>,
}

struct Widths {
    path: usize,
    value: usize,
    author: usize,
    /// None for as long as it is.
    summary: Option<usize>,
}

impl Widths {
    /// The path and the value get what they need if that fits, and else share the room.
    fn of(lines: &[Line], author: usize, screen: Option<usize>) -> Widths {
        let longest = |text: fn(&Line) -> usize| lines.iter().map(text).max().unwrap_or(0);
        let (path, value) = (longest(|line| width(&line.path)), longest(|line| width(&line.value)));
        let Some(screen) = screen else {
            return Widths { path: path.min(72), value: value.min(40), author, summary: None };
        };
        let author = author.min(if screen < 100 { 11 } else { 16 });
        let room = screen.saturating_sub(FIXED + author).max(24);
        let shared = if screen < 110 { room } else { room * 3 / 4 };
        let path_width = path.min((shared / 2).max(shared.saturating_sub(value)));
        let value_width = value.min(shared - path_width);
        Widths { path: path_width, value: value_width, author, summary: Some(room - path_width - value_width) }
    }
}

pub fn blame_table(screen: &mut Screen, blame: &Blame, showing: Showing, all_deletions: bool) -> io::Result<()> {
    let authors = blame
        .fields()
        .map(|(_, field)| field.chosen_in())
        .dedup()
        .map(|commit| width(Credit::of(blame, commit).author));
    let (author, is_few) = (authors.max().unwrap_or(0), blame.fields().nth(FEW).is_none());
    for (position, resource) in blame.resources.iter().enumerate() {
        if position > 0 {
            screen.blank()?;
        }
        title(screen, showing, resource)?;
        let line = |row| {
            let Row { field, .. } = row;
            Line {
                path: Row::path(&row),
                value: row.value(showing, &resource.label),
                credit: Credit::of(blame, field.chosen_in()),
                row,
            }
        };
        let (mut lines, mut deleted): (Vec<Line>, Vec<Line>) =
            Row::all(resource).map(line).partition(|it| it.row.field.value.is_some());
        let is_override = |line: &Line| resource.has_base() && line.row.field.is_protected();
        deleted.sort_by_key(|line| (!is_override(line), !line.credit.date.is_empty(), Reverse(line.credit.date)));
        let shown = if all_deletions {
            usize::MAX
        } else {
            deleted.iter().filter(|line| is_override(line)).count().max(RECENT_DELETIONS)
        };
        let hidden = deleted.len().saturating_sub(shown);
        lines.extend(deleted.into_iter().take(shown));
        let widths = Widths::of(&lines, author, screen.width);
        let mut heading = "";
        for line in &lines {
            let path = shorten(screen, line, widths.path, &mut heading)?;
            let flag = match line.row.field.pin {
                Some(_) => "!",
                None if is_override(line) => "*",
                None => "",
            };
            print_line(screen, line, flag, &path, &widths)?;
            if is_few && let Some(value) = &line.row.field.value {
                print_whole(
                    screen,
                    showing.value(&resource.label, line.row.trail, value).text().unwrap_or(""),
                    &widths,
                )?;
            }
            print_hops(screen, blame, showing, resource, line)?;
        }
        if hidden > 0 {
            screen.line(&format!("  … and {} (--deleted shows all)", count(hidden, "earlier deletion")), DIM)?;
        }
    }
    if blame.fields().any(|(resource, field)| field.pin.is_some() || resource.has_base() && field.is_protected()) {
        screen.blank()?;
        screen.line("* local override   ! pinned", DIM)?;
    }
    Ok(())
}

pub fn title(screen: &mut Screen, showing: Showing, resource: &BlamedResource) -> io::Result<()> {
    let (name, file) = showing.title(&resource.label);
    if screen.width.is_some_and(|columns| !file.is_empty() && width(&name) + width(&file) + 2 > columns) {
        screen.line(&name, BOLD)?;
        return screen.line(&file, DIM);
    }
    screen.row(&[Cell(&name, BOLD, None), Cell("  ", PLAIN, None), Cell(&file, DIM, None)])
}

/// What the path column shows. A new heading is printed first, if one is needed.
fn shorten<'a>(screen: &mut Screen, line: &'a Line, columns: usize, heading: &mut &'a str) -> io::Result<String> {
    let Some(room) = screen.width else { return Ok(line.path.clone()) };
    let fits = |rest: &&str| width(rest) + 2 <= columns;
    let below = line.path.strip_prefix(*heading).filter(|rest| !heading.is_empty() && rest.starts_with(['.', '[']));
    if below.is_none_or(|rest| !fits(&rest)) && width(&line.path) <= columns {
        *heading = "";
        return Ok(line.path.clone());
    }
    let starts = line.row.trail.ancestors().skip(1).filter(|trail| trail.depth() > 0).map(|trail| {
        let mut start = String::new();
        trail.print(&mut start);
        line.path.split_at(start.len())
    });
    let cut = match below.filter(fits) {
        Some(rest) => Some((*heading, rest)),
        // The shortest heading is the one that the most rows can share.
        None => starts.clone().take_while(|(_, rest)| fits(rest)).last().or(starts.clone().next()),
    };
    let Some((start, rest)) = cut else { return Ok(cut_middle(&line.path, columns).into_owned()) };
    if std::mem::replace(heading, start) != start {
        screen.line(&format!("  {}", cut_middle(start, room.saturating_sub(2))), DIM)?;
    }
    Ok(format!("  {}", cut_middle(rest, columns.saturating_sub(2))))
}

fn print_line(screen: &mut Screen, line: &Line, flag: &str, path: &str, widths: &Widths) -> io::Result<()> {
    let is_cut = screen.width.is_some();
    let value = if is_cut { cut_middle(&line.value, widths.value) } else { (&*line.value).into() };
    let at_least = |columns: usize, text: &str| Some(columns.max(width(text)) + 2);
    let summary = widths.summary.map(|columns| columns.saturating_sub(2));
    screen.row(&[
        Cell(flag, OURS, Some(2)),
        Cell(path, PLAIN, at_least(widths.path, path)),
        Cell(&value, if line.row.field.value.is_some() { VALUE } else { BAD }, at_least(widths.value, &value)),
        Cell(line.credit.author, PLAIN, Some(widths.author)),
        Cell(" ", PLAIN, None),
        Cell(line.credit.date, DIM, Some(11)),
        Cell(&line.credit.id, COMMIT, Some(9)),
        Cell(if summary.is_some_and(|columns| columns < 12) { "" } else { line.credit.summary }, DIM, summary),
    ])
}

/// A value that its row has cut short.
fn print_whole(screen: &mut Screen, text: &str, widths: &Widths) -> io::Result<()> {
    let is_cut = text.trim_end().contains('\n') || screen.width.is_some() && width(text) > widths.value;
    text.lines()
        .filter(|_| is_cut)
        .try_for_each(|line| screen.row(&[Cell("    │ ", DIM, None), Cell(line, VALUE, None)]))
}

/// The way that the value came, from here to where it was chosen.
fn print_hops(
    screen: &mut Screen,
    blame: &Blame,
    showing: Showing,
    resource: &BlamedResource,
    line: &Line,
) -> io::Result<()> {
    let field = line.row.field;
    if field.hops.is_empty() {
        return Ok(());
    }
    let here = format!(
        "{} {} {}",
        showing.repo.typed(&resource.label.file),
        field.origin.source.name(),
        Credit::of(blame, field.commit).id
    );
    let hops = field.hops.iter().map(|hop| {
        let file =
            hop.repo.as_ref().map_or_else(|| showing.repo.typed(&hop.file), |repo| format!("{repo} {}", hop.file));
        format!("{file} {} {}", hop.source.name(), Credit::of(blame, hop.commit).id)
    });
    screen.line(&format!("      via {}", std::iter::once(here).chain(hops).join(" ← ")), DIM)
}
