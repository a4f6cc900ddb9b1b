//! `git unit status --all`. It reads tracked files alone, and no blame.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::Fleet;
use crate::base::{Problem, Progress, RepoPath};
use crate::commands::status::{broken_files, edited_files, stale_links};
use crate::git::{Repo, RepoView};
use crate::merge::{Change, Reason};
use crate::resource::{FieldPath, ResourceRef};
use crate::tree::Value;
use crate::unit::{FieldProvenance, OpenChange, Pin, ResourceProvenance, Unit, Upstream, WithheldChanges};
use crate::upstream::{Lag, LagCalculator, Network};

pub struct FleetStatus {
    pub dir: RepoPath,
    pub upstream: Option<Upstream>,
    /// How many units stand between it and the first upstream that is none. Each unit comes after its upstream.
    pub depth: usize,
    pub summary: Result<UnitSummary, Problem>,
}

pub struct UnitSummary {
    pub has_base: bool,
    pub lag: Option<Lag>,
    pub overrides: Vec<FleetOverride>,
    pub edited_files: Vec<String>,
    pub withheld: Vec<(Change, Reason)>,
    pub pins: Vec<Pin>,
    pub stale: Vec<Change>,
    pub warnings: Vec<String>,
}

pub struct FleetOverride {
    /// Its file is named from the root.
    pub resource_ref: ResourceRef,
    pub field_path: FieldPath,
    /// None for a deleted field or subtree.
    pub value: Option<Value>,
    pub is_redundant: bool,
}

pub fn fleet_status(
    repo: &Repo,
    scope: &RepoPath,
    network: Network,
    progress: &dyn Progress,
) -> Result<Vec<FleetStatus>> {
    let (view, _) = rayon::join(|| repo.current_view(), || crate::format::FormatRegistry::of_repo(repo).check());
    let view = view?;
    let fleet = Fleet::read(repo, &view, scope)?;
    let lag_calculator =
        LagCalculator::new(repo, fleet.members.iter().filter_map(|it| it.upstream.as_ref()), network, progress);
    let one = |(at, depth): (usize, usize)| {
        let member = &fleet.members[at];
        let summary =
            fleet.unit(repo, &view, &member.dir).and_then(|unit| summarize(repo, &view, unit, &lag_calculator));
        FleetStatus {
            dir: member.dir.clone(),
            upstream: member.upstream.clone(),
            depth,
            summary: summary.map_err(Problem::of),
        }
    };
    Ok(fleet
        .forest()
        .into_iter()
        .enumerate()
        .par_bridge()
        .map(|(order, it)| (order, one(it)))
        .collect::<Vec<_>>()
        .into_iter()
        .sorted_by_key(|(order, _)| *order)
        .map(|(_, it)| it)
        .collect())
}

fn summarize(repo: &Repo, view: &RepoView, unit: Unit, lag_calculator: &LagCalculator) -> Result<UnitSummary> {
    let (mut warnings, provenance) = (Vec::new(), unit.overrides());
    let lag = lag_calculator.lag(&unit, &mut warnings)?;
    let stale = stale_links(repo, view, &unit, &mut warnings);
    let (edited_files, broken) = (edited_files(&unit), broken_files(repo, &unit, &mut warnings));
    let open = WithheldChanges::of(repo, &unit)?.open(&unit.content, &provenance);
    let withheld = open.into_iter().map(OpenChange::with_reason).collect();
    let of_resource = |resource_provenance: &ResourceProvenance| {
        let own = |field_provenance: &FieldProvenance| FleetOverride {
            resource_ref: resource_provenance.resource_ref.within(&unit.dir),
            field_path: field_provenance.missing_root().unwrap_or(&field_provenance.field.field_path).clone(),
            value: field_provenance.field.value.clone(),
            is_redundant: field_provenance.field.value.is_some()
                && field_provenance.field.value == field_provenance.field.other_value,
        };
        let all = resource_provenance.fields.iter().filter(|it| it.origin.protected).map(own);
        all.dedup_by(|a, b| a.value.is_none() && a.field_path.id() == b.field_path.id()).collect_vec()
    };
    let is_own = |resource_provenance: &&ResourceProvenance| {
        unit.base.is_some() && unit.inner_unit(&resource_provenance.resource_ref.file).is_none()
    };
    let overrides = provenance.resources.iter().filter(is_own).flat_map(of_resource);
    let overrides = overrides.filter(|it| !broken.contains(&*it.resource_ref.file)).collect();
    Ok(UnitSummary {
        has_base: unit.base.is_some(),
        lag,
        overrides,
        edited_files,
        withheld,
        pins: unit.unitfile.pins,
        stale,
        warnings,
    })
}
