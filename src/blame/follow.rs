//! `--follow-upstream`: goes on through clones, upgrades and promotions to the commit that chose a value.

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Blame, BlameQuery, BlameWarning, BlamedField, BlamedResource, UpstreamHop, blame};
use crate::base::{Oid, Progress, join};
use crate::git::{Repo, RepoView};
use crate::unit::{MutationSource, UNITFILE, Unitfile, Upstream};

/// Units that name each other as upstream must not be followed for ever.
const MOST_HOPS: usize = 16;

/// A repository on the way.
#[derive(Clone, Copy)]
struct Stop<'a> {
    /// The user's own, where the copies of the others are kept.
    home: &'a Repo,
    repo: &'a Repo,
    url: Option<&'a str>,
    hops_left: usize,
    progress: &'a dyn Progress,
}

pub fn follow(repo: &Repo, query: &BlameQuery, found: &mut Blame, progress: &dyn Progress) -> Result<()> {
    follow_from(Stop { home: repo, repo, url: None, hops_left: MOST_HOPS, progress }, query, found)
}

/// Where a field's value was taken from, if it was. `then` gives a unit's upstream as of a commit.
fn origin(
    resource: &BlamedResource,
    field: &BlamedField,
    then: &mut impl FnMut(&str, Oid) -> Option<Upstream>,
) -> Option<Upstream> {
    let unit = resource.unit.as_ref().filter(|_| field.value.is_some())?;
    match field.origin.source {
        MutationSource::Clone | MutationSource::Upgrade if field.equals_base => unit.unitfile.upstream.clone(),
        MutationSource::Clone | MutationSource::Upgrade => then(&unit.dir, field.commit),
        MutationSource::Merge => unit.record(field.origin.record.as_ref())?.upstream.clone(),
        _ => None,
    }
}

/// The upstream with the commit whose files were taken, as far as `tip` reaches that.
pub fn taken_from(repo: &Repo, tip: Oid, upstream: &Upstream) -> Upstream {
    let since = upstream.commit().filter(|_| upstream.along);
    let next = since.and_then(|since| repo.commits_touching(tip, &[since], &upstream.dir(), None).ok()?.pop());
    Upstream { commit: next.map_or(upstream.commit.clone(), |it| it.to_string()), ..upstream.clone() }
}

/// Environments often differ in their namespace.
fn short_name(resource: &BlamedResource) -> Option<(&str, &str)> {
    resource.resource_ref.name.as_ref().map(|name| (&*name.kind, &*name.name))
}

