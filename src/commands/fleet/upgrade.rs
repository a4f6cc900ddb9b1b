//! `git unit upgrade --all`: every variant in one commit, each after its upstream.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Fleet, Member, under};
use crate::base::{Memo, Problem, RepoPath, below, problem, shown};
use crate::commands::selection::Selection;
use crate::commands::upgrade::{UpstreamVersion, followed, plan, refuse_rewritten};
use crate::transaction::{Edits, Outcome, Transaction, WritePlan, edits, run_triggers};
use crate::unit::{Effects, UnitOutcome, Upstream, is_own_file};
use crate::upstream::{FetchedUpstream, RemoteTips, follows_head};

/// A unit that fails stays as it is, and its own variants take what it has.
pub fn upgrade_all(transaction: Transaction, scope: &RepoPath, selection: &Selection) -> Result<Outcome> {
    let repo = transaction.repo;
    let mut fleet = Fleet::read(repo, &transaction.committed(), scope)?;
    fleet.members.retain(|it| it.upstream.is_some() || it.is_broken);
    if fleet.members.is_empty() {
        let cause = format!("no unit in {} has an upstream", repo.typed(scope));
        return Err(problem(cause, "`git unit clone` makes a variant, and `git unit init` adopts a copy"));
    }
    let upstreams = fleet.members.iter().filter_map(|it| it.upstream.as_ref());
    let (tips, answers) = (FetchedUpstream::followed_tips(repo, upstreams, transaction.progress), Memo::default());
    let follows_head = |it: &Upstream| answers.get(&(it.repo.clone(), it.rev.clone()), || follows_head(repo, it));
    let mut round =
        Round { transaction: &transaction, selection, tips, follows_head: &follows_head, done: Edits::new() };
    let (mut whole, mut results) = (WritePlan::default(), FxHashMap::default());
    for level in levels(&fleet.members, &follows_head) {
        let versions = Memo::default();
        let one = |&at: &usize| (at, round.one(&fleet, &fleet.members[at], &versions).map_err(Problem::of));
        for (at, mut result) in level.iter().par_bridge().map(one).collect::<Vec<_>>() {
            let edits = result.as_mut().map(|it| std::mem::take(&mut it.edits)).unwrap_or_default();
            for (path, blob) in edits {
                let old = match &blob {
                    Some(blob) => fleet.files.insert(path.clone(), blob.clone()),
                    None => fleet.files.remove(&path),
                };
                if round.done.insert(path.clone(), blob).is_none() {
                    whole.before.extend(old.map(|old| (path, old)));
                }
            }
            results.insert(at, result);
        }
    }
    whole.after = round.done.into_iter().filter_map(|(path, blob)| Some((path, blob?))).collect();
    for (at, _) in fleet.forest() {
        let circular = || Problem::of(problem("its upstreams go round in a circle", "upgrade one of them by itself"));
        whole.effects.add_unit(&fleet.members[at].dir, results.remove(&at).unwrap_or_else(|| Err(circular())));
    }
    whole.summary = match whole.effects.units.iter().filter(|it| it.is_changed).exactly_one() {
        Ok(only) => only.summary.clone(),
        Err(changed) => format!("Upgrade {} of {} units", changed.count(), fleet.members.len()),
    };
    transaction.finish(whole)
}

/// Members that can go at the same time. One in a circle, or after it, is in none.
fn levels(members: &[Member], follows_head: &dyn Fn(&Upstream) -> bool) -> Vec<Vec<usize>> {
    let needs = |member: &Member| {
        let source = member.upstream.as_ref().filter(|it| follows_head(it)).map(Upstream::dir);
        let feeds = |dir: &RepoPath| {
            source.as_ref().is_some_and(|source| source.below(dir).is_some() || dir.below(source).is_some())
        };
        members
            .iter()
            .positions(|it| it.dir != member.dir && (feeds(&it.dir) || below(&it.dir, &member.dir).is_some()))
            .collect_vec()
    };
    let (needs, mut is_done) = (members.iter().map(needs).collect_vec(), vec![false; members.len()]);
    let next = || {
        let level =
            (0..members.len()).filter(|&at| !is_done[at] && needs[at].iter().all(|&it| is_done[it])).collect_vec();
        level.iter().for_each(|&at| is_done[at] = true);
        Some(level).filter(|level| !level.is_empty())
    };
    std::iter::from_fn(next).collect()
}

