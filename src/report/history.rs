//! `git config-blame --log`: every value that a field has had, newest first.

use std::io;

use itertools::Itertools;

use super::blame_table::{route, title};
use super::rows::Credit;
use super::screen::{BAD, COMMIT, DIM, PLAIN, ScreenCell, VALUE, width};
use super::{DisplayOptions, Screen};
use crate::blame::Blame;
use crate::resource::brief;

pub fn blame_log(screen: &mut Screen, blame: &Blame, showing: DisplayOptions) -> io::Result<()> {
    for (position, resource) in blame.resources.iter().enumerate() {
        if position > 0 {
            screen.blank()?;
        }
        title(screen, showing, resource)?;
        for field in &resource.fields {
            screen.line(&format!("  {}", field.field_path.path()), PLAIN)?;
            let show = |value| brief(&showing.value(&resource.resource_ref, &field.field_path, &value));
            let states = field.states().map(|it| (it.value.map(show), Credit::of(blame, it.commit))).collect_vec();
            let author = states.iter().map(|(_, credit)| width(credit.author)).max().unwrap_or(0).min(20);
            let value_width =
                states.iter().map(|(value, _)| width(value.as_deref().unwrap_or("(deleted)"))).max().unwrap_or(0);
            let summary = screen.width.map(|columns| columns.saturating_sub(4 + 8 + 11 + author + 2 + value_width + 2));
            for (value, credit) in &states {
                screen.row(&[
                    ScreenCell("", PLAIN, Some(4)),
                    ScreenCell(&credit.id, COMMIT, Some(8)),
                    ScreenCell(credit.date, DIM, Some(11)),
                    ScreenCell(credit.author, PLAIN, Some(author)),
                    ScreenCell("  ", PLAIN, None),
                    ScreenCell(
                        value.as_deref().unwrap_or("(deleted)"),
                        if value.is_some() { VALUE } else { BAD },
                        Some(value_width + 2),
                    ),
                    ScreenCell(
                        if summary.is_some_and(|columns| columns < 12) { "" } else { credit.summary },
                        DIM,
                        summary,
                    ),
                ])?;
            }
            if let Some(last) = field.hops.last() {
                let Credit { author, date, summary, .. } = Credit::of(blame, last.commit);
                screen.line(&format!("    The newest value was chosen by {author} on {date}: {summary}"), PLAIN)?;
                route(blame, showing, resource, field).iter().try_for_each(|line| screen.line(line, DIM))?;
            }
        }
    }
    Ok(())
}
