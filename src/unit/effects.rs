//! What a mutation has changed, withheld and warned of.

use super::pins::{Pin, Pins};
use super::unitfile::Upstream;
use crate::base::{Problem, RepoPath};
use crate::merge::{self, Change, Merged, Reason, Verdict};
use crate::resource::{Snapshot, printable};

/// A change that was made, and the flag that it has.
pub struct MadeChange {
    pub change: Change,
    pub protected: bool,
}

/// A pin or a flag that was set or lifted.
#[derive(serde::Serialize)]
pub struct FlagChange {
    pub address: String,
    pub protected: bool,
}

/// One unit's share of a command on many.
#[derive(Default)]
pub struct UnitOutcome {
    pub dir: RepoPath,
    pub summary: String,
    pub upstream: Option<Upstream>,
    pub is_changed: bool,
    pub made: usize,
    pub withheld: usize,
    /// Why it stays as it was.
    pub failure: Option<Problem>,
}

impl UnitOutcome {
    pub fn status(&self) -> &'static str {
        match (&self.failure, self.is_changed) {
            (Some(_), _) => "failed",
            (_, true) => "upgraded",
            _ => "unchanged",
        }
    }
}

#[derive(Default)]
pub struct Effects {
    /// Only for a command on many units.
    pub units: Vec<UnitOutcome>,
    /// The pins that were in force.
    pub pins: Pins,
    pub upstream: Option<Upstream>,
    pub made: Vec<MadeChange>,
    pub withheld: Vec<(Change, Reason)>,
    /// The withheld changes are in a record, from which they can be taken later.
    pub is_recorded: bool,
    /// How many of them no record has, because they are a trigger's, a link's or an import's.
    pub unrecorded: usize,
    pub dismissed: Vec<Change>,
    pub flags: Vec<FlagChange>,
    /// How alike an adopted copy and its base are, from 0 to 1.
    pub likeness: Option<f32>,
    pub warnings: Vec<String>,
}

/// How many units and withheld changes a commit message lists.
const LISTED: usize = 50;

impl Effects {
    /// The differences between two states, as changes that were made.
    pub fn between(old: &Snapshot, new: &Snapshot, is_protected: impl Fn(&Change) -> bool) -> Effects {
        let changes = merge::differences(old, new).into_iter();
        let made = changes.map(|change| MadeChange { protected: is_protected(&change), change });
        Effects { made: made.collect(), ..Effects::default() }
    }

    pub fn add(&mut self, merged: &Merged) {
        for decision in &merged.decisions {
            match decision.verdict {
                Verdict::Withhold(reason) => self.withheld.push((decision.change.clone(), reason)),
                _ => self.made.push(MadeChange { change: decision.change.clone(), protected: false }),
            }
        }
        let unspliced = |file| format!("{file} is laid out in a way that cannot be spliced, so it counts as one field");
        self.warnings.extend(merged.unspliced.iter().map(unspliced));
    }

    /// Takes over the changes of a unit that is at `dir` from here.
    pub fn absorb(&mut self, mut other: Effects, dir: &str) {
        let changes =
            other.made.iter_mut().map(|it| &mut it.change).chain(other.withheld.iter_mut().map(|it| &mut it.0));
        changes.for_each(|change| {
            change.resource_refs = change.resource_refs.each(|resource_ref| resource_ref.within(dir)).into()
        });
        self.pins.add(&other.pins, dir);
        self.made.append(&mut other.made);
        self.withheld.append(&mut other.withheld);
        self.unrecorded += other.unrecorded;
        self.warnings.append(&mut other.warnings);
    }

    /// Whether `take` and `dismiss` know any of the withheld changes.
    pub fn can_settle(&self) -> bool {
        self.is_recorded && self.withheld.len() > self.unrecorded
    }

    /// The pin that kept a change out, if there is one.
    pub fn pin_on(&self, change: &Change) -> Option<&Pin> {
        self.pins.on_change(change)
    }

    /// The user's description, if there is one, leads.
    pub fn commit_message(&self, summary: &str, description: Option<&str>) -> String {
        let mut paragraphs = Vec::from_iter(description.map(str::to_owned));
        paragraphs.push(printable(summary).into_owned());
        let units = self.units.iter().filter(|it| it.is_changed && it.summary != summary);
        let place = |change: &Change| match change.resource_ref() {
            resource_ref if self.units.is_empty() || resource_ref.name.is_none() => change.address(),
            resource_ref => format!("{}:{}", resource_ref.file, change.address()),
        };
        let lists: [(_, Vec<_>); 2] = [
            ("Units:", units.map(|it| it.summary.clone()).collect()),
            ("Withheld:", self.withheld.iter().map(|(change, _)| place(change)).collect()),
        ];
        for (heading, items) in lists.iter().filter(|(_, items)| !items.is_empty()) {
            let more = (items.len() > LISTED).then(|| format!("and {} more", items.len() - LISTED));
            let lines: String =
                items.iter().take(LISTED).chain(&more).map(|it| format!("\n- {}", printable(it))).collect();
            paragraphs.push(format!("{heading}{lines}"));
        }
        paragraphs.join("\n\n") + "\n"
    }
}
