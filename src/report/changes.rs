//! Lists of changes under their resources, for people and as JSON.

use std::io;

use serde::Serialize;

use super::screen::{BOLD, DIM, PLAIN, ScreenCell, VALUE, width};
use super::{DisplayOptions, Screen};
use crate::blame::ChangeKind;
use crate::merge::{Change, Reason, Subject};
use crate::resource::{ResourceRef, brief};
use crate::tree::{Side, Sides, Value};

pub const OVERRIDDEN: &str = "Locally overridden (preserved during merges)";
pub const ELIGIBLE: &str = "Eligible for upstream merges";

/// Paths with a note each. Notes are never cut: a long one goes below its path.
#[derive(Default)]
pub struct ChangeListing(Vec<(ResourceRef, Vec<ChangeRow>)>);

/// A sign, a path and a note.
type ChangeRow = (char, String, String);

impl ChangeListing {
    pub fn add(&mut self, resource_ref: &ResourceRef, sign: char, path: String, note: String) {
        match self.0.last_mut().filter(|(own, _)| own == resource_ref) {
            Some((_, rows)) => rows.push((sign, path, note)),
            None => self.0.push((resource_ref.clone(), vec![(sign, path, note)])),
        }
    }

    /// `dir` is where the change's files are named from.
    pub fn add_change(&mut self, dir: &str, change: &Change, sign: char, note: String) {
        self.add(&change.resource_ref().within(dir), sign, place(change), note);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn print(&self, screen: &mut Screen, showing: DisplayOptions, heading: &str) -> io::Result<()> {
        screen.line(heading, BOLD)?;
        if self.is_empty() {
            screen.line("  (none)", DIM)?;
        }
        for (resource_ref, rows) in &self.0 {
            let (name, file) = showing.title(resource_ref);
            screen.row(&[
                ScreenCell("  ", PLAIN, None),
                ScreenCell(&name, PLAIN, None),
                ScreenCell("  ", PLAIN, None),
                ScreenCell(&file, DIM, None),
            ])?;
            let column =
                rows.iter().map(|(_, path, _)| width(path)).filter(|&columns| columns <= 48).max().unwrap_or(0);
            for (sign, path, note) in rows {
                let (head, column) = (format!("    {sign} {path}"), column.max(width(path)) + 8);
                if !note.is_empty() && screen.width.is_some_and(|columns| column + width(note) > columns) {
                    screen.line(&head, PLAIN)?;
                    screen.row(&[ScreenCell("", PLAIN, Some(8)), ScreenCell(note, VALUE, None)])?;
                } else {
                    screen.row(&[ScreenCell(&head, PLAIN, Some(column)), ScreenCell(note, VALUE, None)])?;
                }
            }
        }
        Ok(())
    }
}

pub fn sign(kind: ChangeKind) -> char {
    match kind {
        ChangeKind::Added => '+',
        ChangeKind::Updated => '~',
        ChangeKind::Deleted => '-',
    }
}

/// What taking the change does to ours.
pub fn kind(change: &Change) -> ChangeKind {
    match (&change.values.ours, &change.values.theirs) {
        (None, _) => ChangeKind::Added,
        (_, None) => ChangeKind::Deleted,
        _ => ChangeKind::Updated,
    }
}

pub fn value(showing: DisplayOptions, change: &Change, side: Side) -> Option<Value> {
    if showing.secrets { change.values[side].clone() } else { change.masked(side) }
}

/// The path of a change, and what it is to if that is no value.
pub fn place(change: &Change) -> String {
    match (change.field_path.path().to_string(), change.subject) {
        (_, Subject::File) => "(the file)".to_owned(),
        (_, Subject::Lines) => "(lines)".to_owned(),
        (path, Subject::Comment) => format!("{path} (comment)").trim_start().to_owned(),
        (path, Subject::Order) => format!("{path} (order)").trim_start().to_owned(),
        (path, Subject::Value) if path.is_empty() => "(the resource)".to_owned(),
        (path, Subject::Value) => path,
    }
}

/// Each side on one line. Texts of several lines start at the first line in which ours and theirs differ.
pub fn excerpts(showing: DisplayOptions, change: &Change) -> Sides<Option<String>> {
    let values = Sides::from_fn(|side| value(showing, change, side));
    let lines = |side: Side| values[side].iter().flat_map(|value| value.text().unwrap_or("").lines());
    let same = lines(Side::Ours).zip(lines(Side::Theirs)).take_while(|(a, b)| a == b).count();
    let skipped = if values.ours == values.theirs || lines(Side::Ours).chain(lines(Side::Theirs)).count() <= 2 {
        0
    } else {
        same
    };
    let is_small = |value: &Value| !value.is_field() && value.fields() <= 4 && change.field_path.depth() > 0;
    Sides::from_fn(|side| {
        Some(match values[side].as_ref()? {
            _ if change.subject == Subject::File => "(a file)".into(),
            _ if skipped > 0 => {
                format!("line {}: {}", skipped + 1, lines(side).nth(skipped).map_or("(the end)", str::trim))
            }
            value if is_small(value) => crate::format::yaml::inline(value),
            value => brief(value),
        })
    })
}

pub fn spell(showing: DisplayOptions, change: &Change, side: Side) -> String {
    excerpts(showing, change)[side].clone().unwrap_or_else(|| "(absent)".into())
}

/// What taking the change does, after its sign.
pub fn step(showing: DisplayOptions, change: &Change) -> String {
    let shown = excerpts(showing, change);
    match (shown.ours, shown.theirs) {
        _ if change.subject == Subject::File => String::new(),
        (Some(old), Some(new)) => format!("{old} → {new}"),
        (Some(old), None) => format!("was {old}"),
        (None, new) => new.unwrap_or_default(),
    }
}

#[derive(Serialize)]
pub struct MadeJson {
    #[serde(flatten)]
    site: ChangeSite,
    kind: ChangeKind,
    old: Option<Value>,
    new: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    protected: Option<bool>,
}

impl MadeJson {
    pub fn of(showing: DisplayOptions, dir: &str, change: &Change, protected: Option<bool>) -> MadeJson {
        let [old, new] = [Side::Ours, Side::Theirs].map(|side| value(showing, change, side));
        MadeJson { site: ChangeSite::of(dir, change), kind: kind(change), old, new, protected }
    }
}

pub fn why(reason: Reason) -> &'static str {
    match reason {
        Reason::Override => "override",
        Reason::Pin => "pinned",
        Reason::Filter => "kept by --where or --subtract",
        Reason::Skipped => "left for later by --only or --range",
        Reason::Exclusive => "a field of ours excludes it",
        Reason::Anchor => "it would break an alias, or undo an edit through one",
    }
}

/// Where a change is.
#[derive(Serialize)]
pub struct ChangeSite {
    resource: String,
    path: String,
    file: String,
    subject: Subject,
}

impl ChangeSite {
    pub fn of(dir: &str, change: &Change) -> ChangeSite {
        let resource_ref = change.resource_ref().within(dir);
        ChangeSite {
            resource: resource_ref.to_string(),
            path: change.field_path.path().to_string(),
            file: resource_ref.file.to_string(),
            subject: change.subject,
        }
    }
}
