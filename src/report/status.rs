//! `git unit status`.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::blame_json::CommitJson;
use super::changes::{ChangeListing, ChangeSite, sign, spell, why};
use super::outcome::WithheldJson;
use super::rows::{BlameRow, Credit};
use super::screen::{BAD, BOLD, GOOD, PLAIN};
use super::{DisplayOptions, JSON_VERSION, Screen, count, messages};
use crate::base::shown;
use crate::blame::BlamedResource;
use crate::commands::{UnitStatus, WithheldStatus};
use crate::git::CommitInfo;
use crate::tree::{Side, Value};
use crate::unit::{Pin, Upstream};
use crate::upstream::Lag;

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
fn overrides(status: &UnitStatus) -> impl Iterator<Item = (&BlamedResource, BlameRow<'_>)> {
    let resources = status
        .blame
        .resources
        .iter()
        .filter(|it| it.unit.as_ref().is_some_and(|unit| unit.dir == status.dir && status.has_base));
    resources.flat_map(|resource| {
        BlameRow::all(&resource.fields).filter(|row| row.field.origin.protected).map(move |row| (resource, row))
    })
}

pub fn status(screen: &mut Screen, status: &UnitStatus, showing: DisplayOptions) -> io::Result<()> {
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

    let mut lists: [ChangeListing; 4] = Default::default();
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
        let note = format!("{}  [{} {}]", row.value(showing, &resource.resource_ref), credit.author, credit.id);
        if row.field.equals_base { &mut *redundant } else { &mut *needed }.add(
            &resource.resource_ref,
            sign(row.field.kind),
            row.path(),
            note,
        );
    }
    for WithheldStatus { change, reason, ours, theirs, .. } in &status.withheld {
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
struct StatusJson<'a> {
    version: u32,
    unit: &'a str,
    upstream: &'a Option<Upstream>,
    behind: Option<usize>,
    up_to_date: Option<bool>,
    overrides: Vec<OverrideJson<'a>>,
    edited_files: &'a [String],
    withheld: Vec<WithheldStatusJson<'a>>,
    stale_links: Vec<ChangeSite>,
    pins: Vec<PinJson<'a>>,
    warnings: &'a [String],
}

#[derive(Serialize)]
struct OverrideJson<'a> {
    resource: String,
    path: String,
    file: &'a str,
    value: Option<Value>,
    redundant: bool,
    #[serde(flatten)]
    commit: CommitJson<'a>,
}

#[derive(Serialize)]
struct WithheldStatusJson<'a> {
    #[serde(flatten)]
    change: WithheldJson,
    was: &'a Option<String>,
    ours_set_by: Option<CommitJson<'a>>,
    theirs_set_by: Option<CommitJson<'a>>,
}

#[derive(Serialize)]
pub struct PinJson<'a> {
    #[serde(flatten)]
    pin: &'a Pin,
    expired: bool,
}

impl PinJson<'_> {
    pub fn of(pin: &Pin) -> PinJson<'_> {
        PinJson { pin, expired: pin.is_expired() }
    }
}

pub fn status_json(screen: &mut Screen, status: &UnitStatus, showing: DisplayOptions) -> io::Result<()> {
    let overrides = overrides(status).map(|(resource, BlameRow { field, field_path, .. })| OverrideJson {
        resource: resource.resource_ref.to_string(),
        path: field_path.path().to_string(),
        file: &resource.resource_ref.file,
        value: field.value.as_ref().map(|value| showing.value(&resource.resource_ref, field_path, value)),
        redundant: field.equals_base,
        commit: CommitJson::of(&status.blame, field.commit),
    });
    let withheld = status.withheld.iter().map(|it| WithheldStatusJson {
        change: WithheldJson::of(showing, &status.dir, &it.change, it.reason),
        was: &it.was,
        ours_set_by: it.ours.as_ref().map(|info| CommitJson::new(info.id, Some(info))),
        theirs_set_by: it.theirs.as_ref().map(|info| CommitJson::new(info.id, Some(info))),
    });
    status.warnings.iter().for_each(|text| messages::warning(text));
    screen.json(&StatusJson {
        version: JSON_VERSION,
        unit: shown(&status.dir),
        upstream: &status.upstream,
        behind: status.lag.as_ref().and_then(|lag| lag.commits),
        up_to_date: status.lag.as_ref().map(|lag| !lag.differs),
        overrides: overrides.collect_vec(),
        edited_files: &status.edited_files,
        withheld: withheld.collect(),
        stale_links: status.stale.iter().map(|change| ChangeSite::of(&status.dir, change)).collect(),
        pins: status.pins.iter().map(PinJson::of).collect(),
        warnings: &status.warnings,
    })
}
