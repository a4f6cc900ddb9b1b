//! `git unit upgrade`: takes upstream's changes, or those in new external input, but for those that are withheld.

use anyhow::Result;

use super::backlog::batches;
use super::draft::Draft;
use super::transaction::Plan;
use super::upstream::Reached;
use super::{Effects, Input, Outcome, Selection, Transaction};
use crate::git::shown;
use crate::problem::problem;
use crate::resource::Snapshot;
use crate::unit::{Base, Record, Source, Unit, Upstream};

pub fn upgrade(transaction: Transaction, dir: &str, to: Option<&str>, selection: &Selection) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    let old = unit.require_base()?;
    let Some(followed) = &unit.unitfile.upstream else {
        let hint = format!("give it new input with `git unit upgrade {} --from FILE`", repo.typed(dir));
        return Err(problem(format!("the Unitfile of {} names no upstream", shown(dir)), hint));
    };
    let mut reached = Reached::fetch(repo, followed, to, transaction.progress)?;
    match to {
        // A step to one commit of a branch is no reason to stop following that branch.
        Some(to) if is_branch_step(&reached, followed.rev.as_deref(), to) => {}
        Some(to) => reached.upstream.rev = Some(to.to_owned()).filter(|to| to != "HEAD"),
        None => refuse_rewritten(&reached, &unit)?,
    }
    let new = Snapshot::parse(reached.files(true)?, &[&old.snapshot, &unit.content]);
    let base = reached.base(old, new, transaction.progress)?;
    let record = Record { upstream: Some(reached.upstream.clone()), ..transaction.record(Source::Upgrade, &unit) };
    let (mut next, mut effects) = rebase(&transaction, &unit, base, record, selection)?;
    if next.records != unit.records || reached.upstream.rev != followed.rev {
        next.unitfile.upstream = Some(reached.upstream.clone());
    }
    effects.warnings.extend(transaction.left_behind(followed));
    transaction.finish_with_triggers(Plan::of(
        &unit,
        &next,
        format!("Upgrade {} to {}", shown(dir), reached.describe()),
        effects,
    )?)
}

fn is_branch_step(reached: &Reached, followed: Option<&str>, to: &str) -> bool {
    let is_branch = |rev: &str| reached.repo().ref_name(rev).is_some_and(|name| !name.starts_with("refs/tags/"));
    to != "HEAD" && reached.repo().ref_name(to).is_none() && followed.is_none_or(is_branch)
}

/// In this repository, squashes and rebases take commits away all the time. In another, it deserves a look.
fn refuse_rewritten(reached: &Reached, unit: &Unit) -> Result<()> {
    let Some((url, last)) = unit.unitfile.upstream.as_ref().and_then(|it| it.repo.as_ref().zip(it.commit())) else {
        return Ok(());
    };
    if reached.repo().is_ancestor(last, reached.commit)? {
        return Ok(());
    }
    let rev = reached.upstream.rev.as_deref().unwrap_or("HEAD");
    Err(problem(
        format!(
            "{rev} of {url} does not hold {}, the commit last taken: it was force-pushed, or is another line of history",
            last.short()
        ),
        format!(
            "if you trust what it has now, run `git unit upgrade {} --to {rev}`; add --dry-run to look first",
            shown(&unit.dir)
        ),
    ))
}

/// The external merge. If there is no such directory yet, the input makes it.
pub fn upgrade_from(transaction: Transaction, dir: &str, input: &Input, selection: &Selection) -> Result<Outcome> {
    let unit = transaction.unit_or_empty(dir)?;
    let old = unit.base.clone().unwrap_or_default();
    let layout = unit.base.as_ref().map_or(&unit.content, |base| &base.snapshot);
    let base = old.succeeded_by(input.laid_over(&old.snapshot, layout)?, || Ok(Default::default()))?;
    let (next, mut effects) =
        rebase(&transaction, &unit, base, transaction.record(Source::External, &unit), selection)?;
    let replaced = |it: &Upstream| {
        format!("the input has taken the place of {}, which an upgrade without --from goes back to", it.place())
    };
    effects.warnings.extend(unit.unitfile.upstream.as_ref().map(replaced));
    transaction.finish_with_triggers(Plan::of(
        &unit,
        &next,
        format!("Upgrade {} from {}", shown(dir), input.describe()),
        effects,
    )?)
}

/// Moves a unit onto a new base.
fn rebase(
    transaction: &Transaction,
    unit: &Unit,
    base: Base,
    record: Record,
    selection: &Selection,
) -> Result<(Unit, Effects)> {
    let rules = selection.rules(transaction, &unit.unitfile, &unit.dir, &unit.dir)?;
    let old = unit.base.as_ref().map(|base| base.snapshot.clone()).unwrap_or_default();
    let mut draft = Draft::new(unit, record);
    for batch in batches(transaction.repo, unit)? {
        match batch.from {
            None => draft.retry(&batch, &rules)?,
            Some(_) => draft.carry(batch),
        }
    }
    draft.merge(&old, &base.snapshot, &rules, None)?;
    if !draft.has_changed() && old.blobs() == base.snapshot.blobs() {
        return Ok(draft.abandon());
    }
    draft.finish(Some(base))
}
