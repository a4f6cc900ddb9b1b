//! `git unit upgrade`: takes upstream's changes, or those in new external input, but for those that are withheld.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::input::ExternalInput;
use super::merge::merge_branch;
use super::selection::Selection;
use super::variant_branch::NamedDirectory;
use crate::base::{Memo, RepoPath, problem, shown, without_credentials};
use crate::format::FormatRegistry;
use crate::resource::{Files, ResourceRef, Snapshot};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{
    Base, Effects, LocalValues, MergeRules, MutationSource, Record, ResourceLineage, RewriteChange, Unit, UnitMerge,
    Upstream, UpstreamBranch, WithheldChanges, external_files, incoming_files, rewrite_base, unmatched_entry_warnings,
};
use crate::upstream::{FetchedUpstream, NamedBy};

type Lineages = FxHashMap<ResourceRef, ResourceLineage>;

/// The version of an upstream to upgrade to. Units that last took the same commit from it can share one.
pub struct UpstreamVersion<'a> {
    pub fetched: FetchedUpstream<'a>,
    /// They lack the local values.
    pub files: Files,
    pub local_values: LocalValues,
    /// If the commit being planned upgrades the upstream too, the lineages of its new base. History lacks them yet.
    pub uncommitted_lineages: Lineages,
    /// The source that the taken values get.
    pub source: MutationSource,
    /// An earlier state of its files. The changes up to that are left for later.
    pub deferred: Option<Snapshot>,
    lineages: Memo<(), Lineages>,
    has_commit_last_taken: Memo<(), bool>,
}

impl<'a> UpstreamVersion<'a> {
    /// The version that was fetched, for a plain upgrade.
    pub fn of(fetched: FetchedUpstream<'a>) -> Result<UpstreamVersion<'a>> {
        Ok(UpstreamVersion {
            files: fetched.files(NamedBy::Unitfile)?,
            local_values: fetched.local_values()?,
            fetched,
            uncommitted_lineages: Lineages::default(),
            source: MutationSource::Upgrade,
            deferred: None,
            lineages: Memo::default(),
            has_commit_last_taken: Memo::default(),
        })
    }
}

/// Upgrades a unit to the revision `to`, or without one, to the tip of the ref that it follows.
pub fn upgrade(transaction: Transaction, dir: &RepoPath, to: Option<&str>, selection: &Selection) -> Result<Outcome> {
    if NamedDirectory::find(transaction.repo, transaction.committed(), dir)?.upstream_branch.is_some() {
        return upgrade_branch(transaction, Some(dir), to, selection);
    }
    let unit = transaction.unit(dir)?;
    let upstream = require_upstream(&transaction, &unit)?;
    let mut version =
        UpstreamVersion::of(FetchedUpstream::fetch(transaction.repo, upstream, to, transaction.progress)?)?;
    match to {
        // A step to one commit of a branch is no reason to stop following that branch.
        Some(to) if is_branch_step(&version.fetched, upstream.rev.as_deref(), to) => {}
        Some("HEAD") => version.fetched.upstream.rev = None,
        Some(to) => version.fetched.upstream.rev = Some(to.to_owned()),
        None => refuse_rewritten(&version, &unit)?,
    }
    let plan = plan(&transaction, &unit, &version, selection)?;
    transaction.finish_with_triggers(plan)
}

/// Merges the upstream of this variant branch, or the revision `to`. The whole branch is merged whichever `dir` was named,
/// but the addresses of `--only` start there.
pub fn upgrade_branch(
    transaction: Transaction,
    dir: Option<&RepoPath>,
    to: Option<&str>,
    selection: &Selection,
) -> Result<Outcome> {
    let repo = transaction.repo;
    let named = NamedDirectory::find(repo, transaction.committed(), dir.unwrap_or(&RepoPath::root()))?;
    let Some(name) = named.upstream_branch.clone() else {
        let hint = "name a directory, give --all, or make this branch a variant with `git unit init --branch BRANCH`";
        return Err(problem("no unit was named, and this is no variant branch", hint));
    };
    let branch = UpstreamBranch { tip: repo.branch_tip(&name)?, name, base: None };
    let rev = match to {
        Some(to) => to,
        None => &branch.require_tip()?.rev,
    };
    let selection = Selection { only: named.addresses(&selection.only)?, ..selection.clone() };
    merge_branch(transaction, rev, &selection)
}

/// The unit's upstream. It is an error if it has none, or no base.
pub fn require_upstream<'u>(transaction: &Transaction, unit: &'u Unit) -> Result<&'u Upstream> {
    unit.require_base()?;
    unit.unitfile.upstream.as_ref().ok_or_else(|| {
        let hint = format!(
            "give it new input with `git unit upgrade {} --from FILE`",
            transaction.repo.relative_path(&unit.dir)
        );
        problem(format!("the Unitfile of {} names no upstream", shown(&unit.dir)), hint)
    })
}

