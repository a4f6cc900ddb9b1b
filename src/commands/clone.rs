//! `git unit clone`: makes a variant.

use anyhow::Result;

use crate::base::{RepoPath, problem, shown};
use crate::format::FormatRegistry;
use crate::resource::{INVENTORY_FILE, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{
    Effects, MutationSource, Rewrite, Trigger, Unit, encrypted_files_warning, incoming_files, rewrite_base,
};
use crate::upstream::{FetchedUpstream, NamedBy, UpstreamLocation};

/// Copies the upstream at `location` to the new directory `dir`, through the `rewrites`, and stores it as that unit's base.
pub fn clone(
    transaction: Transaction,
    location: UpstreamLocation,
    dir: &RepoPath,
    rewrites: &[Rewrite],
    triggers: Vec<Trigger>,
) -> Result<Outcome> {
    let repo = transaction.repo;
    let upstream = location.resolve(repo, dir)?;
    let is_committed = transaction.head.map(|head| repo.entry(head, dir)).transpose()?.flatten().is_some();
    if is_committed || transaction.dirty_under(dir).next().is_some() {
        let dir = repo.relative_path(dir);
        let hint = format!(
            "choose a new directory; if {dir} is a copy already, adopt it with `git unit init {dir} --upstream SRC`"
        );
        return Err(problem(format!("{dir} exists already"), hint));
    }
    let fetched = FetchedUpstream::fetch_files(repo, &upstream, None, transaction.progress)?;
    let as_taken =
        Snapshot::parse(incoming_files(repo, dir, fetched.files(NamedBy::User)?)?, FormatRegistry::of_dir(repo, dir));
    let (base, warnings) = rewrite_base(&fetched.first_base(as_taken, transaction.progress)?, rewrites)?;
    let content = base.snapshot.clone();
    let mut effects = Effects::between(&Snapshot::default(), &content, |_| false);
    effects.upstream = Some(fetched.upstream.clone());
    effects.warnings.extend(warnings);
    effects.warnings.extend(transaction.left_behind(&upstream));
    effects.warnings.extend(fetched.checked_local_values()?.warnings_for_clone());
    effects.warnings.extend(encrypted_files_warning(effects.made.iter().map(|made| &made.change), &content, dir));
    if content.files.contains_key(INVENTORY_FILE) {
        let dir = repo.relative_path(dir);
        let advice = format!("before both go to one cluster, run `git unit live init --force {dir}`");
        effects.warnings.push(format!("{dir} has its upstream's inventory; {advice}"));
    }
    let empty = Unit::empty(dir);
    let mut unit =
        empty.with_first_base(base, transaction.record(MutationSource::Clone, &empty), effects.upstream.clone())?;
    (unit.content, unit.unitfile.triggers) = (content, triggers);
    let summary = format!("Clone {} from {}", shown(dir), fetched.describe());
    transaction.finish_with_triggers(WritePlan::of(&empty, &unit, summary, effects)?)
}
