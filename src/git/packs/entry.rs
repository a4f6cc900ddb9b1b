//! Reads one entry of a `.pack` file: a header, and the compressed bytes of a blob or of a delta.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::os::unix::fs::FileExt;

use flate2::bufread::ZlibDecoder;

use super::Pack;
use crate::base::Oid;

// The types of entry that can lead to a blob.
const BLOB: u8 = 3;
const DELTA_BY_OFFSET: u8 = 6;
const DELTA_BY_ID: u8 = 7;

/// In a number of several bytes, each byte but the last has this bit. The other seven are the digits.
const HAS_MORE: u8 = 0x80;

/// A whole blob, or a delta.
pub struct PackEntry {
    pub bytes: Vec<u8>,
    /// For a delta, the offset in the same pack of the entry that it applies to.
    pub base_offset: Option<u64>,
}

/// Reads a file from an offset on. Several threads can do so at once.
struct FileFrom<'a> {
    file: &'a File,
    offset: u64,
}

impl Read for FileFrom<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.file.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl Pack {
    /// The entry at an offset. It is `None` if it has more than `most_bytes`, is damaged, or is of another type.
    pub(super) fn read_entry(&self, offset: u64, most_bytes: usize) -> Option<PackEntry> {
        let mut input = BufReader::with_capacity(2048, FileFrom { file: &self.data, offset });
        // The first byte has the type, and the lowest four bits of the size.
        let first = read_byte(&mut input)?;
        let higher_bits = if first & HAS_MORE == 0 { 0 } else { read_size(&mut input)? };
        let size = higher_bits.checked_mul(16)? + usize::from(first & 0x0f);
        if size > most_bytes {
            return None;
        }
        let base_offset = match (first >> 4) & 0b111 {
            BLOB => None,
            DELTA_BY_OFFSET => Some(offset.checked_sub(read_distance(&mut input)?)?),
            DELTA_BY_ID => {
                let mut id = vec![0; self.id_length];
                input.read_exact(&mut id).ok()?;
                Some(self.index.find(Oid::from_bytes(&id)?)?)
            }
            _ => return None,
        };
        // A parser may add a line end.
        let mut bytes = Vec::with_capacity(size + 2);
        // Asking for one byte more makes the decoder reach the checksum at the end.
        ZlibDecoder::new(input).take(size as u64 + 1).read_to_end(&mut bytes).ok()?;
        (bytes.len() == size).then_some(PackEntry { bytes, base_offset })
    }
}

/// Reads one byte, unless the input has ended.
pub fn read_byte(input: &mut impl Read) -> Option<u8> {
    let mut byte = [0];
    input.read_exact(&mut byte).ok()?;
    Some(byte[0])
}

/// Reads a number in the "size encoding", which has the lowest digit first. It is `None` from 256 MiB on.
pub fn read_size(input: &mut impl Read) -> Option<usize> {
    let mut size = 0;
    for shift in [0, 7, 14, 21] {
        let byte = read_byte(input)?;
        size |= usize::from(byte & !HAS_MORE) << shift;
        if byte & HAS_MORE == 0 {
            return Some(size);
        }
    }
    None
}

/// Reads a number in the "offset encoding", which has the highest digit first, and adds one for each further digit.
fn read_distance(input: &mut impl Read) -> Option<u64> {
    let mut distance = 0u64;
    loop {
        let byte = read_byte(input)?;
        distance += u64::from(byte & !HAS_MORE);
        if byte & HAS_MORE == 0 {
            return Some(distance);
        }
        distance = distance.checked_add(1)?.checked_mul(128)?;
    }
}
