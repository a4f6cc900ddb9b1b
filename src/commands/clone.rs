//! `git unit clone`: makes a variant.

use anyhow::Result;

use crate::base::{RepoPath, problem, shown};
use crate::format::FormatRegistry;
use crate::resource::{INVENTORY_FILE, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, MutationSource, Trigger, Unit};
use crate::upstream::{FetchedUpstream, NamedBy, UpstreamLocation};

pub fn clone(
    transaction: Transaction,
    place: UpstreamLocation,
    dir: &RepoPath,
    triggers: Vec<Trigger>,
) -> Result<Outcome> {
    let repo = transaction.repo;
    let upstream = place.resolve(repo, dir)?;
    let is_committed = transaction.head.map(|head| repo.entry(head, dir)).transpose()?.flatten().is_some();
    if is_committed || transaction.dirty_under(dir).next().is_some() {
        let dir = repo.typed(dir);
        let hint = format!(
            "choose a new directory; if {dir} is a copy already, adopt it with `git unit init {dir} --upstream SRC`"
        );
        return Err(problem(format!("{dir} exists already"), hint));
    }
    let fetched = FetchedUpstream::fetch(repo, &upstream, None, transaction.progress)?;
    let content = Snapshot::parse(fetched.files(NamedBy::User)?, FormatRegistry::of_dir(repo, dir));
    let base = fetched.first_base(content.clone(), transaction.progress)?;
    let mut effects = Effects::between(&Snapshot::default(), &content, |_| false);
    effects.upstream = Some(fetched.upstream.clone());
    effects.warnings.extend(transaction.left_behind(&upstream));
    effects.warnings.extend(content.files.contains_key(INVENTORY_FILE).then(|| {
        let dir = repo.typed(dir);
        format!(
            "{dir} has its upstream's inventory; before both go to one cluster, run `git unit live init --force {dir}`"
        )
    }));
    let empty = Unit::empty(dir);
    let mut unit = empty.based(base, transaction.record(MutationSource::Clone, &empty), effects.upstream.clone())?;
    (unit.content, unit.unitfile.triggers) = (content, triggers);
    transaction.finish_with_triggers(WritePlan::of(
        &empty,
        &unit,
        format!("Clone {} from {}", shown(dir), fetched.describe()),
        effects,
    )?)
}
