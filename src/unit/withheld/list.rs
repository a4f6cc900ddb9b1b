//! All of a unit's withheld changes.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::change::WithheldChange;
use super::group::{OpenChange, WithheldGroup};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::Snapshot;
use crate::unit::load::Unit;
use crate::unit::own_files::content_of;
use crate::unit::provenance::UnitProvenance;
use crate::unit::record::Record;
use crate::unit::unitfile::Upstream;

/// The changes that a unit's records list as withheld, by source.
pub struct WithheldChanges {
    pub groups: Vec<WithheldGroup>,
}

impl WithheldChanges {
    /// Reads the list from the records, and the files of each unit that a change was promoted from.
    pub fn of(repo: &Repo, unit: &Unit) -> Result<WithheldChanges> {
        WithheldChanges::with_sources(unit, |source| {
            // A squash or a shallow clone may have taken the commit away, but not the directory.
            let head = repo.try_commit(&source.commit)?.or(repo.head()?);
            let files = content_of(repo, &RepoView::WorkTree { head, dirty: Vec::new() }, &source.dir())?;
            Ok(Snapshot::parse_reusing(files, FormatRegistry::of_dir(repo, &unit.dir), &[&unit.content]))
        })
    }

    /// As [`Self::of`], where `read` gives the files of each source but the base.
    pub fn with_sources(unit: &Unit, read: impl Fn(&Upstream) -> Result<Snapshot>) -> Result<WithheldChanges> {
        let mut groups: Vec<WithheldGroup> = Vec::new();
        for withheld in listed(&unit.records) {
            if let Some(group) = groups.iter_mut().find(|group| group.source.as_ref() == withheld.source()) {
                group.changes.push(withheld);
                continue;
            }
            let theirs = match withheld.source() {
                Some(source) => read(source)?,
                None => unit.base_snapshot(),
            };
            groups.push(WithheldGroup { source: withheld.source().cloned(), theirs, changes: vec![withheld] });
        }
        Ok(WithheldChanges { groups })
    }

    /// The changes that `content` still lacks. These are what `status` lists, and what `take` and `dismiss` choose from.
    pub fn open(&self, content: &Snapshot, provenance: &UnitProvenance) -> Vec<OpenChange> {
        self.groups.iter().flat_map(|group| group.open(content, provenance)).collect()
    }
}

/// The withheld changes that no record has settled or taken over, from the newest record to the oldest.
pub fn listed(records: &[Record]) -> Vec<WithheldChange> {
    let superseded: FxHashSet<_> = records.iter().flat_map(|record| &record.supersedes).collect();
    let mut all = Vec::new();
    for record in records.iter().rev().filter(|record| record.has_withheld() && !superseded.contains(&record.name)) {
        // A change that was settled, and then withheld anew by this record, is listed again.
        let may_settle = records.iter().filter(|other| !record.supersedes.contains(&other.name));
        let settled: FxHashSet<_> = may_settle.flat_map(|other| &other.settles).collect();
        for log in &record.resources {
            for entry in log.withheld.iter().filter(|entry| !settled.contains(&entry.key)) {
                all.push(WithheldChange { resource: log.resource.clone(), id: log.id.clone(), entry: entry.clone() });
            }
        }
    }
    all.into_iter().unique_by(|withheld| withheld.key().clone()).collect()
}