struct Round<'a> {
    transaction: &'a Transaction<'a>,
    selection: &'a Selection,
    tips: RemoteTips<'a>,
    follows_head: &'a (dyn Fn(&Upstream) -> bool + Sync),
    /// What the levels so far have changed.
    done: Edits,
}

struct Upgraded {
    summary: String,
    is_changed: bool,
    edits: Edits,
    effects: Effects,
}

impl<'a> Round<'a> {
    fn one(
        &self,
        fleet: &Fleet,
        member: &Member,
        versions: &Memo<Upstream, Result<Arc<UpstreamVersion<'a>>, Problem>>,
    ) -> Result<Upgraded> {
        let transaction = self.transaction;
        transaction.require_clean(&member.dir)?;
        let unit = fleet.unit(transaction.repo, &transaction.committed(), &member.dir)?;
        let followed = followed(transaction, &unit)?;
        let upstream_version =
            versions.get(followed, || self.upstream_version(fleet, followed).map(Arc::new).map_err(Problem::of))?;
        refuse_rewritten(&upstream_version, &unit)?;
        let mut plan = plan(transaction, &unit, &upstream_version, self.selection)?;
        run_triggers(transaction.repo, &transaction.committed(), &mut plan)?;
        let edits = edits(&plan.before, &plan.after);
        plan.effects.warnings.extend(transaction.vet(&plan, &edits)?);
        Ok(Upgraded { summary: plan.summary, is_changed: !edits.is_empty(), edits, effects: plan.effects })
    }

    /// An upstream in this repository versions what it will have once the commit is made.
    fn upstream_version(&self, fleet: &Fleet, upstream: &Upstream) -> Result<UpstreamVersion<'a>> {
        let missing = || problem(format!("the upstream {} was not fetched", upstream.place()), "run this again");
        let mut upstream_version =
            UpstreamVersion::of(self.tips.get(upstream).ok_or_else(missing)?.clone()?.last_touched()?)?;
        let dir = upstream.dir();
        for (path, blob) in
            under(&self.done, &dir).filter(|(path, _)| (self.follows_head)(upstream) && !is_own_file(path))
        {
            let name = below(&dir, path).unwrap_or(path).to_owned();
            upstream_version.fetched.upstream.along = true;
            match blob {
                Some(blob) => upstream_version.files.insert(name, blob.clone()),
                None => upstream_version.files.remove(&name),
            };
        }
        if upstream_version.fetched.upstream.along {
            let base =
                fleet.unit(self.transaction.repo, &self.transaction.committed(), &dir).ok().and_then(|it| it.base);
            let named = base.iter().flat_map(|base| {
                base.snapshot.resources().map(|(_, it)| it.resource_ref.clone()).zip(base.lineages.clone())
            });
            upstream_version.new_ids = named.collect();
        }
        Ok(upstream_version)
    }
}

impl Effects {
    fn add_unit(&mut self, dir: &RepoPath, result: Result<Upgraded, Problem>) {
        let mut unit =
            UnitOutcome { dir: dir.clone(), summary: format!("Upgrade {}", shown(dir)), ..UnitOutcome::default() };
        match result {
            Err(problem) => unit.failure = Some(problem),
            Ok(Upgraded { summary, is_changed, mut effects, .. }) => {
                (unit.summary, unit.is_changed, unit.upstream) = (summary, is_changed, effects.upstream.take());
                (unit.made, unit.withheld) = (effects.made.len(), effects.withheld.len());
                effects.warnings.retain(|warning| !self.warnings.contains(warning));
                self.is_recorded = true;
                self.absorb(effects, dir);
            }
        }
        self.units.push(unit);
    }
}
