//! All of a unit's withheld changes.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::change::WithheldChange;
use super::group::{OpenChange, WithheldGroup};
use super::own_resources::follow_moves;
use crate::base::{Oid, join};
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Reason};
use crate::resource::Snapshot;
use crate::unit::exclusions::{Exclusions, LocalValues, Recipient};
use crate::unit::load::Unit;
use crate::unit::own_files::MUTATIONS;
use crate::unit::provenance::UnitProvenance;
use crate::unit::record::Record;
use crate::unit::unitfile::Upstream;

/// The changes that a unit's records list as withheld, by source.
pub struct WithheldChanges {
    pub groups: Vec<WithheldGroup>,
    exclusions: Exclusions,
}

impl WithheldChanges {
    /// Reads the list from the records, and the files of each unit that a change was promoted from.
    pub fn of(repo: &Repo, unit: &Unit) -> Result<WithheldChanges> {
        WithheldChanges::with_sources_at(repo, unit, |source| commit_with_source(repo, unit, source))
    }

    /// As [`Self::of`], with each source's files from the commit that `commit_of` gives.
    fn with_sources_at(
        repo: &Repo,
        unit: &Unit,
        commit_of: impl Fn(&Upstream) -> Result<Option<Oid>>,
    ) -> Result<WithheldChanges> {
        WithheldChanges::with_sources(unit, |source| {
            let head = commit_of(source)?;
            let view = RepoView::WorkTree { head, dirty: Vec::new() };
            let local_values = match head {
                Some(commit) => LocalValues::read(repo, commit, &source.dir(), Recipient::InSameRepository)?,
                None => LocalValues::default(),
            };
            let content = unit.offered_by(repo, &view, &source.dir(), &local_values)?.snapshot;
            if content.files.is_empty() {
                // This clone has no version of the source. That must not look as if it had deleted everything.
                return Ok(unit.content.clone());
            }
            Ok(content)
        })
    }

    /// As [`Self::of`], where `read` gives the files of each source but the base.
    pub fn with_sources(unit: &Unit, read: impl Fn(&Upstream) -> Result<Snapshot>) -> Result<WithheldChanges> {
        let mut groups: Vec<WithheldGroup> = Vec::new();
        let mut changes = listed(&unit.records);
        follow_moves(&mut changes, unit);
        for withheld in changes {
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
        Ok(WithheldChanges { groups, exclusions: Exclusions::of(&unit.unitfile) })
    }

    /// The changes that `content` still lacks. These are what `status` lists, and what `take` and `dismiss` choose from.
    pub fn open(&self, content: &Snapshot, provenance: &UnitProvenance) -> Vec<OpenChange> {
        self.open_by_source(content, provenance).into_iter().flat_map(|(_, open)| open).collect()
    }

    /// As [`Self::open`], with each group that has any. A change that several sources ask for is given under the first.
    pub fn open_by_source(
        &self,
        content: &Snapshot,
        provenance: &UnitProvenance,
    ) -> Vec<(&WithheldGroup, Vec<OpenChange>)> {
        let (mut all, mut given) = (Vec::new(), FxHashSet::default());
        let identity = |open: &OpenChange| (open.withheld.key().clone(), open.change.address());
        for group in &self.groups {
            let (_, mut open) = self.passed_over_and_listed(group, content, provenance);
            open.retain(|open| !given.contains(&identity(open)));
            given.extend(open.iter().map(identity));
            if !open.is_empty() {
                all.push((group, open));
            }
        }
        all
    }

    /// The open changes of `unit` that came by a promotion, and that their source no longer has in the commit `head`.
    /// Each comes after that source.
    pub fn outdated(&self, repo: &Repo, unit: &Unit, head: Oid) -> Result<Vec<(&Upstream, Change)>> {
        let is_promoted = |group: &WithheldGroup| group.source.as_ref().is_some_and(|source| !source.dir().is_empty());
        if !self.groups.iter().any(is_promoted) {
            return Ok(Vec::new());
        }
        let provenance = unit.provenance();
        let today = WithheldChanges::with_sources_at(repo, unit, |_| Ok(Some(head)))?;
        let mut outdated = Vec::new();
        for (group, open) in self.open_by_source(&unit.content, &provenance) {
            let Some(source) = group.source.as_ref().filter(|_| is_promoted(group)) else { continue };
            let of_source = today.groups.iter().filter(|other| other.source == group.source);
            let open_today = of_source.flat_map(|other| other.open(&unit.content, &provenance));
            let open_today = open_today.into_group_map_by(|open| open.change.address());
            for OpenChange { change, .. } in open {
                let mut at_its_place = open_today.get(&change.address()).into_iter().flatten();
                if !at_its_place.any(|other| other.change.values.theirs == change.values.theirs) {
                    outdated.push((source, change));
                }
            }
        }
        Ok(outdated)
    }

    /// The changes that `content` lacks, and that are not listed because `local` or `ignore` names them.
    pub fn passed_over(&self, content: &Snapshot, provenance: &UnitProvenance) -> Vec<Change> {
        let all = self.groups.iter().flat_map(|group| self.passed_over_and_listed(group, content, provenance).0);
        all.map(|open| open.change).collect()
    }

    /// Today's Unitfile says which of a group's open changes are passed over. Only a record knows what a source kept back.
    fn passed_over_and_listed(
        &self,
        group: &WithheldGroup,
        content: &Snapshot,
        provenance: &UnitProvenance,
    ) -> (Vec<OpenChange>, Vec<OpenChange>) {
        let exclusions = self.exclusions.between(&[content, &group.theirs]);
        group.open(content, provenance).into_iter().partition(|open| {
            open.withheld.entry.reason == Reason::Local
                || exclusions.reason_to_pass_over(&open.change, provenance).is_some()
        })
    }
}

/// The commit at which a promotion from `source` ended. If a squash, a rebase or a shallow clone has taken that away, it
/// is the one that brought the promotion's record, so that later changes of the source are not taken for withheld ones.
fn commit_with_source(repo: &Repo, unit: &Unit, source: &Upstream) -> Result<Option<Oid>> {
    if let Some(end) = repo.try_commit(&source.commit)? {
        return Ok(Some(end));
    }
    let head = repo.head()?;
    let record = unit.records.iter().find(|record| record.upstream.as_ref() == Some(source));
    let (Some(tip), Some(record)) = (head, record) else { return Ok(head) };
    let path = join(&join(&unit.dir, MUTATIONS), &record.name);
    Ok(repo.last_change_along_first_parents(tip, &[path])?.or(head))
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
    all.into_iter().unique_by(WithheldChange::listing).collect()
}
