//! Writes a file outside a transaction.

use std::io::{self, Write};
use std::path::Path;

/// Creates or overwrites a file, which gets the permissions of any new file. A crash leaves the old file or the new
/// one.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut temporary =
        tempfile::Builder::new().make_in(file.parent().unwrap_or(file), |path| std::fs::File::create_new(path))?;
    temporary.write_all(bytes)?;
    Ok(temporary.persist(file).map(drop)?)
}

/// Overwrites a file that exists, through any symlink, and keeps its permissions. A crash leaves the old file or the
/// new one.
pub fn replace_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = file.canonicalize()?;
    let mut temporary = tempfile::NamedTempFile::new_in(file.parent().unwrap_or(&file))?;
    temporary.write_all(bytes)?;
    temporary.as_file().set_permissions(file.metadata()?.permissions())?;
    temporary.persist(file)?;
    Ok(())
}
