//! The entry to a blame. With `--follow-upstream`, it goes on through clones, upgrades, promotions and links, with a
//! further blame in each upstream, until it comes to the commit that chose a value.

use std::collections::HashMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::outcome::{Blame, BlamedField, BlamedResource, UpstreamHop};
use super::query::{BlameQuery, WholeStrings};
use super::steps::blame_in_repo;
use super::warning::BlameWarning;
use crate::base::{Oid, Progress, join, without_credentials};
use crate::git::{CommitInfo, Repo, RepoView};
use crate::unit::{MutationSource, Rewrite, UNITFILE, Unitfile, Upstream, upstream_chain};

/// Units that name each other as upstream must not be followed for ever.
const MOST_HOPS: usize = 16;

/// Finds the commit that last set each field that the query asks about.
pub fn blame(repo: &Repo, query: &BlameQuery, progress: &dyn Progress) -> Result<Blame> {
    let mut blame = blame_in_repo(repo, query, progress)?;
    if query.follow_upstream {
        Follower { users_repo: repo, repo, url: None, hops_left: MOST_HOPS, progress }.follow(query, &mut blame)?;
    }
    Ok(blame)
}

/// The upstream, with the commit whose files the unit really took.
///
/// That differs from the recorded commit if one commit upgraded both the upstream and the unit, because a commit
/// cannot name itself. It is then the next commit that changed the upstream, on the way to `tip`.
pub fn upstream_as_taken(repo: &Repo, tip: Oid, upstream: &Upstream) -> Upstream {
    if upstream.upgraded_together
        && let Some(recorded) = upstream.commit()
        && let Ok(later_commits) = repo.commits_touching(tip, &[recorded], &upstream.dir(), None)
        && let Some(oldest) = later_commits.last()
    {
        return Upstream { commit: oldest.to_string(), ..upstream.clone() };
    }
    upstream.clone()
}

/// Follows the values of a blame that was made in `repo`.
#[derive(Clone, Copy)]
struct Follower<'a> {
    /// The repository that the command runs in. It keeps the fetched copies of the others.
    users_repo: &'a Repo,
    repo: &'a Repo,
    /// The URL of `repo`, unless that is the user's.
    url: Option<&'a str>,
    hops_left: usize,
    progress: &'a dyn Progress,
}

/// The positions of a resource in a blame, and of a field in that resource.
#[derive(Clone, Copy)]
struct FieldPosition {
    resource: usize,
    field: usize,
}

