//! Limits on what we read, which bound the time and memory that one file can take.

/// The size of the largest file that is read.
pub const MAX_FILE_BYTES: usize = 64 << 20;
/// How deep maps and lists may nest, through aliases too.
pub const MAX_DEPTH: usize = 200;
/// How many fields aliases may add to a file.
pub const MAX_ALIASED_FIELDS: usize = 500_000;
