//! Runs the steps of a blame within one repository, without following upstream.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::attribute::{Attribute, Attributor};
use super::file_group::{FileGroup, ResourceToBlame, read_file_groups};
use super::histories::Histories;
use super::marker::WalkOptions;
use super::outcome::{Blame, BlamedResource};
use super::query::BlameQuery;
use super::search::blame_address;
use super::walk::Walker;
use super::whole_strings::blame_whole_strings;
use crate::base::{Oid, Progress, joined};
use crate::git::{Cache, Repo};
use crate::resource::SchemaCatalog;

/// Answers a query as if [`BlameQuery::follow_upstream`] were off.
pub fn blame_in_repo(repo: &Repo, query: &BlameQuery, progress: &dyn Progress) -> Result<Blame> {
    // This is not one of rayon's threads, since it mostly waits for Git, and the files are parsed on all of those.
    let (groups, history) = std::thread::scope(|scope| {
        let history = scope.spawn(|| load_history(repo, query));
        (read_file_groups(repo, query), joined(history))
    });
    let (groups, (history_overrides, histories)) = (groups?, history?);
    let ignored = query.ignored_commits(repo)?;
    let options = walk_options(query, &groups, &ignored, history_overrides);
    let walker = histories.map(|histories| Walker::new(repo, histories, options, progress));
    let attributor = Attributor { repo, walker: walker.as_ref(), view: &query.view };
    let mut blame = blame_groups(repo, query, groups, &ignored, &attributor)?;
    if blame_whole_strings(&attributor, query, &mut blame)? {
        leave_out_of_logs(&ignored, &mut blame.resources);
        blame.commits.extend(repo.commit_infos(commits_named_in(blame.resources.iter()))?);
    }
    Ok(blame)
}

/// The result of [`Repo::history_overrides`], and the history of the query's scope if there is a commit.
fn load_history(repo: &Repo, query: &BlameQuery) -> Result<(Vec<u8>, Option<Histories>)> {
    let Some(tip) = query.view.commit() else { return Ok((repo.history_overrides()?, None)) };
    // Without a cache, all commits have to be read whatever the overrides are.
    let (overrides, graph) = std::thread::scope(|scope| {
        let graph = (!Cache::dir_in(repo).exists()).then(|| scope.spawn(|| repo.commit_graph(tip, &[])));
        (repo.history_overrides(), graph.map(joined).transpose())
    });
    let overrides = overrides?;
    let histories = Histories::load(repo, tip, &query.scope, &overrides, graph?)?;
    Ok((overrides, Some(histories)))
}

/// The options with which the history of these files is walked.
pub fn walk_options(
    query: &BlameQuery,
    groups: &[FileGroup],
    ignored: &FxHashSet<Oid>,
    history_overrides: Vec<u8>,
) -> WalkOptions {
    let mut catalog = SchemaCatalog::default();
    for group in groups {
        catalog.extend(&group.provenance.catalog);
    }
    // A log shows each value beside the commit that really set it. So in a log an ignored commit keeps its blame, and
    // its rows are left out afterwards.
    let ignored = if query.wants_log { FxHashSet::default() } else { ignored.clone() };
    WalkOptions { history_overrides, catalog, ignored, keeps_log: query.wants_log }
}

/// Blames those fields of the files that the query asks for.
pub fn blame_groups(
    repo: &Repo,
    query: &BlameQuery,
    groups: Vec<FileGroup>,
    ignored: &FxHashSet<Oid>,
    attributor: &dyn Attribute,
) -> Result<Blame> {
    let mut to_blame = groups.iter().flat_map(FileGroup::resources_to_blame).collect_vec();
    to_blame.sort_by(|a, b| a.resource_ref.file.cmp(&b.resource_ref.file));
    let mut resources = blame_resources(attributor, query, &to_blame)?;
    let mut removed = if query.lists_removed_resources {
        attributor.removed(&query.scope, &to_blame, &|_| true)?
    } else {
        Vec::new()
    };
    leave_out_of_logs(ignored, &mut resources);
    leave_out_of_logs(ignored, &mut removed);

    let commits = repo.commit_infos(commits_named_in(resources.iter().chain(&removed)))?;
    let warnings = groups.iter().flat_map(FileGroup::warnings).collect();
    Ok(Blame { resources, removed, commits, warnings, file_groups: groups })
}

fn leave_out_of_logs(ignored: &FxHashSet<Oid>, resources: &mut [BlamedResource]) {
    for field in resources.iter_mut().flat_map(|resource| &mut resource.fields) {
        field.past.retain(|past| !ignored.contains(&past.commit));
    }
}

/// Blames the fields that the query asks for.
fn blame_resources(
    attributor: &dyn Attribute,
    query: &BlameQuery,
    resources: &[ResourceToBlame],
) -> Result<Vec<BlamedResource>> {
    if let Some(address) = &query.address {
        return blame_address(attributor, query, address, resources);
    }
    let attributed = attributor.attribute(&resources.iter().collect_vec(), None)?;
    Ok(attributed.into_iter().map(|attributed| attributed.resource).collect())
}

/// The commits that set any of the fields' values, today's or earlier ones, or that moved them.
fn commits_named_in<'a>(resources: impl Iterator<Item = &'a BlamedResource>) -> FxHashSet<Oid> {
    let commits = resources.flat_map(|resource| &resource.fields).flat_map(|field| {
        let moves = field.past.iter().flat_map(|past| &past.moves).chain(&field.moves).map(|moved| moved.commit);
        let of_lines = field.text_lines.iter().map(|run| run.commit);
        field.past.iter().map(|past| past.commit).chain([field.commit]).chain(moves).chain(of_lines)
    });
    commits.dedup().filter(|commit| !commit.is_zero()).collect()
}
