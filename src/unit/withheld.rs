//! Withheld changes: recording them, finding them again in today's files, and taking them later.
//!
//! The base is always upstream's files as they are, so a withheld change is a difference between the content and the
//! base that a record points at. Merging the content with the base, the content being its own ancestor, meets each
//! such difference once; [`RetryPolicy`] is the policy for that merge.

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Record, UnitProvenance, Upstream, WithheldEntry};
use crate::base::{ContentDigest, ResourceId, short_hash};
use crate::merge::{self, Change, Decision, Merged, Policy, Reason, Subject, Verdict};
use crate::resource::{Snapshot, brief};
use crate::tree::{Side, Sides, Value};

/// A withheld change, and the resource that it is to.
#[derive(Clone)]
pub struct WithheldChange {
    pub resource: String,
    pub id: ResourceId,
    pub withheld: WithheldEntry,
}

/// How much of a value a record quotes.
const QUOTED: usize = 100;

pub fn quote(value: &Value) -> String {
    let text = brief(value);
    if text.chars().count() > QUOTED { text.chars().take(QUOTED).chain(['…']).collect() } else { text }
}

fn remarks_digest(remarks: &str) -> Option<ContentDigest> {
    (!remarks.is_empty()).then(|| ContentDigest::of(remarks))
}

/// The digests of the lines that set ours and theirs apart.
fn line_digests(change: &Change) -> impl Iterator<Item = String> {
    let lines = |side: Side| change.values[side].iter().flat_map(|text| text.text().unwrap_or("").split('\n'));
    let own = move |side: Side, other: Side| {
        let others: FxHashSet<&str> = lines(other).collect();
        lines(side).filter(move |line| !others.contains(line))
    };
    own(Side::Theirs, Side::Ours)
        .interleave(own(Side::Ours, Side::Theirs))
        .map(|line| short_hash([line])[..8].to_owned())
}

impl WithheldChange {
    pub fn new(change: &Change, reason: Reason, id: &ResourceId, upstream: Option<Upstream>) -> WithheldChange {
        // A file goes by their name for it, which only a merge can change.
        let file =
            change.resource_refs.theirs.clone().filter(|_| matches!(change.subject, Subject::Lines | Subject::File));
        let (path, resource) = (change.field_path.current(), file.unwrap_or_else(|| change.resource_ref()).to_string());
        let to = change.values.theirs.as_ref().map(Value::fingerprint).unwrap_or_default();
        let withheld = WithheldEntry {
            key: short_hash([if id.is_empty() { &*resource } else { id }, &path.to_string(), &to]),
            path,
            subject: change.subject,
            reason,
            from: change.masked(Side::Base).as_ref().map(quote),
            to: change.masked(Side::Theirs).as_ref().map(quote),
            was: change.values.base.as_ref().map(Value::fingerprint),
            remarks: remarks_digest(&change.remarks.base),
            lines: (change.subject == Subject::Lines).then(|| line_digests(change).take(16).join(" ")),
            upstream,
        };
        WithheldChange { resource, id: id.clone(), withheld }
    }

    /// Its resource's id, or the name of a file that has no resources.
    pub fn name(&self) -> &str {
        if self.id.is_empty() { &self.resource } else { &self.id }
    }

    /// Those that no record has settled or taken over.
    pub fn listed(records: &[Record]) -> Vec<WithheldChange> {
        let superseded: FxHashSet<_> = records.iter().flat_map(|record| &record.supersedes).collect();
        let mut all = Vec::new();
        for record in records.iter().rev().filter(|record| !superseded.contains(&record.name)) {
            // A change that was settled, and withheld anew by a later upgrade, is pending again.
            let may_settle = |other: &&Record| !record.supersedes.contains(&other.name);
            let settled: FxHashSet<&String> =
                records.iter().filter(may_settle).flat_map(|other| &other.settles).collect();
            for log in &record.resources {
                let open = log.withheld.iter().filter(|withheld| !settled.contains(&withheld.key));
                all.extend(open.map(|withheld| WithheldChange {
                    resource: log.resource.clone(),
                    id: log.id.clone(),
                    withheld: withheld.clone(),
                }));
            }
        }
        all.into_iter().unique_by(|withheld_change| withheld_change.withheld.key.clone()).collect()
    }

