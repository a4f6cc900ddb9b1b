//! `-o markdown` of a command that writes: the body of a pull request.

use std::io;

use itertools::Itertools;

use super::changes::ListedChange;
use super::markdown::{MAX_PAGE_BYTES, MarkdownPage, TableRow, code};
use super::options::DisplayOptions;
use super::screen::Screen;
use super::words::{count, describe_reason, names};
use crate::base::shown;
use crate::commands::Written;
use crate::merge::{Change, Reason};
use crate::transaction::Outcome;
use crate::unit::{FlagChange, UnitOutcome};

/// The sizes of the page at which the first two parts end, so that the later ones have room.
const END_OF_UNITS: usize = MAX_PAGE_BYTES / 4;
const END_OF_WITHHELD: usize = MAX_PAGE_BYTES * 7 / 10;
/// How many changed flags and warnings are listed.
const MAX_NOTES: usize = 20;

/// Prints the summary, and then tables of the units, the withheld changes and the changes taken.
pub fn outcome_markdown(
    screen: &mut Screen,
    outcome: &Outcome,
    written: &Written,
    options: DisplayOptions,
) -> io::Result<()> {
    let effects = &outcome.effects;
    let mut page = MarkdownPage::new(options, &outcome.dir);
    page.units = effects.units.iter().map(|unit| &*unit.dir).collect();
    page.paragraph(&format!("## {}", code(&outcome.summary)));
    let mut taken = count(written.count(), "change");
    if !written.other_files.is_empty() {
        taken += &format!(" and {}", count(written.other_files.len(), "other file"));
    }
    page.paragraph(&format!("{taken} taken, {} withheld.", effects.withheld.len()));
    let notes = notes(outcome);
    if !notes.is_empty() {
        page.paragraph(&notes.join("\n"));
    }

    let units =
        effects.units.iter().sorted_by_key(|unit| (unit.failure.is_none(), unit.withheld == 0, !unit.is_changed));
    page.tables(
        &["Unit", "State", "Taken", "Withheld"],
        &units.map(|unit| unit_row(unit, written)).collect_vec(),
        END_OF_UNITS,
    );
    if !effects.withheld.is_empty() {
        page.paragraph("### Withheld");
        if effects.can_settle() {
            page.paragraph("Settle each with `git unit take DIR ADDRESS` or `git unit dismiss DIR ADDRESS`.");
        }
        let withheld = effects.withheld.iter().map(|(change, reason)| withheld_change(outcome, change, *reason));
        page.change_tables(&["Field", "Ours", "Theirs", "Why"], withheld, END_OF_WITHHELD);
    }
    if !effects.dismissed.is_empty() {
        page.paragraph("### Dismissed");
        let dismissed = effects.dismissed.iter().map(ListedChange::plain);
        page.change_tables(&["Field", "Ours", "Theirs"], dismissed, END_OF_WITHHELD);
    }
    if !written.changes.is_empty() || !written.other_changes.is_empty() {
        page.paragraph("### Taken");
        page.dir = "";
        page.changes(written.changes.iter().chain(&written.other_changes));
        page.dir = &outcome.dir;
    }
    if !written.encrypted_files.is_empty() {
        let files = names(&written.encrypted_files, options.detail, code);
        page.paragraph(&format!("The changes to these encrypted files are counted, but not shown: {files}."));
    }
    if let Some(adoption) = &effects.adoption {
        let lists = [("### Upstream's later changes", &adoption.later_changes), ("### Overrides", &adoption.overrides)];
        for (heading, changes) in lists.into_iter().filter(|(_, changes)| !changes.is_empty()) {
            page.paragraph(heading);
            page.changes(changes.iter());
        }
    }
    page.print(screen)
}

/// A list item for each conflict, each changed flag and each warning.
fn notes(outcome: &Outcome) -> Vec<String> {
    let mut notes = outcome.conflicts.messages.iter().map(|message| format!("- {}", code(message))).collect_vec();
    for FlagChange { address, protected } in &outcome.effects.flags {
        notes.push(format!("- {} {}", if *protected { "Pinned" } else { "Unprotected" }, code(address)));
    }
    for warning in &outcome.effects.warnings {
        notes.push(format!("- Warning: {}", code(warning)));
    }
    if notes.len() > MAX_NOTES {
        let left_out = notes.split_off(MAX_NOTES).len();
        notes.push(format!("- … and {left_out} more, which `-o json` lists."));
    }
    notes
}

fn unit_row(unit: &UnitOutcome, written: &Written) -> TableRow {
    let state = match &unit.failure {
        Some(problem) => format!("**failed**: {}", code(&problem.cause)),
        None => unit.status().to_owned(),
    };
    let cells = vec![code(shown(&unit.dir)), state, written.count_in(&unit.dir).to_string(), unit.withheld.to_string()];
    TableRow { title: String::new(), cells }
}

/// A withheld change with its reason, and the pin's own reason if a pin withheld it.
fn withheld_change<'a>(outcome: &Outcome, change: &'a Change, reason: Reason) -> ListedChange<'a> {
    let mut text = describe_reason(reason).to_owned();
    if reason == Reason::Pin
        && let Some(pin_reason) = outcome.effects.pin_on(change).and_then(|pin| pin.reason.as_deref())
    {
        text += &format!(": {}", code(pin_reason));
    }
    ListedChange { change, reason: Some(text) }
}
