//! `git unit diff`.

use std::io;

use itertools::Itertools;
use serde_json::json;

use super::changes::{ChangeListing, MadeJson, kind, sign, step};
use super::markdown::{MarkdownPage, code};
use super::screen::{DIM, PLAIN};
use super::{DisplayOptions, JSON_VERSION, Screen, a_few, count};
use crate::commands::Diff;

fn tally(diff: &Diff) -> String {
    let resources = diff.changes.iter().map(|change| change.resource_ref()).unique().count();
    match diff.changes.len() {
        0 => "no field differs".to_owned(),
        changes => format!("{} in {}", count(changes, "change"), count(resources, "resource")),
    }
}

fn others(diff: &Diff, spell: impl Fn(&str) -> String) -> Option<String> {
    let files = &diff.other_files;
    (!files.is_empty()).then(|| format!("Also different, and not configuration: {}.", a_few(files, spell)))
}

pub fn diff(screen: &mut Screen, diff: &Diff, showing: DisplayOptions) -> io::Result<()> {
    let mut listing = ChangeListing::default();
    diff.changes.iter().for_each(|change| listing.add_change("", change, sign(kind(change)), step(showing, change)));
    let heading = format!("From {} to {}: {}", diff.names[0], diff.names[1], tally(diff));
    match listing.is_empty() {
        true => screen.line(&format!("{heading}."), PLAIN)?,
        false => listing.print(screen, showing, &heading)?,
    }
    others(diff, |file| showing.repo.typed(file)).map_or(Ok(()), |line| screen.line(&line, DIM))
}

pub fn diff_json(screen: &mut Screen, diff: &Diff, showing: DisplayOptions) -> io::Result<()> {
    #[derive(serde::Serialize)]
    struct DiffJson {
        #[serde(flatten)]
        about: serde_json::Value,
        changes: Vec<MadeJson>,
    }
    let [from, to] = &diff.names;
    let about = json!({"version": JSON_VERSION, "from": from, "to": to, "other_files": diff.other_files, "warnings": diff.warnings});
    screen.json(&DiffJson {
        about,
        changes: diff.changes.iter().map(|change| MadeJson::of(showing, "", change, None)).collect(),
    })
}

pub fn diff_markdown(screen: &mut Screen, diff: &Diff, showing: DisplayOptions) -> io::Result<()> {
    let mut page = MarkdownPage::new(showing, "");
    page.paragraph(&format!("From {} to {}: {}.", code(&diff.names[0]), code(&diff.names[1]), tally(diff)));
    others(diff, code).iter().for_each(|line| page.paragraph(line));
    page.changes(diff.changes.iter());
    page.print(screen)
}
