//! `git unit status --all` and `--branches`: the tree of units.

use std::io;

use anstyle::Style;
use itertools::Itertools;
use serde::Serialize;

use super::columns::max_width;
use super::json::{JSON_VERSION, LocationJson, PinJson, WithheldJson};
use super::messages;
use super::options::DisplayOptions;
use super::screen::{BAD, BOLD, Cell, GOOD, PLAIN, Screen};
use super::words::{count, describe_lag};
use crate::base::{Oid, shown};
use crate::commands::{FleetStatus, UnitSummary};
use crate::tree::Value;
use crate::unit::{Upstream, UpstreamCommand};
use crate::upstream::ReleaseLag;

/// Prints the units as a tree, each below its upstream.
pub fn fleet(screen: &mut Screen, units: &[FleetStatus], options: DisplayOptions) -> io::Result<()> {
    if units.is_empty() {
        return screen
            .line("There are no units here. `git unit clone` makes one, and `git unit init` adopts a copy.", PLAIN);
    }
    print_tree(screen, units, options)?;
    screen.line(&format!("{}: {}.", count(units.len(), "unit"), totals(units)), PLAIN)
}

/// Prints the variant branches as a tree, each below its upstream.
pub fn branches(screen: &mut Screen, variants: &[FleetStatus], options: DisplayOptions) -> io::Result<()> {
    if variants.is_empty() {
        let advice = "`git unit init --branch UPSTREAM` makes one of the current branch.";
        return screen.line(&format!("There are no variant branches. {advice}"), PLAIN);
    }
    print_tree(screen, variants, options)?;
    let noun = if variants.len() == 1 { "variant branch" } else { "variant branches" };
    screen.line(&format!("{} {noun}: {}.", variants.len(), totals(variants)), PLAIN)
}

fn print_tree(screen: &mut Screen, units: &[FleetStatus], options: DisplayOptions) -> io::Result<()> {
    let names =
        units.iter().zip(tree_prefixes(units)).map(|(unit, prefix)| prefix + &name(unit, options)).collect_vec();
    let name_width = max_width(&names) + 2;
    let state_width = max_width(units.iter().map(state)) + 2;
    let mut last_root = None;
    for (unit, name) in units.iter().zip(&names) {
        if unit.depth == 0 {
            let root = match unit.branch {
                Some(_) => upstream_branch(unit).map(str::to_owned),
                None => unit.upstream.as_ref().map(|upstream| upstream_name(upstream, options)),
            };
            if let Some(heading) = &root
                && root != last_root
            {
                screen.line(heading, BOLD)?;
            }
            last_root = root;
        }
        let counts = unit.summary.as_ref().map(describe_counts).unwrap_or_default();
        screen.row(&[
            Cell::plain(name).width(name_width),
            Cell::new(&state(unit), state_style(unit)).width(state_width),
            Cell::plain(&counts),
        ])?;
    }
    print_problems(units, options);
    screen.blank()
}

/// The lines of the tree that stand before each unit's name, such as `│  └─ `. A unit with no upstream has none.
fn tree_prefixes(units: &[FleetStatus]) -> Vec<String> {
    let are_siblings = |one: &FleetStatus, other: &FleetStatus| {
        let [location, other_location] = [one, other].map(|unit| unit.upstream.as_ref().map(Upstream::location));
        one.depth == other.depth && location == other_location && upstream_branch(one) == upstream_branch(other)
    };
    let mut prefixes = Vec::new();
    let mut indents: Vec<&str> = Vec::new();
    for (position, unit) in units.iter().enumerate() {
        let next = units[position + 1..].iter().find(|later| later.depth <= unit.depth);
        let has_later_sibling = next.is_some_and(|next| are_siblings(unit, next));
        let (connector, indent_of_variants) = match (&unit.upstream, has_later_sibling) {
            (None, _) => ("", ""),
            (_, true) => ("├─ ", "│  "),
            (_, false) => ("└─ ", "   "),
        };
        indents.truncate(unit.depth);
        prefixes.push(indents.concat() + connector);
        indents.push(indent_of_variants);
    }
    prefixes
}

fn upstream_branch(unit: &FleetStatus) -> Option<&str> {
    unit.upstream.as_ref()?.branch()
}

/// The branch, or the unit's directory with the revision that it follows if it names one.
fn name(unit: &FleetStatus, options: DisplayOptions) -> String {
    if let Some(branch) = &unit.branch {
        return branch.clone();
    }
    let dir = options.repo.relative_path(&unit.dir);
    if unit.summary.as_ref().is_ok_and(|summary| summary.command.is_some()) {
        return format!("{dir} (generated)");
    }
    if let Some(Upstream { rev: Some(pattern), tag: Some(tag), .. }) = &unit.upstream {
        return format!("{dir} ({pattern} at {tag})");
    }
    match unit.upstream.as_ref().and_then(|upstream| upstream.rev.as_ref()) {
        Some(rev) => format!("{dir} ({})", Oid::from_hex(rev).map_or(rev.clone(), |commit| commit.short())),
        None => dir,
    }
}

fn upstream_name(upstream: &Upstream, options: DisplayOptions) -> String {
    if let Some(branch) = upstream.branch() {
        return format!("the branch {branch}");
    }
    if upstream.repo.is_some() { upstream.place() } else { options.repo.relative_path(&upstream.dir()) }
}

fn state(unit: &FleetStatus) -> String {
    match &unit.summary {
        Err(_) => "cannot be read".to_owned(),
        Ok(UnitSummary { lag: Some(lag), .. }) => describe_lag(lag) + &describe_releases(&lag.releases),
        Ok(_) if unit.upstream.is_some() => "not fetched".to_owned(),
        Ok(summary) if summary.command.is_some() => "not run".to_owned(),
        Ok(summary) if summary.has_base => "follows external input".to_owned(),
        Ok(_) => "has no upstream".to_owned(),
    }
}

