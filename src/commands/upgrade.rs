//! `git unit upgrade`: takes upstream's changes, or those in new external input, but for those that are withheld.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::input::ExternalInput;
use super::selection::Selection;
use crate::base::{Memo, RepoPath, problem, shown};
use crate::format::FormatRegistry;
use crate::resource::{Files, ResourceRef, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{
    Base, Effects, MergeRules, MutationSource, Record, ResourceLineage, Unit, UnitMerge, Upstream, WithheldChanges,
};
use crate::upstream::{FetchedUpstream, NamedBy};

/// What an upstream has for the units that last took the same commit from it.
pub struct UpstreamVersion<'a> {
    pub fetched: FetchedUpstream<'a>,
    pub files: Files,
    /// The ids of resources that reach it in this very commit.
    pub new_ids: FxHashMap<ResourceRef, ResourceLineage>,
    pub source: MutationSource,
    /// An earlier state of its files. The changes up to that are left for later.
    pub skipped: Option<Snapshot>,
    lineages: Memo<(), FxHashMap<ResourceRef, ResourceLineage>>,
    holds_last: Memo<(), bool>,
}

impl<'a> UpstreamVersion<'a> {
    pub fn of(fetched: FetchedUpstream<'a>) -> Result<UpstreamVersion<'a>> {
        let (new_ids, skipped, lineages, holds_last) = Default::default();
        Ok(UpstreamVersion {
            files: fetched.files(NamedBy::Unitfile)?,
            fetched,
            new_ids,
            source: MutationSource::Upgrade,
            skipped,
            lineages,
            holds_last,
        })
    }
}

pub fn upgrade(transaction: Transaction, dir: &RepoPath, to: Option<&str>, selection: &Selection) -> Result<Outcome> {
    let unit = transaction.unit(dir)?;
    let followed = followed(&transaction, &unit)?;
    let mut upstream_version =
        UpstreamVersion::of(FetchedUpstream::fetch(transaction.repo, followed, to, transaction.progress)?)?;
    match to {
        // A step to one commit of a branch is no reason to stop following that branch.
        Some(to) if is_branch_step(&upstream_version.fetched, followed.rev.as_deref(), to) => {}
        Some(to) => upstream_version.fetched.upstream.rev = Some(to.to_owned()).filter(|to| to != "HEAD"),
        None => refuse_rewritten(&upstream_version, &unit)?,
    }
    let plan = plan(&transaction, &unit, &upstream_version, selection)?;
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

pub fn plan(
    transaction: &Transaction,
    unit: &Unit,
    upstream_version: &UpstreamVersion,
    selection: &Selection,
) -> Result<WritePlan> {
    let (old, followed, fetched) = (unit.require_base()?, followed(transaction, unit)?, &upstream_version.fetched);
    let formats = FormatRegistry::of_dir(transaction.repo, &unit.dir);
    let new = Snapshot::parse_reusing(upstream_version.files.clone(), formats, &[&old.snapshot, &unit.content]);
    let lineages =
        || upstream_version.new_ids.clone().into_iter().chain(fetched.lineages(transaction.progress)).collect();
    let base = old.succeeded_by(new, || Ok(upstream_version.lineages.get(&(), lineages)))?;
    let record =
        Record { upstream: Some(fetched.upstream.clone()), ..transaction.record(upstream_version.source, unit) };
    let (mut next, mut effects) =
        rebase(transaction, unit, base, upstream_version.skipped.as_ref(), record, selection)?;
    if next.records != unit.records || fetched.upstream.rev != followed.rev {
        next.unitfile.upstream = Some(fetched.upstream.clone());
    }
    effects.warnings.extend(transaction.left_behind(followed));
    WritePlan::of(unit, &next, format!("Upgrade {} to {}", shown(&unit.dir), fetched.describe()), effects)
}

fn is_branch_step(fetched: &FetchedUpstream, followed: Option<&str>, to: &str) -> bool {
    let is_branch = |rev: &str| fetched.repo().ref_name(rev).is_some_and(|name| !name.starts_with("refs/tags/"));
    to != "HEAD" && fetched.repo().ref_name(to).is_none() && followed.is_none_or(is_branch)
}

/// In this repository, squashes and rebases take commits away all the time. In another, it deserves a look.
pub fn refuse_rewritten(upstream_version: &UpstreamVersion, unit: &Unit) -> Result<()> {
    let fetched = &upstream_version.fetched;
    let Some((url, last)) = unit.unitfile.upstream.as_ref().and_then(|it| it.repo.as_ref().zip(it.commit())) else {
        return Ok(());
    };
    if upstream_version.holds_last.get(&(), || fetched.repo().is_ancestor(last, fetched.commit).unwrap_or(false)) {
        return Ok(());
    }
    let rev = fetched.upstream.followed();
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
pub fn upgrade_from(
    transaction: Transaction,
    dir: &RepoPath,
    input: &ExternalInput,
    selection: &Selection,
) -> Result<Outcome> {
    let unit = transaction.unit_or_empty(dir)?;
    let old = unit.base.clone().unwrap_or_default();
    let layout = unit.base.as_ref().map_or(&unit.content, |base| &base.snapshot);
    let formats = FormatRegistry::of_dir(transaction.repo, dir);
    let base = old.succeeded_by(input.laid_over(&old.snapshot, layout, formats)?, || Ok(Default::default()))?;
    let (next, mut effects) =
        rebase(&transaction, &unit, base, None, transaction.record(MutationSource::External, &unit), selection)?;
    let replaced = |it: &Upstream| {
        format!("the input has taken the place of {}, which an upgrade without --from goes back to", it.place())
    };
    effects.warnings.extend(unit.unitfile.upstream.as_ref().map(replaced));
    transaction.finish_with_triggers(WritePlan::of(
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
    let leaving = MergeRules { takes_none: true, ..MergeRules::default() };
    let old = unit.base.as_ref().map(|base| base.snapshot.clone()).unwrap_or_default();
    let mut unit_merge = UnitMerge::new(unit, record);
    for group in WithheldChanges::of(transaction.repo, unit)?.groups {
        match group.source {
            None if skipped.is_none() => unit_merge.retry(&group, &rules)?,
            _ => unit_merge.carry(group),
        }
    }
    skipped.map(|skipped| unit_merge.merge(&old, skipped, &leaving, None)).transpose()?;
    unit_merge.merge(skipped.unwrap_or(&old), &base.snapshot, &rules, None)?;
    if !unit_merge.has_changed() && old.blobs() == base.snapshot.blobs() {
        return Ok(unit_merge.abandon());
    }
    unit_merge.finish(Some(base))
}
