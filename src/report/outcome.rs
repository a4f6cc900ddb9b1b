//! What a command that writes has done, for people.

use std::io;

use itertools::Itertools;

use super::adoption::print_adoption;
use super::change_listing::{ChangeListing, Row};
use super::changes::{ListedChange, describe_place};
use super::columns::max_width;
use super::messages;
use super::options::DisplayOptions;
use super::row_note::RowNote;
use super::screen::{BAD, BOLD, Cell, DIM, PLAIN, Screen};
use super::status::print_list;
use super::words::{ELIGIBLE, OVERRIDDEN, count, describe_reason, names};
use crate::commands::{Written, by_field};
use crate::merge::{Change, Reason};
use crate::transaction::{Applied, Outcome};
use crate::tree::Sides;
use crate::unit::{FlagChange, UnitOutcome};

/// How an outcome's changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// What was withheld comes first, and then what has changed.
    ByVerdict,
    /// Every change is listed under its flag.
    ByFlag,
}

/// Prints what a command has done, or would do.
pub fn outcome(
    screen: &mut Screen,
    outcome: &Outcome,
    written: &Written,
    options: DisplayOptions,
    grouping: Grouping,
) -> io::Result<()> {
    print_headline(screen, outcome, written)?;
    print_units(screen, &outcome.effects.units, written, options)?;
    match grouping {
        Grouping::ByVerdict => print_by_verdict(screen, outcome, written, options)?,
        Grouping::ByFlag => print_by_flag(screen, outcome, options)?,
    }
    let mut dismissed = ChangeListing::default();
    for change in &outcome.effects.dismissed {
        add_withheld(&mut dismissed, outcome, change, String::new(), options);
    }
    dismissed.print_if_any(screen, options, "Dismissed")?;
    if let Some(adoption) = &outcome.effects.adoption {
        print_adoption(screen, adoption, &outcome.dir, options)?;
    }
    print_conflicts(screen, outcome)?;
    print_next_steps(screen, outcome, options)
}

/// Prints an outcome's warnings and the errors of its units on standard error. Every output format needs this.
pub fn outcome_messages(outcome: &Outcome, options: DisplayOptions) {
    for warning in &outcome.effects.warnings {
        messages::warning(warning);
    }
    for unit in &outcome.effects.units {
        if let Some(problem) = &unit.failure {
            messages::unit_error(&options.repo.relative_path(&unit.dir), problem);
        }
    }
}

fn print_headline(screen: &mut Screen, outcome: &Outcome, written: &Written) -> io::Result<()> {
    screen.line(&outcome.summary, BOLD)?;
    if let Some(branch) = &outcome.effects.new_upstream_branch {
        screen.line(&format!("  {branch} is now the upstream of this branch"), PLAIN)?;
    }
    for FlagChange { address, protected } in &outcome.effects.flags {
        screen.line(&format!("  {} {address}", if *protected { "pinned" } else { "unprotected" }), PLAIN)?;
    }
    let state = match outcome.applied {
        Applied::Unchanged => "Nothing to change".to_owned(),
        Applied::DryRun => "Dry run, nothing written".to_owned(),
        Applied::Staged => "Staged, not committed".to_owned(),
        Applied::Conflicted => "Stopped at a conflict, the rest is staged".to_owned(),
        Applied::Committed(commit) => format!("Committed {}", commit.short()),
    };
    let totals = totals(outcome, written).join(", ");
    screen.line(&if totals.is_empty() { format!("{state}.") } else { format!("{state}: {totals}.") }, PLAIN)
}

/// The outcome's numbers that are not zero, such as `3 changes` and `1 dismissed`.
fn totals(outcome: &Outcome, written: &Written) -> Vec<String> {
    let effects = &outcome.effects;
    let mut totals = change_totals(written.count(), effects.withheld.len());
    if !written.other_files.is_empty() {
        totals.insert(written.count().min(1), count(written.other_files.len(), "other file"));
    }
    let failed = effects.units.iter().filter(|unit| unit.failure.is_some()).count();
    if failed > 0 {
        totals.push(format!("{} failed", count(failed, "unit")));
    }
    if effects.passed_over > 0 {
        totals.push(format!("{} passed over", effects.passed_over));
    }
    if !effects.dismissed.is_empty() {
        totals.push(format!("{} dismissed", effects.dismissed.len()));
    }
    if let Some(likeness) = effects.likeness {
        totals.push(format!("{}% of the fields are the same", (likeness * 100.0).floor()));
    }
    totals
}

fn change_totals(made: usize, withheld: usize) -> Vec<String> {
    let mut totals = Vec::new();
    if made > 0 {
        totals.push(count(made, "change"));
    }
    if withheld > 0 {
        totals.push(format!("{withheld} withheld"));
    }
    totals
}