/// For example, `; v1.4.0 is next; v2.0.0 is out`.
fn describe_releases(releases: &ReleaseLag) -> String {
    let next = releases.next.iter().map(|tag| format!("; {tag} is next"));
    next.chain(releases.beyond.iter().map(|tag| format!("; {tag} is out"))).collect()
}

fn state_style(unit: &FleetStatus) -> Style {
    match &unit.summary {
        Ok(UnitSummary { lag: None, .. }) => PLAIN,
        Ok(UnitSummary { lag: Some(lag), .. }) if !lag.differs && lag.releases.beyond.is_none() => GOOD,
        _ => BAD,
    }
}

/// For example, `2 overrides, 1 pin, 3 withheld`.
fn describe_counts(summary: &UnitSummary) -> String {
    let expired = summary.pins.iter().filter(|pin| pin.is_expired()).count();
    let counts = [
        (summary.overrides.len(), "override"),
        (summary.edited_files.len(), "edited file"),
        (summary.pins.len() - expired, "pin"),
        (expired, "expired pin"),
        (summary.passed_over, "ignored change"),
        (summary.stale.len(), "stale link"),
    ];
    let mut parts = Vec::new();
    for (number, noun) in counts {
        if number > 0 {
            parts.push(count(number, noun));
        }
    }
    if !summary.withheld.is_empty() {
        parts.push(format!("{} withheld", summary.withheld.len()));
    }
    parts.join(", ")
}

fn totals(units: &[FleetStatus]) -> String {
    let summaries = || units.iter().flat_map(|unit| &unit.summary);
    let behind = summaries().filter(|summary| summary.lag.as_ref().is_some_and(|lag| lag.differs)).count();
    let withholding = summaries().filter(|summary| !summary.withheld.is_empty()).count();
    format!("{behind} behind, {withholding} with withheld changes")
}

/// Prints the units' warnings and errors on standard error.
fn print_problems(units: &[FleetStatus], options: DisplayOptions) {
    for warning in units.iter().flat_map(|unit| &unit.summary).flat_map(|summary| &summary.warnings).unique() {
        messages::warning(warning);
    }
    for unit in units {
        if let Err(problem) = &unit.summary {
            let name = unit.branch.clone().unwrap_or_else(|| options.repo.relative_path(&unit.dir));
            messages::unit_error(&name, problem);
        }
    }
}

#[derive(Serialize)]
struct FleetJson<'a> {
    version: u32,
    units: Vec<UnitJson<'a>>,
}

/// One unit, with the keys of `git unit status -o json` but for those that only a blame can fill.
#[derive(Serialize, Default)]
struct UnitJson<'a> {
    unit: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    branch: Option<&'a str>,
    upstream: Option<&'a Upstream>,
    #[serde(skip_serializing_if = "Option::is_none")]
    upstream_command: Option<&'a str>,
    behind: Option<usize>,
    up_to_date: Option<bool>,
    next_release: Option<&'a str>,
    newer_release: Option<&'a str>,
    overrides: Vec<OverrideJson>,
    edited_files: &'a [String],
    withheld: Vec<WithheldJson>,
    passed_over: usize,
    stale_links: Vec<LocationJson>,
    pins: Vec<PinJson<'a>>,
    warnings: &'a [String],
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct OverrideJson {
    resource: String,
    path: String,
    file: String,
    value: Option<Value>,
    redundant: bool,
}

/// Prints the status of every unit as JSON.
pub fn fleet_json(screen: &mut Screen, units: &[FleetStatus], options: DisplayOptions) -> io::Result<()> {
    print_problems(units, options);
    let units = units.iter().map(|unit| unit_json(unit, options)).collect();
    screen.json(&FleetJson { version: JSON_VERSION, units })
}

fn unit_json<'a>(unit: &'a FleetStatus, options: DisplayOptions) -> UnitJson<'a> {
    let dir = &unit.dir;
    let named = UnitJson {
        unit: shown(dir),
        branch: unit.branch.as_deref(),
        upstream: unit.upstream.as_ref(),
        ..UnitJson::default()
    };
    let summary = match &unit.summary {
        Ok(summary) => summary,
        Err(problem) => return UnitJson { error: Some(&problem.cause), ..named },
    };
    let overrides = summary.overrides.iter().map(|field| OverrideJson {
        resource: field.resource_ref.to_string(),
        path: options.path(&field.resource_ref, &field.field_path),
        file: field.resource_ref.file.to_string(),
        value: field.value.as_ref().map(|value| options.value(&field.resource_ref, &field.field_path, value)),
        redundant: field.is_redundant,
    });
    let withheld = summary.withheld.iter().map(|(change, reason)| WithheldJson::of(options, dir, change, *reason));
    UnitJson {
        behind: summary.lag.as_ref().and_then(|lag| lag.commits),
        up_to_date: summary.lag.as_ref().map(|lag| !lag.differs),
        upstream_command: summary.command.as_ref().map(UpstreamCommand::shown),
        next_release: summary.lag.as_ref().and_then(|lag| lag.releases.next.as_deref()),
        newer_release: summary.lag.as_ref().and_then(|lag| lag.releases.newest()),
        overrides: overrides.collect(),
        edited_files: &summary.edited_files,
        withheld: withheld.collect(),
        passed_over: summary.passed_over,
        stale_links: summary.stale.iter().map(|change| LocationJson::of(options, dir, change)).collect(),
        pins: summary.pins.iter().map(PinJson::of).collect(),
        warnings: &summary.warnings,
        ..named
    }
}
