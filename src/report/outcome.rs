//! What a command that writes has done.

use std::io;

use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::changes::{ChangeListing, ChangeSite, ELIGIBLE, MadeJson, OVERRIDDEN, kind, sign, spell, step, value, why};
use super::screen::{BAD, BOLD, DIM, PLAIN, ScreenCell, width};
use super::{DisplayOptions, JSON_VERSION, Screen, count, messages};
use crate::base::shown;
use crate::merge::{Change, Reason};
use crate::transaction::{Applied, Outcome};
use crate::tree::{Side, Value};
use crate::unit::{FlagChange, UnitOutcome, Upstream};

/// How an outcome's changes are listed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Grouping {
    /// A command that was carried out lists what it withheld, and a dry run also what it would change.
    ByVerdict,
    /// Every change is listed under its flag.
    ByFlag,
}

/// Prints what a command has done, or would do.
pub fn outcome(screen: &mut Screen, outcome: &Outcome, showing: DisplayOptions, grouping: Grouping) -> io::Result<()> {
    let by_flag = grouping == Grouping::ByFlag;
    let (dir, effects) = (&outcome.dir, &outcome.effects);
    headline(screen, outcome)?;
    units(screen, &effects.units, showing)?;
    let mut lists: [ChangeListing; 3] = Default::default();
    let [withheld, protected, eligible] = &mut lists;
    for (change, reason) in &effects.withheld {
        let [base, ours, theirs] = Side::ALL.map(|side| spell(showing, change, side));
        let step = match change.values.base == change.values.ours {
            true => theirs,
            false if base == theirs => "changed".to_owned(),
            false => format!("{base} → {theirs}"),
        };
        let list = if by_flag && *reason != Reason::Skipped { &mut *protected } else { &mut *withheld };
        list.add_change(
            dir,
            change,
            '!',
            format!("ours {ours}; theirs {step} ({}{})", if by_flag { "withheld: " } else { "" }, why(*reason)),
        );
    }
    for made in
        effects.made.iter().filter(|_| by_flag || outcome.applied == Applied::DryRun && effects.units.is_empty())
    {
        let list = if by_flag && made.protected { &mut *protected } else { &mut *eligible };
        list.add_change(dir, &made.change, sign(kind(&made.change)), step(showing, &made.change));
    }
    let headings = ["Withheld", OVERRIDDEN, if by_flag { ELIGIBLE } else { "Changes" }];
    for (list, heading) in
        lists.iter().zip(headings).filter(|(list, heading)| !list.is_empty() || by_flag && *heading != headings[0])
    {
        screen.blank()?;
        list.print(screen, showing, heading)?;
    }
    if effects.can_settle() && outcome.applied != Applied::DryRun {
        let dir = if effects.units.is_empty() { showing.repo.typed(dir) } else { "DIR".to_owned() };
        screen.blank()?;
        screen.line(
            &format!("Settle each with `git unit take {dir} ADDRESS` or `git unit dismiss {dir} ADDRESS`."),
            DIM,
        )?;
    }
    if effects.unrecorded > 0 {
        screen.blank()?;
        screen.line(
            "To let a trigger, a link or an import write a field, use `git unit set-protection --unprotect`.",
            DIM,
        )?;
    }
    Ok(())
}

/// What goes to standard error, whatever the format.
pub fn outcome_messages(outcome: &Outcome, showing: DisplayOptions) {
    outcome.effects.warnings.iter().for_each(|text| messages::warning(text));
    for unit in &outcome.effects.units {
        unit.failure.iter().for_each(|problem| messages::failure(&showing.repo.typed(&unit.dir), problem));
    }
}

fn units(screen: &mut Screen, units: &[UnitOutcome], showing: DisplayOptions) -> io::Result<()> {
    let column = units.iter().map(|it| width(&showing.repo.typed(&it.dir)) + 4).max();
    for unit in units {
        let withheld = (unit.withheld > 0).then(|| format!("{} withheld", unit.withheld));
        let tally = (unit.made > 0).then(|| count(unit.made, "change")).into_iter().chain(withheld).join(", ");
        let status = ScreenCell(unit.status(), if unit.failure.is_some() { BAD } else { PLAIN }, Some(11));
        screen.row(&[
            ScreenCell(&format!("  {}", showing.repo.typed(&unit.dir)), PLAIN, column),
            status,
            ScreenCell(&tally, PLAIN, None),
        ])?;
    }
    Ok(())
}

