//! What the blame outputs share: which fields make a row, and how a value and a commit read.

use std::borrow::Cow;

use itertools::Itertools;

use super::count;
use crate::base::{Oid, UnitPath};
use crate::blame::{Blame, BlamedField};
use crate::git::Repo;
use crate::resource::{FieldPath, ResourceRef, brief, masked};
use crate::tree::Value;
use crate::unit::MutationSource;

#[derive(Clone, Copy)]
pub struct DisplayOptions<'a> {
    pub repo: &'a Repo,
    pub secrets: bool,
}

impl DisplayOptions<'_> {
    pub fn value(&self, resource_ref: &ResourceRef, field_path: &FieldPath, value: &Value) -> Value {
        if self.secrets { value.clone() } else { masked(resource_ref, field_path, value) }
    }

    /// A resource's name, and its file unless that is its name.
    pub fn title(&self, resource_ref: &ResourceRef) -> (String, String) {
        let typed = ResourceRef { file: UnitPath::new(self.repo.typed(&resource_ref.file)), ..resource_ref.clone() };
        (typed.to_string(), if resource_ref.name.is_some() { typed.file.to_string() } else { String::new() })
    }
}

/// A field, or a subtree that was deleted in one commit.
pub struct BlameRow<'a> {
    pub field: &'a BlamedField,
    pub field_path: &'a FieldPath,
    pub fields: usize,
}

impl<'a> BlameRow<'a> {
    pub fn all(fields: impl IntoIterator<Item = &'a BlamedField>) -> impl Iterator<Item = BlameRow<'a>> {
        let rows = fields.into_iter().map(|field| BlameRow {
            field,
            field_path: field.field_path.up_to(field.missing_from_depth.unwrap_or(usize::MAX)),
            fields: 1,
        });
        let is_same = |a: &BlameRow, b: &BlameRow| {
            a.field.value.is_none() && a.field_path.id() == b.field_path.id() && a.field.commit == b.field.commit
        };
        rows.coalesce(
            move |a, b| if is_same(&a, &b) { Ok(BlameRow { fields: a.fields + 1, ..a }) } else { Err((a, b)) },
        )
    }

    pub fn path(&self) -> String {
        let path = self.field_path.path().to_string();
        if path.is_empty() { "(the resource)".into() } else { path }
    }

    pub fn value(&self, showing: DisplayOptions, resource_ref: &ResourceRef) -> String {
        match &self.field.value {
            Some(value) => brief(&showing.value(resource_ref, self.field_path, value)),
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
            MutationSource::Function => "(function)",
            MutationSource::Trigger => "(trigger)",
            MutationSource::Link => "(link)",
            MutationSource::Import => "(import)",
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
