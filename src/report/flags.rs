//! `git config-blame -o mutations`: the fields, grouped by what a merge may do to them.

use std::io;

use itertools::Itertools;

use super::changes::{ChangeListing, ELIGIBLE, OVERRIDDEN, sign};
use super::rows::{BlameRow, Credit};
use super::screen::{BOLD, COMMIT, DIM, PLAIN, ScreenCell, width};
use super::{Detail, DisplayOptions, Screen, count};
use crate::blame::Blame;

/// In full, each field has a note, and the mutations are listed.
pub fn blame_flags(screen: &mut Screen, blame: &Blame, showing: DisplayOptions, detail: Detail) -> io::Result<()> {
    let verbose = detail == Detail::Full;
    for (heading, protected) in [(OVERRIDDEN, true), (ELIGIBLE, false)] {
        let mut listing = ChangeListing::default();
        for resource in &blame.resources {
            for row in BlameRow::all(&resource.fields).filter(|row| row.field.is_protected() == protected) {
                let (field, credit) = (row.field, Credit::of(blame, row.field.chosen_in()));
                let details = format!(
                    "{}  [{} {} by {}]",
                    row.value(showing, &resource.resource_ref),
                    [field.origin.source.name().to_owned()].into_iter().chain(resource.detail(field)).join(" "),
                    credit.id,
                    credit.author
                );
                let note = verbose
                    .then_some(details)
                    .into_iter()
                    .chain(field.pin.as_ref().map(|pin| format!("({})", super::status::pin_terms(pin))))
                    .join(" ");
                listing.add(&resource.resource_ref, sign(field.kind), row.path(), note);
            }
        }
        if !protected {
            screen.blank()?;
        }
        listing.print(screen, showing, heading)?;
    }
    if verbose { mutations(screen, blame) } else { Ok(()) }
}

/// Newest first.
fn mutations(screen: &mut Screen, blame: &Blame) -> io::Result<()> {
    let counts = blame.fields().map(|(_, field)| (field.commit, field.origin.source.name())).counts();
    let time = |commit| blame.commits.get(&commit).and_then(|info| info.timestamp()).unwrap_or(jiff::Timestamp::MAX);
    let author = counts.keys().map(|(commit, _)| width(Credit::of(blame, *commit).author)).max().unwrap_or(0) + 2;
    screen.blank()?;
    screen.line("Mutations", BOLD)?;
    for ((commit, source), fields) in
        counts.into_iter().sorted_by_cached_key(|(key, _)| (std::cmp::Reverse(time(key.0)), *key))
    {
        let credit = Credit::of(blame, commit);
        screen.row(&[
            ScreenCell("  ", PLAIN, None),
            ScreenCell(&credit.id, COMMIT, Some(9)),
            ScreenCell(source, PLAIN, Some(10)),
            ScreenCell(&count(fields, "field"), PLAIN, Some(14)),
            ScreenCell(credit.date, DIM, Some(12)),
            ScreenCell(credit.author, PLAIN, Some(author)),
            ScreenCell(credit.summary, DIM, None),
        ])?;
    }
    Ok(())
}
