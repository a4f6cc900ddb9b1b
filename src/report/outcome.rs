//! What a command that writes has done, for people.

use std::collections::BTreeSet;
use std::io;

use super::adoption::print_adoption;
use super::change_listing::ChangeListing;
use super::changes::{change_kind, describe_effect, describe_side};
use super::columns::max_width;
use super::messages;
use super::options::DisplayOptions;
use super::screen::{BAD, BOLD, Cell, DIM, PLAIN, Screen};
use super::status::print_list;
use super::words::{ELIGIBLE, OVERRIDDEN, count, describe_reason, sign};
use crate::merge::{Change, Reason, Subject};
use crate::transaction::{Applied, Outcome};
use crate::tree::Side;
use crate::unit::{FlagChange, UnitOutcome};

/// How an outcome's changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// A command that was carried out lists what it withheld, and a dry run or a merge of a branch also what it changes.
    ByVerdict,
    /// Every change is listed under its flag.
    ByFlag,
}

/// Prints what a command has done, or would do.
pub fn outcome(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions, grouping: Grouping) -> io::Result<()> {
    print_headline(screen, outcome)?;
    print_units(screen, &outcome.effects.units, options)?;
    match grouping {
        Grouping::ByVerdict => print_by_verdict(screen, outcome, options)?,
        Grouping::ByFlag => print_by_flag(screen, outcome, options)?,
    }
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

fn print_headline(screen: &mut Screen, outcome: &Outcome) -> io::Result<()> {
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
    let totals = totals(outcome).join(", ");
    screen.line(&if totals.is_empty() { format!("{state}.") } else { format!("{state}: {totals}.") }, PLAIN)
}

/// The outcome's numbers that are not zero, such as `3 changes` and `1 dismissed`.
fn totals(outcome: &Outcome) -> Vec<String> {
    let effects = &outcome.effects;
    let mut totals = change_totals(effects.made.len(), effects.withheld.len());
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
fn print_units(screen: &mut Screen, units: &[UnitOutcome], options: DisplayOptions) -> io::Result<()> {
    let name_width = max_width(units.iter().map(|unit| options.repo.relative_path(&unit.dir))) + 4;
    for unit in units {
        screen.row(&[
            Cell::plain(&format!("  {}", options.repo.relative_path(&unit.dir))).width(name_width),
            Cell::new(unit.status(), if unit.failure.is_some() { BAD } else { PLAIN }).width(11),
            Cell::plain(&change_totals(unit.made, unit.withheld).join(", ")),
        ])?;
    }
    Ok(())
}

fn print_by_verdict(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions) -> io::Result<()> {
    let mut withheld = ChangeListing::default();
    for (change, reason) in &outcome.effects.withheld {
        let note = format!("{} ({})", describe_withheld(options, change), describe_reason(*reason));
        withheld.add_change(options, &outcome.dir, change, '!', note);
    }
    withheld.print_if_any(screen, options, "Withheld")?;

    if outcome.is_from_branch {
        print_merged(screen, outcome, options)?;
    } else if outcome.applied == Applied::DryRun && outcome.effects.units.is_empty() {
        let mut changes = ChangeListing::default();
        for made in &outcome.effects.made {
            add_made(&mut changes, outcome, &made.change, options);
        }
        changes.print_if_any(screen, options, "Changes")?;
    }
    Ok(())
}

/// Names each field that a merge of a branch changes, and each other file.
fn print_merged(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions) -> io::Result<()> {
    let (mut fields, mut other_files) = (ChangeListing::default(), BTreeSet::new());
    for change in outcome.effects.made.iter().map(|made| &made.change) {
        if matches!(change.subject, Subject::Lines | Subject::File) {
            other_files.insert(options.repo.relative_path(&outcome.dir.join(&change.resource_ref().file)));
        } else {
            add_made(&mut fields, outcome, change, options);
        }
    }
    fields.print_if_any(screen, options, "Changes")?;
    print_list(screen, "Changed files without fields", other_files.into_iter().collect())
}

fn print_by_flag(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions) -> io::Result<()> {
    let [mut skipped, mut protected, mut eligible]: [ChangeListing; 3] = Default::default();
    for (change, reason) in &outcome.effects.withheld {
        let note = format!("{} (withheld: {})", describe_withheld(options, change), describe_reason(*reason));
        let listing = if *reason == Reason::Skipped { &mut skipped } else { &mut protected };
        listing.add_change(options, &outcome.dir, change, '!', note);
    }
    for made in &outcome.effects.made {
        add_made(if made.protected { &mut protected } else { &mut eligible }, outcome, &made.change, options);
    }
    skipped.print_if_any(screen, options, "Withheld")?;
    screen.blank()?;
    protected.print(screen, options, OVERRIDDEN)?;
    screen.blank()?;
    eligible.print(screen, options, ELIGIBLE)
}

fn add_made(listing: &mut ChangeListing, outcome: &Outcome, change: &Change, options: DisplayOptions) {
    listing.add_change(options, &outcome.dir, change, sign(change_kind(change)), describe_effect(options, change));
}

/// What we kept and what they did, as in `ours 5; theirs 2 → 3`.
fn describe_withheld(options: DisplayOptions, change: &Change) -> String {
    let [base, ours, theirs] = Side::ALL.map(|side| describe_side(options, change, side));
    if change.values.base == change.values.ours {
        format!("ours {ours}; theirs {theirs}")
    } else if base == theirs {
        format!("ours {ours}; theirs changed")
    } else {
        format!("ours {ours}; theirs {base} → {theirs}")
    }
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
