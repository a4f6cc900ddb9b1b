//! Writes a file outside a transaction.

use std::io::{self, Write};
use std::path::Path;

/// Leaves either the old file or the new one, which has the permissions of any new file.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut temporary =
        tempfile::Builder::new().make_in(file.parent().unwrap_or(file), |it| std::fs::File::create_new(it))?;
    temporary.write_all(bytes)?;
    Ok(temporary.persist(file).map(drop)?)
}

/// Leaves either the old file or the new one.
pub fn replace_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = file.canonicalize()?;
    let mut temporary = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    temporary.write_all(bytes)?;
    temporary.as_file().set_permissions(file.metadata()?.permissions())?;
    temporary.persist(file)?;
    Ok(())
}
