//! Looks an object up in a pack's `.idx` file of version 2.
//!
//! After its header, the file has four tables: the sorted ids, their checksums, their offsets, and the offsets that
//! are too large for the third table.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use crate::base::Oid;

/// The signature and the version.
const SIGNATURE: &[u8] = b"\xfftOc\0\0\0\x02";
const HEADER_BYTES: usize = SIGNATURE.len() + 256 * size_of::<u32>();
/// With this bit, an offset is a position in the table of large offsets.
const IS_LARGE: u32 = 1 << 31;
/// To read so many ids takes about as long as to read one.
const IDS_READ_AT_ONCE: u64 = 128;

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
        while high.checked_sub(low)? > IDS_READ_AT_ONCE {
            let middle = low.midpoint(high);
            if *self.read_ids(middle..middle + 1, id.len())? <= *id {
                low = middle;
            } else {
                high = middle;
            }
        }
        let position_from_low = self.read_ids(low..high, id.len())?.chunks_exact(id.len()).position(|own| own == id)?;
        Some(low + position_from_low as u64)
    }

    /// The bytes of the ids at these positions.
    fn read_ids(&self, positions: Range<u64>, id_length: usize) -> Option<Vec<u8>> {
        let mut ids = vec![0; (positions.end - positions.start) as usize * id_length];
        self.file.read_exact_at(&mut ids, HEADER_BYTES as u64 + positions.start * id_length as u64).ok()?;
        Some(ids)
    }
}

fn read_at<const LENGTH: usize>(file: &File, offset: u64) -> Option<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    file.read_exact_at(&mut bytes, offset).ok()?;
    Some(bytes)
}
