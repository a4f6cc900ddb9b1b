//! The result of a blame.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use thin_vec::ThinVec;

use super::file_group::FileGroup;
use super::mark::{ChangeKind, FieldMove};
use super::text_lines::BlamedLines;
use super::warning::BlameWarning;
use crate::base::{Oid, RepoPath, UnitPath, join, shown};
use crate::git::CommitInfo;
use crate::render::{FieldPlaces, SourceFile};
use crate::resource::{FieldPath, Masking, ParsedFile, ResourceRef, Substitution};
use crate::tree::{Path, Value};
use crate::unit::{MutationSource, Pin, ResourceLineage, Rewrite, Unit, ValueOrigin};

/// The fields that a query asked about, each with the commit that last set it.
#[derive(Default)]
pub struct Blame {
    pub resources: Vec<BlamedResource>,
    /// The resources that history has deleted and that no base has, if the query asked for them.
    pub removed: Vec<BlamedResource>,
    /// The author, time and summary of each commit that a field names. [`Oid::UNCOMMITTED`] has no entry.
    pub commits: FxHashMap<Oid, CommitInfo>,
    pub warnings: Vec<BlameWarning>,
    /// The files that were read. They are slow to free, so a program that is about to exit can leave that undone.
    pub(super) file_groups: Vec<FileGroup>,
}

impl Blame {
    /// The author of uncommitted edits, in the words of `git blame`.
    pub const NOBODY: &str = "Not Committed Yet";

    /// Every field, with its resource.
    pub fn fields(&self) -> impl Iterator<Item = (&BlamedResource, &BlamedField)> {
        self.resources.iter().flat_map(|resource| resource.fields.iter().map(move |field| (resource, field)))
    }

    /// The files that were read, each with its path from the root.
    pub fn files(&self) -> impl Iterator<Item = (String, &ParsedFile)> {
        self.file_groups
            .iter()
            .flat_map(|group| group.content.files.values().map(|file| (join(&group.dir, &file.path), &**file)))
    }

    /// The same blame, with the memory of its files freed.
    pub fn without_files(self) -> Blame {
        Blame { file_groups: Vec::new(), ..self }
    }

    /// The author's time of a commit. An uncommitted edit is later than any.
    pub fn time_of(&self, commit: Oid) -> jiff::Timestamp {
        self.commits.get(&commit).and_then(CommitInfo::timestamp).unwrap_or(jiff::Timestamp::MAX)
    }

    /// The name of a commit's author, or [`Blame::NOBODY`].
    pub fn author(&self, commit: Oid) -> &str {
        self.commits.get(&commit).map_or(Blame::NOBODY, |info| &info.author)
    }
}

/// A resource with its blamed fields.
pub struct BlamedResource {
    /// The resource's name. Its file is named from the root.
    pub resource_ref: ResourceRef,
    /// The name that the resource has in its unit's base.
    pub base_ref: Option<ResourceRef>,
    pub lineage: ResourceLineage,
    pub unit: Option<Arc<Unit>>,
    /// The substitutions that its annotation asks for at apply time, each with its target's path by keys and indices.
    pub apply_time: Vec<(Path, Substitution)>,
    /// The fields that it has, in the order written, and then the deleted ones.
    pub fields: Vec<BlamedField>,
}

impl BlamedResource {
    /// For a value that a link wrote, the directory of each unit that provided it, and the address there.
    pub fn providers(&self, field: &BlamedField) -> &[(RepoPath, String)] {
        let Some(record) = self.unit.as_ref().and_then(|unit| unit.record(field.origin.record.as_ref())) else {
            return &[];
        };
        let fingerprint = || field.value.as_ref().map(Value::fingerprint);
        let filled = match &record.filled[..] {
            [only] => Some(only),
            several => several.iter().find(|filled| fingerprint().is_some_and(|digest| digest == filled.digest)),
        };
        filled.map_or(&[], |filled| &filled.from)
    }

    /// For a value that a command computed, the function, the providers or the input that it came from.
    pub fn detail(&self, field: &BlamedField) -> Option<String> {
        let record = self.unit.as_ref()?.record(field.origin.record.as_ref())?;
        if record.source != field.origin.source {
            return None;
        }
        if record.detail.is_some() {
            return record.detail.clone();
        }
        let providers = self.providers(field);
        let mut described = providers.iter().map(|(dir, address)| format!("{address} in {}", shown(dir)));
        (!providers.is_empty()).then(|| described.join(", "))
    }

    /// For a value that a rewrite wrote, its call. That of a secret has no arguments.
    pub fn rewrite(&self, field: &BlamedField) -> Option<String> {
        let (rewrite, value) = field.rewrite.as_ref().zip(field.value.as_ref())?;
        let is_secret = Masking::Full.value(&self.resource_ref, &field.field_path, value) != *value;
        Some(if is_secret { rewrite.function().to_owned() } else { rewrite.to_string() })
    }

    /// The substitutions that fill a field when it is applied.
    pub fn filled_by<'a>(&'a self, field: &'a BlamedField) -> impl Iterator<Item = &'a Substitution> {
        let text = field.value.as_ref().map(|value| value.text().unwrap_or(""));
        self.apply_time.iter().filter_map(move |(target, substitution)| {
            // A target that holds embedded configuration has several fields, and only some of them have the token.
            let has_token = text?.contains(substitution.token.as_deref().unwrap_or(""));
            (has_token && field.field_path.agrees_with(target)).then_some(substitution)
        })
    }

