//! `git unit clone`: makes a variant.

use anyhow::Result;

use super::transaction::Plan;
use super::upstream::Reached;
use super::{Effects, Outcome, Place, Transaction};
use crate::git::shown;
use crate::problem::problem;
use crate::resource::{INVENTORY_FILE, Snapshot};
use crate::unit::{Source, Trigger, Unit};

pub fn clone(transaction: Transaction, place: Place, dir: &str, triggers: Vec<Trigger>) -> Result<Outcome> {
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
    let reached = Reached::fetch(repo, &upstream, None, transaction.progress)?;
    let content = Snapshot::parse(reached.files(false)?, &[]);
    let base = reached.first_base(content.clone(), transaction.progress)?;
    let mut effects = Effects::between(&Snapshot::default(), &content, |_| false);
    effects.upstream = Some(reached.upstream.clone());
    effects.warnings.extend(transaction.left_behind(&upstream));
    effects.warnings.extend(content.files.contains_key(INVENTORY_FILE).then(|| {
        let dir = repo.typed(dir);
        format!(
            "{dir} has its upstream's inventory; before both go to one cluster, run `git unit live init --force {dir}`"
        )
    }));
    let empty = Unit::empty(dir);
    let mut unit = empty.based(base, transaction.record(Source::Clone, &empty), effects.upstream.clone())?;
    (unit.content, unit.unitfile.triggers) = (content, triggers);
    transaction.finish_with_triggers(Plan::of(
        &empty,
        &unit,
        format!("Clone {} from {}", shown(dir), reached.describe()),
        effects,
    )?)
}
