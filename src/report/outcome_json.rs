//! `-o json` of a command that writes.

use std::io;

use serde::Serialize;
use serde_json::json;

use super::adoption::AdoptionJson;
use super::json::{ChangeJson, JSON_VERSION, LocationJson, WithheldJson};
use super::options::DisplayOptions;
use super::screen::Screen;
use crate::base::shown;
use crate::transaction::{Applied, Outcome};
use crate::unit::{FlagChange, UnitOutcome, Upstream};

#[derive(Serialize)]
struct OutcomeJson<'a> {
    version: u32,
    unit: &'a str,
    summary: &'a str,
    status: &'static str,
    commit: Option<String>,
    upstream: &'a Option<Upstream>,
    likeness: Option<f32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    adoption: Option<AdoptionJson<'a>>,
    files: &'a [String],
    changes: Vec<ChangeJson>,
    withheld: Vec<WithheldJson>,
    dismissed: Vec<LocationJson>,
    flags: &'a [FlagChange],
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    units: Vec<serde_json::Value>,
    /// The files that Git could not merge.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    conflicts: Vec<&'a String>,
}

/// Prints what a command has done, or would do, as JSON.
pub fn outcome_json(screen: &mut Screen, outcome: &Outcome, options: DisplayOptions) -> io::Result<()> {
    let (dir, effects) = (&outcome.dir, &outcome.effects);
    let (status, commit) = match outcome.applied {
        Applied::Unchanged => ("unchanged", None),
        Applied::DryRun => ("dry-run", None),
        Applied::Staged => ("staged", None),
        Applied::Conflicted => ("conflict", None),
        Applied::Committed(commit) => ("committed", Some(commit.to_string())),
    };
    let mut changes = Vec::new();
    for made in &effects.made {
        let mut change = ChangeJson::of(options, dir, &made.change);
        change.protected = Some(made.protected);
        changes.push(change);
    }
    let withheld = effects.withheld.iter().map(|(change, reason)| WithheldJson::of(options, dir, change, *reason));
    screen.json(&OutcomeJson {
        version: JSON_VERSION,
        unit: shown(dir),
        summary: &outcome.summary,
        status,
        commit,
        upstream: &effects.upstream,
        likeness: effects.likeness,
        adoption: effects.adoption.as_ref().map(|adoption| AdoptionJson::of(options, dir, adoption)),
        files: &outcome.files,
        changes,
        withheld: withheld.collect(),
        dismissed: effects.dismissed.iter().map(|change| LocationJson::of(options, dir, change)).collect(),
        flags: &effects.flags,
        warnings: &effects.warnings,
        units: effects.units.iter().map(unit_json).collect(),
        conflicts: outcome.conflicts.stages.keys().collect(),
    })
}

fn unit_json(unit: &UnitOutcome) -> serde_json::Value {
    json!({
        "unit": shown(&unit.dir),
        "status": unit.status(),
        "upstream": unit.upstream,
        "changes": unit.made,
        "withheld": unit.withheld,
        "error": unit.failure.as_ref().map(|problem| &problem.cause),
    })
}
