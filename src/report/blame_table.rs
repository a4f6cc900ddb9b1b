//! The default output of blame: a table for each resource.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io;

use itertools::Itertools;

use super::path_column::{INDENT, Printed, headings};
use super::rows::{BlameRow, Credit};
use super::screen::{BAD, BOLD, COMMIT, DIM, OURS, PLAIN, ScreenCell, VALUE, cut_middle, width};
use super::{Detail, DisplayOptions, Screen, count};
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::resource::FieldPathPrinter;

/// How many of a resource's deletions show unless all are asked for.
const RECENT_DELETIONS: usize = 3;
/// Up to this many rows show their values in full.
const FEW: usize = 3;
/// The date, the commit, and the spaces between and before the columns.
const FIXED: usize = 2 + 2 + 2 + 1 + 10 + 1 + 7;

struct TableLine<'a> {
    row: BlameRow<'a>,
    path: Printed,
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
    fn of(lines: &[TableLine], author: usize, screen: Option<usize>) -> Widths {
        let path = lines.iter().map(|line| width(&line.path.text)).max().unwrap_or(0);
        let value = lines.iter().map(|line| width(&line.value)).max().unwrap_or(0);
        let Some(screen) = screen else {
            return Widths { path: path.min(72), value: value.min(40), author, summary: None };
        };
        let author = author.min(if screen < 100 { 11 } else { 16 });
        let room = screen.saturating_sub(FIXED + author).max(24);
        let shared = if screen < 110 { room } else { room * 4 / 5 };
        let path = path.min(shared - value.min(shared * 2 / 5));
        let value = value.min(shared - path);
        Widths { path, value, author, summary: Some(room - path - value) }
    }

    fn has_summary(&self) -> bool {
        self.summary.is_none_or(|columns| columns >= 14)
    }
}

/// In full, every deleted field is listed.
pub fn blame_table(screen: &mut Screen, blame: &Blame, showing: DisplayOptions, detail: Detail) -> io::Result<()> {
    let parts = blame.resources.iter().map(|resource| Part { resource, fields: resource.fields.iter().collect() });
    table(screen, blame, &parts.collect_vec(), showing, detail)?;
    if blame.fields().any(|(resource, field)| field.pin.is_some() || resource.has_base() && field.is_protected()) {
        screen.blank()?;
        screen.line("* local override   ! pinned", DIM)?;
    }
    Ok(())
}

/// Some of a resource's fields.
pub struct Part<'a> {
    pub resource: &'a BlamedResource,
    pub fields: Vec<&'a BlamedField>,
}

pub fn table(
    screen: &mut Screen,
    blame: &Blame,
    parts: &[Part],
    showing: DisplayOptions,
    detail: Detail,
) -> io::Result<()> {
    let authors = parts
        .iter()
        .flat_map(|part| &part.fields)
        .dedup_by(|a, b| (a.chosen_in(), a.origin.source) == (b.chosen_in(), b.origin.source))
        .map(|field| width(Credit::of(blame, field.chosen_in()).by(field).author));
    let (author, is_few) = (authors.max().unwrap_or(0), blame.fields().nth(FEW).is_none());
    screen.parts(parts, |screen, part| {
        let resource = part.resource;
        if !std::ptr::eq(part, &parts[0]) {
            screen.blank()?;
        }
        title(screen, showing, resource)?;
        let mut printer = FieldPathPrinter::default();
        let line = |row| {
            let BlameRow { field, .. } = row;
            TableLine {
                path: Printed::of(row.field_path, &mut printer),
                value: row.value(showing, &resource.resource_ref),
                credit: Credit::of(blame, field.chosen_in()).by(field),
                row,
            }
        };
        let (mut lines, mut deleted): (Vec<TableLine>, Vec<TableLine>) =
            BlameRow::all(part.fields.iter().copied()).map(line).partition(|it| it.row.field.value.is_some());
        let is_override = |line: &TableLine| resource.has_base() && line.row.field.is_protected();
        deleted.sort_by_key(|line| (!is_override(line), !line.credit.date.is_empty(), Reverse(line.credit.date)));
        let shown = if detail == Detail::Full {
            usize::MAX
        } else {
            deleted.iter().filter(|line| is_override(line)).count().max(RECENT_DELETIONS)
        };
        let hidden = deleted.len().saturating_sub(shown);
        lines.extend(deleted.into_iter().take(shown));
        let widths = Widths::of(&lines, author, screen.width);
        let cuts = headings(
            &lines.iter().map(|line| &line.path).collect_vec(),
            screen.width.map_or(usize::MAX, |_| widths.path),
        );
        let (mut heading, mut last_route) = ("", Vec::new());
        for (line, cut) in lines.iter().zip(cuts) {
            let (start, rest) = line.path.text.split_at(cut);
            if std::mem::replace(&mut heading, start) != start && cut > 0 {
                screen.line(&format!("  {}", cut_middle(start, screen.width.unwrap_or(0).saturating_sub(2))), DIM)?;
            }
            let path = if cut > 0 { [INDENT, rest].concat().into() } else { Cow::from(rest) };
            let flag = match line.row.field.pin {
                Some(_) => "!",
                None if is_override(line) => "*",
                None => "",
            };
            print_line(screen, line, flag, &path, &widths)?;
            if is_few {
                let value = line
                    .row
                    .field
                    .value
                    .as_ref()
                    .map(|value| showing.value(&resource.resource_ref, line.row.field_path, value));
                print_rest(screen, line, value.as_ref().and_then(|value| value.text()).unwrap_or(""), &widths)?;
            }
            let route = route(blame, showing, resource, line.row.field);
            if std::mem::replace(&mut last_route, route.clone()) != route {
                route.iter().try_for_each(|hop| screen.row(&[ScreenCell(hop, DIM, screen.width)]))?;
            }
        }
        if hidden > 0 {
            screen.line(&format!("  … and {} (--deleted shows all)", count(hidden, "earlier deletion")), DIM)?;
        }
        Ok(())
    })
}