fn headline(screen: &mut Screen, outcome: &Outcome) -> io::Result<()> {
    let effects = &outcome.effects;
    screen.line(&outcome.summary, BOLD)?;
    for FlagChange { address, protected } in &effects.flags {
        screen.line(&format!("  {} {address}", if *protected { "pinned" } else { "unprotected" }), PLAIN)?;
    }
    let tally = [
        (!effects.made.is_empty()).then(|| count(effects.made.len(), "change")),
        (!effects.withheld.is_empty()).then(|| format!("{} withheld", effects.withheld.len())),
        Some(effects.units.iter().filter(|it| it.failure.is_some()).count())
            .filter(|&it| it > 0)
            .map(|it| count(it, "unit") + " failed"),
        (!effects.dismissed.is_empty()).then(|| format!("{} dismissed", effects.dismissed.len())),
        effects.likeness.map(|likeness| format!("{}% of the fields are the same", (likeness * 100.0).floor())),
    ];
    let state = match outcome.applied {
        Applied::Unchanged => "Nothing to change".to_owned(),
        Applied::DryRun => "Dry run, nothing written".to_owned(),
        Applied::Staged => "Staged, not committed".to_owned(),
        Applied::Committed(commit) => format!("Committed {}", commit.short()),
    };
    let tally = tally.into_iter().flatten().join(", ");
    screen.line(&if tally.is_empty() { format!("{state}.") } else { format!("{state}: {tally}.") }, PLAIN)
}

#[derive(Serialize)]
struct OutcomeJson<'a> {
    version: u32,
    unit: &'a str,
    summary: &'a str,
    status: &'static str,
    commit: Option<String>,
    upstream: &'a Option<Upstream>,
    likeness: Option<f32>,
    files: &'a [String],
    changes: Vec<MadeJson>,
    withheld: Vec<WithheldJson>,
    dismissed: Vec<ChangeSite>,
    flags: &'a [FlagChange],
    warnings: &'a [String],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    units: Vec<serde_json::Value>,
}

#[derive(Serialize)]
pub struct WithheldJson {
    #[serde(flatten)]
    site: ChangeSite,
    reason: Reason,
    ours: Option<Value>,
    theirs: Option<Value>,
}

impl WithheldJson {
    pub fn of(showing: DisplayOptions, dir: &str, change: &Change, reason: Reason) -> WithheldJson {
        WithheldJson {
            site: ChangeSite::of(dir, change),
            reason,
            ours: value(showing, change, Side::Ours),
            theirs: value(showing, change, Side::Theirs),
        }
    }
}

pub fn outcome_json(screen: &mut Screen, outcome: &Outcome, showing: DisplayOptions) -> io::Result<()> {
    let (dir, effects) = (&outcome.dir, &outcome.effects);
    let (status, commit) = match outcome.applied {
        Applied::Unchanged => ("unchanged", None),
        Applied::DryRun => ("dry-run", None),
        Applied::Staged => ("staged", None),
        Applied::Committed(commit) => ("committed", Some(commit.to_string())),
    };
    let changes = effects.made.iter().map(|made| MadeJson::of(showing, dir, &made.change, Some(made.protected)));
    let unit = |it: &UnitOutcome| {
        let error = it.failure.as_ref().map(|problem| &problem.cause);
        let (unit, status) = (shown(&it.dir), it.status());
        json!({"unit": unit, "status": status, "upstream": it.upstream, "changes": it.made, "withheld": it.withheld, "error": error})
    };
    screen.json(&OutcomeJson {
        version: JSON_VERSION,
        unit: shown(dir),
        summary: &outcome.summary,
        status,
        commit,
        upstream: &effects.upstream,
        likeness: effects.likeness,
        files: &outcome.files,
        changes: changes.collect(),
        withheld: effects
            .withheld
            .iter()
            .map(|(change, reason)| WithheldJson::of(showing, dir, change, *reason))
            .collect(),
        dismissed: effects.dismissed.iter().map(|change| ChangeSite::of(dir, change)).collect(),
        flags: &effects.flags,
        warnings: &effects.warnings,
        units: effects.units.iter().map(unit).collect(),
    })
}
