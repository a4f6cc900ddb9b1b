//! `git config-blame -o json`.

use std::io::{self, Write};

use serde::Serialize;

use super::{JSON_VERSION, Screen, Showing};
use crate::blame::{Blame, BlamedField, BlamedResource, ChangeKind};
use crate::git::{CommitInfo, Oid};
use crate::resource::{Printer, Substitution};
use crate::tree::Value;
use crate::unit::{Pin, Source};

#[derive(Serialize)]
pub struct Commit<'a> {
    commit: String,
    author: &'a str,
    email: Option<&'a str>,
    time: Option<&'a str>,
    summary: Option<&'a str>,
    boundary: bool,
}

impl<'a> Commit<'a> {
    pub fn of(blame: &'a Blame, commit: Oid) -> Commit<'a> {
        Commit::new(commit, blame.commits.get(&commit))
    }

    pub fn new(commit: Oid, info: Option<&'a CommitInfo>) -> Commit<'a> {
        Commit {
            commit: commit.to_string(),
            author: info.map_or(Blame::NOBODY, |info| &info.author),
            email: info.map(|info| &*info.email),
            time: info.map(|info| &*info.time),
            summary: info.map(|info| &*info.summary),
            boundary: info.is_some_and(|info| info.boundary),
        }
    }
}

#[derive(Serialize)]
struct Field<'a> {
    resource: &'a str,
    path: &'a str,
    value: Option<Value>,
    file: &'a str,
    line: Option<usize>,
    kind: ChangeKind,
    #[serde(flatten)]
    commit: Commit<'a>,
    source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    apply_time: Vec<&'a Substitution>,
    protected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pin: Option<&'a Pin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hops: Vec<Hop<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    log: Vec<State<'a>>,
}

#[derive(Serialize)]
struct Hop<'a> {
    repo: Option<&'a str>,
    file: &'a str,
    line: Option<usize>,
    source: Source,
    #[serde(flatten)]
    commit: Commit<'a>,
}

#[derive(Serialize)]
struct State<'a> {
    value: Option<Value>,
    kind: ChangeKind,
    #[serde(flatten)]
    commit: Commit<'a>,
}

pub fn blame_json(screen: &mut Screen, blame: &Blame, showing: Showing, with_log: bool) -> io::Result<()> {
    sections(screen, blame, &[("fields", blame.fields().collect())], showing, with_log)
}

type Section<'a> = (&'a str, Vec<(&'a BlamedResource, &'a BlamedField)>);

/// Named lists of fields. One field stands on a line, so that the output is never held whole.
pub fn sections(
    screen: &mut Screen,
    blame: &Blame,
    sections: &[Section],
    showing: Showing,
    with_log: bool,
) -> io::Result<()> {
    let (mut out, mut printer) = (screen.data(), Printer::default());
    write!(out, "{{\"version\": {JSON_VERSION}")?;
    for (section, rows) in sections {
        write!(out, ", \"{section}\": [")?;
        let mut separator = "\n";
        for (resource, field) in rows {
            let (label, name) = (&resource.label, resource.label.to_string());
            let shown = |value: &Option<Value>| value.as_ref().map(|value| showing.value(label, &field.trail, value));
            let here = (!field.hops.is_empty()).then(|| Hop {
                repo: None,
                file: &label.file,
                line: field.line,
                source: field.origin.source,
                commit: Commit::of(blame, field.commit),
            });
            let hops = field.hops.iter().map(|hop| Hop {
                repo: hop.repo.as_deref(),
                file: &hop.file,
                line: hop.line,
                source: hop.source,
                commit: Commit::of(blame, hop.commit),
            });
            let states = field.states().filter(|_| with_log);

            let entry = Field {
                resource: &name,
                path: printer.print(&field.trail),
                value: shown(&field.value),
                file: &label.file,
                line: field.line,
                kind: field.kind,
                commit: Commit::of(blame, field.chosen_in()),
                source: field.origin.source,
                detail: resource.detail(field),
                apply_time: resource.filled_by(field).collect(),
                protected: field.is_protected(),
                pin: field.pin.as_deref(),
                hops: here.into_iter().chain(hops).collect(),
                log: states
                    .map(|it| State { value: shown(&it.value), kind: it.kind, commit: Commit::of(blame, it.commit) })
                    .collect(),
            };
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            serde_json::to_writer(&mut out, &entry)?;
        }
        out.write_all(b"\n]")?;
    }
    out.write_all(b"}\n")
}
