//! `git config-blame -o mutations`: the fields, grouped by what a merge may do to them.

use std::cmp::Reverse;
use std::io;

use itertools::Itertools;

use super::blame_rows::{BlameRow, CommitColumns};
use super::change_listing::ChangeListing;
use super::columns::max_width;
use super::options::{Detail, DisplayOptions};
use super::screen::{BOLD, COMMIT, Cell, DIM, Screen};
use super::words::{ELIGIBLE, OVERRIDDEN, count, describe_pin, sign};
use crate::blame::{Blame, BlamedResource};

/// Prints the protected fields and then the eligible ones. With [`Detail::Full`], each has its value and source, and a
/// table of the mutations follows.
pub fn blame_mutations(screen: &mut Screen, blame: &Blame, options: DisplayOptions, detail: Detail) -> io::Result<()> {
    let (mut protected, mut eligible) = (ChangeListing::default(), ChangeListing::default());
    for resource in &blame.resources {
        for row in BlameRow::all(&resource.fields) {
            let mut notes = Vec::new();
            if detail == Detail::Full {
                notes.push(value_and_source(blame, resource, &row, options));
            }
            if let Some(pin) = &row.field.pin {
                notes.push(format!("({})", describe_pin(pin)));
            }
            let listing = if row.field.is_protected() { &mut protected } else { &mut eligible };
            listing.add(
                &resource.resource_ref,
                sign(row.field.kind),
                row.path(options, &resource.resource_ref),
                notes.join(" "),
            );
        }
    }
    protected.print(screen, options, OVERRIDDEN)?;
    screen.blank()?;
    eligible.print(screen, options, ELIGIBLE)?;
    if detail == Detail::Full {
        print_mutations(screen, blame)?;
    }
    Ok(())
}

/// For example, `5  [update 1a2b3c4 by Ada]`.
fn value_and_source(blame: &Blame, resource: &BlamedResource, row: &BlameRow, options: DisplayOptions) -> String {
    let value = row.value(options, &resource.resource_ref);
    let source = row.field.origin.source.name();
    let detail = resource.detail(row.field).map_or(String::new(), |detail| format!(" {detail}"));
    let CommitColumns { id, author, .. } = CommitColumns::of(blame, row.field.chosen_in());
    format!("{value}  [{source}{detail} {id} by {author}]")
}

/// Prints a row for each commit and source that fields are blamed on, newest first.
fn print_mutations(screen: &mut Screen, blame: &Blame) -> io::Result<()> {
    let field_counts = blame.fields().map(|(_, field)| (field.commit, field.origin.source.name())).counts();
    let author_width = max_width(field_counts.keys().map(|(commit, _)| CommitColumns::of(blame, *commit).author)) + 2;
    let newest_first = field_counts
        .into_iter()
        .sorted_by_cached_key(|&((commit, source), _)| (Reverse(blame.time_of(commit)), commit, source));
    screen.blank()?;
    screen.line("Mutations", BOLD)?;
    for ((commit, source), field_count) in newest_first {
        let commit = CommitColumns::of(blame, commit);
        screen.row(&[
            Cell::plain("  "),
            Cell::new(&commit.id, COMMIT).width(9),
            Cell::plain(source).width(10),
            Cell::plain(&count(field_count, "field")).width(14),
            Cell::new(commit.date, DIM).width(12),
            Cell::plain(commit.author).width(author_width),
            Cell::new(commit.summary, DIM),
        ])?;
    }
    Ok(())
}