    /// Whether the resource is in a unit that has a base. Without one, every field counts as a hand edit.
    pub fn has_base(&self) -> bool {
        self.unit.as_ref().is_some_and(|unit| unit.base.is_some())
    }
}

/// A field, with the commit that last changed it and its provenance.
///
/// A large unit has hundreds of thousands, so the parts that are mostly empty are each stored as one pointer.
#[derive(Clone)]
pub struct BlamedField {
    pub field_path: FieldPath,
    /// None if the field was deleted.
    pub value: Option<Value>,
    /// The line of the value, from 1. None if the field was deleted.
    pub line: Option<usize>,
    /// For a deleted field, the depth of the subtree that was deleted with it.
    pub missing_from_depth: Option<usize>,
    /// Whether it is absent although no commit deleted it, as an addition is that was withheld.
    pub was_never_there: bool,
    /// What `commit` did to the field.
    pub kind: ChangeKind,
    pub commit: Oid,
    /// For a text of several lines, all of them in order, each with its commit. It is empty if `commit` set them all.
    pub text_lines: ThinVec<BlamedLines>,
    pub origin: ValueOrigin,
    pub pin: Option<Arc<Pin>>,
    /// Whether the field has the same value in its unit's base.
    pub equals_base: bool,
    /// What its unit's base has at its path, if that is something else.
    pub base_value: Option<Value>,
    /// The rewrite that turned upstream's value into this one.
    pub rewrite: Option<Box<Rewrite>>,
    /// Its earlier states, newest first, if a log was asked for.
    pub past: ThinVec<PastValue>,
    /// Its moves since `commit`, newest first, if a log was asked for.
    pub moves: ThinVec<FieldMove>,
    /// The places that the value came through, nearest first, if upstream was followed.
    pub hops: ThinVec<UpstreamHop>,
    /// For a rendered field or an effective value of layers, the lines that it comes from.
    pub places: Option<Box<FieldPlaces>>,
}

impl BlamedResource {
    /// Its name and then its earlier ones, by any of which an address may name it.
    pub(super) fn names(&self) -> Vec<ResourceRef> {
        let aliases = self.lineage.aliases.iter().map(|alias| ResourceRef::parse(alias, &self.resource_ref.file));
        std::iter::once(self.resource_ref.clone()).chain(aliases).collect()
    }
}

impl BlamedField {
    /// A field that is absent, and of which nothing else is known.
    pub(super) fn absent(field_path: FieldPath) -> BlamedField {
        BlamedField {
            missing_from_depth: Some(field_path.depth()),
            field_path,
            value: None,
            line: None,
            was_never_there: false,
            kind: ChangeKind::Deleted,
            commit: Oid::UNCOMMITTED,
            origin: ValueOrigin::HAND_EDIT,
            pin: None,
            equals_base: false,
            base_value: None,
            rewrite: None,
            text_lines: ThinVec::new(),
            past: ThinVec::new(),
            moves: ThinVec::new(),
            hops: ThinVec::new(),
            places: None,
        }
    }

    /// Whether a merge must not overwrite the field, because of its origin or of a pin.
    pub fn is_protected(&self) -> bool {
        self.origin.protected || self.pin.is_some()
    }

    /// For a value of a layer that Git does not have, that layer's file. Such a value has no commit.
    pub fn file_without_history(&self) -> Option<&SourceFile> {
        let file = &self.places.as_ref()?.set_at.first()?.file;
        (self.commit.is_zero() && !matches!(file, SourceFile::InRepo(_))).then_some(file)
    }

    /// Today's state, and then the earlier ones.
    pub fn states(&self) -> impl Iterator<Item = PastValue> {
        let today =
            PastValue { value: self.value.clone(), kind: self.kind, commit: self.commit, moves: self.moves.to_vec() };
        std::iter::once(today).chain(self.past.iter().cloned())
    }

    /// Its [`BlamedField::text_lines`], unless the field was followed upstream: those name commits of this repository.
    pub fn lines_by_commit(&self) -> &[BlamedLines] {
        if self.hops.is_empty() { &self.text_lines } else { &[] }
    }

    /// The commit that set the value in the farthest upstream to which it was followed.
    pub fn chosen_in(&self) -> Oid {
        self.hops.last().map_or(self.commit, |hop| hop.commit)
    }
}

/// The state in which one commit left a field.
#[derive(Clone)]
pub struct PastValue {
    /// None if the commit deleted the field.
    pub value: Option<Value>,
    pub kind: ChangeKind,
    pub commit: Oid,
    /// The moves of the field while it was in this state, newest first.
    pub moves: Vec<FieldMove>,
}

/// A field of an upstream or of a provider, from which a value was taken.
#[derive(Clone)]
pub struct UpstreamHop {
    /// The URL of the field's repository, or None for the user's own.
    pub repo: Option<String>,
    pub file: UnitPath,
    pub line: Option<usize>,
    /// The commit that set the value there.
    pub commit: Oid,
    pub source: MutationSource,
}

impl UpstreamHop {
    /// The hops of a value that was taken from `field` in the repository at `url`: that field, and then its own hops.
    pub(super) fn through(url: Option<&str>, resource: &BlamedResource, field: &BlamedField) -> Vec<UpstreamHop> {
        let first = UpstreamHop {
            repo: url.map(str::to_owned),
            file: resource.resource_ref.file.clone(),
            line: field.line,
            commit: field.commit,
            source: field.origin.source,
        };
        std::iter::once(first).chain(field.hops.iter().cloned()).collect()
    }
}
