//! Looks an object up in a pack's `.idx` file of version 2.
//!
//! After its header, the file has four tables: the sorted ids, their checksums, their offsets, and the offsets that
//! are too large for the third table.

use std::cmp::Ordering;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::base::Oid;

/// The signature and the version.
const SIGNATURE: &[u8] = b"\xfftOc\0\0\0\x02";
const HEADER_BYTES: usize = SIGNATURE.len() + 256 * size_of::<u32>();
/// With this bit, an offset is a position in the table of large offsets.
const IS_LARGE: u32 = 1 << 31;

/// An open index. Only its header is in memory, because the index of a large repository has hundreds of megabytes.
pub struct PackIndex {
    file: File,
    /// For each byte, how many ids start with that byte or a lower one.
    counts: Vec<u64>,
}

impl PackIndex {
    /// It is `None` if the file cannot be read or has another version.
    pub fn open(path: &Path) -> Option<PackIndex> {
        let file = File::open(path).ok()?;
        let header: [u8; HEADER_BYTES] = read_at(&file, 0)?;
        let (counts, _) = header.strip_prefix(SIGNATURE)?.as_chunks();
        Some(PackIndex { file, counts: counts.iter().map(|&count| u32::from_be_bytes(count).into()).collect() })
    }

    /// The offset of an object in the pack, if the pack has it.
    pub fn find(&self, oid: Oid) -> Option<u64> {
        let position = self.position_of(oid.as_bytes())?;
        let objects = *self.counts.last()?;
        let offsets_start = HEADER_BYTES as u64 + objects * (oid.as_bytes().len() as u64 + 4);
        let offset = u32::from_be_bytes(read_at(&self.file, offsets_start + 4 * position)?);
        if offset & IS_LARGE == 0 {
            return Some(offset.into());
        }
        let large_offsets_start = offsets_start + 4 * objects;
        read_at(&self.file, large_offsets_start + 8 * u64::from(offset & !IS_LARGE)).map(u64::from_be_bytes)
    }

    /// The position of an id among the sorted ones.
    fn position_of(&self, id: &[u8]) -> Option<u64> {
        let first_byte = usize::from(*id.first()?);
        let mut low = if first_byte == 0 { 0 } else { self.counts[first_byte - 1] };
        let mut high = self.counts[first_byte];
        while low < high {
            let middle = low.midpoint(high);
            // Other tables follow the ids, so there is always enough to read for the longer kind of id.
            let listed: [u8; 32] = read_at(&self.file, HEADER_BYTES as u64 + middle * id.len() as u64)?;
            match listed[..id.len()].cmp(id) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => return Some(middle),
            }
        }
        None
    }
}

fn read_at<const LENGTH: usize>(file: &File, offset: u64) -> Option<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}
