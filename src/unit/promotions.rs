//! What a unit's records say of its promotions: which are the last ones, and which changes each has offered.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::record::{MutationSource, Record};
use super::unitfile::Upstream;
use crate::base::short_hash;
use crate::merge::{self, Change, Policy, Verdict};
use crate::resource::{ResourceRef, Snapshot};
use crate::tree::{Sides, Value};

/// The promotions from one source, from the oldest to the newest.
pub fn promotions(records: &[Record], is_source: impl Fn(&Upstream) -> bool) -> Vec<&Record> {
    // The record of a `take` is partial, and has no range.
    let is_promotion =
        |record: &Record| record.source == MutationSource::Merge && (record.range.is_some() || !record.partial);
    records.iter().filter(|record| is_promotion(record) && record.upstream.as_ref().is_some_and(&is_source)).collect()
}

/// The promotions from one source that no other one follows. There are several after a partial one, and after a merge
/// of two branches that each made one. A promotion that has no `range` follows all those before it.
pub fn last_promotions(records: &[Record], is_source: impl Fn(&Upstream) -> bool) -> Vec<&Record> {
    let followed: FxHashSet<_> = records.iter().flat_map(|record| &record.follows).collect();
    let mut last = promotions(records, is_source);
    last.drain(..last.iter().rposition(|record| record.range.is_none()).unwrap_or(0));
    last.retain(|record| !followed.contains(&record.name));
    last
}

/// Changes, each known by a digest of its place and its new value.
#[derive(Default)]
pub struct OfferedChanges(FxHashSet<String>);

impl OfferedChanges {
    /// The changes from `old` to `new`.
    pub fn between(old: &Snapshot, new: &Snapshot) -> OfferedChanges {
        OfferedChanges::of(merge::differences(old, new))
    }

    /// As [`Self::between`], but without the changes to encrypted files, since a record in the clear is to list them.
    pub fn in_the_clear(old: &Snapshot, new: &Snapshot, ours: &Snapshot) -> OfferedChanges {
        let is_encrypted = |name: &ResourceRef| {
            [old, new, ours].iter().filter_map(|side| side.files.get(&name.file)).any(|file| file.blob.is_encrypted())
        };
        let mut changes = merge::differences(old, new);
        changes.retain(|change| !change.resource_refs.iter().flatten().any(is_encrypted));
        OfferedChanges::of(changes)
    }

    fn of(changes: Vec<Change>) -> OfferedChanges {
        OfferedChanges(changes.iter().map(|change| digest(change, &change.resource_ref())).collect())
    }

    /// Reads what [`Self::write`] gave.
    pub fn read(text: &str) -> OfferedChanges {
        OfferedChanges(text.split_whitespace().map(str::to_owned).collect())
    }

    /// The digests as a record has them.
    pub fn write(&self) -> String {
        self.0.iter().sorted().join(" ")
    }

    /// `old`, with those of these changes that `new` has.
    pub fn apply(&self, old: &Snapshot, new: &Snapshot) -> Snapshot {
        merge::merge(Sides::new(old, old, new), self).snapshot
    }

    /// Whether `new` has any of these changes, and `old` lacks it.
    pub fn has_any_between(&self, old: &Snapshot, new: &Snapshot) -> bool {
        !merge::decide(Sides::new(old, old, new), self).is_empty()
    }
}

impl Policy for OfferedChanges {
    fn decide(&self, change: &Change) -> Verdict {
        let is_offered = change.resource_refs.iter().flatten().any(|name| self.0.contains(&digest(change, name)));
        if is_offered && change.obstacle.is_none() { Verdict::Take } else { Verdict::Ignore }
    }

    fn takes_layout(&self) -> bool {
        false
    }
}

fn digest(change: &Change, name: &ResourceRef) -> String {
    let value = change.values.theirs.as_ref().map(Value::fingerprint).unwrap_or_default();
    short_hash([&*name.to_string(), &*change.field_path.current_storage_path().to_string(), &*value])
}
