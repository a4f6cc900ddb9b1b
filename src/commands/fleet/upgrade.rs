//! `git unit upgrade --all`: every variant in one commit, each after its upstream.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::members::{Fleet, Member, under};
use crate::base::{Memo, Problem, RepoPath, below, problem, shown};
use crate::commands::generated::output_of_recorded;
use crate::commands::selection::Selection;
use crate::commands::upgrade::{UpstreamVersion, plan, plan_from, refuse_unexpected, require_upstream};
use crate::resource::Files;
use crate::transaction::{Edits, Outcome, Transaction, WritePlan, convert_plan, edits, run_triggers};
use crate::unit::{Effects, UnitOutcome, Upstream, is_own_file};
use crate::upstream::{FetchedUpstream, RemoteTips, follows_head};

/// Upgrades every variant under `scope`. A unit that fails stays as it is, and its own variants take what it has.
pub fn upgrade_all(transaction: Transaction, scope: &RepoPath, selection: &Selection) -> Result<Outcome> {
    let repo = transaction.repo;
    let mut fleet = Fleet::read(repo, &transaction.committed(), scope)?;
    fleet.members.retain(|member| member.upstream.is_some() || member.command.is_some() || member.is_broken);
    if fleet.members.is_empty() {
        let cause = format!("no unit in {} has an upstream", repo.relative_path(scope));
        return Err(problem(cause, "`git unit clone` makes a variant, and `git unit init` adopts a copy"));
    }
    let upstreams = fleet.members.iter().filter_map(|member| member.upstream.as_ref());
    let mut upgrade = FleetUpgrade {
        transaction: &transaction,
        selection,
        tips: FetchedUpstream::followed_tips(repo, upstreams, transaction.progress),
        follows_head: Memo::default(),
        fleet,
        edits: Edits::new(),
        replaced: Files::new(),
    };
    let mut results = FxHashMap::default();
    for level in upgrade.levels() {
        results.extend(upgrade.upgrade_level(&level));
    }

    let FleetUpgrade { fleet, edits, replaced, .. } = upgrade;
    let mut effects = Effects::default();
    for place in fleet.in_tree_order() {
        let in_circle = || Problem::of(problem("its upstreams go round in a circle", "upgrade one of them by itself"));
        let result = results.remove(&place.position).unwrap_or_else(|| Err(in_circle()));
        add_unit(&mut effects, &fleet.members[place.position].dir, result);
    }
    let summary = match effects.units.iter().filter(|unit| unit.is_changed).exactly_one() {
        Ok(only) => only.summary.clone(),
        Err(changed) => format!("Upgrade {} of {} units", changed.count(), fleet.members.len()),
    };
    let after = edits.into_iter().filter_map(|(path, blob)| Some((path, blob?))).collect();
    transaction.finish(WritePlan { summary, before: replaced, after, effects, ..WritePlan::default() })
}

struct FleetUpgrade<'a> {
    transaction: &'a Transaction<'a>,
    selection: &'a Selection,
    tips: RemoteTips<'a>,
    /// For each repository and ref, whether that is this repository's HEAD.
    follows_head: Memo<(Option<String>, Option<String>), bool>,
    /// Its files have the edits so far.
    fleet: Fleet,
    /// What the levels so far have changed.
    edits: Edits,
    /// The committed versions of the edited files.
    replaced: Files,
}

/// The planned upgrade of one unit.
struct UnitUpgrade {
    summary: String,
    is_changed: bool,
    edits: Edits,
    effects: Effects,
}

/// Each upstream is read once for all its variants on one level.
type VersionCache<'a> = Memo<Upstream, Result<Arc<UpstreamVersion<'a>>, Problem>>;

impl<'a> FleetUpgrade<'a> {
    /// The members' positions, in groups that can be upgraded at the same time. One in or after a circle is in none.
    fn levels(&self) -> Vec<Vec<usize>> {
        let awaited = self.fleet.members.iter().map(|member| self.awaited_by(member)).collect_vec();
        let mut is_done = vec![false; awaited.len()];
        let mut levels = Vec::new();
        loop {
            let is_ready =
                |&position: &usize| !is_done[position] && awaited[position].iter().all(|&other| is_done[other]);
            let level = (0..awaited.len()).filter(is_ready).collect_vec();
            if level.is_empty() {
                return levels;
            }
            for &position in &level {
                is_done[position] = true;
            }
            levels.push(level);
        }
    }

    /// The members that must be upgraded before this one: those that overlap its upstream, and those that hold it.
    fn awaited_by(&self, member: &Member) -> Vec<usize> {
        let source = member.upstream.as_ref().filter(|upstream| self.follows_head(upstream)).map(Upstream::dir);
        let holds = |outer: &RepoPath, inner: &RepoPath| below(outer, inner).is_some();
        let comes_first = |other: &Member| {
            let feeds = source.as_ref().is_some_and(|source| holds(&other.dir, source) || holds(source, &other.dir));
            other.dir != member.dir && (feeds || holds(&other.dir, &member.dir))
        };
        self.fleet.members.iter().positions(comes_first).collect()
    }

