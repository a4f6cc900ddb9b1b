//! `git unit diff`.

use std::collections::BTreeMap;
use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::change_listing::ChangeListing;
use super::changes::ListedChange;
use super::json::{ChangeJson, JSON_VERSION};
use super::markdown::{MAX_PAGE_BYTES, MarkdownPage, TableRow, code};
use super::options::DisplayOptions;
use super::row_note::RowNote;
use super::screen::{DIM, PLAIN, Screen};
use super::words::{count, describe_pin, names};
use crate::commands::{Diff, DiffChange};
use crate::unit::Pin;

/// Prints the changes under their resources.
pub fn diff(screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
    let mut listing = ChangeListing::default();
    let listed = diff.changes.iter().map(|DiffChange { change, pin }| ListedChange {
        change,
        reason: pin.as_ref().map(|pin| format!("({})", describe_pin(pin))),
    });
    listing.add_changes(options, "", listed.collect(), RowNote::effect);
    let [from, to] = &diff.names;
    let heading = format!("From {from} to {to}: {}", totals(diff));
    if listing.is_empty() {
        screen.line(&format!("{heading}."), PLAIN)?;
    } else {
        listing.print(screen, options, &heading)?;
    }
    if let Some(sentence) = other_files(diff, options, |file| options.repo.relative_path(file)) {
        screen.line(&sentence, DIM)?;
    }
    for (file, pin) in &diff.pinned_files {
        screen.line(&format!("  {}  ({})", options.repo.relative_path(file), describe_pin(pin)), PLAIN)?;
    }
    Ok(())
}

#[derive(Serialize)]
struct DiffJson<'a> {
    version: u32,
    from: &'a str,
    to: &'a str,
    other_files: &'a [String],
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pinned_files: BTreeMap<&'a str, &'a Pin>,
    warnings: &'a [String],
    changes: Vec<DiffChangeJson<'a>>,
}

#[derive(Serialize)]
struct DiffChangeJson<'a> {
    #[serde(flatten)]
    change: ChangeJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    pin: Option<&'a Pin>,
}

/// Prints the changes as JSON.
pub fn diff_json(screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
    let [from, to] = &diff.names;
    let changes = diff.changes.iter();
    let changes =
        changes.map(|own| DiffChangeJson { change: ChangeJson::of(options, "", &own.change), pin: own.pin.as_ref() });
    screen.json(&DiffJson {
        version: JSON_VERSION,
        from,
        to,
        other_files: &diff.other_files,
        pinned_files: diff.pinned_files.iter().map(|(file, pin)| (file.as_str(), pin)).collect(),
        warnings: &diff.warnings,
        changes: changes.collect(),
    })
}

/// Prints the changes as Markdown for a pull request.
pub fn diff_markdown(screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
    let [from, to] = &diff.names;
    let mut page = MarkdownPage::new(options, "");
    page.paragraph(&format!("From {} to {}: {}.", code(from), code(to), totals(diff)));
    if let Some(sentence) = other_files(diff, options, code) {
        page.paragraph(&sentence);
    }
    // What is pinned comes first, so that a long page never leaves it out.
    let file_row = |(file, pin): &(String, Pin)| TableRow {
        title: String::new(),
        cells: vec![code(file), code(&describe_pin(pin))],
    };
    page.tables(&["File", "Pin"], &diff.pinned_files.iter().map(file_row).collect_vec(), MAX_PAGE_BYTES);
    let pinned = diff.changes.iter().filter_map(|DiffChange { change, pin }| {
        Some(ListedChange { change, reason: Some(code(&describe_pin(pin.as_ref()?))) })
    });
    page.change_tables(&["Field", "Old", "New", "Pin"], pinned, MAX_PAGE_BYTES);
    page.changes(diff.changes.iter().filter(|own| own.pin.is_none()).map(|own| &own.change));
    page.print(screen)
}

/// For example, `3 changes in 2 resources`.
fn totals(diff: &Diff) -> String {
    let resources = diff.changes.iter().map(|own| own.change.resource_ref()).unique().count();
    match diff.changes.len() {
        0 => "no field differs".to_owned(),
        changes => format!("{} in {}", count(changes, "change"), count(resources, "resource")),
    }
}

/// The sentence that names the differing files that have no fields, if there are any.
fn other_files(diff: &Diff, options: DisplayOptions, format_name: impl Fn(&str) -> String) -> Option<String> {
    if diff.other_files.is_empty() {
        return None;
    }
    Some(format!("Also different, and not configuration: {}.", names(&diff.other_files, options.detail, format_name)))
}
