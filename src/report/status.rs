//! `git unit status`.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::blame_json::Commit;
use super::changes::{Listing, Site, sign, spell, why};
use super::outcome::Withheld;
use super::rows::{Credit, Row};
use super::screen::{BAD, BOLD, GOOD, PLAIN};
use super::{JSON_VERSION, Screen, Showing, count, messages};
use crate::blame::BlamedResource;
use crate::git::{CommitInfo, shown};
use crate::ops::{Lag, Status, Waiting};
use crate::tree::{Side, Value};
use crate::unit::{Pin, Upstream};

pub fn pin_terms(pin: &Pin) -> String {
    let until = pin.until.map_or(String::new(), |date| format!(" until {date}"));
    format!("pinned{until}{}", pin.reason.as_ref().map_or(String::new(), |reason| format!(": {reason}")))
}

pub fn behind(lag: &Lag) -> String {
    let state = match lag.commits {
        _ if !lag.differs => "up to date".to_owned(),
        Some(commits @ 1..) => format!("{} behind", count(commits, "commit")),
        _ => "behind".to_owned(),
    };
    state + if lag.is_stale { ", as last fetched" } else { "" }
}

/// Without a base every field is a hand edit, and none overrides anything.
fn overrides(status: &Status) -> impl Iterator<Item = (&BlamedResource, Row<'_>)> {
    let resources = status
        .blame
        .resources
        .iter()
        .filter(|it| it.unit.as_ref().is_some_and(|unit| unit.dir == status.dir && status.has_base));
    resources.flat_map(|resource| {
        Row::all(&resource.fields).filter(|row| row.field.origin.protected).map(move |row| (resource, row))
    })
}

pub fn status(screen: &mut Screen, status: &Status, showing: Showing) -> io::Result<()> {
    let dir = showing.repo.typed(&status.dir);
    let origin = match &status.upstream {
        Some(upstream) => {
            let rev = upstream.rev.as_ref().map_or(String::new(), |rev| format!(" ({rev})"));
            let taken = status.taken.map_or(String::new(), |it| format!(", last taken at {}", it.short()));
            format!("a variant of {}{rev}{taken}", upstream.place())
        }
        None if status.has_base => "follows external input".to_owned(),
        None => "has no upstream".to_owned(),
    };
    screen.line(&format!("{dir}: {origin}"), BOLD)?;
    if let Some(lag) = &status.lag {
        let state = behind(lag).replacen("up to", "Up to", 1);
        match lag.differs {
            true => screen.line(&format!("It is {state}; `git unit upgrade {dir}` takes {}.", lag.tip.short()), BAD)?,
            false => screen.line(&format!("{state}."), GOOD)?,
        }
    } else if status.upstream.is_some() {
        screen.line("How far behind it is cannot be told without fetching.", PLAIN)?;
    }

    let mut lists: [Listing; 4] = Default::default();
    let [needed, redundant, withheld, stale] = &mut lists;
    for change in &status.stale {
        stale.add_change(
            &status.dir,
            change,
            '~',
            format!("{} → {}", spell(showing, change, Side::Ours), spell(showing, change, Side::Theirs)),
        );
    }
    for (resource, row) in overrides(status) {
        let credit = Credit::of(&status.blame, row.field.commit).by(row.field);
        let note = format!("{}  [{} {}]", row.value(showing, &resource.label), credit.author, credit.id);
        if row.field.equals_base { &mut *redundant } else { &mut *needed }.add(
            &resource.label,
            sign(row.field.kind),
            row.path(),
            note,
        );
    }
    for Waiting { change, reason, ours, theirs, .. } in &status.withheld {
        let side = |side: Side, setter: &Option<CommitInfo>| {
            let by = setter.as_ref().map_or(String::new(), |info| format!(" [{} {}]", info.author, info.id.short()));
            format!("{}{by}", spell(showing, change, side))
        };
        let note = format!("ours {}; theirs {} ({})", side(Side::Ours, ours), side(Side::Theirs, theirs), why(*reason));
        withheld.add_change(&status.dir, change, '!', note);
    }
    let headings = [
        "Overrides",
        "Redundant overrides (upstream has the same value)",
        "Withheld",
        "Stale links (`git unit resolve` writes them, unless they were edited by hand)",
    ];
    for (list, heading) in lists.iter().zip(headings).filter(|(list, _)| !list.is_empty()) {
        screen.blank()?;
        list.print(screen, showing, heading)?;
    }
    if !status.edited_files.is_empty() {
        screen.blank()?;
        screen.line("Edited files without fields", BOLD)?;
        status
            .edited_files
            .iter()
            .try_for_each(|file| screen.line(&format!("  {}", showing.repo.typed(file)), PLAIN))?;
    }
    let (expired, live): (Vec<_>, Vec<_>) = status.pins.iter().partition(|pin| pin.is_expired());
    for (pins, heading) in [(live, "Pins"), (expired, "Expired pins (they protect nothing)")]
        .into_iter()
        .filter(|(pins, _)| !pins.is_empty())
    {
        screen.blank()?;
        screen.line(heading, BOLD)?;
        pins.iter().try_for_each(|pin| screen.line(&format!("  {}  ({})", pin.address, pin_terms(pin)), PLAIN))?;
    }
    status.warnings.iter().for_each(|text| messages::warning(text));
    Ok(())
}

