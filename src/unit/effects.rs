//! What a mutation has changed, withheld and warned of.

use itertools::Itertools;

use super::adoption::Adoption;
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

/// What a command on many units did to one of them.
#[derive(Default)]
pub struct UnitOutcome {
    pub dir: RepoPath,
    pub summary: String,
    pub upstream: Option<Upstream>,
    pub is_changed: bool,
    /// How many changes were made.
    pub made: usize,
    pub withheld: usize,
    /// The error that left it as it was.
    pub failure: Option<Problem>,
}

impl UnitOutcome {
    /// The word for it in JSON.
    pub fn status(&self) -> &'static str {
        match (&self.failure, self.is_changed) {
            (Some(_), _) => "failed",
            (_, true) => "upgraded",
            _ => "unchanged",
        }
    }
}

/// All that a command has to report. Files are named from the directory that it ran on.
#[derive(Default)]
pub struct Effects {
    /// The outcome for each unit. Only a command on many units fills it.
    pub units: Vec<UnitOutcome>,
    /// The pins that were in force.
    pub pins: Pins,
    /// Where the changes came from.
    pub upstream: Option<Upstream>,
    /// The branch that a first merge has named as the upstream.
    pub new_upstream_branch: Option<String>,
    pub made: Vec<MadeChange>,
    pub withheld: Vec<(Change, Reason)>,
    /// The withheld changes are in a record, from which they can be taken later.
    pub is_recorded: bool,
    /// How many of them no record has, because they are a trigger's, a link's or an import's.
    pub unrecorded: usize,
    /// How many changes `local` and `ignore` have kept out. They are not among the withheld ones.
    pub passed_over: usize,
    pub dismissed: Vec<Change>,
    pub flags: Vec<FlagChange>,
    /// How alike an adopted copy and its base are, from 0 to 1.
    pub likeness: Option<f32>,
    pub adoption: Option<Adoption>,
    pub warnings: Vec<String>,
    /// Whether an encrypted file is involved. The commit message then names files, since an address can hold a value.
    pub has_encrypted_files: bool,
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

    /// Adds the decisions of a merge. What it took is eligible.
    pub fn add(&mut self, merged: &Merged) {
        for decision in &merged.decisions {
            match decision.verdict {
                Verdict::Withhold(reason) => self.withheld.push((decision.change.clone(), reason)),
                _ => self.made.push(MadeChange { change: decision.change.clone(), protected: false }),
            }
        }
        let unspliced = |file| format!("{file} is laid out in a way that cannot be spliced, so it counts as one field");
        self.warnings.extend(merged.merged_whole.iter().map(unspliced));
        self.warnings.extend(merged.notes.iter().map(ToString::to_string));
    }

    /// The same effects, in which the changes that were passed over are only counted.
    pub fn without_passed_over(mut self) -> Effects {
        self.passed_over += self.withheld.extract_if(.., |(_, reason)| reason.is_passed_over()).count();
        self
    }

    /// Takes over the effects of a unit that lies at `dir` below this directory.
    pub fn absorb(&mut self, mut other: Effects, dir: &str) {
        let made = other.made.iter_mut().map(|made| &mut made.change);
        for change in made.chain(other.withheld.iter_mut().map(|(change, _)| change)) {
            change.resource_refs = change.resource_refs.each(|resource_ref| resource_ref.within(dir)).into();
        }
        self.pins.add(&other.pins, dir);
        self.made.append(&mut other.made);
        self.withheld.append(&mut other.withheld);
        self.unrecorded += other.unrecorded;
        self.passed_over += other.passed_over;
        self.has_encrypted_files |= other.has_encrypted_files;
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

    /// The message of the mutation's commit. The user's description, if there is one, is its subject.
    pub fn commit_message(&self, summary: &str, description: Option<&str>) -> String {
        let mut paragraphs = Vec::from_iter(description.map(str::to_owned));
        paragraphs.push(printable(summary).into_owned());
        let changed = self.units.iter().filter(|unit| unit.is_changed && unit.summary != summary);
        paragraphs.extend(list_paragraph("Units:", changed.map(|unit| unit.summary.clone()).collect()));
        let withheld = self.withheld.iter().map(|(change, _)| change);
        if self.has_encrypted_files {
            let files = withheld.map(|change| change.resource_ref().file.to_string());
            paragraphs.extend(list_paragraph("Withheld in:", files.unique().collect()));
        } else {
            let addresses = withheld.map(|change| self.unambiguous_address(change));
            paragraphs.extend(list_paragraph("Withheld:", addresses.collect()));
        }
        paragraphs.join("\n\n") + "\n"
    }

    /// Many units have objects of the same name, so in a command on many, the file comes first.
    fn unambiguous_address(&self, change: &Change) -> String {
        let resource_ref = change.resource_ref();
        if self.units.is_empty() || resource_ref.name.is_none() {
            change.masked_address()
        } else {
            format!("{}:{}", resource_ref.file, change.masked_address())
        }
    }
}

/// A heading and the first items under it. It is `None` if there are no items.
fn list_paragraph(heading: &str, items: Vec<String>) -> Option<String> {
    if items.is_empty() {
        return None;
    }
    let mut paragraph = heading.to_owned();
    for item in items.iter().take(LISTED) {
        paragraph += &format!("\n- {}", printable(item));
    }
    if items.len() > LISTED {
        paragraph += &format!("\n- and {} more", items.len() - LISTED);
    }
    Some(paragraph)
}
