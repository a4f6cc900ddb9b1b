//! `git config-blame -o json`.

use std::io::{self, Write};

use serde::Serialize;

use super::json::{CommitJson, JSON_VERSION};
use super::options::{Detail, DisplayOptions};
use super::places::PlacesJson;
use super::screen::Screen;
use crate::blame::{Blame, BlamedField, BlamedResource, ChangeKind};
use crate::resource::{FieldPathPrinter, Substitution};
use crate::tree::Value;
use crate::unit::{MutationSource, Pin};

#[derive(Serialize)]
struct FieldJson<'a> {
    resource: String,
    path: &'a str,
    value: Option<Value>,
    file: Option<&'a str>,
    line: Option<usize>,
    #[serde(flatten)]
    places: Option<PlacesJson<'a>>,
    kind: ChangeKind,
    #[serde(flatten)]
    commit: CommitJson<'a>,
    source: MutationSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    apply_time: Vec<&'a Substitution>,
    protected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pin: Option<&'a Pin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hops: Vec<HopJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    log: Vec<StateJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lines: Vec<LinesJson<'a>>,
}

/// Lines in a row of a field's text, which one commit set. They count from 1, and `last` is one of them.
#[derive(Serialize)]
struct LinesJson<'a> {
    first: usize,
    last: usize,
    /// The line of the file that has the first of them.
    line: Option<usize>,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

/// One place on the way from a field to the upstream commit that chose its value.
#[derive(Serialize)]
struct HopJson<'a> {
    repo: Option<&'a str>,
    file: &'a str,
    line: Option<usize>,
    source: MutationSource,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

/// One value that a field has had.
#[derive(Serialize)]
struct StateJson<'a> {
    value: Option<Value>,
    kind: ChangeKind,
    #[serde(flatten)]
    commit: CommitJson<'a>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    moves: Vec<MoveJson<'a>>,
}

/// A commit that gave a field another path, and the path that it had before.
#[derive(Serialize)]
struct MoveJson<'a> {
    from: String,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

/// A list of fields under one top-level key.
pub struct FieldSection<'a> {
    pub key: &'static str,
    pub fields: Vec<(&'a BlamedResource, &'a BlamedField)>,
}

/// Prints a blame as JSON. With [`Detail::Full`], each field lists the values that it has had.
pub fn blame_json(screen: &mut Screen, blame: &Blame, options: DisplayOptions, detail: Detail) -> io::Result<()> {
    let section = FieldSection { key: "fields", fields: blame.fields().collect() };
    print_sections(screen, blame, &[section], options, detail)
}

/// Prints an object with a list for each section. Fields are written one to a line, so the output is never held whole.
pub fn print_sections(
    screen: &mut Screen,
    blame: &Blame,
    sections: &[FieldSection],
    options: DisplayOptions,
    detail: Detail,
) -> io::Result<()> {
    let mut out = screen.data();
    let mut printer = FieldPathPrinter::new(options.masking);
    write!(out, "{{\"version\": {JSON_VERSION}")?;
    for section in sections {
        write!(out, ", \"{}\": [", section.key)?;
        for (position, (resource, field)) in section.fields.iter().enumerate() {
            let path = printer.print(&resource.resource_ref, &field.field_path);
            let mut json = field_json(blame, resource, field, path, options);
            if detail == Detail::Full {
                json.log = states_json(blame, resource, field, options);
            }
            out.write_all(if position == 0 { b"\n" } else { b",\n" })?;
            serde_json::to_writer(&mut out, &json)?;
        }
        out.write_all(b"\n]")?;
    }
    out.write_all(b"}\n")
}

fn field_json<'a>(
    blame: &'a Blame,
    resource: &'a BlamedResource,
    field: &'a BlamedField,
    path: &'a str,
    options: DisplayOptions,
) -> FieldJson<'a> {
    let (file, line) = match &field.places {
        Some(places) => places.set_at.first().map(|place| (place.file.name(), place.line)).unzip(),
        None => (Some(&*resource.resource_ref.file), field.line),
    };
    let commit = match field.file_without_history() {
        Some(_) => CommitJson::NONE,
        None => CommitJson::in_blame(blame, field.chosen_in()),
    };
    FieldJson {
        resource: resource.resource_ref.to_string(),
        path,
        value: field.value.as_ref().map(|value| options.value(&resource.resource_ref, &field.field_path, value)),
        file,
        line,
        places: PlacesJson::of(options, &resource.resource_ref, field),
        kind: field.kind,
        commit,
        source: field.origin.source,
        detail: resource.detail(field),
        rewrite: resource.rewrite(field),
        apply_time: resource.filled_by(field).collect(),
        protected: field.is_protected(),
        pin: field.pin.as_deref(),
        hops: hops_json(blame, resource, field),
        log: Vec::new(),
        lines: lines_json(blame, field),
    }
}

fn lines_json<'a>(blame: &'a Blame, field: &BlamedField) -> Vec<LinesJson<'a>> {
    let runs = field.text_lines.iter().map(|run| LinesJson {
        first: run.lines.start + 1,
        last: run.lines.end,
        line: run.line,
        commit: CommitJson::in_blame(blame, run.commit),
    });
    runs.collect()
}

/// The field's own place and then each upstream's, or nothing if no upstream was followed.
fn hops_json<'a>(blame: &'a Blame, resource: &'a BlamedResource, field: &'a BlamedField) -> Vec<HopJson<'a>> {
    if field.hops.is_empty() {
        return Vec::new();
    }
    let mut hops = vec![HopJson {
        repo: None,
        file: &resource.resource_ref.file,
        line: field.line,
        source: field.origin.source,
        commit: CommitJson::in_blame(blame, field.commit),
    }];
    for hop in &field.hops {
        let commit = CommitJson::in_blame(blame, hop.commit);
        hops.push(HopJson { repo: hop.repo.as_deref(), file: &hop.file, line: hop.line, source: hop.source, commit });
    }
    hops
}

fn states_json<'a>(
    blame: &'a Blame,
    resource: &BlamedResource,
    field: &BlamedField,
    options: DisplayOptions,
) -> Vec<StateJson<'a>> {
    let mut states = Vec::new();
    for state in field.states() {
        let value = state.value.map(|value| options.value(&resource.resource_ref, &field.field_path, &value));
        let moves = state.moves.iter().map(|moved| MoveJson {
            from: options.path(&resource.resource_ref, &moved.from),
            commit: CommitJson::in_blame(blame, moved.commit),
        });
        let commit = CommitJson::in_blame(blame, state.commit);
        states.push(StateJson { value, kind: state.kind, commit, moves: moves.collect() });
    }
    states
}
