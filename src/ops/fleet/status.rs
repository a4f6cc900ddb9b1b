//! `git unit status --all`. It reads tracked files alone, and no blame.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::Fleet;
use crate::git::{Repo, View};
use crate::merge::{Change, Reason};
use crate::ops::backlog::batches;
use crate::ops::lag::{Gauge, Lag};
use crate::ops::status::{broken_files, edited_files, stale_links};
use crate::problem::Problem;
use crate::progress::Progress;
use crate::resource::{Label, Trail};
use crate::tree::Value;
use crate::unit::{Flagged, Held, Pin, Unit, Upstream};

pub struct Overview {
    pub dir: String,
    pub upstream: Option<Upstream>,
    /// How many units stand between it and the first upstream that is none. Each unit comes after its upstream.
    pub depth: usize,
    pub summary: Result<Summary, Problem>,
}

pub struct Summary {
    pub has_base: bool,
    pub lag: Option<Lag>,
    pub overrides: Vec<Override>,
    pub edited_files: Vec<String>,
    pub withheld: Vec<(Change, Reason)>,
    pub pins: Vec<Pin>,
    pub stale: Vec<Change>,
    pub warnings: Vec<String>,
}

pub struct Override {
    /// Its file is named from the root.
    pub label: Label,
    pub trail: Trail,
    /// None for a deleted field or subtree.
    pub value: Option<Value>,
    pub is_redundant: bool,
}

pub fn overview(repo: &Repo, scope: &str, offline: bool, progress: &dyn Progress) -> Result<Vec<Overview>> {
    let (view, _) = rayon::join(|| repo.current_view(), || crate::format::Formats::of_repo(repo).check());
    let view = view?;
    let fleet = Fleet::read(repo, &view, scope)?;
    let gauge = Gauge::new(repo, fleet.members.iter().filter_map(|it| it.upstream.as_ref()), offline, progress);
    let one = |(at, depth): (usize, usize)| {
        let member = &fleet.members[at];
        let summary = fleet.unit(repo, &view, &member.dir).and_then(|unit| summarize(repo, &view, unit, &gauge));
        Overview {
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

fn summarize(repo: &Repo, view: &View, unit: Unit, gauge: &Gauge) -> Result<Summary> {
    let (mut warnings, standing) = (Vec::new(), unit.overrides());
    let lag = gauge.lag(&unit, &mut warnings)?;
    let stale = stale_links(repo, view, &unit, &mut warnings);
    let (edited_files, broken) = (edited_files(&unit), broken_files(repo, &unit, &mut warnings));
    let open = batches(repo, &unit)?.into_iter().flat_map(|batch| batch.open(&unit.content, &standing));
    let withheld = open.map(|(pending, change)| (change, pending.withheld.reason)).collect();
    let of_resource = |held: &Held| {
        let own = |flagged: &Flagged| Override {
            label: held.label.within(&unit.dir),
            trail: flagged.missing_root().unwrap_or(&flagged.field.trail).clone(),
            value: flagged.field.value.clone(),
            is_redundant: flagged.field.value.is_some() && flagged.field.value == flagged.field.twin,
        };
        let all = held.fields.iter().filter(|it| it.origin.protected).map(own);
        all.dedup_by(|a, b| a.value.is_none() && a.trail.id() == b.trail.id()).collect_vec()
    };
    let is_own = |held: &&Held| unit.base.is_some() && unit.inner_unit(&held.label.file).is_none();
    let overrides = standing.resources.iter().filter(is_own).flat_map(of_resource);
    let overrides = overrides.filter(|it| !broken.contains(&*it.label.file)).collect();
    Ok(Summary {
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