impl Follower<'_> {
    /// Fills in the hops of each field whose value was taken from elsewhere.
    fn follow(self, query: &BlameQuery, blame: &mut Blame) -> Result<()> {
        if self.hops_left == 0 {
            tracing::debug!(scope = %query.scope, "the limit of hops is reached, so no upstream is followed from here");
            return Ok(());
        }
        self.follow_links(query, blame)?;
        for (upstream, positions) in fields_by_upstream(self.repo, blame) {
            tracing::debug!(dir = %upstream.dir(), commit = %upstream.commit, "following an upstream");
            let taken_in = positions.first().map(|first| blame.resources[first.resource].fields[first.field].commit);
            match self.blame_upstream(query, &upstream, taken_in) {
                Ok(theirs) => self.add_hops(blame, &positions, &upstream, theirs),
                Err(why) => {
                    blame.warnings.push(BlameWarning::Unfollowed { upstream: upstream.place(), why: why.to_string() })
                }
            }
        }
        Ok(())
    }

    /// Blames an upstream as it was when the commit `taken_in` took values from it, and follows that blame too.
    fn blame_upstream(self, query: &BlameQuery, upstream: &Upstream, taken_in: Option<Oid>) -> Result<Blame> {
        let copy = upstream.repo.as_ref().map(|url| self.copy_with_commit(url, &upstream.commit)).transpose()?;
        let repo = copy.as_ref().unwrap_or(self.repo);
        let taken = match query.view.commit() {
            Some(tip) => upstream_as_taken(repo, tip, upstream),
            None => upstream.clone(),
        };
        // In the same repository, the upstream's commit may have been squashed into the one that took the values.
        let squashed = taken_in.filter(|commit| copy.is_none() && !commit.is_zero());
        let commit = repo.try_commit(&taken.commit)?.or(squashed).context("its commit is gone")?;

        // Our blame may list any of its YAML strings whole, unless it lists none.
        let whole_strings =
            if query.whole_strings == WholeStrings::None { WholeStrings::None } else { WholeStrings::All };
        let query = BlameQuery {
            ignored: query.ignored.clone(),
            whole_strings,
            ..BlameQuery::of(RepoView::Commit(commit), &upstream.dir())
        };
        let mut theirs = blame_in_repo(repo, &query, self.progress)?;
        let url = upstream.repo.as_deref().or(self.url);
        Follower { repo, url, hops_left: self.hops_left - 1, ..self }.follow(&query, &mut theirs)?;
        Ok(theirs)
    }

    /// The local copy of the repository at `url`. It is fetched only if it lacks the commit.
    fn copy_with_commit(self, url: &str, commit: &str) -> Result<Repo> {
        if let Some(copy) = self.users_repo.fetched(url)
            && matches!(copy.try_commit(commit), Ok(Some(_)))
        {
            return Ok(copy);
        }
        let (copy, _) = self.users_repo.fetch(url, &[commit], self.progress)?;
        Ok(copy)
    }

    /// Gives hops to each of the fields at `positions` that has the same value in `theirs`, the upstream's blame.
    fn add_hops(self, blame: &mut Blame, positions: &[FieldPosition], upstream: &Upstream, theirs: Blame) {
        let url = upstream.repo.as_deref().or(self.url).map(without_credentials);
        let url = url.as_deref();
        for of_one_resource in positions.chunk_by(|a, b| a.resource == b.resource) {
            let ours = &mut blame.resources[of_one_resource[0].resource];
            let Some(their_resource) = resource_in_upstream(ours, upstream, &theirs) else {
                tracing::debug!(resource = %ours.resource_ref, "the upstream has no such resource to follow");
                continue;
            };
            // They are reversed so that the first of two fields with one path counts.
            let their_fields: FxHashMap<_, _> =
                their_resource.fields.iter().rev().map(|field| (field.field_path.id(), field)).collect();
            for position in of_one_resource {
                let field = &mut ours.fields[position.field];
                if let Some(their_field) = their_fields.get(&field.field_path.id())
                    && (their_field.value == field.value
                        || field.rewrite.as_deref().is_some_and(Rewrite::keeps_part_of_value))
                {
                    field.hops = UpstreamHop::through(url, their_resource, their_field).into();
                }
            }
        }
        blame.commits.extend(theirs.commits);
        let unfollowed =
            theirs.warnings.into_iter().filter(|warning| matches!(warning, BlameWarning::Unfollowed { .. }));
        blame.warnings.extend(unfollowed);
    }

    /// Fills in the hops of each field that a link wrote.
    fn follow_links(self, query: &BlameQuery, blame: &mut Blame) -> Result<()> {
        for resource in &mut blame.resources {
            for position in 0..resource.fields.len() {
                let field = &resource.fields[position];
                if field.origin.source == MutationSource::Link {
                    resource.fields[position].hops =
                        self.hops_of_link(query, resource, field, &mut blame.commits)?.into();
                }
            }
        }
        Ok(())
    }

    /// Follows a linked value into its provider, as of the commit that wrote it, and adds the commits that it meets.
    /// Of several providers, the one that changed last counts.
    fn hops_of_link(
        self,
        query: &BlameQuery,
        resource: &BlamedResource,
        field: &BlamedField,
        commits: &mut FxHashMap<Oid, CommitInfo>,
    ) -> Result<Vec<UpstreamHop>> {
        let view = if field.commit.is_zero() { query.view.clone() } else { RepoView::Commit(field.commit) };
        let mut candidates = Vec::new();
        for (dir, address) in resource.providers(field) {
            let query = BlameQuery {
                address: address.parse().ok(),
                ignored: query.ignored.clone(),
                ..BlameQuery::of(view.clone(), dir)
            };
            let mut theirs = blame_in_repo(self.repo, &query, self.progress).unwrap_or_default();
            Follower { hops_left: self.hops_left - 1, ..self }.follow(&query, &mut theirs)?;
            for (their_resource, their_field) in theirs.fields() {
                let time = theirs.commits.get(&their_field.commit).and_then(CommitInfo::timestamp);
                candidates.push((time, UpstreamHop::through(self.url, their_resource, their_field)));
            }
            commits.extend(theirs.commits);
        }
        let newest = candidates.into_iter().max_by_key(|(time, _)| *time);
        Ok(newest.map(|(_, hops)| hops).unwrap_or_default())
    }
}

