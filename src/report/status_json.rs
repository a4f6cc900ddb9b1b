//! `git unit status -o json`.

use std::io;

use serde::Serialize;

use super::json::{CommitJson, JSON_VERSION, LocationJson, PinJson, WithheldJson};
use super::messages;
use super::options::DisplayOptions;
use super::screen::Screen;
use super::status::{override_rows, upstream_value};
use crate::base::shown;
use crate::commands::UnitStatus;
use crate::tree::{Address, Value};
use crate::unit::{Upstream, UpstreamCommand};

#[derive(Serialize)]
struct StatusJson<'a> {
    version: u32,
    unit: &'a str,
    upstream: &'a Option<Upstream>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream_command: Option<&'a str>,
    behind: Option<usize>,
    up_to_date: Option<bool>,
    next_release: Option<&'a str>,
    newer_release: Option<&'a str>,
    overrides: Vec<OverrideJson<'a>>,
    edited_files: &'a [String],
    withheld: Vec<WithheldStatusJson<'a>>,
    passed_over: usize,
    local: &'a [Address],
    ignore: &'a [Address],
    stale_links: Vec<LocationJson>,
    pins: Vec<PinJson<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct OverrideJson<'a> {
    resource: String,
    path: String,
    file: &'a str,
    value: Option<Value>,
    upstream_value: Option<Value>,
    redundant: bool,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

#[derive(Serialize)]
struct WithheldStatusJson<'a> {
    #[serde(flatten)]
    change: WithheldJson,
    /// The value that upstream changed, as the record quotes it.
    was: Option<String>,
    ours_set_by: Option<CommitJson<'a>>,
    theirs_set_by: Option<CommitJson<'a>>,
}

/// Prints a unit's status as JSON.
pub fn status_json(screen: &mut Screen, status: &UnitStatus, options: DisplayOptions) -> io::Result<()> {
    let overrides = override_rows(status).into_iter().map(|(resource, row)| OverrideJson {
        resource: resource.resource_ref.to_string(),
        path: options.path(&resource.resource_ref, row.field_path),
        file: &resource.resource_ref.file,
        value: row.field.value.as_ref().map(|value| options.value(&resource.resource_ref, row.field_path, value)),
        upstream_value: upstream_value(status, resource, &row)
            .filter(|_| row.field_path.depth() == row.field.field_path.depth())
            .map(|value| options.value(&resource.resource_ref, row.field_path, value)),
        redundant: row.field.equals_base,
        commit: CommitJson::in_blame(&status.blame, row.field.commit),
    });
    let withheld = status.withheld.iter().map(|withheld| WithheldStatusJson {
        change: WithheldJson::of(options, &status.dir, &withheld.change, withheld.reason),
        was: withheld.was.as_deref().map(|quote| withheld.change.masked_quote(quote, options.masking)),
        ours_set_by: withheld.ours.as_ref().map(CommitJson::of),
        theirs_set_by: withheld.theirs.as_ref().map(CommitJson::of),
    });
    for warning in &status.warnings {
        messages::warning(warning);
    }
    screen.json(&StatusJson {
        version: JSON_VERSION,
        unit: shown(&status.dir),
        upstream: &status.upstream,
        behind: status.lag.as_ref().and_then(|lag| lag.commits),
        up_to_date: status.lag.as_ref().map(|lag| !lag.differs),
        upstream_command: status.command.as_ref().map(UpstreamCommand::shown),
        next_release: status.lag.as_ref().and_then(|lag| lag.releases.next.as_deref()),
        newer_release: status.lag.as_ref().and_then(|lag| lag.releases.newest()),
        overrides: overrides.collect(),
        edited_files: &status.edited_files,
        withheld: withheld.collect(),
        passed_over: status.passed_over,
        local: &status.local,
        ignore: &status.ignore,
        stale_links: status.stale.iter().map(|change| LocationJson::of(options, &status.dir, change)).collect(),
        pins: status.pins.iter().map(PinJson::of).collect(),
        warnings: &status.warnings,
    })
}
