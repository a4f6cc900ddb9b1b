//! `git unit upgrade`: takes upstream's changes, or those in new external input, but for those that are withheld.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::backlog::batches;
use super::draft::Draft;
use super::memo::Memo;
use super::transaction::Plan;
use super::upstream::Reached;
use super::{Effects, Input, Outcome, Selection, Transaction};
use crate::git::shown;
use crate::problem::problem;
use crate::resource::{Files, Label, Snapshot};
use crate::unit::{Base, Lineage, Record, Rules, Source, Unit, Upstream};

/// What an upstream has for the units that last took the same commit from it.
pub struct Offer<'a> {
    pub reached: Reached<'a>,
    pub files: Files,
    /// The ids of resources that reach it in this very commit.
    pub unborn: FxHashMap<Label, Lineage>,
    pub source: Source,
    /// An earlier state of its files. The changes up to that are left for later.
    pub skipped: Option<Snapshot>,
    lineages: Memo<(), FxHashMap<Label, Lineage>>,
    holds_last: Memo<(), bool>,
}

impl<'a> Offer<'a> {
    pub fn of(reached: Reached<'a>) -> Result<Offer<'a>> {
        let (unborn, skipped, lineages, holds_last) = Default::default();
        Ok(Offer {
            files: reached.files(true)?,
            reached,
            unborn,
            source: Source::Upgrade,
            skipped,
            lineages,
            holds_last,
        })
    }
}

pub fn upgrade(transaction: Transaction, dir: &str, to: Option<&str>, selection: &Selection) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let followed = followed(&transaction, &unit)?;
    let mut offer = Offer::of(Reached::fetch(transaction.repo, followed, to, transaction.progress)?)?;
    match to {
        // A step to one commit of a branch is no reason to stop following that branch.
        Some(to) if is_branch_step(&offer.reached, followed.rev.as_deref(), to) => {}
        Some(to) => offer.reached.upstream.rev = Some(to.to_owned()).filter(|to| to != "HEAD"),
        None => refuse_rewritten(&offer, &unit)?,
    }
    let plan = plan(&transaction, &unit, &offer, selection)?;
    transaction.finish_with_triggers(plan)
}

pub fn followed<'u>(transaction: &Transaction, unit: &'u Unit) -> Result<&'u Upstream> {
    unit.require_base()?;
    unit.unitfile.upstream.as_ref().ok_or_else(|| {
        let hint =
            format!("give it new input with `git unit upgrade {} --from FILE`", transaction.repo.typed(&unit.dir));
        problem(format!("the Unitfile of {} names no upstream", shown(&unit.dir)), hint)
    })
}

pub fn plan(transaction: &Transaction, unit: &Unit, offer: &Offer, selection: &Selection) -> Result<Plan> {
    let (old, followed, reached) = (unit.require_base()?, followed(transaction, unit)?, &offer.reached);
    let new = Snapshot::parse(offer.files.clone(), &[&old.snapshot, &unit.content]);
    let lineages = || offer.unborn.clone().into_iter().chain(reached.lineages(transaction.progress)).collect();
    let base = old.succeeded_by(new, || Ok(offer.lineages.get(&(), lineages)))?;
    let record = Record { upstream: Some(reached.upstream.clone()), ..transaction.record(offer.source, unit) };
    let (mut next, mut effects) = rebase(transaction, unit, base, offer.skipped.as_ref(), record, selection)?;
    if next.records != unit.records || reached.upstream.rev != followed.rev {
        next.unitfile.upstream = Some(reached.upstream.clone());
    }
    effects.warnings.extend(transaction.left_behind(followed));
    Plan::of(unit, &next, format!("Upgrade {} to {}", shown(&unit.dir), reached.describe()), effects)
}

fn is_branch_step(reached: &Reached, followed: Option<&str>, to: &str) -> bool {
    let is_branch = |rev: &str| reached.repo().ref_name(rev).is_some_and(|name| !name.starts_with("refs/tags/"));
    to != "HEAD" && reached.repo().ref_name(to).is_none() && followed.is_none_or(is_branch)
}

/// In this repository, squashes and rebases take commits away all the time. In another, it deserves a look.
pub fn refuse_rewritten(offer: &Offer, unit: &Unit) -> Result<()> {
    let reached = &offer.reached;
    let Some((url, last)) = unit.unitfile.upstream.as_ref().and_then(|it| it.repo.as_ref().zip(it.commit())) else {
        return Ok(());
    };
    if offer.holds_last.get(&(), || reached.repo().is_ancestor(last, reached.commit).unwrap_or(false)) {
        return Ok(());
    }
    let rev = reached.upstream.followed();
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
        rebase(&transaction, &unit, base, None, transaction.record(Source::External, &unit), selection)?;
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
    skipped: Option<&Snapshot>,
    record: Record,
    selection: &Selection,
) -> Result<(Unit, Effects)> {
    let rules = selection.rules(transaction, &unit.unitfile, &unit.dir, &unit.dir)?;
    let leaving = Rules { takes_none: true, ..Rules::default() };
    let old = unit.base.as_ref().map(|base| base.snapshot.clone()).unwrap_or_default();
    let mut draft = Draft::new(unit, record);
    for batch in batches(transaction.repo, unit)? {
        match batch.from {
            None if skipped.is_none() => draft.retry(&batch, &rules)?,
            _ => draft.carry(batch),
        }
    }
    skipped.map(|skipped| draft.merge(&old, skipped, &leaving, None)).transpose()?;
    draft.merge(skipped.unwrap_or(&old), &base.snapshot, &rules, None)?;
    if !draft.has_changed() && old.blobs() == base.snapshot.blobs() {
        return Ok(draft.abandon());
    }
    draft.finish(Some(base))
}
