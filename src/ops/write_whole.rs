//! Writes a file outside a transaction.

use std::io::{self, Write};
use std::path::Path;

/// Leaves either the old file or the new one, which has the permissions of any new file.
pub fn write_whole(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft =
        tempfile::Builder::new().make_in(file.parent().unwrap_or(file), |it| std::fs::File::create_new(it))?;
    draft.write_all(bytes)?;
    Ok(draft.persist(file).map(drop)?)
}
