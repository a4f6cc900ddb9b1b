//! `git unit status`, for people.

use std::io;

use super::blame_rows::{BlameRow, CommitColumns};
use super::change_listing::ChangeListing;
use super::changes::describe_side;
use super::messages;
use super::options::DisplayOptions;
use super::screen::{BAD, BOLD, GOOD, PLAIN, Screen};
use super::words::{count, describe_lag, describe_pin, describe_reason, sign};
use crate::blame::BlamedResource;
use crate::commands::{UnitStatus, WithheldStatus};
use crate::git::CommitInfo;
use crate::tree::Side;
use crate::unit::Pin;

/// Prints a unit's upstream and lag, and then each list that is not empty.
pub fn status(screen: &mut Screen, status: &UnitStatus, options: DisplayOptions) -> io::Result<()> {
    let dir = options.repo.relative_path(&status.dir);
    screen.line(&format!("{dir}: {}", describe_upstream(status)), BOLD)?;
    print_lag(screen, status, &dir)?;
    print_overrides(screen, status, options)?;
    withheld_listing(status, options).print_if_any(screen, options, "Withheld")?;
    let heading = "Stale links (`git unit resolve` writes them, unless they were edited by hand)";
    stale_link_listing(status, options).print_if_any(screen, options, heading)?;

    let edited_files = status.edited_files.iter().map(|file| options.repo.relative_path(file)).collect();
    print_list(screen, "Edited files without fields", edited_files)?;
    let (expired, in_force): (Vec<_>, Vec<_>) = status.pins.iter().partition(|pin| pin.is_expired());
    let pin_line = |pin: &Pin| {
        let value = pin.value.as_ref().map_or(String::new(), |value| format!("  {value}"));
        format!("{}{value}  ({})", pin.address, describe_pin(pin))
    };
    print_list(screen, "Pins", in_force.into_iter().map(pin_line).collect())?;
    print_list(screen, "Expired pins (they protect nothing)", expired.into_iter().map(pin_line).collect())?;
    print_list(screen, "Local", status.local.iter().map(ToString::to_string).collect())?;
    print_list(screen, "Ignored", status.ignore.iter().map(ToString::to_string).collect())?;
    if status.passed_over > 0 {
        screen.blank()?;
        screen.line(&format!("`local` and `ignore` pass over {}.", count(status.passed_over, "change")), PLAIN)?;
    }
    for warning in &status.warnings {
        messages::warning(warning);
    }
    Ok(())
}

/// The unit's overrides, without those of the units inside it. A unit that has no base overrides nothing.
pub fn override_rows(status: &UnitStatus) -> Vec<(&BlamedResource, BlameRow<'_>)> {
    let mut rows = Vec::new();
    for resource in &status.blame.resources {
        if status.has_base && resource.unit.as_ref().is_some_and(|unit| unit.dir == status.dir) {
            let protected = BlameRow::all(&resource.fields).filter(|row| row.field.origin.protected);
            rows.extend(protected.map(|row| (resource, row)));
        }
    }
    rows
}

fn describe_upstream(status: &UnitStatus) -> String {
    match &status.upstream {
        Some(upstream) => {
            let rev = upstream.rev.as_ref().map_or(String::new(), |rev| format!(" ({rev})"));
            let taken = status.taken.map_or(String::new(), |commit| format!(", last taken at {}", commit.short()));
            match upstream.branch() {
                Some(branch) => format!("a variant of the branch {branch}{taken}"),
                None => format!("a variant of {}{rev}{taken}", upstream.place()),
            }
        }
        None if status.has_base => "follows external input".to_owned(),
        None => "has no upstream".to_owned(),
    }
}

fn print_lag(screen: &mut Screen, status: &UnitStatus, dir: &str) -> io::Result<()> {
    match &status.lag {
        Some(lag) if lag.differs => {
            let state = describe_lag(lag);
            screen.line(&format!("It is {state}; `git unit upgrade {dir}` takes {}.", lag.tip.short()), BAD)
        }
        Some(lag) => screen.line(&format!("{}.", describe_lag(lag).replacen("up to", "Up to", 1)), GOOD),
        None if status.upstream.is_some() => {
            screen.line("How far behind it is cannot be told without fetching.", PLAIN)
        }
        None => Ok(()),
    }
}

fn print_overrides(screen: &mut Screen, status: &UnitStatus, options: DisplayOptions) -> io::Result<()> {
    let (mut differing, mut redundant) = (ChangeListing::default(), ChangeListing::default());
    for (resource, row) in override_rows(status) {
        let commit = CommitColumns::of(&status.blame, row.field.commit).for_field(row.field);
        let note = format!("{}  [{} {}]", row.value(options, &resource.resource_ref), commit.author, commit.id);
        let listing = if row.field.equals_base { &mut redundant } else { &mut differing };
        listing.add(&resource.resource_ref, sign(row.field.kind), row.path(options, &resource.resource_ref), note);
    }
    differing.print_if_any(screen, options, "Overrides")?;
    redundant.print_if_any(screen, options, "Redundant overrides (upstream has the same value)")
}

fn withheld_listing(status: &UnitStatus, options: DisplayOptions) -> ChangeListing {
    let set_by = |commit: &Option<CommitInfo>| match commit {
        Some(commit) => format!(" [{} {}]", commit.author, commit.id.short()),
        None => String::new(),
    };
    let mut listing = ChangeListing::default();
    for WithheldStatus { change, reason, ours, theirs, .. } in &status.withheld {
        let ours = describe_side(options, change, Side::Ours) + &set_by(ours);
        let theirs = describe_side(options, change, Side::Theirs) + &set_by(theirs);
        let note = format!("ours {ours}; theirs {theirs} ({})", describe_reason(*reason));
        listing.add_change(options, &status.dir, change, '!', note);
    }
    listing
}

fn stale_link_listing(status: &UnitStatus, options: DisplayOptions) -> ChangeListing {
    let mut listing = ChangeListing::default();
    for change in &status.stale {
        let [old, new] = [Side::Ours, Side::Theirs].map(|side| describe_side(options, change, side));
        listing.add_change(options, &status.dir, change, '~', format!("{old} → {new}"));
    }
    listing
}

/// Prints a blank line, a heading and indented lines, unless there are no lines.
pub(super) fn print_list(screen: &mut Screen, heading: &str, lines: Vec<String>) -> io::Result<()> {
    if !lines.is_empty() {
        screen.blank()?;
        screen.line(heading, BOLD)?;
    }
    for line in lines {
        screen.line(&format!("  {line}"), PLAIN)?;
    }
    Ok(())
}
