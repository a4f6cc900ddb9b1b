//! What a command that writes has done.

use std::io;

use itertools::Itertools;
use serde::Serialize;

use super::changes::{ELIGIBLE, Listing, OVERRIDDEN, Site, kind, sign, spell, value, why};
use super::screen::{BOLD, DIM, PLAIN};
use super::{JSON_VERSION, Screen, Showing, count, messages};
use crate::blame::ChangeKind;
use crate::git::shown;
use crate::merge::{Change, Reason, Subject};
use crate::ops::{Applied, FlagChange, Outcome};
use crate::tree::{Side, Value};
use crate::unit::Upstream;

/// With `by_flag`, every change is listed under its flag. Otherwise a command that was carried out lists what it withheld.
pub fn outcome(screen: &mut Screen, outcome: &Outcome, showing: Showing, by_flag: bool) -> io::Result<()> {
    let (dir, effects) = (&outcome.dir, &outcome.effects);
    headline(screen, outcome)?;
    let mut lists: [Listing; 3] = Default::default();
    let [withheld, protected, eligible] = &mut lists;
    for (change, reason) in &effects.withheld {
        let [base, ours, theirs] = Side::ALL.map(|side| spell(showing, change, side));
        let step = match change.values.base == change.values.ours {
            true => theirs,
            false if base == theirs => "changed it".to_owned(),
            false => format!("{base} → {theirs}"),
        };
        let list = if by_flag && *reason != Reason::Skipped { &mut *protected } else { &mut *withheld };
        list.add_change(
            dir,
            change,
            '!',
            format!("ours {ours}; {}upstream {step} ({})", if by_flag { "withheld " } else { "" }, why(*reason)),
        );
    }
    for made in effects.made.iter().filter(|_| by_flag || outcome.applied == Applied::DryRun) {
        let change = &made.change;
        let [ours, theirs] = [Side::Ours, Side::Theirs].map(|side| spell(showing, change, side));
        let note = match kind(change) {
            _ if change.subject == Subject::File => String::new(),
            ChangeKind::Added => theirs,
            ChangeKind::Updated => format!("{ours} → {theirs}"),
            ChangeKind::Deleted => format!("was {ours}"),
        };
        if by_flag && made.protected { &mut *protected } else { &mut *eligible }.add_change(
            dir,
            change,
            sign(kind(change)),
            note,
        );
    }
    let headings = ["Withheld", OVERRIDDEN, if by_flag { ELIGIBLE } else { "Changes" }];
    for (list, heading) in
        lists.iter().zip(headings).filter(|(list, heading)| !list.is_empty() || by_flag && *heading != headings[0])
    {
        screen.blank()?;
        list.print(screen, showing, heading)?;
    }
    if !effects.withheld.is_empty() && effects.is_recorded && outcome.applied != Applied::DryRun {
        let dir = showing.repo.typed(dir);
        screen.blank()?;
        screen.line(
            &format!("Settle each with `git unit take {dir} ADDRESS` or `git unit dismiss {dir} ADDRESS`."),
            DIM,
        )?;
    }
    effects.warnings.iter().for_each(|text| messages::warning(text));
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
struct Report<'a> {
    version: u32,
    unit: &'a str,
    summary: &'a str,
    status: &'static str,
    commit: Option<String>,
    upstream: &'a Option<Upstream>,
    likeness: Option<f32>,
    files: &'a [String],
    changes: Vec<Made>,
    withheld: Vec<Withheld>,
    dismissed: Vec<Site>,
    flags: &'a [FlagChange],
    warnings: &'a [String],
}

#[derive(Serialize)]
struct Made {
    #[serde(flatten)]
    site: Site,
    kind: ChangeKind,
    old: Option<Value>,
    new: Option<Value>,
    protected: bool,
}

#[derive(Serialize)]
pub struct Withheld {
    #[serde(flatten)]
    site: Site,
    reason: Reason,
    ours: Option<Value>,
    theirs: Option<Value>,
}

impl Withheld {
    pub fn of(showing: Showing, dir: &str, change: &Change, reason: Reason) -> Withheld {
        Withheld {
            site: Site::of(dir, change),
            reason,
            ours: value(showing, change, Side::Ours),
            theirs: value(showing, change, Side::Theirs),
        }
    }
}

pub fn outcome_json(screen: &mut Screen, outcome: &Outcome, showing: Showing) -> io::Result<()> {
    let (dir, effects) = (&outcome.dir, &outcome.effects);
    let (status, commit) = match outcome.applied {
        Applied::Unchanged => ("unchanged", None),
        Applied::DryRun => ("dry-run", None),
        Applied::Staged => ("staged", None),
        Applied::Committed(commit) => ("committed", Some(commit.to_string())),
    };
    let changes = effects.made.iter().map(|made| {
        let [old, new] = [Side::Ours, Side::Theirs].map(|side| value(showing, &made.change, side));
        Made { site: Site::of(dir, &made.change), kind: kind(&made.change), old, new, protected: made.protected }
    });
    effects.warnings.iter().for_each(|text| messages::warning(text));
    screen.json(&Report {
        version: JSON_VERSION,
        unit: shown(dir),
        summary: &outcome.summary,
        status,
        commit,
        upstream: &effects.upstream,
        likeness: effects.likeness,
        files: &outcome.files,
        changes: changes.collect(),
        withheld: effects.withheld.iter().map(|(change, reason)| Withheld::of(showing, dir, change, *reason)).collect(),
        dismissed: effects.dismissed.iter().map(|change| Site::of(dir, change)).collect(),
        flags: &effects.flags,
        warnings: &effects.warnings,
    })
}
