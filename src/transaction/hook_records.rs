//! Records the values that hooks have changed, so that they keep their flags and do not count as hand edits.

use std::collections::BTreeSet;

use anyhow::Result;

use super::journal::Journal;
use super::plan::Edits;
use crate::base::{Oid, RepoPath, below, join};
use crate::git::{Repo, RepoView};
use crate::merge::{self, Subject};
use crate::unit::{FlagIntent, MUTATIONS, MutationSource, Record, Unit, owner_of};

/// A new record for each unit of the write in which a value differs between `planned_tree` and the journal's tree.
pub fn hook_records(repo: &Repo, journal: &Journal, planned_tree: Oid) -> Result<Edits> {
    let changes = repo.changes(Some(planned_tree), Some(journal.tree), "")?;
    let mut dirs: BTreeSet<&str> = journal.paths.keys().filter_map(|path| owner_of(path)).collect();
    dirs.retain(|dir| changes.iter().any(|change| below(dir, &change.path).is_some()));

    let mut records = Edits::new();
    for dir in dirs {
        let load =
            |tree| Unit::load(repo, &RepoView::WorkTree { head: Some(tree), dirty: Vec::new() }, &RepoPath::new(dir));
        let (planned, hooked) = (load(planned_tree)?, load(journal.tree)?);
        let differences = merge::differences(&planned.content, &hooked.content);
        if differences.iter().all(|change| change.subject != Subject::Value) {
            continue;
        }
        let mut record = Record::new(MutationSource::Update, &planned.records);
        record.description = Some("Changed by a commit hook".to_owned());
        if let Some(sealed) = planned.with_mutation(hooked.content, record, FlagIntent::Preserve)?.records.pop() {
            records.insert(join(&join(dir, MUTATIONS), &sealed.name), sealed.blob);
        }
    }
    Ok(records)
}