pub fn title(screen: &mut Screen, showing: DisplayOptions, resource: &BlamedResource) -> io::Result<()> {
    let (name, file) = showing.title(&resource.resource_ref);
    if screen.width.is_some_and(|columns| !file.is_empty() && width(&name) + width(&file) + 2 > columns) {
        screen.line(&name, BOLD)?;
        return screen.line(&file, DIM);
    }
    screen.row(&[ScreenCell(&name, BOLD, None), ScreenCell("  ", PLAIN, None), ScreenCell(&file, DIM, None)])
}

fn print_line(screen: &mut Screen, line: &TableLine, flag: &str, path: &str, widths: &Widths) -> io::Result<()> {
    let (mut path, mut value) = (Cow::from(path), Cow::from(&line.value));
    let both = widths.path + widths.value;
    if screen.width.is_some() {
        // A long path or value takes the room that the other leaves.
        path = cut_middle(&path, widths.path.max(both.saturating_sub(width(&value)))).into_owned().into();
        value = cut_middle(&line.value, both - width(&path));
    }
    let value_start = widths.path.min(both.saturating_sub(width(&value))).max(width(&path));
    let value_start = if screen.width.is_some() { value_start } else { widths.path.max(width(&path)) };
    let summary = widths.summary.map(|columns| columns.saturating_sub(2));
    screen.row(&[
        ScreenCell(flag, OURS, Some(2)),
        ScreenCell(&path, PLAIN, Some(value_start + 2)),
        ScreenCell(
            &value,
            if line.row.field.value.is_some() { VALUE } else { BAD },
            Some(both.saturating_sub(value_start).max(width(&value)) + 2),
        ),
        ScreenCell(line.credit.author, PLAIN, Some(widths.author)),
        ScreenCell(" ", PLAIN, None),
        ScreenCell(line.credit.date, DIM, Some(11)),
        ScreenCell(&line.credit.id, COMMIT, Some(9)),
        ScreenCell(if widths.has_summary() { line.credit.summary } else { "" }, DIM, summary),
    ])
}

/// What a row had no room for: the whole value, and why it was set.
fn print_rest(screen: &mut Screen, line: &TableLine, text: &str, widths: &Widths) -> io::Result<()> {
    let is_cut = text.trim_end().contains('\n') || screen.width.is_some() && width(text) > widths.value;
    for line in text.lines().filter(|_| is_cut) {
        screen.row(&[ScreenCell("    │ ", DIM, None), ScreenCell(line, VALUE, None)])?;
    }
    if widths.summary.is_some_and(|columns| columns < width(line.credit.summary) + 2) && !line.credit.summary.is_empty()
    {
        screen.line(&format!("    {}: {}", line.credit.id, line.credit.summary), DIM)?;
    }
    Ok(())
}

/// What computed a value, and the way from here to where it was chosen.
pub fn route(blame: &Blame, showing: DisplayOptions, resource: &BlamedResource, field: &BlamedField) -> Vec<String> {
    let here = (showing.repo.typed(&resource.resource_ref.file), field.origin.source, field.commit);
    let hops = field.hops.iter().map(|hop| {
        (
            hop.repo.as_ref().map_or_else(|| showing.repo.typed(&hop.file), |repo| format!("{} in {repo}", hop.file)),
            hop.source,
            hop.commit,
        )
    });
    let all = std::iter::once(here).filter(|_| !field.hops.is_empty()).chain(hops);
    let detail = resource.detail(field).map(|detail| format!("      ← {}: {detail}", field.origin.source.name()));
    let filled =
        resource.filled_by(field).map(|it| format!("      ← at apply time: {} of {}", it.source_path, it.source_ref));
    filled
        .chain(detail)
        .chain(
            all.map(|(file, source, commit)| {
                format!("      ← {} {} {file}", Credit::of(blame, commit).id, source.name())
            }),
        )
        .collect()
}
