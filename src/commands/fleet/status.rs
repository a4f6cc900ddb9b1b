//! `git unit status --all`. It reads tracked files alone, and no blame.

use anyhow::Result;
use rayon::prelude::*;

use super::members::{Fleet, TreePlace};
use crate::base::{Problem, Progress, RepoPath};
use crate::commands::generated::lag_of;
use crate::commands::status::{broken_files, count_passed_over, edited_files, stale_links};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Reason};
use crate::resource::{FieldPath, ResourceRef};
use crate::tree::Value;
use crate::unit::{OpenChange, Pin, ResourceProvenance, Unit, Upstream, UpstreamCommand, WithheldChanges};
use crate::upstream::{Lag, LagCalculator, Network};

/// One unit's line in the status of a fleet.
pub struct FleetStatus {
    pub dir: RepoPath,
    /// In a list of variant branches, the one that this unit is.
    pub branch: Option<String>,
    pub upstream: Option<Upstream>,
    /// It is 0 for a unit whose upstream is not in the list, 1 for a variant of that one, and so on.
    pub depth: usize,
    pub summary: Result<UnitSummary, Problem>,
}

/// How a unit stands to its upstream, as far as its tracked files tell.
pub struct UnitSummary {
    pub command: Option<UpstreamCommand>,
    pub has_base: bool,
    pub lag: Option<Lag>,
    pub overrides: Vec<FleetOverride>,
    pub edited_files: Vec<String>,
    pub withheld: Vec<(Change, Reason)>,
    /// How many changes `local` and `ignore` keep out.
    pub passed_over: usize,
    pub pins: Vec<Pin>,
    pub stale: Vec<Change>,
    pub warnings: Vec<String>,
}

/// A protected field or absence of a unit that has a base.
pub struct FleetOverride {
    /// Its file is named from the root.
    pub resource_ref: ResourceRef,
    pub field_path: FieldPath,
    /// It is `None` for a deleted field or subtree.
    pub value: Option<Value>,
    /// The base has the same value.
    pub is_redundant: bool,
}

/// The status of every unit under `scope`. Each comes after its upstream.
pub fn fleet_status(
    repo: &Repo,
    scope: &RepoPath,
    network: Network,
    progress: &dyn Progress,
) -> Result<Vec<FleetStatus>> {
    // Reading the attributes meanwhile only warms their cache.
    let (view, _) = rayon::join(|| repo.current_view(), || FormatRegistry::of_repo(repo).check());
    let view = view?;
    let fleet = Fleet::read(repo, &view, scope)?;
    let upstreams = fleet.members.iter().filter_map(|member| member.upstream.as_ref());
    let lags = LagCalculator::new(repo, upstreams, network, progress);
    let status_of = |TreePlace { position, depth }| {
        let member = &fleet.members[position];
        let unit = fleet.unit(repo, &view, &member.dir);
        let (dir, upstream) = (member.dir.clone(), unit.as_ref().map_or(member.upstream.clone(), Unit::upstream));
        let summary = unit.and_then(|unit| summarize(repo, &view, unit, &lags));
        FleetStatus { dir, branch: None, upstream, depth, summary: summary.map_err(Problem::of) }
    };
    let places = fleet.in_tree_order().into_iter().enumerate().par_bridge();
    let mut all: Vec<_> = places.map(|(order, place)| (order, status_of(place))).collect();
    all.sort_by_key(|(order, _)| *order);
    Ok(all.into_iter().map(|(_, status)| status).collect())
}

pub(super) fn summarize(repo: &Repo, view: &RepoView, unit: Unit, lags: &LagCalculator) -> Result<UnitSummary> {
    let (mut warnings, provenance) = (Vec::new(), unit.overrides());
    let lag = lag_of(repo, &unit, lags, &mut warnings)?;
    warnings.extend(unit.rewrite_warning());
    let stale = stale_links(repo, view, &unit, &mut warnings);
    let broken = broken_files(repo, &unit, &mut warnings);
    let withheld = WithheldChanges::of(repo, &unit)?;
    let passed_over = count_passed_over(repo, &unit, &withheld, &mut warnings)?;
    let open = withheld.open(&unit.content, &provenance);
    let mut overrides = Vec::new();
    for resource in &provenance.resources {
        if unit.base.is_some() && unit.inner_unit(&resource.resource_ref.file).is_none() {
            overrides.extend(overrides_in(resource, &unit.dir));
        }
    }
    overrides.retain(|own| !broken.contains(&*own.resource_ref.file));
    Ok(UnitSummary {
        command: unit.unitfile.upstream_command.clone(),
        has_base: unit.base.is_some(),
        lag,
        overrides,
        edited_files: edited_files(&unit),
        withheld: open.into_iter().map(OpenChange::with_reason).collect(),
        passed_over,
        pins: unit.unitfile.pins,
        stale,
        warnings,
    })
}

/// The protected values of a resource of the unit in `dir`, and its protected absences. A deleted subtree counts once.
fn overrides_in(resource: &ResourceProvenance, dir: &RepoPath) -> Vec<FleetOverride> {
    let mut overrides = Vec::new();
    for own in resource.fields.iter().filter(|own| own.origin.protected) {
        overrides.push(FleetOverride {
            resource_ref: resource.resource_ref.within(dir),
            field_path: own.missing_root().unwrap_or(&own.field.field_path).clone(),
            value: own.field.value.clone(),
            is_redundant: own.field.value.is_some() && own.field.value == own.field.other_value,
        });
    }
    overrides.dedup_by(|next, last| last.value.is_none() && last.field_path.id() == next.field_path.id());
    overrides
}
