//! What one blame has learnt of the blobs that it has parsed.
//!
//! The search for what a commit has moved looks at all the files that the commit changed. Most of them have been walked
//! already, and unpacking a large one again only to see that it has kept its resources would take longer than the walk.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::Xxh3DefaultBuilder;

use crate::base::Oid;
use crate::format::Format;
use crate::resource::Resource;

/// The summaries of blobs, by the blob and the name of the format in which it was read. All threads share it.
#[derive(Default)]
pub struct KnownBlobs(Mutex<FxHashMap<(Oid, &'static str), BlobSummary>>);

/// The little that is kept of a blob that parses.
#[derive(Clone)]
pub struct BlobSummary {
    /// Its size in bytes.
    pub size: usize,
    pub names: ResourceNames,
}

/// The names of a file's resources, as sorted hashes.
#[derive(Clone, Default, PartialEq)]
pub struct ResourceNames(Arc<[u64]>);

impl KnownBlobs {
    /// The summary of a blob, if it has been parsed in this format.
    pub fn get(&self, blob: Oid, format: &dyn Format) -> Option<BlobSummary> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).get(&(blob, format.name())).cloned()
    }

    /// Remembers the summary of a blob.
    pub fn add(&self, blob: Oid, format: &dyn Format, summary: BlobSummary) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).insert((blob, format.name()), summary);
    }
}

impl ResourceNames {
    /// The names of these resources, which are all those of one file.
    pub fn of(resources: &[Resource]) -> ResourceNames {
        let names = resources.iter().map(|resource| &resource.resource_ref);
        let mut hashes: Vec<_> =
            names.map(|name| Xxh3DefaultBuilder.hash_one((name.identity(), name.ordinal))).collect();
        hashes.sort_unstable();
        ResourceNames(hashes.into())
    }

    /// Whether `other` has each of these names too.
    pub fn are_all_in(&self, other: &ResourceNames) -> bool {
        self.0.iter().all(|name| other.0.binary_search(name).is_ok())
    }
}
