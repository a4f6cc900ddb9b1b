//! The changes of its upstream that a variant branch has kept out. To Git, the variant has undone them.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::{Blob, Oid};
use crate::git::Repo;
use crate::unit::load::Unit;
use crate::unit::own_files::MUTATIONS;
use crate::unit::record::Record;
use crate::unit::withheld::{WithheldChange, WithheldGroup, listed};

/// The changes from upstream that the variant branch at `tip` lists as withheld, and those that it has dismissed.
pub fn kept_out(repo: &Repo, variant: &Unit, tip: Oid) -> Result<WithheldGroup> {
    let mut changes = listed(&variant.records);
    let records = records_in_history(repo, tip)?;
    let dismissals = records.iter().filter(|record| !record.is_take());
    let dismissed: FxHashSet<_> = dismissals.flat_map(|record| &record.settles).collect();
    for log in records.iter().flat_map(|record| &record.resources) {
        for entry in log.withheld.iter().filter(|entry| dismissed.contains(&entry.key)) {
            changes.push(WithheldChange { resource: log.resource.clone(), id: log.id.clone(), entry: entry.clone() });
        }
    }
    let from_upstream = changes.into_iter().filter(|change| change.source().is_none());
    let changes = from_upstream.unique_by(WithheldChange::listing).collect();
    Ok(WithheldGroup { source: None, theirs: variant.base_snapshot(), changes })
}

/// Every record that the branch has had, newest first. A merge drops those of a dismissed change.
fn records_in_history(repo: &Repo, tip: Oid) -> Result<Vec<Record>> {
    let commits = repo.log(tip, &[], MUTATIONS)?;
    let mut records = Vec::new();
    for (path, id) in commits.iter().rev().flat_map(|commit| &commit.changes).unique() {
        if let Some(id) = id {
            // The folder has other files too, and a record may be encrypted.
            records.extend(Record::read(path, Blob::file(repo.object(*id)?)).ok());
        }
    }
    Ok(records)
}
