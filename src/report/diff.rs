//! `git unit diff`.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::change_listing::ChangeListing;
use super::changes::{change_kind, describe_effect};
use super::json::{ChangeJson, JSON_VERSION};
use super::markdown::{MarkdownPage, code};
use super::options::DisplayOptions;
use super::screen::{DIM, PLAIN, Screen};
use super::words::{count, first_few, sign};
use crate::commands::Diff;

/// Prints the changes under their resources.
pub fn diff(screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
    let mut listing = ChangeListing::default();
    for change in &diff.changes {
        listing.add_change(options, "", change, sign(change_kind(change)), describe_effect(options, change));
    }
    let [from, to] = &diff.names;
    let heading = format!("From {from} to {to}: {}", totals(diff));
    if listing.is_empty() {
        screen.line(&format!("{heading}."), PLAIN)?;
    } else {
        listing.print(screen, options, &heading)?;
    }
    if let Some(sentence) = other_files(diff, |file| options.repo.relative_path(file)) {
        screen.line(&sentence, DIM)?;
    }
    Ok(())
}

#[derive(Serialize)]
struct DiffJson<'a> {
    version: u32,
    from: &'a str,
    to: &'a str,
    other_files: &'a [String],
    warnings: &'a [String],
    changes: Vec<ChangeJson>,
}

/// Prints the changes as JSON.
pub fn diff_json(screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
    let [from, to] = &diff.names;
    screen.json(&DiffJson {
        version: JSON_VERSION,
        from,
        to,
        other_files: &diff.other_files,
        warnings: &diff.warnings,
        changes: diff.changes.iter().map(|change| ChangeJson::of(options, "", change)).collect(),
    })
}

/// Prints the changes as Markdown for a pull request.
pub fn diff_markdown(screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
    let [from, to] = &diff.names;
    let mut page = MarkdownPage::new(options, "");
    page.paragraph(&format!("From {} to {}: {}.", code(from), code(to), totals(diff)));
    if let Some(sentence) = other_files(diff, code) {
        page.paragraph(&sentence);
    }
    page.changes(diff.changes.iter());
    page.print(screen)
}

/// For example, `3 changes in 2 resources`.
fn totals(diff: &Diff) -> String {
    let resources = diff.changes.iter().map(|change| change.resource_ref()).unique().count();
    match diff.changes.len() {
        0 => "no field differs".to_owned(),
        changes => format!("{} in {}", count(changes, "change"), count(resources, "resource")),
    }
}

/// The sentence that names the differing files that have no fields, if there are any.
fn other_files(diff: &Diff, format_name: impl Fn(&str) -> String) -> Option<String> {
    if diff.other_files.is_empty() {
        return None;
    }
    Some(format!("Also different, and not configuration: {}.", first_few(&diff.other_files, format_name)))
}
