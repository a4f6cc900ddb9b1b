//! Follows a blob's deltas back to a whole blob, and remembers every version on the way.

use rustc_hash::FxHashMap;

use super::delta::PiecedBlob;
use super::entry::PackEntry;
use super::{Pack, PackOffset};

/// How many bytes a reader may gather before it forgets everything, on top of those that its first blob took.
const MOST_GATHERED_BYTES: usize = 10 << 20;
/// A blob that would make it hold more than this is left to Git.
const MOST_HELD_BYTES: usize = 48 << 20;
/// Git makes no longer chain of deltas, so a longer one is a circle in a damaged pack.
const MOST_DELTAS: usize = 4095;

/// Reads blobs, for one thread at a time.
#[derive(Default)]
pub struct PackReader {
    /// The bytes of the whole blobs and of the deltas that it has read.
    store: Vec<u8>,
    blobs: FxHashMap<PackOffset, PiecedBlob>,
    /// How many bytes `blobs` takes.
    memory_of_blobs: usize,
    /// How many bytes it held after its first blob. They do not count toward [`MOST_GATHERED_BYTES`], since a long chain
    /// of deltas would otherwise be forgotten and read again for each version.
    bytes_for_first_blob: usize,
}

impl PackReader {
    /// The bytes of a blob. It is `None` if they are damaged, or more than `most_bytes`.
    pub(super) fn read(&mut self, packs: &[Pack], blob: PackOffset, most_bytes: usize) -> Option<Vec<u8>> {
        if !self.blobs.contains_key(&blob) {
            let pack = &packs[blob.pack];
            let entry = pack.read_entry(blob.offset, most_bytes.min(MOST_HELD_BYTES))?;
            // A whole blob is kept only once a delta needs it.
            if entry.base_offset.is_none() {
                return Some(entry.bytes);
            }
            if self.held_bytes() > self.bytes_for_first_blob + MOST_GATHERED_BYTES {
                self.forget();
            }
            let is_first_blob = self.blobs.is_empty();
            if self.load(pack, blob, entry).is_none() {
                self.forget();
                return None;
            }
            if is_first_blob {
                self.bytes_for_first_blob = self.held_bytes();
            }
        }
        let pieced = &self.blobs[&blob];
        (pieced.size() <= most_bytes).then(|| pieced.bytes(&self.store))
    }

    /// Adds a blob to `blobs`, with those that it is made from. `entry` is the blob's own.
    fn load(&mut self, pack: &Pack, blob: PackOffset, mut entry: PackEntry) -> Option<()> {
        // These are the entries from the blob's own back to a known one, each with the range of its delta in the store.
        let mut deltas = Vec::new();
        let mut base = blob;
        // Room that is never used costs nothing, while a store that grows is copied.
        self.store.reserve((2 * MOST_GATHERED_BYTES).saturating_sub(self.store.len()));
        loop {
            let in_store = self.store.len()..self.store.len() + entry.bytes.len();
            self.store.append(&mut entry.bytes);
            let Some(base_offset) = entry.base_offset else {
                self.add(base, PiecedBlob::whole(in_store));
                break;
            };
            deltas.push((base, in_store));
            base.offset = base_offset;
            if self.blobs.contains_key(&base) {
                break;
            }
            if deltas.len() > MOST_DELTAS {
                return None;
            }
            entry = pack.read_entry(base_offset, self.free_bytes())?;
        }
        for (result, delta) in deltas.into_iter().rev() {
            let mut pieced = self.blobs[&base].with_delta(&self.store, delta, self.free_bytes())?;
            if pieced.is_fragmented() && pieced.size() <= self.free_bytes() {
                pieced = pieced.in_one_piece(&mut self.store);
            }
            self.add(result, pieced);
            base = result;
        }
        Some(())
    }

    fn add(&mut self, offset: PackOffset, blob: PiecedBlob) {
        self.memory_of_blobs += blob.memory();
        self.blobs.insert(offset, blob);
    }

    fn forget(&mut self) {
        self.store.clear();
        self.blobs.clear();
        (self.memory_of_blobs, self.bytes_for_first_blob) = (0, 0);
    }

    fn held_bytes(&self) -> usize {
        self.store.len() + self.memory_of_blobs
    }

    fn free_bytes(&self) -> usize {
        MOST_HELD_BYTES.saturating_sub(self.held_bytes())
    }
}
