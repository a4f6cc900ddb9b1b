//! What blame finds.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::ChangeKind;
use crate::base::{Oid, RepoPath, UnitPath, join};
use crate::format::Unreadable;
use crate::git::CommitInfo;
use crate::resource::{FieldPath, FileContent, ParsedFile, ResourceRef, Substitution};
use crate::tree::{Key, Path, Value};
use crate::unit::{FilledField, Pin, ResourceLineage, Unit, ValueOrigin};

#[derive(Default)]
pub struct Blame {
    pub resources: Vec<BlamedResource>,
    /// Of every commit named, but for [`Oid::UNCOMMITTED`].
    pub commits: FxHashMap<Oid, CommitInfo>,
    pub warnings: Vec<BlameWarning>,
    /// The files that were read. They are slow to free, so a program that is about to exit can leave that undone.
    pub(super) parsed: Vec<super::subjects::FileGroup>,
}

impl Blame {
    /// The author of uncommitted edits, as `git blame` has it.
    pub const NOBODY: &str = "Not Committed Yet";

    pub fn fields(&self) -> impl Iterator<Item = (&BlamedResource, &BlamedField)> {
        self.resources.iter().flat_map(|resource| resource.fields.iter().map(move |field| (resource, field)))
    }

    /// The files that were read, by their paths from the root.
    pub fn files(&self) -> impl Iterator<Item = (String, &ParsedFile)> {
        self.parsed
            .iter()
            .flat_map(|group| group.content.files.values().map(|file| (join(&group.dir, &file.path), &**file)))
    }

    pub fn author(&self, commit: Oid) -> &str {
        self.commits.get(&commit).map_or(Blame::NOBODY, |info| &info.author)
    }
}

pub struct BlamedResource {
    /// Its file is named from the root.
    pub resource_ref: ResourceRef,
    /// As its unit's base has it.
    pub base_label: Option<ResourceRef>,
    pub lineage: ResourceLineage,
    pub unit: Option<Arc<Unit>>,
    /// What its annotation fills at apply time, by keys and indices.
    pub apply_time: Vec<(Path, Substitution)>,
    /// Those that it has in the order written, then the deleted ones.
    pub fields: Vec<BlamedField>,
}

impl BlamedResource {
    /// The providing units and addresses of a value that a link wrote.
    pub fn providers(&self, field: &BlamedField) -> &[(RepoPath, String)] {
        let record = self.unit.as_ref().and_then(|unit| unit.record(field.origin.record.as_ref()));
        let filled = record.map_or(&[][..], |record| &record.filled);
        let is_it = |it: &&FilledField| field.value.as_ref().is_some_and(|value| value.fingerprint() == it.digest);
        filled.iter().find(is_it).or(filled.first().filter(|_| filled.len() == 1)).map_or(&[], |it| &it.from)
    }

    /// The function, the provider or the input behind a value, if a command computed it.
    pub fn detail(&self, field: &BlamedField) -> Option<String> {
        let record =
            self.unit.as_ref()?.record(field.origin.record.as_ref()).filter(|it| it.source == field.origin.source)?;
        let providers =
            self.providers(field).iter().map(|(dir, address)| format!("{address} in {}", crate::base::shown(dir)));
        record.detail.clone().or_else(|| providers.reduce(|all, next| format!("{all}, {next}")))
    }

    /// The substitutions that fill a field when it is applied.
    pub fn filled_by<'a>(&'a self, field: &'a BlamedField) -> impl Iterator<Item = &'a Substitution> {
        let text = field.value.as_ref().map(|value| value.text().unwrap_or(""));
        // A string that holds configuration has several fields, of which some have the token.
        let is_filled = move |(path, it): &&(Path, Substitution)| {
            field.field_path.follows(path) && text.is_some_and(|text| text.contains(it.token.as_deref().unwrap_or("")))
        };
        self.apply_time.iter().filter(is_filled).map(|(_, it)| it)
    }

    /// Its flags come from a base. Elsewhere every field counts as a hand edit.
    pub fn has_base(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.base.is_some())
    }
}

pub struct BlamedField {
    pub field_path: FieldPath,
    /// None if it was deleted, as is `line`.
    pub value: Option<Value>,
    pub line: Option<usize>,

    /// For a deleted field, the depth of the subtree that went.
    pub missing_from_depth: Option<usize>,
    pub kind: ChangeKind,
    pub commit: Oid,
    pub origin: ValueOrigin,
    pub pin: Option<Arc<Pin>>,
    /// It has the value that its unit's base has.
    pub equals_base: bool,
    /// Its earlier states, newest first, if a log was asked for.
    pub past: Vec<PastValue>,
    /// The places that the value came through, nearest first, if upstream was followed.
    pub hops: Vec<UpstreamHop>,
}

impl BlamedField {
    pub fn is_protected(&self) -> bool {
        self.origin.protected || self.pin.is_some()
    }

    /// Today's state, then the earlier ones.
    pub fn states(&self) -> impl Iterator<Item = PastValue> {
        std::iter::once(PastValue { value: self.value.clone(), kind: self.kind, commit: self.commit })
            .chain(self.past.iter().cloned())
    }

    /// The commit that chose the value, as far as it was followed.
    pub fn chosen_in(&self) -> Oid {
        self.hops.last().map_or(self.commit, |hop| hop.commit)
    }
}

#[derive(Clone)]
pub struct PastValue {
    pub value: Option<Value>,
    pub kind: ChangeKind,
    pub commit: Oid,
}

#[derive(Clone)]
pub struct UpstreamHop {
    /// None for this repository.
    pub repo: Option<String>,
    pub file: UnitPath,
    pub line: Option<usize>,
    pub commit: Oid,
    pub source: crate::unit::MutationSource,
}

impl UpstreamHop {
    /// The way on through a field of the repository at `url`: that field, and then its own hops.
    pub(super) fn through(url: Option<&str>, resource: &BlamedResource, field: &BlamedField) -> Vec<UpstreamHop> {
        let (repo, file) = (url.map(str::to_owned), resource.resource_ref.file.clone());
        let first = UpstreamHop { repo, file, line: field.line, commit: field.commit, source: field.origin.source };
        std::iter::once(first).chain(field.hops.iter().cloned()).collect()
    }
}

#[derive(Clone)]
pub enum BlameWarning {
    Unparsed {
        file: String,
        why: Unreadable,
    },
    /// The last one counts.
    DuplicateKey {
        file: String,
        line: usize,
        key: Key,
    },
    /// An upstream could not be followed, for the reason given.
    Unfollowed {
        upstream: String,
        why: String,
    },
}

impl BlameWarning {
    /// What is amiss in a file, which is at `path` from the root.
    pub fn of_file(path: &str, file: &ParsedFile) -> Vec<BlameWarning> {
        match &file.content {
            FileContent::Unreadable(why) => vec![BlameWarning::Unparsed { file: path.to_owned(), why: why.clone() }],
            FileContent::Data(source) => {
                let warn = |it: &crate::format::DuplicateKey| BlameWarning::DuplicateKey {
                    file: path.to_owned(),
                    line: source.line_of(it.offset),
                    key: it.key.clone(),
                };
                source.duplicates.iter().map(warn).collect()
            }
            FileContent::Other => Vec::new(),
        }
    }
}