    /// Whether a difference in its resource is this change, or a part of it.
    fn is(&self, change: &Change) -> bool {
        let WithheldEntry { path, subject, lines, .. } = &self.withheld;
        let is_here = change.field_path.follows(path);
        match (subject, change.subject) {
            (Subject::Value, Subject::Value) => is_here,
            (Subject::Value, Subject::Order) => is_here && change.field_path.depth() >= path.0.len(),
            (Subject::Lines, Subject::Lines) => lines
                .as_ref()
                .is_some_and(|lines| lines.is_empty() || line_digests(change).any(|it| lines.contains(&it))),
            // Once a file parses again or no longer does, its differences come in other pieces.
            (Subject::File, _) | (_, Subject::File) => true,
            _ => *subject == change.subject && is_here && change.field_path.depth() == path.0.len(),
        }
    }

    /// Whether taking the difference could undo an edit by way of an alias, which no flag would show.
    pub fn is_behind_alias(&self, change: &Change) -> bool {
        let is_part = change.field_path.depth() > self.withheld.path.0.len();
        self.withheld.reason == Reason::Anchor && (is_part || change.remarks.ours.lines().any(|it| it.starts_with('*')))
    }

    /// The difference as the change that it once was: contested if ours is not what the old base had.
    pub fn revive(&self, change: &Change) -> Change {
        // What was withheld whole may now be matched with something else of theirs. The flags of its parts have no say.
        let is_part = matches!(self.withheld.reason, Reason::Override | Reason::Exclusive)
            && change.field_path.depth() > self.withheld.path.0.len();
        let contested = is_part || change.values.ours.as_ref().map(Value::fingerprint) != self.withheld.was;
        let has_own_remarks =
            remarks_digest(&change.remarks.ours).is_some_and(|own| Some(own) != self.withheld.remarks);
        let loses_text = has_own_remarks
            || contested && (change.subject != Subject::Value || change.has_text_outside_fields || is_part);
        Change { contested, loses_text, ..change.clone() }
    }
}

/// Asks `decide` about each difference that is a pending change, and ignores the others.
pub struct RetryPolicy<'a> {
    changes: &'a [WithheldChange],
    /// Positions in `changes`, by each name under which the resource may turn up.
    by_name: FxHashMap<String, Vec<usize>>,
    provenance: &'a UnitProvenance,
    decide: &'a (dyn Fn(&WithheldChange, &Change) -> Verdict + Sync),
}

impl<'a> RetryPolicy<'a> {
    pub fn new(
        changes: &'a [WithheldChange],
        provenance: &'a UnitProvenance,
        decide: &'a (dyn Fn(&WithheldChange, &Change) -> Verdict + Sync),
    ) -> Self {
        let by_name = changes
            .iter()
            .enumerate()
            .flat_map(|(at, it)| [it.name(), &it.resource].into_iter().dedup().map(move |name| (name.to_owned(), at)))
            .into_group_map()
            .into_iter()
            .collect();

        RetryPolicy { changes, by_name, provenance, decide }
    }

    pub fn withheld_at(&self, change: &Change) -> Option<&'a WithheldChange> {
        let resource_ref = change.resource_ref();
        let id = self
            .provenance
            .resource_provenance(&resource_ref)
            .map(|resource_provenance| resource_provenance.lineage.id.clone());
        let files = change.resource_refs.iter().flatten().map(|it| it.file.to_string());
        let names = id.iter().map(ResourceId::to_string).chain([resource_ref.to_string()]).chain(files);
        let positions = names.filter_map(|name| self.by_name.get(&name)).flatten();
        // Overlays share names, so a name counts only where there is no id to go by.
        let is_its = |withheld_change: &&WithheldChange| {
            withheld_change.id.is_empty() || id.as_ref().is_none_or(|id| *id == withheld_change.id)
        };
        positions.map(|&at| &self.changes[at]).filter(is_its).find(|withheld_change| withheld_change.is(change))
    }

    /// What [`Self::run`] would decide. No file is written.
    pub fn decisions(&self, content: &Snapshot, theirs: &Snapshot) -> Vec<Decision> {
        merge::decide(Sides::new(content, content, theirs), self)
    }

    pub fn run(&self, content: &Snapshot, theirs: &Snapshot) -> Merged {
        merge::merge(Sides::new(content, content, theirs), self)
    }
}

impl Policy for RetryPolicy<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        match (self.withheld_at(change).map(|withheld_change| (self.decide)(withheld_change, change)), change.obstacle)
        {
            (Some(Verdict::Take | Verdict::Split), Some(obstacle)) => Verdict::Withhold(obstacle),
            (verdict, _) => verdict.unwrap_or(Verdict::Ignore),
        }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

/// The withheld changes that came from one place.
pub struct WithheldGroup {
    /// None for the unit's base.
    pub from: Option<Upstream>,
    pub theirs: Snapshot,
    pub changes: Vec<WithheldChange>,
}
