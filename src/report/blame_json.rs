//! `git config-blame -o json`.

use std::io::{self, Write};

use serde::Serialize;

use super::{Detail, DisplayOptions, JSON_VERSION, Screen};
use crate::base::Oid;
use crate::blame::{Blame, BlamedField, BlamedResource, ChangeKind};
use crate::git::CommitInfo;
use crate::resource::{FieldPathPrinter, Substitution};
use crate::tree::Value;
use crate::unit::{MutationSource, Pin};

#[derive(Serialize)]
pub struct CommitJson<'a> {
    commit: String,
    author: &'a str,
    email: Option<&'a str>,
    time: Option<&'a str>,
    summary: Option<&'a str>,
    boundary: bool,
}

impl<'a> CommitJson<'a> {
    pub fn of(blame: &'a Blame, commit: Oid) -> CommitJson<'a> {
        CommitJson::new(commit, blame.commits.get(&commit))
    }

    pub fn new(commit: Oid, info: Option<&'a CommitInfo>) -> CommitJson<'a> {
        CommitJson {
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
struct FieldJson<'a> {
    resource: &'a str,
    path: &'a str,
    value: Option<Value>,
    file: &'a str,
    line: Option<usize>,
    kind: ChangeKind,
    #[serde(flatten)]
    commit: CommitJson<'a>,
    source: MutationSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    apply_time: Vec<&'a Substitution>,
    protected: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pin: Option<&'a Pin>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hops: Vec<HopJson<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    log: Vec<StateJson<'a>>,
}

#[derive(Serialize)]
struct HopJson<'a> {
    repo: Option<&'a str>,
    file: &'a str,
    line: Option<usize>,
    source: MutationSource,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

#[derive(Serialize)]
struct StateJson<'a> {
    value: Option<Value>,
    kind: ChangeKind,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

/// In full, each field has its earlier states.
pub fn blame_json(screen: &mut Screen, blame: &Blame, showing: DisplayOptions, detail: Detail) -> io::Result<()> {
    sections(screen, blame, &[("fields", blame.fields().collect())], showing, detail)
}

type SectionJson<'a> = (&'a str, Vec<(&'a BlamedResource, &'a BlamedField)>);

/// Named lists of fields. One field stands on a line, so that the output is never held whole.
pub fn sections(
    screen: &mut Screen,
    blame: &Blame,
    sections: &[SectionJson],
    showing: DisplayOptions,
    detail: Detail,
) -> io::Result<()> {
    let (mut out, mut printer) = (screen.data(), FieldPathPrinter::default());
    write!(out, "{{\"version\": {JSON_VERSION}")?;
    for (section, rows) in sections {
        write!(out, ", \"{section}\": [")?;
        let mut separator = "\n";
        for (resource, field) in rows {
            let (resource_ref, name) = (&resource.resource_ref, resource.resource_ref.to_string());
            let shown = |value: &Option<Value>| {
                value.as_ref().map(|value| showing.value(resource_ref, &field.field_path, value))
            };
            let here = (!field.hops.is_empty()).then(|| HopJson {
                repo: None,
                file: &resource_ref.file,
                line: field.line,
                source: field.origin.source,
                commit: CommitJson::of(blame, field.commit),
            });
            let hops = field.hops.iter().map(|hop| HopJson {
                repo: hop.repo.as_deref(),
                file: &hop.file,
                line: hop.line,
                source: hop.source,
                commit: CommitJson::of(blame, hop.commit),
            });
            let states = field.states().filter(|_| detail == Detail::Full);

            let entry = FieldJson {
                resource: &name,
                path: printer.print(&field.field_path),
                value: shown(&field.value),
                file: &resource_ref.file,
                line: field.line,
                kind: field.kind,
                commit: CommitJson::of(blame, field.chosen_in()),
                source: field.origin.source,
                detail: resource.detail(field),
                apply_time: resource.filled_by(field).collect(),
                protected: field.is_protected(),
                pin: field.pin.as_deref(),
                hops: here.into_iter().chain(hops).collect(),
                log: states
                    .map(|it| StateJson {
                        value: shown(&it.value),
                        kind: it.kind,
                        commit: CommitJson::of(blame, it.commit),
                    })
                    .collect(),
            };
            out.write_all(std::mem::replace(&mut separator, ",\n").as_bytes())?;
            serde_json::to_writer(&mut out, &entry)?;
        }
        out.write_all(b"\n]")?;
    }
    out.write_all(b"}\n")
}
