//! `git unit status --all`: the tree of units.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::changes::Site;
use super::outcome::Withheld;
use super::screen::{BAD, BOLD, Cell, GOOD, PLAIN, width};
use super::status::{Pinned, behind};
use super::{JSON_VERSION, Screen, Showing, count, messages};
use crate::git::{Oid, shown};
use crate::ops::{Overview, Summary};
use crate::tree::Value;
use crate::unit::Upstream;

/// The lines that lead to each unit. One that has no upstream stands at the margin.
fn branches(units: &[Overview]) -> Vec<String> {
    fn place(unit: &Overview) -> Option<(Option<&str>, &str)> {
        unit.upstream.as_ref().map(Upstream::location)
    }
    let mut trunk: Vec<&str> = Vec::new();
    let branch = |(at, unit): (usize, &Overview)| {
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

fn holdings(summary: &Summary) -> String {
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

fn warn(units: &[Overview], showing: Showing) {
    let warnings = units.iter().flat_map(|it| &it.summary).flat_map(|it| &it.warnings);
    warnings.unique().for_each(|text| messages::warning(text));
    for unit in units {
        unit.summary.as_ref().err().into_iter().for_each(|it| messages::failure(&showing.repo.typed(&unit.dir), it));
    }
}

pub fn fleet(screen: &mut Screen, units: &[Overview], showing: Showing) -> io::Result<()> {
    let state = |unit: &Overview| match &unit.summary {
        Err(_) => ("cannot be read".to_owned(), BAD),
        Ok(Summary { lag: Some(lag), .. }) => (behind(lag), if lag.differs { BAD } else { GOOD }),
        Ok(_) if unit.upstream.is_some() => ("not fetched".to_owned(), PLAIN),
        Ok(summary) => (if summary.has_base { "follows external input" } else { "has no upstream" }.to_owned(), PLAIN),
    };
    let name = |(unit, branch): (&Overview, String)| {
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
            unit.upstream.as_ref().map(|it| if it.repo.is_some() { it.place() } else { showing.repo.typed(it.dir()) });
        if unit.depth == 0 && std::mem::replace(&mut root, place.clone()) != place {
            place.iter().try_for_each(|place| screen.line(place, BOLD))?;
        }
        let holdings = unit.summary.as_ref().map(holdings).unwrap_or_default();
        screen.row(&[
            Cell(name, PLAIN, Some(first)),
            Cell(state, *style, Some(second)),
            Cell(&holdings, PLAIN, None),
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
struct Unit<'a> {
    unit: &'a str,
    upstream: Option<&'a Upstream>,
    behind: Option<usize>,
    up_to_date: Option<bool>,
    overrides: Vec<Override>,
    edited_files: &'a [String],
    withheld: Vec<Withheld>,
    stale_links: Vec<Site>,
    pins: Vec<Pinned<'a>>,
    warnings: &'a [String],
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct Override {
    resource: String,
    path: String,
    file: String,
    value: Option<Value>,
    redundant: bool,
}

pub fn fleet_json(screen: &mut Screen, units: &[Overview], showing: Showing) -> io::Result<()> {
    #[derive(Serialize)]
    struct Report<'a> {
        version: u32,
        units: Vec<Unit<'a>>,
    }
    let listed = units.iter().map(|Overview { dir, upstream, summary, .. }| {
        let unit = Unit { unit: shown(dir), upstream: upstream.as_ref(), ..Unit::default() };
        let summary = match summary {
            Ok(summary) => summary,
            Err(problem) => return Unit { error: Some(&problem.cause), ..unit },
        };
        let overrides = summary.overrides.iter().map(|it| Override {
            resource: it.label.to_string(),
            path: it.trail.path().to_string(),
            file: it.label.file.to_string(),
            value: it.value.as_ref().map(|value| showing.value(&it.label, &it.trail, value)),
            redundant: it.is_redundant,
        });
        Unit {
            behind: summary.lag.as_ref().and_then(|lag| lag.commits),
            up_to_date: summary.lag.as_ref().map(|lag| !lag.differs),
            overrides: overrides.collect(),
            edited_files: &summary.edited_files,
            withheld: summary
                .withheld
                .iter()
                .map(|(change, reason)| Withheld::of(showing, dir, change, *reason))
                .collect(),
            stale_links: summary.stale.iter().map(|change| Site::of(dir, change)).collect(),
            pins: summary.pins.iter().map(Pinned::of).collect(),
            warnings: &summary.warnings,
            ..unit
        }
    });
    warn(units, showing);
    screen.json(&Report { version: JSON_VERSION, units: listed.collect() })
}
