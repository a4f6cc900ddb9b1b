//! Applies a delta to a blob without copying the blob's bytes.

use std::ops::Range;

use super::entry::{read_byte, read_size};

/// An instruction with this bit copies from the base. Any other says how many of the bytes after it to insert.
const COPIES: u8 = 0x80;
/// What a length of zero means in an instruction that copies.
const DEFAULT_COPY_LENGTH: usize = 0x10000;

/// A blob is fragmented if it has more than a few pieces, and they are short on average.
const FEW_PIECES: usize = 8;
const SHORT_PIECE_BYTES: usize = 512;

/// A blob, as the pieces of a *store* that it consists of. The store holds the whole blobs and the deltas that were read.
#[derive(Default)]
pub struct PiecedBlob {
    pieces: Vec<Piece>,
}

/// Bytes that follow each other both in the blob and in the store.
struct Piece {
    in_store: Range<usize>,
    /// The offset in the blob at which it ends.
    end: usize,
}

impl PiecedBlob {
    /// The blob that the store has in one piece.
    pub fn whole(in_store: Range<usize>) -> PiecedBlob {
        let mut blob = PiecedBlob::default();
        blob.push(in_store);
        blob
    }

    /// The number of the blob's bytes.
    pub fn size(&self) -> usize {
        self.pieces.last().map_or(0, |piece| piece.end)
    }

    /// How many bytes it takes apart from the store.
    pub fn memory(&self) -> usize {
        size_of::<PiecedBlob>() + self.pieces.capacity() * size_of::<Piece>()
    }

    /// Copies the blob's bytes out of the store.
    pub fn bytes(&self, store: &[u8]) -> Vec<u8> {
        // A parser may add a line end.
        let mut bytes = Vec::with_capacity(self.size() + 2);
        for piece in &self.pieces {
            bytes.extend_from_slice(&store[piece.in_store.clone()]);
        }
        bytes
    }

    /// Whether its pieces are so short that to copy it once is faster than to go through them for each later version.
    pub fn is_fragmented(&self) -> bool {
        self.pieces.len() > FEW_PIECES + self.size() / SHORT_PIECE_BYTES
    }

    /// The same blob in one piece, which is appended to the store.
    pub fn in_one_piece(&self, store: &mut Vec<u8>) -> PiecedBlob {
        let start = store.len();
        for piece in &self.pieces {
            store.extend_from_within(piece.in_store.clone());
        }
        PiecedBlob::whole(start..store.len())
    }

    /// What the delta at a range of the store makes of this blob. It is `None` if the delta is damaged, or if the
    /// result would take more than `most_memory`.
    pub fn with_delta(&self, store: &[u8], delta: Range<usize>, most_memory: usize) -> Option<PiecedBlob> {
        let mut rest = &store[delta.clone()];
        let (base_size, result_size) = (read_size(&mut rest)?, read_size(&mut rest)?);
        if base_size != self.size() {
            return None;
        }
        let mut result = PiecedBlob::default();
        while let Some(instruction) = read_byte(&mut rest) {
            if instruction & COPIES != 0 {
                let start = read_operand(&mut rest, instruction, 4)?;
                let length = read_operand(&mut rest, instruction >> 4, 3)?;
                let end = start.checked_add(if length == 0 { DEFAULT_COPY_LENGTH } else { length })?;
                self.copy_to(&mut result, start..end)?;
            } else if instruction != 0 {
                let (start, length) = (delta.end - rest.len(), usize::from(instruction));
                rest = rest.get(length..)?;
                result.push(start..start + length);
            } else {
                return None;
            }
            if result.size() > result_size || result.memory() > most_memory {
                return None;
            }
        }
        (result.size() == result_size).then_some(result)
    }

    /// Appends a range of this blob to another. It is `None` if the range reaches beyond the end.
    fn copy_to(&self, other: &mut PiecedBlob, mut range: Range<usize>) -> Option<()> {
        let mut pieces = self.pieces[self.pieces.partition_point(|piece| piece.end <= range.start)..].iter();
        while !range.is_empty() {
            let piece = pieces.next()?;
            let start_in_store = piece.in_store.end - (piece.end - range.start);
            let length = piece.end.min(range.end) - range.start;
            other.push(start_in_store..start_in_store + length);
            range.start += length;
        }
        Some(())
    }

    fn push(&mut self, in_store: Range<usize>) {
        let end = self.size() + in_store.len();
        match self.pieces.last_mut() {
            Some(last) if last.in_store.end == in_store.start => (last.in_store.end, last.end) = (in_store.end, end),
            _ => self.pieces.push(Piece { in_store, end }),
        }
    }
}

/// Reads a number of up to `width` bytes, the lowest first. The bits of `present` say which of them are not left out.
fn read_operand(input: &mut &[u8], present: u8, width: usize) -> Option<usize> {
    let mut number = 0;
    for position in 0..width {
        if present & (1 << position) != 0 {
            number |= usize::from(read_byte(input)?) << (8 * position);
        }
    }
    Some(number)
}