/// Plans the upgrade of one unit to `version`. Nothing is written.
pub fn plan(
    transaction: &Transaction,
    unit: &Unit,
    version: &UpstreamVersion,
    selection: &Selection,
) -> Result<WritePlan> {
    let (old_base, upstream, fetched) = (unit.require_base()?, require_upstream(transaction, unit)?, &version.fetched);
    let formats = FormatRegistry::of_dir(transaction.repo, &unit.dir);
    let files = incoming_files(transaction.repo, &unit.dir, version.files.clone())?;
    let new = Snapshot::parse_reusing(files, formats, &[&old_base.snapshot, &unit.content]);
    let find_lineages =
        || version.uncommitted_lineages.clone().into_iter().chain(fetched.lineages(transaction.progress)).collect();
    let base = old_base.succeeded_by(new, || Ok(version.lineages.get(&(), find_lineages)))?;
    let record = Record { upstream: Some(fetched.upstream.clone()), ..transaction.record(version.source, unit) };
    let (mut next, mut effects) = move_to_base(transaction, unit, base, Some(version), record, selection)?;
    effects.warnings.extend(version.local_values.warnings());
    if next.records != unit.records || fetched.upstream.rev != upstream.rev {
        next.unitfile.upstream = Some(fetched.upstream.clone());
    }
    effects.warnings.extend(transaction.left_behind(upstream));
    WritePlan::of(unit, &next, format!("Upgrade {} to {}", shown(&unit.dir), fetched.describe()), effects)
}

/// Whether `to` names a bare commit, in a unit that follows a branch.
fn is_branch_step(fetched: &FetchedUpstream, followed: Option<&str>, to: &str) -> bool {
    let is_branch = |rev: &str| fetched.repo().ref_name(rev).is_some_and(|name| !name.starts_with("refs/tags/"));
    to != "HEAD" && fetched.repo().ref_name(to).is_none() && followed.is_none_or(is_branch)
}

/// Refuses a version of another repository whose history lacks the commit last taken. In this repository that is normal,
/// since squashes and rebases take commits away.
pub fn refuse_rewritten(version: &UpstreamVersion, unit: &Unit) -> Result<()> {
    let Some(upstream) = &unit.unitfile.upstream else { return Ok(()) };
    let (Some(url), Some(last)) = (&upstream.repo, upstream.commit()) else { return Ok(()) };
    let fetched = &version.fetched;
    if version.has_commit_last_taken.get(&(), || fetched.repo().is_ancestor(last, fetched.commit).unwrap_or(false)) {
        return Ok(());
    }
    let url = without_credentials(url);
    let (rev, last, dir) = (fetched.upstream.followed(), last.short(), shown(&unit.dir));
    let cause = format!(
        "{rev} of {url} does not hold {last}, the commit last taken: it was force-pushed, or is another line of history"
    );
    let hint =
        format!("if you trust what it has now, run `git unit upgrade {dir} --to {rev}`; add --dry-run to look first");
    Err(problem(cause, hint))
}

/// Merges generated input against the input before it. If there is no such directory yet, the input makes it.
pub fn upgrade_from(
    transaction: Transaction,
    dir: &RepoPath,
    input: &ExternalInput,
    selection: &Selection,
) -> Result<Outcome> {
    let unit = transaction.unit_or_empty(dir)?;
    if unit.branch.is_some() {
        return Err(problem("the base of a variant branch is its merge base", "name a directory for the input"));
    }
    let old_base = unit.base.as_ref().map(|base| base.as_taken().clone()).unwrap_or_default();
    let layout = if unit.base.is_some() { &old_base.snapshot } else { &unit.content };
    let formats = FormatRegistry::of_dir(transaction.repo, dir);
    let generated = input.laid_over(&old_base.snapshot, layout, formats)?;
    let new = Snapshot::parse_reusing(
        external_files(transaction.repo, dir, &generated, &unit.content)?,
        formats,
        &[&generated],
    );
    let base = old_base.succeeded_by(new, || Ok(Lineages::default()))?;
    let record = transaction.record(MutationSource::External, &unit);
    let (next, mut effects) = move_to_base(&transaction, &unit, base, None, record, selection)?;
    if let Some(place) = unit.unitfile.upstream.as_ref().map(Upstream::place) {
        let warning = format!("the input has taken the place of {place}, which an upgrade without --from goes back to");
        effects.warnings.push(warning);
    }
    let summary = format!("Upgrade {} from {}", shown(dir), input.describe());
    transaction.finish_with_triggers(WritePlan::of(&unit, &next, summary, effects)?)
}

