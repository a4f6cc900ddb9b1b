//! `git config-blame --log`: every value that a field has had, newest first.

use std::io;

use anstyle::Style;

use super::blame_rows::{CommitColumns, absence, origin_lines, print_title};
use super::columns::max_width;
use super::options::DisplayOptions;
use super::places::{FirstPlace, place_lines};
use super::screen::{BAD, COMMIT, Cell, DIM, PLAIN, Screen, VALUE};
use crate::blame::{Blame, BlamedField, BlamedResource};
use crate::resource::brief;

/// Prints each field's path, and below it a row for each value that it has had.
pub fn blame_log(screen: &mut Screen, blame: &Blame, options: DisplayOptions) -> io::Result<()> {
    for (position, resource) in blame.resources.iter().enumerate() {
        if position > 0 {
            screen.blank()?;
        }
        print_title(screen, options, resource)?;
        for field in &resource.fields {
            screen.line(&format!("  {}", options.path(&resource.resource_ref, &field.field_path)), PLAIN)?;
            print_states(screen, &states(blame, resource, field, options))?;
            for line in place_lines(screen, options, &resource.resource_ref, field, FirstPlace::BelowRow) {
                screen.line(&line, DIM)?;
            }
            if let Some(last_hop) = field.hops.last() {
                let CommitColumns { author, date, summary, .. } = CommitColumns::of(blame, last_hop.commit);
                screen.line(&format!("    The newest value was chosen by {author} on {date}: {summary}"), PLAIN)?;
                for line in origin_lines(blame, options, resource, field) {
                    screen.line(&line, DIM)?;
                }
            }
        }
    }
    Ok(())
}

/// One value of a field, with the commit that set it.
struct StateRow<'a> {
    value: String,
    value_style: Style,
    commit: CommitColumns<'a>,
}

fn states<'a>(
    blame: &'a Blame,
    resource: &BlamedResource,
    field: &BlamedField,
    options: DisplayOptions,
) -> Vec<StateRow<'a>> {
    let mut rows = Vec::new();
    for state in field.states() {
        for moved in &state.moves {
            let note = format!("(moved from {})", options.path(&resource.resource_ref, &moved.from));
            rows.push(StateRow { value: note, value_style: VALUE, commit: CommitColumns::of(blame, moved.commit) });
        }
        let (value, value_style) = match state.value {
            Some(value) => (brief(&options.value(&resource.resource_ref, &field.field_path, &value)), VALUE),
            None => (format!("({})", absence(field)), BAD),
        };
        rows.push(StateRow { value, value_style, commit: CommitColumns::of(blame, state.commit) });
    }
    rows
}

fn print_states(screen: &mut Screen, rows: &[StateRow]) -> io::Result<()> {
    let author_width = max_width(rows.iter().map(|row| row.commit.author)).min(20);
    let value_width = max_width(rows.iter().map(|row| &row.value)) + 2;
    let summary_width = screen.width.map(|total| total.saturating_sub(4 + 8 + 11 + author_width + 2 + value_width));
    let has_summary = summary_width.is_none_or(|room| room >= 12);
    for row in rows {
        screen.row(&[
            Cell::plain("").width(4),
            Cell::new(&row.commit.id, COMMIT).width(8),
            Cell::new(row.commit.date, DIM).width(11),
            Cell::plain(row.commit.author).width(author_width),
            Cell::plain("  "),
            Cell::new(&row.value, row.value_style).width(value_width),
            Cell::new(if has_summary { row.commit.summary } else { "" }, DIM).width(summary_width),
        ])?;
    }
    Ok(())
}