/// Prints a row for each unit of a command on many.
fn print_units(
    screen: &mut Screen,
    units: &[UnitOutcome],
    written: &Written,
    options: DisplayOptions,
) -> io::Result<()> {
    let name_width = max_width(units.iter().map(|unit| options.repo.relative_path(&unit.dir))) + 4;
    for unit in units {
        screen.row(&[
            Cell::plain(&format!("  {}", options.repo.relative_path(&unit.dir))).width(name_width),
            Cell::new(unit.status(), if unit.failure.is_some() { BAD } else { PLAIN }).width(11),
            Cell::plain(&change_totals(written.count_in(&unit.dir), unit.withheld).join(", ")),
        ])?;
    }
    Ok(())
}

fn print_by_verdict(
    screen: &mut Screen,
    outcome: &Outcome,
    written: &Written,
    options: DisplayOptions,
) -> io::Result<()> {
    let mut withheld = ChangeListing::default();
    for (change, reason) in &outcome.effects.withheld {
        add_withheld(&mut withheld, outcome, change, format!("({})", describe_reason(*reason)), options);
    }
    withheld.print_if_any(screen, options, "Withheld")?;

    ChangeListing::of(options, "", &written.changes).print_if_any(screen, options, "Changes")?;
    let heading = "Changed files without fields";
    // A branch may bring any amount of source code, which Git shows better.
    if outcome.is_from_branch {
        print_list(screen, heading, written.other_files.iter().map(|file| options.repo.relative_path(file)).collect())?;
    } else {
        ChangeListing::of(options, "", &written.other_changes).print_if_any(screen, options, heading)?;
    }
    let encrypted = written.encrypted_files.iter().map(|file| options.repo.relative_path(file));
    print_list(screen, "Changed encrypted files, whose changes --show-secrets lists", encrypted.collect())?;
    if !written.unaltered_files.is_empty() {
        let files = names(&written.unaltered_files, options.detail, |file| options.repo.relative_path(file));
        screen.blank()?;
        screen.line(&format!("Changed in layout, name or mode alone: {files}."), DIM)?;
    }
    Ok(())
}

fn print_by_flag(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions) -> io::Result<()> {
    let [mut skipped, mut protected, mut eligible]: [ChangeListing; 3] = Default::default();
    for (change, reason) in &outcome.effects.withheld {
        let listing = if *reason == Reason::Skipped { &mut skipped } else { &mut protected };
        add_withheld(listing, outcome, change, format!("(withheld: {})", describe_reason(*reason)), options);
    }
    for (listing, is_protected) in [(&mut protected, true), (&mut eligible, false)] {
        let made = outcome.effects.made.iter().filter(|made| made.protected == is_protected);
        let changes = made.flat_map(|made| by_field(made.change.clone())).collect_vec();
        listing.add_changes(options, &outcome.dir, changes.iter().map(ListedChange::plain).collect(), RowNote::effect);
    }
    skipped.print_if_any(screen, options, "Withheld")?;
    screen.blank()?;
    protected.print(screen, options, OVERRIDDEN)?;
    screen.blank()?;
    eligible.print(screen, options, ELIGIBLE)
}

/// A withheld change is never folded, since it is settled by its own address.
fn add_withheld(
    listing: &mut ChangeListing,
    outcome: &Outcome,
    change: &Change,
    remark: String,
    options: DisplayOptions,
) {
    let (path, note) = (describe_place(options, change), RowNote::withheld(options, change, &Sides::default()));
    listing.add_row(change.resource_ref().within(&outcome.dir), Row { sign: '!', path, note, remark });
}

fn print_conflicts(screen: &mut Screen, outcome: &Outcome) -> io::Result<()> {
    if !outcome.conflicts.is_empty() {
        screen.blank()?;
    }
    outcome.conflicts.messages.iter().try_for_each(|message| screen.line(message, BAD))
}

fn print_next_steps(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions) -> io::Result<()> {
    let effects = &outcome.effects;
    if outcome.applied == Applied::Conflicted {
        screen.blank()?;
        screen.line(
            "Resolve each, `git add` it and run `git merge --continue`, or give up with `git merge --abort`.",
            DIM,
        )?;
    }
    if effects.can_settle() && outcome.applied != Applied::DryRun {
        let dir = if effects.units.is_empty() { options.repo.relative_path(&outcome.dir) } else { "DIR".to_owned() };
        let advice = format!("Settle each with `git unit take {dir} ADDRESS` or `git unit dismiss {dir} ADDRESS`.");
        screen.blank()?;
        screen.line(&advice, DIM)?;
    }
    if effects.unrecorded > 0 {
        let advice = "To let a trigger, a link or an import write a field, use `git unit set-protection --unprotect`.";
        screen.blank()?;
        screen.line(advice, DIM)?;
    }
    Ok(())
}