fn follow_from(stop: Stop, query: &BlameQuery, found: &mut Blame) -> Result<()> {
    let Stop { home, repo, url, hops_left, progress } = stop;
    if hops_left > 0 {
        follow_links(stop, query, found)?;
    }
    let mut earlier = FxHashMap::default();
    let mut then = |dir: &str, commit: Oid| {
        let read = || {
            let files = repo.files(&RepoView::Commit(commit), &[&join(dir, UNITFILE)], |_| true).ok()?;
            Unitfile::read(UNITFILE, &files.values().next()?.bytes).ok()?.upstream
        };
        earlier.entry((dir.to_owned(), commit)).or_insert_with(read).clone()
    };
    let places =
        found.resources.iter().enumerate().flat_map(|(at, it)| {
            it.fields.iter().enumerate().map(move |(position, field)| (it, field, (at, position)))
        });
    let wanted = places
        .filter_map(|(resource, field, place)| Some((origin(resource, field, &mut then)?, place)))
        .into_group_map();
    for (upstream, places) in wanted.into_iter().filter(|_| hops_left > 0) {
        let read = || {
            let mut copy = None;
            if let Some(url) = &upstream.repo {
                copy = home.fetched(url).filter(|copy| copy.try_commit(&upstream.commit).is_ok_and(|it| it.is_some()));
                copy = Some(
                    copy.map_or_else(|| home.fetch(url, &[&upstream.commit], progress).map(|(copy, _)| copy), Ok)?,
                );
            }
            let there = copy.as_ref().unwrap_or(repo);
            // In the same repository the commit may have been squashed into the one that brought the value.
            let brought = places
                .first()
                .map(|&(at, position)| found.resources[at].fields[position].commit)
                .filter(|it| copy.is_none() && !it.is_zero());
            let taken = query.view.commit().map_or(upstream.clone(), |tip| taken_from(there, tip, &upstream));
            let commit = there.try_commit(&taken.commit)?.or(brought).context("its commit is gone")?;
            let query =
                BlameQuery { skip: query.skip.clone(), ..BlameQuery::of(RepoView::Commit(commit), &upstream.dir()) };
            let mut theirs = blame(there, &query, progress)?;
            follow_from(
                Stop { repo: there, url: upstream.repo.as_deref().or(url), hops_left: hops_left - 1, ..stop },
                &query,
                &mut theirs,
            )?;
            anyhow::Ok(theirs)
        };
        let theirs = match read() {
            Ok(theirs) => theirs,
            Err(why) => {
                found.warnings.push(BlameWarning::Unfollowed { upstream: upstream.place(), why: why.to_string() });
                continue;
            }
        };
        for (at, positions) in places.into_iter().into_group_map() {
            let ours = &mut found.resources[at];
            let named = ours.base_label.as_ref().map(|resource_ref| resource_ref.within(&upstream.dir()));
            let by = |is_it: &dyn Fn(&BlamedResource) -> bool| theirs.resources.iter().find(|it| is_it(it));
            let twin = by(&|it| it.lineage.id == ours.lineage.id)
                .or_else(|| by(&|it| Some(&it.resource_ref) == named.as_ref()))
                .or_else(|| {
                    by(&|it| {
                        it.resource_ref.name.is_some() && it.resource_ref.identity() == ours.resource_ref.identity()
                    })
                })
                .or_else(|| {
                    theirs
                        .resources
                        .iter()
                        .filter(|it| short_name(it).is_some() && short_name(it) == short_name(ours))
                        .exactly_one()
                        .ok()
                });
            let Some(twin) = twin else { continue };
            let fields: FxHashMap<_, _> =
                twin.fields.iter().rev().map(|field| (field.field_path.id(), field)).collect();
            for position in positions {
                let field = &mut ours.fields[position];
                if let Some(same) = fields.get(&field.field_path.id()).filter(|it| it.value == field.value) {
                    field.hops = UpstreamHop::through(upstream.repo.as_deref().or(url), twin, same);
                }
            }
        }
        found.commits.extend(theirs.commits);
        found.warnings.extend(theirs.warnings.into_iter().filter(|it| matches!(it, BlameWarning::Unfollowed { .. })));
    }
    Ok(())
}

/// A linked value goes on in its provider as of the commit that wrote it. Of several providers, the last to change counts.
fn follow_links(stop: Stop, query: &BlameQuery, found: &mut Blame) -> Result<()> {
    let Stop { repo, url, progress, .. } = stop;
    for resource in &mut found.resources {
        for at in (0..resource.fields.len())
            .filter(|&at| resource.fields[at].origin.source == MutationSource::Link)
            .collect_vec()
        {
            let mut routes = Vec::new();
            for (dir, address) in resource.providers(&resource.fields[at]) {
                let view = Some(resource.fields[at].commit)
                    .filter(|it| !it.is_zero())
                    .map_or(query.view.clone(), RepoView::Commit);
                let query =
                    BlameQuery { address: address.parse().ok(), skip: query.skip.clone(), ..BlameQuery::of(view, dir) };
                let mut theirs = blame(repo, &query, progress).unwrap_or_default();
                follow_from(Stop { hops_left: stop.hops_left - 1, ..stop }, &query, &mut theirs)?;
                routes.extend(theirs.fields().map(|(own, field)| {
                    (
                        theirs.commits.get(&field.commit).and_then(|it| it.timestamp()),
                        UpstreamHop::through(url, own, field),
                    )
                }));
                found.commits.extend(theirs.commits);
            }
            resource.fields[at].hops =
                routes.into_iter().max_by_key(|(time, _)| *time).map(|(_, hops)| hops).unwrap_or_default();
        }
    }
    Ok(())
}
