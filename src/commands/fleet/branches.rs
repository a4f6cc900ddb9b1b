//! `git unit status --branches`. It reads each branch's last commit, and never the work tree.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::members::{TreePlace, natural_sort_key, tree_order};
use super::status::{FleetStatus, UnitSummary, summarize};
use crate::base::{Oid, Problem, Progress, RepoPath};
use crate::format::FormatRegistry;
use crate::git::{Branch, BranchTip, Repo, RepoView};
use crate::resource::{Files, Snapshot};
use crate::unit::{UNITFILE, Unit, Unitfile, Upstream, UpstreamBranch, content_of, is_own_file};
use crate::upstream::{LagCalculator, Network};

/// A branch whose Unitfile names another branch as its upstream.
struct Variant {
    branch: Branch,
    /// The name of that branch, or the reason why the Unitfile cannot be read.
    upstream: Result<String, Problem>,
}

/// What the variants of one branch share.
struct SharedUpstream {
    tip: Option<BranchTip>,
    /// A variant has most of these files too, so they are parsed once for all.
    content: Snapshot,
}

/// The status of every variant branch. Each comes after its upstream.
pub fn branches_status(repo: &Repo, progress: &dyn Progress) -> Result<Vec<FleetStatus>> {
    FormatRegistry::of_repo(repo).check()?;
    let mut variants = Vec::new();
    for branch in repo.branches()? {
        variants.extend(as_variant(repo, branch)?);
    }
    variants.sort_by_cached_key(|variant| natural_sort_key(&variant.branch.name));

    let mut upstreams = FxHashMap::default();
    for name in variants.iter().flat_map(|variant| &variant.upstream).unique() {
        upstreams.insert(name, SharedUpstream::read(repo, name, &upstreams)?);
    }
    let lags = LagCalculator::new(repo, std::iter::empty(), Network::Offline, progress);
    let status_of = |TreePlace { position, depth }| {
        let Variant { branch, upstream } = &variants[position];
        let name = upstream.as_ref().map_err(Problem::clone);
        let unit = name.clone().and_then(|name| upstreams[name].load(repo, name, branch.commit).map_err(Problem::of));
        let named_upstream = name.ok().map(|name| Upstream::of_branch(Some(name.clone()), None));
        FleetStatus {
            dir: RepoPath::root(),
            branch: Some(branch.rev.clone()),
            upstream: unit.as_ref().map_or(named_upstream, Unit::upstream),
            depth,
            summary: unit.and_then(|unit| summary_of(repo, branch, unit, &lags).map_err(Problem::of)),
        }
    };
    Ok(in_tree_order(&variants).into_par_iter().with_max_len(1).map(status_of).collect())
}

fn as_variant(repo: &Repo, branch: Branch) -> Result<Option<Variant>> {
    let files = repo.files(&RepoView::Commit(branch.commit), &[UNITFILE], |path| path == UNITFILE)?;
    let Some(blob) = files.get(UNITFILE) else { return Ok(None) };
    let upstream = match Unitfile::of_blob(UNITFILE, blob) {
        // On the very branch that it names, a Unitfile means nothing.
        Ok(unitfile) => unitfile.upstream_branch.filter(|name| *name != branch.name).map(Ok),
        Err(error) => String::from_utf8_lossy(&blob.bytes).contains("upstream_branch").then(|| Err(Problem::of(error))),
    };
    Ok(upstream.map(|upstream| Variant { branch, upstream }))
}

fn in_tree_order(variants: &[Variant]) -> Vec<TreePlace> {
    let upstream_of = |variant: &Variant| {
        let name = variant.upstream.as_ref().ok()?;
        variants.iter().position(|other| other.branch.name == *name || other.branch.rev == *name)
    };
    let upstreams = variants.iter().map(upstream_of).collect_vec();
    tree_order(&upstreams, |root| variants[root].upstream.as_ref().ok())
}

/// The summary of a branch, whose warnings say which branch they are about.
fn summary_of(repo: &Repo, branch: &Branch, unit: Unit, lags: &LagCalculator) -> Result<UnitSummary> {
    let mut summary = summarize(repo, &RepoView::Commit(branch.commit), unit, lags)?;
    for warning in &mut summary.warnings {
        *warning = format!("{}: {warning}", branch.rev);
    }
    Ok(summary)
}

impl SharedUpstream {
    fn read(repo: &Repo, name: &str, others: &FxHashMap<&String, SharedUpstream>) -> Result<SharedUpstream> {
        let tip = repo.branch_tip(name)?;
        let known = others.values().map(|other| &other.content).collect_vec();
        let files = match &tip {
            Some(tip) => content_of(repo, &RepoView::Commit(tip.commit), &RepoPath::root())?,
            None => Files::new(),
        };
        Ok(SharedUpstream { tip, content: Snapshot::parse_reusing(files, FormatRegistry::of_repo(repo), &known) })
    }

    /// Loads the variant at `commit`, as [`Unit::load`] would. `name` is this upstream's.
    fn load(&self, repo: &Repo, name: &str, commit: Oid) -> Result<Unit> {
        let view = RepoView::Commit(commit);
        let (own, content) = repo.files(&view, &[""], |_| true)?.into_iter().partition(|(path, _)| is_own_file(path));
        let mut unit = Unit::as_stored(repo, &view, &RepoPath::root(), own)?;
        unit.content = Snapshot::parse_reusing(content, FormatRegistry::of_repo(repo), &[&self.content]);
        unit.read_nested_records()?;
        let branch = UpstreamBranch { name: name.to_owned(), tip: self.tip.clone(), base: None };
        unit.follow_branch(repo, commit, branch, &|_| true)?;
        unit.list_nested_pins();
        Ok(unit)
    }
}
