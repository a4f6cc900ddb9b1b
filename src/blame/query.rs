//! Answers a query: finds the resources that it is about, and walks no more history than they need.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::attribute::{Attributed, Attributor};
use super::mark::WalkOptions;
use super::subjects::{ResourceToBlame, read};
use super::walk::Walker;
use super::{Blame, BlamedField, BlamedResource};
use crate::base::{Oid, Progress, RepoPath, problem, shown};
use crate::git::{Repo, RepoView};
use crate::resource::{ResourceRef, SchemaCatalog, nearest, reaches, selects};
use crate::tree::Address;

#[derive(Clone)]
pub struct BlameQuery {
    pub view: RepoView,
    /// A file or a directory.
    pub scope: RepoPath,
    pub address: Option<Address>,
    pub skip: IgnoredCommits,
    /// List each field's earlier values.
    pub log: bool,
    pub follow_upstream: bool,
    /// Resources' ids and aliases are wanted, so no walk may stop early.
    pub lineages: bool,
    /// In a large file outside any unit, a string that holds configuration stays one field.
    pub folds: bool,
}

impl BlameQuery {
    pub fn of(view: RepoView, scope: &RepoPath) -> BlameQuery {
        BlameQuery {
            view,
            scope: scope.clone(),
            address: None,
            skip: IgnoredCommits::default(),
            log: false,
            follow_upstream: false,
            lineages: true,
            folds: false,
        }
    }
}

/// Commits whose changes to a value are blamed on the change before.
#[derive(Clone, Default)]
pub struct IgnoredCommits {
    pub commits: FxHashSet<Oid>,
    /// Matched against `Name <email>`.
    pub authors: Vec<regex::Regex>,
}

impl IgnoredCommits {
    fn resolve(&self, repo: &Repo, tip: Oid) -> Result<FxHashSet<Oid>> {
        let all = if self.authors.is_empty() { FxHashMap::default() } else { repo.all_commit_infos(tip)? };
        let by_author = all.into_values().filter(|it| self.authors.iter().any(|pattern| it.is_by(pattern)));
        Ok(by_author.map(|it| it.id).chain(self.commits.iter().copied()).collect())
    }
}

/// How many versions a search for single fields looks at first.
const FIRST_HORIZON: usize = 8;

pub fn blame(repo: &Repo, query: &BlameQuery, progress: &dyn Progress) -> Result<Blame> {
    let (groups, overrides) = rayon::join(|| read(repo, query), || repo.history_overrides());
    let (groups, overrides) = (groups?, overrides?);
    let all = groups
        .iter()
        .flat_map(|group| group.subjects())
        .sorted_by(|a, b| a.resource_ref.file.cmp(&b.resource_ref.file))
        .collect_vec();
    let mut catalog = SchemaCatalog::default();
    groups.iter().for_each(|group| catalog.extend(&group.provenance.catalog));
    let skipped = query.view.commit().map(|tip| query.skip.resolve(repo, tip)).transpose()?.unwrap_or_default();
    // A log shows each value with the commit that set it, so there skipped commits lose their rows and pass no blame on.
    let (skipped, unlisted) = if query.log { (FxHashSet::default(), skipped) } else { (skipped, FxHashSet::default()) };
    let walk_options = WalkOptions { overrides, catalog, skipped, keeps_log: query.log };
    let walker = query.view.commit().map(|tip| Walker::new(repo, tip, &query.scope, walk_options, progress));
    let attributor = Attributor { repo, walker: walker.as_ref(), view: &query.view };
    let mut resources: Vec<_> = match &query.address {
        Some(address) => search(&attributor, query, address, &all)?,
        None => attributor.attribute(&all.iter().collect_vec(), None)?.into_iter().map(|it| it.resource).collect(),
    };
    if !unlisted.is_empty() {
        let fields = resources.iter_mut().flat_map(|it| &mut it.fields);
        fields.for_each(|field| field.past.retain(|past| !unlisted.contains(&past.commit)));
    }
    let fields = resources.iter().flat_map(|it| &it.fields);
    let commits: FxHashSet<Oid> =
        fields.flat_map(|it| it.past.iter().map(|past| past.commit).chain([it.commit])).dedup().collect();
    let commits = repo.commit_infos(commits.into_iter().filter(|commit| !commit.is_zero()))?;
    let mut blame = Blame {
        resources,
        commits,
        warnings: groups.iter().flat_map(|group| group.warnings()).collect(),
        parsed: Vec::new(),
    };
    drop(all);
    blame.parsed = groups;
    if query.follow_upstream {
        super::follow::follow(repo, query, &mut blame, progress)?;
    }
    Ok(blame)
}

/// Names of today need only their own files' history. Earlier names and deleted paths are known only to history.
fn search(
    attributor: &Attributor,
    query: &BlameQuery,
    address: &Address,
    all: &[ResourceToBlame],
) -> Result<Vec<BlamedResource>> {
    let is_named = |it: &&ResourceToBlame| {
        address
            .readings
            .iter()
            .any(|reading| it.resource_refs.iter().any(|resource_ref| reaches(reading, resource_ref)))
    };
    let named = all.iter().filter(is_named).collect_vec();
    let is_there =
        |it: &&ResourceToBlame| it.resource_provenance.fields.iter().any(|field| it.is_at(address, &field.field));
    let present = named.iter().copied().filter(is_there).collect_vec();
    let are_single = !present.is_empty() && present.iter().all(|it| it.names_single_fields(address));
    let mut horizon = (are_single && !query.log && !query.lineages).then_some(FIRST_HORIZON);
    let chosen = [present, named, all.iter().collect()].into_iter().find(|it| !it.is_empty()).unwrap_or_default();
    let is_open =
        |it: &Attributed| it.unknown.iter().any(|&at| selector(address, &it.resource)(&it.resource.fields[at]));
    let mut found = attributor.attribute(&chosen, horizon)?;
    while horizon.is_some() && found.iter().any(is_open) {
        horizon = horizon.map(|versions| versions * 4).filter(|&versions| versions < 200);
        found = attributor.attribute(&chosen, horizon)?;
    }
    let mut resources = found.into_iter().map(|it| it.resource).collect_vec();
    if !resources.iter().any(|it| it.fields.iter().any(selector(address, it))) {
        let places =
            resources.iter().flat_map(|it| it.fields.iter().map(move |field| (&it.resource_ref, &field.field_path)));
        let hint = match nearest(address, places).join(", ") {
            near if near.is_empty() => format!("there is no configuration under {}", shown(&query.scope)),
            near => format!("the nearest are {near}"),
        };
        return Err(problem(format!("no file, revision or field matches `{address}`"), hint));
    }
    for resource in &mut resources {
        let is_selected = selector(address, resource);
        resource.fields.retain(is_selected);
    }
    resources.retain(|resource| !resource.fields.is_empty());
    Ok(resources)
}

fn selector<'a>(address: &'a Address, resource: &BlamedResource) -> impl Fn(&BlamedField) -> bool + use<'a> {
    let earlier = resource.lineage.aliases.iter().map(|alias| ResourceRef::parse(alias, &resource.resource_ref.file));
    let resource_refs = std::iter::once(resource.resource_ref.clone()).chain(earlier).collect_vec();
    move |field| selects(address, &resource_refs, &field.field_path, field.line, field.value.as_ref())
}