/// The fields whose values were taken from an upstream, in their order, by that upstream.
fn fields_by_upstream(repo: &Repo, blame: &Blame) -> HashMap<Upstream, Vec<FieldPosition>> {
    let mut earlier_upstreams = FxHashMap::default();
    let mut fields = HashMap::<Upstream, Vec<FieldPosition>>::new();
    for (resource_position, resource) in blame.resources.iter().enumerate() {
        let Some(unit) = &resource.unit else { continue };
        for (field_position, field) in resource.fields.iter().enumerate() {
            let upstream = match field.origin.source {
                _ if field.value.is_none() => None,
                MutationSource::Clone | MutationSource::Upgrade if field.equals_base => unit.unitfile.upstream.clone(),
                MutationSource::Clone | MutationSource::Upgrade => earlier_upstreams
                    .entry((&unit.dir, field.commit))
                    .or_insert_with(|| upstream_in_commit(repo, &unit.dir, field.commit))
                    .clone(),
                MutationSource::Merge => {
                    let recorded = unit.record(field.origin.record.as_ref()).and_then(|record| record.upstream.clone());
                    // On a variant branch, the record of a `take` names no upstream, so it is looked up in that commit.
                    match recorded {
                        None if unit.branch.is_some() && !field.commit.is_zero() => earlier_upstreams
                            .entry((&unit.dir, field.commit))
                            .or_insert_with(|| upstream_branch_in_commit(repo, field.commit))
                            .clone(),
                        recorded => recorded,
                    }
                }
                _ => None,
            };
            if let Some(upstream) = upstream {
                let position = FieldPosition { resource: resource_position, field: field_position };
                fields.entry(upstream).or_default().push(position);
            }
        }
    }
    fields
}

/// The upstream that the Unitfile in `dir` names in a commit.
fn upstream_in_commit(repo: &Repo, dir: &str, commit: Oid) -> Option<Upstream> {
    let files = repo.files(&RepoView::Commit(commit), &[&join(dir, UNITFILE)], |_| true).ok()?;
    Unitfile::read(UNITFILE, &files.values().next()?.bytes).ok()?.upstream
}

/// The upstream of a variant branch, as one of that branch's commits had last merged it.
fn upstream_branch_in_commit(repo: &Repo, commit: Oid) -> Option<Upstream> {
    let variant = upstream_chain(repo, commit, None).ok()?.into_iter().next()?;
    Some(Upstream::of_branch(Some(variant.upstream), Some(variant.merged?)))
}

/// Finds one of our resources in its upstream's blame: by its id, by its name in our base, or by its name today.
fn resource_in_upstream<'a>(
    ours: &BlamedResource,
    upstream: &Upstream,
    theirs: &'a Blame,
) -> Option<&'a BlamedResource> {
    let candidates = || theirs.resources.iter();
    if let Some(same_id) = candidates().find(|theirs| theirs.lineage.id == ours.lineage.id) {
        return Some(same_id);
    }
    let name_in_base = ours.base_ref.as_ref().map(|resource_ref| resource_ref.within(&upstream.dir()));
    if let Some(as_in_base) = candidates().find(|theirs| Some(&theirs.resource_ref) == name_in_base.as_ref()) {
        return Some(as_in_base);
    }
    let our_kind_and_name = kind_and_name(ours)?;
    if let Some(same_name) = candidates().find(|theirs| theirs.resource_ref.identity() == ours.resource_ref.identity())
    {
        return Some(same_name);
    }
    // Environments often differ in their namespace.
    candidates().filter(|theirs| kind_and_name(theirs) == Some(our_kind_and_name)).exactly_one().ok()
}

fn kind_and_name(resource: &BlamedResource) -> Option<(&str, &str)> {
    resource.resource_ref.name.as_ref().map(|name| (&*name.kind, &*name.name))
}
