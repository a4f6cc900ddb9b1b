//! What the blame outputs share: which fields make a row, and how a value and a commit read.

use std::borrow::Cow;

use itertools::Itertools;

use super::count;
use crate::blame::{Blame, BlamedField};
use crate::git::{Oid, Repo};
use crate::resource::{Label, Trail, brief, masked};
use crate::tree::Value;
use crate::unit::Source;

#[derive(Clone, Copy)]
pub struct Showing<'a> {
    pub repo: &'a Repo,
    pub secrets: bool,
}

impl Showing<'_> {
    pub fn value(&self, label: &Label, trail: &Trail, value: &Value) -> Value {
        if self.secrets { value.clone() } else { masked(label, trail, value) }
    }

    /// A resource's name, and its file unless that is its name.
    pub fn title(&self, label: &Label) -> (String, String) {
        let typed = Label { file: self.repo.typed(&label.file).into(), ..label.clone() };
        (typed.to_string(), if label.name.is_some() { typed.file.to_string() } else { String::new() })
    }
}

/// A field, or a subtree that was deleted in one commit.
pub struct Row<'a> {
    pub field: &'a BlamedField,
    pub trail: &'a Trail,
    pub fields: usize,
}

impl<'a> Row<'a> {
    pub fn all(fields: impl IntoIterator<Item = &'a BlamedField>) -> impl Iterator<Item = Row<'a>> {
        let rows = fields.into_iter().map(|field| Row {
            field,
            trail: field.trail.up_to(field.parted_at.unwrap_or(usize::MAX)),
            fields: 1,
        });
        let is_same = |a: &Row, b: &Row| {
            a.field.value.is_none() && a.trail.id() == b.trail.id() && a.field.commit == b.field.commit
        };
        rows.coalesce(move |a, b| if is_same(&a, &b) { Ok(Row { fields: a.fields + 1, ..a }) } else { Err((a, b)) })
    }

    pub fn path(&self) -> String {
        let path = self.trail.path().to_string();
        if path.is_empty() { "(the resource)".into() } else { path }
    }

    pub fn value(&self, showing: Showing, label: &Label) -> String {
        match &self.field.value {
            Some(value) => brief(&showing.value(label, self.trail, value)),
            None if self.fields > 1 => format!("(deleted, {})", count(self.fields, "field")),
            None => "(deleted)".into(),
        }
    }
}

/// A commit in a row.
pub struct Credit<'a> {
    pub author: &'a str,
    pub date: &'a str,
    /// `^` marks the boundary of a shallow clone, as in `git blame`.
    pub id: Cow<'a, str>,
    pub summary: &'a str,
}

impl<'a> Credit<'a> {
    /// Whoever ran a function did not choose its values one by one, so the function stands in their place.
    pub fn by(self, field: &BlamedField) -> Credit<'a> {
        let author = match field.hops.last().map_or(field.origin.source, |hop| hop.source) {
            Source::Function => "(function)",
            Source::Trigger => "(trigger)",
            Source::Link => "(link)",
            Source::Import => "(import)",
            _ => self.author,
        };
        Credit { author, ..self }
    }

    pub fn of(blame: &'a Blame, commit: Oid) -> Credit<'a> {
        match blame.commits.get(&commit) {
            Some(info) => {
                let id = if info.boundary { format!("^{}", &commit.short()[..6]) } else { commit.short() };
                Credit {
                    author: &info.author,
                    date: info.time.get(..10).unwrap_or(""),
                    id: id.into(),
                    summary: &info.summary,
                }
            }
            None => Credit { author: "(uncommitted)", date: "", id: "0000000".into(), summary: "" },
        }
    }
}
