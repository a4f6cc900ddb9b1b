//! Moves what a record says of encrypted files to a record of its own, which goes through their filter.
//!
//! The rest stays in the clear, so that a clone without the key still knows the flags of every other file.

use std::collections::BTreeMap;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::record::{MutationSource, Record, ResourceLog};
use crate::base::FilterName;
use crate::resource::{ResourceRef, Snapshot};

/// The records that take the place of a new one. There are none if it says nothing of an encrypted file.
/// `snapshots` must include all whose resources it may name.
pub fn split_off_encrypted(record: &Record, snapshots: &[&Snapshot]) -> Result<Vec<Record>> {
    let filters = filters_by_resource(snapshots);
    let mut clear = Record { resources: Vec::new(), detail: None, filled: Vec::new(), ..record.clone() };
    let mut encrypted = BTreeMap::<&FilterName, Vec<ResourceLog>>::new();
    for log in &record.resources {
        match filters.get(&log.resource) {
            Some(filter) => encrypted.entry(filter).or_default().push(log.clone()),
            None => clear.resources.push(log.clone()),
        }
    }
    if encrypted.is_empty() {
        return Ok(Vec::new());
    }
    let mut records = vec![clear.seal()?];
    for (filter, resources) in encrypted {
        // Only the clear record says where the next promotion starts, and which base was written.
        let partial = record.source == MutationSource::Merge;
        let part = Record { resources, first: false, base: None, partial, range: None, ..record.clone() };
        records.push(part.seal_with(Some(filter))?);
    }
    Ok(records)
}

/// The filter of each encrypted file and of each resource in one, by the name that a record gives it. Of a locked file,
/// a record knows only the ciphertext.
fn filters_by_resource<'a>(snapshots: &[&'a Snapshot]) -> FxHashMap<String, &'a FilterName> {
    let mut filters = FxHashMap::default();
    for file in snapshots.iter().flat_map(|snapshot| snapshot.files.values()) {
        if let Some(filter) = file.blob.filter.as_ref().filter(|_| file.blob.is_encrypted() && !file.blob.is_locked) {
            filters.insert(ResourceRef::of_file(&file.path).to_string(), filter);
            filters.extend(file.resources.iter().map(|resource| (resource.resource_ref.to_string(), filter)));
        }
    }
    filters
}
