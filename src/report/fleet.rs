//! `git unit status --all`: the tree of units.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::changes::ChangeSite;
use super::outcome::WithheldJson;
use super::screen::{BAD, BOLD, GOOD, PLAIN, ScreenCell, width};
use super::status::{PinJson, behind};
use super::{DisplayOptions, JSON_VERSION, Screen, count, messages};
use crate::base::{Oid, RepoPath, shown};
use crate::commands::{FleetStatus, UnitSummary};
use crate::tree::Value;
use crate::unit::Upstream;

/// The lines that lead to each unit. One that has no upstream stands at the margin.
fn branches(units: &[FleetStatus]) -> Vec<String> {
    fn place(unit: &FleetStatus) -> Option<(Option<&str>, RepoPath)> {
        unit.upstream.as_ref().map(Upstream::location)
    }
    let mut trunk: Vec<&str> = Vec::new();
    let branch = |(at, unit): (usize, &FleetStatus)| {
        let next = units[at + 1..].iter().find(|it| it.depth <= unit.depth);
        let has_sibling = next.is_some_and(|it| it.depth == unit.depth && place(it) == place(unit));
        let (twig, below) = match (&unit.upstream, has_sibling) {
            (None, _) => ("", ""),
            (_, true) => ("├─ ", "│  "),
            (_, false) => ("└─ ", "   "),
        };
        trunk.truncate(unit.depth);
        let line = trunk.concat() + twig;
        trunk.push(below);
        line
    };
    units.iter().enumerate().map(branch).collect()
}

fn holdings(summary: &UnitSummary) -> String {
    let expired = summary.pins.iter().filter(|pin| pin.is_expired()).count();
    let counts = [
        (summary.overrides.len(), "override"),
        (summary.edited_files.len(), "edited file"),
        (summary.pins.len() - expired, "pin"),
        (expired, "expired pin"),
        (summary.stale.len(), "stale link"),
    ];
    let withheld = (!summary.withheld.is_empty()).then(|| format!("{} withheld", summary.withheld.len()));
    counts
        .into_iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, noun)| count(number, noun))
        .chain(withheld)
        .join(", ")
}

fn warn(units: &[FleetStatus], showing: DisplayOptions) {
    let warnings = units.iter().flat_map(|it| &it.summary).flat_map(|it| &it.warnings);
    warnings.unique().for_each(|text| messages::warning(text));
    for unit in units {
        unit.summary.as_ref().err().into_iter().for_each(|it| messages::failure(&showing.repo.typed(&unit.dir), it));
    }
}

pub fn fleet(screen: &mut Screen, units: &[FleetStatus], showing: DisplayOptions) -> io::Result<()> {
    let state = |unit: &FleetStatus| match &unit.summary {
        Err(_) => ("cannot be read".to_owned(), BAD),
        Ok(UnitSummary { lag: Some(lag), .. }) => (behind(lag), if lag.differs { BAD } else { GOOD }),
        Ok(_) if unit.upstream.is_some() => ("not fetched".to_owned(), PLAIN),
        Ok(summary) => (if summary.has_base { "follows external input" } else { "has no upstream" }.to_owned(), PLAIN),
    };
    let name = |(unit, branch): (&FleetStatus, String)| {
        let rev = unit.upstream.as_ref().and_then(|it| it.rev.as_ref());
        let rev =
            rev.map_or(String::new(), |rev| format!(" ({})", Oid::from_hex(rev).map_or(rev.clone(), |it| it.short())));
        branch + &showing.repo.typed(&unit.dir) + &rev
    };
    let (names, states) =
        (units.iter().zip(branches(units)).map(name).collect_vec(), units.iter().map(state).collect_vec());
    let first = names.iter().map(|it| width(it)).max().unwrap_or(0) + 2;
    let second = states.iter().map(|(it, _)| width(it)).max().unwrap_or(0) + 2;
    let mut root = None;
    for ((unit, name), (state, style)) in units.iter().zip(&names).zip(&states) {
        let place =
            unit.upstream.as_ref().map(|it| if it.repo.is_some() { it.place() } else { showing.repo.typed(&it.dir()) });
        if unit.depth == 0 && std::mem::replace(&mut root, place.clone()) != place {
            place.iter().try_for_each(|place| screen.line(place, BOLD))?;
        }
        let holdings = unit.summary.as_ref().map(holdings).unwrap_or_default();
        screen.row(&[
            ScreenCell(name, PLAIN, Some(first)),
            ScreenCell(state, *style, Some(second)),
            ScreenCell(&holdings, PLAIN, None),
        ])?;
    }
    let summaries = || units.iter().flat_map(|it| &it.summary);
    let lagging = summaries().filter(|it| it.lag.as_ref().is_some_and(|lag| lag.differs)).count();
    let withholding = summaries().filter(|it| !it.withheld.is_empty()).count();
    warn(units, showing);
    if units.is_empty() {
        return screen
            .line("There are no units here. `git unit clone` makes one, and `git unit init` adopts a copy.", PLAIN);
    }
    screen.blank()?;
    screen
        .line(&format!("{}: {lagging} behind, {withholding} with withheld changes.", count(units.len(), "unit")), PLAIN)
}

/// The keys of one unit's status, without those that take a blame.
#[derive(Serialize, Default)]
struct UnitJson<'a> {
    unit: &'a str,
    upstream: Option<&'a Upstream>,
    behind: Option<usize>,
    up_to_date: Option<bool>,
    overrides: Vec<FleetOverrideJson>,
    edited_files: &'a [String],
    withheld: Vec<WithheldJson>,
    stale_links: Vec<ChangeSite>,
    pins: Vec<PinJson<'a>>,
    warnings: &'a [String],
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct FleetOverrideJson {
    resource: String,
    path: String,
    file: String,
    value: Option<Value>,
    redundant: bool,
}

pub fn fleet_json(screen: &mut Screen, units: &[FleetStatus], showing: DisplayOptions) -> io::Result<()> {
    #[derive(Serialize)]
    struct FleetJson<'a> {
        version: u32,
        units: Vec<UnitJson<'a>>,
    }
    let listed = units.iter().map(|FleetStatus { dir, upstream, summary, .. }| {
        let unit = UnitJson { unit: shown(dir), upstream: upstream.as_ref(), ..UnitJson::default() };
        let summary = match summary {
            Ok(summary) => summary,
            Err(problem) => return UnitJson { error: Some(&problem.cause), ..unit },
        };
        let overrides = summary.overrides.iter().map(|it| FleetOverrideJson {
            resource: it.resource_ref.to_string(),
            path: it.field_path.path().to_string(),
            file: it.resource_ref.file.to_string(),
            value: it.value.as_ref().map(|value| showing.value(&it.resource_ref, &it.field_path, value)),
            redundant: it.is_redundant,
        });
        UnitJson {
            behind: summary.lag.as_ref().and_then(|lag| lag.commits),
            up_to_date: summary.lag.as_ref().map(|lag| !lag.differs),
            overrides: overrides.collect(),
            edited_files: &summary.edited_files,
            withheld: summary
                .withheld
                .iter()
                .map(|(change, reason)| WithheldJson::of(showing, dir, change, *reason))
                .collect(),
            stale_links: summary.stale.iter().map(|change| ChangeSite::of(dir, change)).collect(),
            pins: summary.pins.iter().map(PinJson::of).collect(),
            warnings: &summary.warnings,
            ..unit
        }
    });
    warn(units, showing);
    screen.json(&FleetJson { version: JSON_VERSION, units: listed.collect() })
}
