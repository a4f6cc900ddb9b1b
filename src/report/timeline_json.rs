//! `git unit log -o json`. Each change, move and warning is one object that names its commit.

use std::io;

use jiff::Timestamp;
use serde::Serialize;

use super::json::{ChangeJson, CommitJson, JSON_VERSION};
use super::messages::warning;
use super::options::DisplayOptions;
use super::screen::Screen;
use super::timeline::describe_note;
use crate::commands::{LoggedChange, Move, Timeline, TimelineEntry};

#[derive(Serialize)]
struct TimelineJson<'a> {
    version: u32,
    since: Option<Timestamp>,
    until: Option<Timestamp>,
    passed_over: usize,
    warnings: Vec<WithCommit<'a, WarningJson<'a>>>,
    moves: Vec<WithCommit<'a, MoveJson<'a>>>,
    changes: Vec<WithCommit<'a, FieldChangeJson>>,
}

#[derive(Serialize)]
struct WithCommit<'a, T> {
    #[serde(flatten)]
    commit: CommitJson<'a>,
    landed: Timestamp,
    merged_by: Option<String>,
    #[serde(flatten)]
    what: T,
}

impl<'a, T> WithCommit<'a, T> {
    fn of(entry: &'a TimelineEntry, what: T) -> Self {
        let merged_by = entry.merged_by.map(|merge| merge.to_string());
        WithCommit { commit: CommitJson::of(&entry.commit), landed: entry.landed, merged_by, what }
    }
}

#[derive(Serialize)]
struct FieldChangeJson {
    #[serde(flatten)]
    change: ChangeJson,
    /// The field came or went with its whole resource.
    whole_resource: bool,
}

#[derive(Serialize)]
struct MoveJson<'a> {
    /// It is null for a whole file.
    resource: Option<String>,
    from: &'a str,
    to: &'a str,
}

#[derive(Serialize)]
struct WarningJson<'a> {
    file: Option<&'a str>,
    message: String,
}

/// Prints the timeline as JSON. Its warnings also go to standard error, where a pipe does not hide them.
pub fn timeline_json(screen: &mut Screen, timeline: &Timeline, options: DisplayOptions) -> io::Result<()> {
    let mut json = TimelineJson {
        version: JSON_VERSION,
        since: timeline.period.since,
        until: timeline.period.until,
        passed_over: timeline.passed_over,
        warnings: Vec::new(),
        moves: Vec::new(),
        changes: Vec::new(),
    };
    for entry in &timeline.entries {
        for note in &entry.notes {
            let message = describe_note(note, str::to_owned, str::to_owned);
            warning(&format!("{}: {message}", entry.commit.id.short()));
            json.warnings.push(WithCommit::of(entry, WarningJson { file: note.file(), message }));
        }
        for Move { from, to, is_whole_file } in &entry.moves {
            let resource = (!is_whole_file).then(|| to.to_string());
            json.moves.push(WithCommit::of(entry, MoveJson { resource, from: &from.file, to: &to.file }));
        }
        for LoggedChange { change, fields, .. } in &entry.changes {
            let whole_resource = !fields.is_empty();
            for change in if whole_resource { &fields[..] } else { std::slice::from_ref(change) } {
                let change = ChangeJson::of(options, "", change);
                json.changes.push(WithCommit::of(entry, FieldChangeJson { change, whole_resource }));
            }
        }
    }
    screen.json(&json)
}