    fn follows_head(&self, upstream: &Upstream) -> bool {
        let key = (upstream.repo.clone(), upstream.rev.clone());
        self.follows_head.get(&key, || follows_head(self.transaction.repo, upstream))
    }

    /// Plans the upgrades of one level in parallel, and then applies their edits to the fleet's files.
    fn upgrade_level(&mut self, level: &[usize]) -> Vec<(usize, Result<UnitUpgrade, Problem>)> {
        let versions = VersionCache::default();
        let upgrade = |&position: &usize| {
            (position, self.upgrade_member(&self.fleet.members[position], &versions).map_err(Problem::of))
        };
        let mut results: Vec<_> = level.iter().par_bridge().map(upgrade).collect();
        for (_, result) in &mut results {
            if let Ok(upgraded) = result {
                self.apply(std::mem::take(&mut upgraded.edits));
            }
        }
        results
    }

    fn apply(&mut self, edits: Edits) {
        for (path, blob) in edits {
            let old = match &blob {
                Some(blob) => self.fleet.files.insert(path.clone(), blob.clone()),
                None => self.fleet.files.remove(&path),
            };
            let is_first_edit = self.edits.insert(path.clone(), blob).is_none();
            if is_first_edit && let Some(old) = old {
                self.replaced.insert(path, old);
            }
        }
    }

    fn upgrade_member(&self, member: &Member, versions: &VersionCache<'a>) -> Result<UnitUpgrade> {
        let transaction = self.transaction;
        transaction.require_clean(&member.dir)?;
        let unit = self.fleet.unit(transaction.repo, &transaction.committed(), &member.dir)?;
        let mut plan = if let Some(command) = &unit.unitfile.upstream_command {
            plan_from(transaction, &unit, &output_of_recorded(transaction.repo, &unit, command)?, self.selection)?
        } else {
            let upstream = require_upstream(transaction, &unit)?;
            let version = versions.get(upstream, || self.version_of(upstream).map(Arc::new).map_err(Problem::of))?;
            refuse_unexpected(&version, &unit, transaction.progress)?;
            plan(transaction, &unit, &version, self.selection)?
        };
        run_triggers(transaction.repo, &transaction.committed(), &mut plan)?;
        convert_plan(transaction.repo, transaction.head, &mut plan)?;
        let edits = edits(&plan.before, &plan.after);
        plan.effects.warnings.extend(transaction.vet(&plan, &edits)?);
        Ok(UnitUpgrade { summary: plan.summary, is_changed: !edits.is_empty(), edits, effects: plan.effects })
    }

    /// What an upstream offers. For one in this repository, that is what it will have once the commit is made.
    fn version_of(&self, upstream: &Upstream) -> Result<UpstreamVersion<'a>> {
        let missing = || problem(format!("the upstream {} was not fetched", upstream.place()), "run this again");
        let mut version = UpstreamVersion::of(self.tips.get(upstream).ok_or_else(missing)?.clone()?.last_touched()?)?;
        let dir = upstream.dir();
        for (path, blob) in
            under(&self.edits, &dir).filter(|(path, _)| self.follows_head(upstream) && !is_own_file(path))
        {
            let name = below(&dir, path).unwrap_or(path).to_owned();
            version.fetched.upstream.upgraded_together = true;
            match blob {
                Some(blob) => version.files.insert(name, blob.clone()),
                None => version.files.remove(&name),
            };
        }
        if version.fetched.upstream.upgraded_together {
            version.files = version.local_values.remove_from(version.fetched.repo(), version.files)?;
        }
        if version.fetched.upstream.upgraded_together
            && let Ok(unit) = self.fleet.unit(self.transaction.repo, &self.transaction.committed(), &dir)
            && let Some(base) = unit.base
        {
            let names = base.snapshot.resources().map(|(_, resource)| resource.resource_ref.clone());
            version.uncommitted_lineages = names.zip(base.lineages).collect();
        }
        Ok(version)
    }
}

/// Adds one unit's outcome to the effects of the whole command.
fn add_unit(all: &mut Effects, dir: &RepoPath, result: Result<UnitUpgrade, Problem>) {
    let dir = dir.clone();
    let outcome = match result {
        Err(failure) => UnitOutcome {
            summary: format!("Upgrade {}", shown(&dir)),
            dir,
            failure: Some(failure),
            ..UnitOutcome::default()
        },
        Ok(UnitUpgrade { summary, is_changed, mut effects, .. }) => {
            let (upstream, made, withheld) = (effects.upstream.take(), effects.made.len(), effects.withheld.len());
            effects.warnings.retain(|warning| !all.warnings.contains(warning));
            all.is_recorded = true;
            all.absorb(effects, &dir);
            UnitOutcome { dir, summary, upstream, is_changed, made, withheld, failure: None }
        }
    };
    all.units.push(outcome);
}
