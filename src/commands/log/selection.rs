//! Keeps those of a commit's changes that the address and the filters ask for.

use anyhow::Result;
use itertools::Itertools;

use super::command::LogQuery;
use super::commits::LogCommit;
use super::comparison::CommitChanges;
use super::flags::{CommitFlags, HAND_EDIT};
use super::names::LaterNames;
use super::outcome::{LogNote, LoggedChange, Move, TimelineEntry};
use crate::git::{CommitInfo, Repo};
use crate::merge::{Change, Subject};
use crate::resource::{
    AddressMatch, Field, ResourceRef, fields, match_path, may_lead_into, names_resource, open_document,
};
use crate::tree::{Address, AddressReading, Side, Sides, Value};
use crate::unit::FilterFacts;

/// One commit, as a query sees it.
pub struct Selection<'a> {
    pub query: &'a LogQuery,
    pub later_names: &'a LaterNames<'a>,
    pub position: usize,
    pub comparison: &'a CommitChanges,
}

impl Selection<'_> {
    /// The changes that the address names.
    pub fn addressed_changes(&self) -> Vec<LoggedChange> {
        let mut selected = Vec::new();
        for change in &self.comparison.changes {
            let own_names = change.resource_refs.iter().flatten().unique().cloned().collect_vec();
            let newest = change.resource_refs.theirs.clone().unwrap_or_else(|| change.resource_ref());
            let later_names = self.later_names.of(&newest, self.position);
            let mut names = [&own_names[..], &later_names].concat();
            if matches!(change.subject, Subject::Lines | Subject::File) {
                names.extend(self.names_in_file(&newest.file));
            }
            let address = self.query.address.as_ref();
            if address.is_some_and(|address| match_path(address, &names, &change.field_path) == AddressMatch::Misses) {
                continue;
            }
            let is_whole_resource = change.subject == Subject::Value
                && change.field_path.depth() == 0
                && (change.values.ours.is_none() || change.values.theirs.is_none());
            let is_addressed = |change: &Change| address.is_none_or(|address| is_at(change, address, &names));
            let masked = |change| self.masked_under(change, own_names.iter().skip(1).chain(&later_names));
            if is_whole_resource {
                let all = fields_of(change);
                let field_count = all.len();
                let fields = all.into_iter().filter(is_addressed).map(masked).collect_vec();
                if !fields.is_empty() {
                    let change = masked(Change { values: change.data.clone(), ..change.clone() });
                    selected.push(LoggedChange { change, fields, field_count });
                }
            } else if is_addressed(change) {
                selected.push(LoggedChange { change: masked(change.clone()), fields: Vec::new(), field_count: 0 });
            }
        }
        selected
    }

    /// What is secret by its file or its resource stays so under their other names, of which a report knows nothing.
    fn masked_under<'n>(&self, mut change: Change, names: impl Iterator<Item = &'n ResourceRef>) -> Change {
        let masked = |change: &Change| Sides::from_fn(|side| change.masked(side, self.query.masking));
        for name in names {
            let resource_refs = Sides::from_fn(|_| Some(name.clone())).into();
            let renamed = Change { resource_refs, values: masked(&change), ..change.clone() };
            if masked(&renamed) != renamed.values {
                change.values = masked(&renamed);
            }
        }
        change
    }

    /// The names, then and later, of the resources in a file that is not compared by field.
    fn names_in_file(&self, file: &str) -> Vec<ResourceRef> {
        let names = self.comparison.resources_by_file.get(file).into_iter().flatten();
        names.flat_map(|name| self.with_later_names(name)).collect()
    }

    fn with_later_names(&self, name: &ResourceRef) -> Vec<ResourceRef> {
        [vec![name.clone()], self.later_names.of(name, self.position)].concat()
    }

    /// The commit's entry, with those of the `changes` that the filters keep. It is `None` if it has nothing to say.
    pub fn entry(
        &self,
        repo: &Repo,
        commit: &LogCommit,
        info: &CommitInfo,
        changes: Vec<LoggedChange>,
    ) -> Result<Option<TimelineEntry>> {
        let filter = &self.query.filter;
        if filter.author.as_ref().is_some_and(|pattern| !info.is_by(pattern)) && !info.boundary {
            return Ok(None);
        }
        let mut flags = CommitFlags::new(repo, commit);
        let mut kept = Vec::new();
        let mut keeps =
            |change: &Change| anyhow::Ok(self.is_found(change) && self.meets_expression(change, info, &mut flags)?);
        for LoggedChange { change, fields, field_count } in changes {
            let is_kept_whole = fields.is_empty() && keeps(&change)?;
            let mut kept_fields = Vec::new();
            for field in fields {
                if keeps(&field)? {
                    kept_fields.push(field);
                }
            }
            if is_kept_whole || !kept_fields.is_empty() {
                kept.push(LoggedChange { change, fields: kept_fields, field_count });
            }
        }
        let is_about_fields = filter.grep.is_some() || filter.filter.is_some();
        let moves = self.comparison.moves.iter().filter(|moved| !is_about_fields && self.names_all_of(moved));
        let notes = self.comparison.notes.iter().filter(|note| self.may_concern_address(note));
        let lists_everything = !is_about_fields && self.query.address.is_none();
        let entry = TimelineEntry {
            commit: info.clone(),
            landed: commit.landed,
            merged_by: (commit.landed_in != commit.id).then_some(commit.landed_in),
            is_merge: commit.parents.len() > 1,
            changes: kept,
            moves: moves.cloned().collect(),
            notes: notes.cloned().collect(),
            other_files: if lists_everything { self.comparison.other_files.clone() } else { Vec::new() },
        };
        let is_empty = entry.changes.is_empty() && entry.moves.is_empty() && entry.notes.is_empty();
        Ok((!is_empty || !entry.other_files.is_empty()).then_some(entry))
    }

    fn is_found(&self, change: &Change) -> bool {
        self.query.filter.grep.as_ref().is_none_or(|grep| {
            let values = [Side::Ours, Side::Theirs].into_iter().filter_map(|side| change.masked(side, grep.masking));
            // The value of a whole file stands for its bytes, and is not shown.
            grep.finds(&change.masked_path(grep.masking), values.filter(|_| change.subject != Subject::File))
        })
    }

    fn meets_expression(&self, change: &Change, info: &CommitInfo, flags: &mut CommitFlags) -> Result<bool> {
        let Some(filter) = &self.query.filter.filter else { return Ok(true) };
        let (source, protected) =
            if filter.uses("source") || filter.uses("protected") { flags.of(change)? } else { HAND_EDIT };
        let (resource_ref, field_path) = (&change.resource_ref(), &change.field_path);
        filter.holds(&FilterFacts { resource_ref, field_path, source, author: &info.author, protected })
    }

    /// Whether the address names what has moved, and not just some fields of it.
    fn names_all_of(&self, moved: &Move) -> bool {
        let mut pairs = vec![(&moved.from, &moved.to)];
        if moved.is_whole_file {
            let inside = self.comparison.renames.iter().filter(|(_, new)| new.file == moved.to.file);
            pairs.extend(inside.map(|(old, new)| (old, new)));
        }
        let names = pairs.into_iter().flat_map(|(old, new)| [vec![old.clone()], self.with_later_names(new)].concat());
        self.has_reading(&names.collect_vec(), |reading| reading.path.0.is_empty() && reading.line.is_none())
    }

    fn may_concern_address(&self, note: &LogNote) -> bool {
        let Some(file) = note.file() else { return true };
        let mut names = self.names_in_file(file);
        // If no version at hand parses, the file may hold any object.
        if names.is_empty() && self.query.address.iter().flat_map(|own| &own.readings).any(|own| own.file.is_none()) {
            return true;
        }
        names.extend(self.with_later_names(&ResourceRef::of_file(file)));
        self.has_reading(&names, |_| true)
    }

    /// Whether there is no address, or it has a reading that passes the test and picks one of the names.
    fn has_reading(&self, names: &[ResourceRef], test: impl Fn(&AddressReading) -> bool) -> bool {
        self.query.address.as_ref().is_none_or(|address| {
            address
                .readings
                .iter()
                .any(|reading| test(reading) && names.iter().any(|name| names_resource(reading, name)))
        })
    }
}

/// Whether an address names a change, or may name a field in text that is not compared by field.
fn is_at(change: &Change, address: &Address, names: &[ResourceRef]) -> bool {
    let mut texts = change.values.iter().flatten().filter_map(Value::text);
    match (match_path(address, names, &change.field_path), change.subject) {
        (AddressMatch::Covers, _) | (AddressMatch::Below, Subject::File) => true,
        (AddressMatch::Below, Subject::Value | Subject::Lines) => {
            texts.any(|text| may_lead_into(address, &change.field_path, text))
        }
        _ => false,
    }
}

/// A change for each field of a resource that came or went.
fn fields_of(change: &Change) -> Vec<Change> {
    let (old, new) = (change.data.ours.as_ref(), change.data.theirs.as_ref());
    let opened = old.or(new).map(open_document);
    let all = fields(opened.as_ref().map(|value| (value, None)), None, change.field_path.clone());
    let change_of = |field: Field| {
        let (was, is) = if old.is_some() { (field.value, None) } else { (None, field.value) };
        Change::new(&change.resource_refs, &field.field_path, Subject::Value, Sides::new(was.clone(), was, is))
    };
    all.into_iter().map(change_of).collect()
}
