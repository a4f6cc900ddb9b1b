//! Adopts a directory that was copied and edited without us.

use anyhow::Result;
use itertools::Itertools;

use super::closest::closest;
use super::kptfile::from_kptfile;
use crate::base::{RepoPath, join, problem, shown};
use crate::commands::selection::Selection;
use crate::commands::upgrade::{self, UpstreamVersion};
use crate::format::FormatRegistry;
use crate::merge::Change;
use crate::resource::Snapshot;
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{
    Adoption, Effects, MutationSource, Rewrite, UNITFILE, Unit, Unitfile, Upstream, incoming_files, rewrite_base,
};
use crate::upstream::{FetchedUpstream, Likeness, NamedBy, UpstreamLocation, follows_head};

/// Which revision of its upstream becomes the base of a copy.
pub enum FirstBase {
    /// The one that its Kptfile names, or else the one that is most like it.
    Closest,
    /// The newest, so that every difference is an override.
    Newest,
    Commit(String),
}

/// What the user says of a copy.
pub struct InitRequest {
    /// Without it, the copy's Kptfile says where it came from.
    pub location: Option<UpstreamLocation>,
    pub base: FirstBase,
    /// They come after those that its Unitfile has already.
    pub rewrites: Vec<Rewrite>,
}

/// Gives `dir` an upstream and a base, and reports how its differences will count.
pub fn init(transaction: Transaction, dir: &RepoPath, request: InitRequest) -> Result<Outcome> {
    refuse_branch_name(&transaction, dir)?;
    let (repo, progress, unit) = (transaction.repo, transaction.progress, transaction.unit(dir)?);
    if unit.base.is_some() || unit.branch.is_some() {
        let hint = "to follow another upstream, change it in the Unitfile, commit, and upgrade";
        return Err(problem(format!("{} has an upstream already", shown(dir)), hint));
    }
    transaction.refuse_inside_unit(&unit)?;
    let (location, last_taken) = match request.location {
        Some(location) => (location, None),
        None => from_kptfile(&unit)?,
    };
    let upstream = location.resolve(repo, dir)?;
    refuse_cycle(&transaction, dir, &upstream)?;

    let formats = FormatRegistry::of_dir(repo, dir);
    let rewrites = [&unit.unitfile.rewrite[..], &request.rewrites].concat();
    let likeness = Likeness::to(&unit.content, formats, &rewrites);
    let fetch = |rev: Option<&str>| FetchedUpstream::fetch(repo, &upstream, rev, progress);
    let (fetched, tip) = match (request.base, last_taken) {
        (FirstBase::Commit(commit), _) | (FirstBase::Closest, Some(commit)) => (fetch(Some(&commit))?, fetch(None)),
        (FirstBase::Newest, _) => {
            let tip = fetch(None)?;
            (tip.clone(), Ok(tip))
        }
        (FirstBase::Closest, None) => {
            let tip = fetch(None)?;
            let Some(closest) = closest(&tip, &likeness, progress)? else {
                let cause = format!("no revision of {} has anything in common with {}", upstream.place(), shown(dir));
                return Err(problem(cause, "check the path, or name the commit that was copied with --base"));
            };
            (closest, Ok(tip))
        }
    };

    let files = incoming_files(repo, dir, fetched.files(NamedBy::User)?)?;
    let snapshot = Snapshot::parse_reusing(files, formats, &[&unit.content]);
    let taken = Upstream { path: upstream.path.clone(), ..fetched.upstream.clone() };
    let (base, warnings) = rewrite_base(&fetched.first_base(snapshot, progress)?, &rewrites)?;
    let next = unit.with_first_base(base, transaction.record(MutationSource::Clone, &unit), Some(taken.clone()))?;

    let mut effects = Effects { upstream: Some(taken), warnings, ..Effects::default() };
    effects.likeness = Some(likeness.of(&next.base_snapshot()));
    let mut adoption = Adoption::of(&next.base_snapshot(), &next.content);
    match tip.and_then(|tip| later_changes(&transaction, &next, tip)) {
        Ok(changes) => adoption.later_changes = changes,
        Err(error) => effects.warnings.push(format!("what the next upgrade would change cannot be told: {error}")),
    }
    effects.adoption = Some(adoption);
    let summary = format!("Adopt {} as a variant of {}", shown(dir), fetched.describe());
    transaction.finish(WritePlan::of(&unit, &next, summary, effects)?)
}

/// Fails if what was given as the directory is none, but is a branch.
fn refuse_branch_name(transaction: &Transaction, dir: &RepoPath) -> Result<()> {
    let (repo, typed) = (transaction.repo, transaction.repo.relative_path(dir));
    if repo.exists(&transaction.committed(), dir)? || repo.branch_tip(&typed)?.is_none() {
        return Ok(());
    }
    let hint = format!("to make the current branch a variant of it, run `git unit init --branch {typed}`");
    Err(problem(format!("`{typed}` is a branch, and not a directory with committed files"), hint))
}

/// The changes that an upgrade of the adopted unit to `tip` would make.
fn later_changes(transaction: &Transaction, unit: &Unit, tip: FetchedUpstream) -> Result<Vec<Change>> {
    let plan = upgrade::plan(transaction, unit, &UpstreamVersion::of(tip)?, &Selection::default())?;
    Ok(plan.effects.made.into_iter().map(|made| made.change).collect())
}

/// Fails if the upstream is itself a variant of `dir`, directly or through others.
fn refuse_cycle(transaction: &Transaction, dir: &RepoPath, upstream: &Upstream) -> Result<()> {
    let mut chain = vec![dir.clone()];
    let mut next = Some(upstream.clone());
    while let Some(upstream) = next.take().filter(|upstream| follows_head(transaction.repo, upstream)) {
        let upstream_dir = upstream.dir();
        if chain.contains(&upstream_dir) {
            let names = chain.iter().chain([&upstream_dir]).map(|dir| shown(dir)).join(" → ");
            let hint = "one of them must have no upstream; to carry changes back, use `git unit promote`";
            return Err(problem(format!("the upstreams would form a cycle: {names}"), hint));
        }
        let path = join(&upstream_dir, UNITFILE);
        let files = transaction.repo.files(&transaction.committed(), &[&path], |_| true)?;
        if let Some(blob) = files.get(&path) {
            next = Unitfile::of_blob(&path, blob)?.upstream;
        }
        chain.push(upstream_dir);
    }
    Ok(())
}