#[derive(Serialize)]
struct Report<'a> {
    version: u32,
    unit: &'a str,
    upstream: &'a Option<Upstream>,
    behind: Option<usize>,
    up_to_date: Option<bool>,
    overrides: Vec<Override<'a>>,
    edited_files: &'a [String],
    withheld: Vec<Listed<'a>>,
    stale_links: Vec<Site>,
    pins: Vec<Pinned<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Override<'a> {
    resource: String,
    path: String,
    file: &'a str,
    value: Option<Value>,
    redundant: bool,
    #[serde(flatten)]
    commit: Commit<'a>,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(flatten)]
    change: Withheld,
    was: &'a Option<String>,
    ours_set_by: Option<Commit<'a>>,
    theirs_set_by: Option<Commit<'a>>,
}

#[derive(Serialize)]
pub struct Pinned<'a> {
    #[serde(flatten)]
    pin: &'a Pin,
    expired: bool,
}

impl Pinned<'_> {
    pub fn of(pin: &Pin) -> Pinned<'_> {
        Pinned { pin, expired: pin.is_expired() }
    }
}

pub fn status_json(screen: &mut Screen, status: &Status, showing: Showing) -> io::Result<()> {
    let overrides = overrides(status).map(|(resource, Row { field, trail, .. })| Override {
        resource: resource.label.to_string(),
        path: trail.path().to_string(),
        file: &resource.label.file,
        value: field.value.as_ref().map(|value| showing.value(&resource.label, trail, value)),
        redundant: field.equals_base,
        commit: Commit::of(&status.blame, field.commit),
    });
    let withheld = status.withheld.iter().map(|it| Listed {
        change: Withheld::of(showing, &status.dir, &it.change, it.reason),
        was: &it.was,
        ours_set_by: it.ours.as_ref().map(|info| Commit::new(info.id, Some(info))),
        theirs_set_by: it.theirs.as_ref().map(|info| Commit::new(info.id, Some(info))),
    });
    status.warnings.iter().for_each(|text| messages::warning(text));
    screen.json(&Report {
        version: JSON_VERSION,
        unit: shown(&status.dir),
        upstream: &status.upstream,
        behind: status.lag.as_ref().and_then(|lag| lag.commits),
        up_to_date: status.lag.as_ref().map(|lag| !lag.differs),
        overrides: overrides.collect_vec(),
        edited_files: &status.edited_files,
        withheld: withheld.collect(),
        stale_links: status.stale.iter().map(|change| Site::of(&status.dir, change)).collect(),
        pins: status.pins.iter().map(Pinned::of).collect(),
        warnings: &status.warnings,
    })
}