/// Merges the step from the unit's base to a new one. `version` is where that comes from, unless it is external input.
fn move_to_base(
    transaction: &Transaction,
    unit: &Unit,
    base: Base,
    version: Option<&UpstreamVersion>,
    record: Record,
    selection: &Selection,
) -> Result<(Unit, Effects)> {
    let mut rules = selection.rules(transaction, &unit.unitfile, &unit.dir, &unit.dir)?;
    let (base, warnings) = rewrite_base(&base, &unit.unitfile.rewrite)?;
    let deferred = version.and_then(|version| version.deferred.as_ref());
    let shared_base = version.map(|version| without_newly_local_values(unit, version)).transpose()?.flatten();
    let mut merge = UnitMerge::new(unit, record);
    for mut group in WithheldChanges::of(transaction.repo, unit)?.groups {
        if group.source.is_none() && deferred.is_none() {
            if let Some(shared_base) = &shared_base {
                group.theirs = shared_base.snapshot.clone();
            }
            merge.retry(&group, &rules)?;
        } else {
            merge.carry(group);
        }
    }
    let mut old = merge_changed_rewrites(&mut merge, unit, &rules)?;
    if let Some(shared_base) = &shared_base {
        old = rewrite_base(shared_base, &unit.unitfile.rewrite)?.0.snapshot;
    }
    rules.local_to_source = version.map(|version| version.local_values.entries().clone()).unwrap_or_default();
    let unmatched = unmatched_entry_warnings(transaction.repo, unit, &[&base.snapshot])?;
    if let Some(deferred) = deferred {
        merge.merge(&old, deferred, &MergeRules { takes_none: true, ..MergeRules::default() }, None)?;
    }
    merge.merge(deferred.unwrap_or(&old), &base.snapshot, &rules, None)?;
    let is_same = !merge.has_changed() && base.is_taken_like(unit.base.as_ref().unwrap_or(&Base::default()));
    let (next, mut effects) = if is_same { merge.abandon() } else { merge.finish(Some(base))? };
    effects.warnings.extend(warnings.iter().map(|warning| format!("in {}, {warning}", shown(&unit.dir))));
    effects.warnings.extend(unmatched);
    Ok((next, effects))
}

/// The unit's base without what upstream has declared local since, which must not look deleted. It is `None` if the base
/// has no such value.
fn without_newly_local_values(unit: &Unit, version: &UpstreamVersion) -> Result<Option<Base>> {
    let base = unit.require_base()?;
    let as_taken = &base.as_taken().snapshot;
    let shared = version.local_values.remove_from_parsed(version.fetched.repo(), as_taken.clone())?;
    if shared.blobs() == as_taken.blobs() {
        return Ok(None);
    }
    Ok(Some(rewrite_base(&Base::bare(shared), base.rewrites())?.0))
}

/// If the Unitfile's rewrites have changed, merges what that changes. It gives the old base as they now give it.
fn merge_changed_rewrites(merge: &mut UnitMerge, unit: &Unit, rules: &MergeRules) -> Result<Snapshot> {
    let Some(base) = unit.base.as_ref().filter(|_| unit.has_changed_rewrites()) else {
        return Ok(unit.base_snapshot());
    };
    if !rules.only.is_empty() {
        let cause = format!("the rewrites of {} have changed, and cannot be applied in part", shown(&unit.dir));
        return Err(problem(
            cause,
            "upgrade without --only first; with --to and the commit last taken, nothing else comes",
        ));
    }
    let change = RewriteChange::of(&unit.content, base, &unit.provenance(), &unit.unitfile.rewrite)?;
    merge.merge(&change.old, &change.new, rules, None)?;
    Ok(change.base)
}
