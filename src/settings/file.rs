//! Finds, reads and parses the file of settings.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use crate::base::FileError;
use crate::git::Repo;

const FILE_NAME: &str = ".unitconfig";

/// The file's bytes, or `None` if the repository has no such file.
pub fn read_in_repo(repo: &Repo) -> Result<Option<Vec<u8>>> {
    if let Some(root) = &repo.root {
        return read_in_dir(root);
    }
    let Some(head) = repo.current_view()?.commit() else { return Ok(None) };
    repo.entry(head, FILE_NAME)?.map(|entry| repo.object(entry.oid)).transpose()
}

/// As [`read_in_repo`]. The root is `GIT_WORK_TREE` if that is set, and else the nearest directory that has a `.git`.
pub fn read_around_current_dir() -> Result<Option<Vec<u8>>> {
    if let Some(root) = std::env::var_os("GIT_WORK_TREE") {
        return read_in_dir(&PathBuf::from(root));
    }
    let current_dir = std::env::current_dir().context("cannot find the current directory")?;
    match current_dir.ancestors().find(|dir| dir.join(".git").exists()) {
        Some(root) => read_in_dir(root),
        None => Ok(None),
    }
}

fn read_in_dir(root: &Path) -> Result<Option<Vec<u8>>> {
    let file = root.join(FILE_NAME);
    match file.symlink_metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        // A link could lead out of the repository, and an error would then quote that file.
        Ok(metadata) if !metadata.is_file() => Err(mistake(1, 1, "it must be a regular file".to_owned())),
        _ => std::fs::read(file).map(Some).with_context(|| format!("cannot read {FILE_NAME}")),
    }
}

/// Parses the file. One that is empty, or has only comments, gives the defaults.
pub fn parse<T: DeserializeOwned + Default>(bytes: &[u8]) -> Result<T> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    match serde_yaml_ng::from_slice::<Option<T>>(bytes) {
        Ok(settings) => Ok(settings.unwrap_or_default()),
        Err(error) => {
            let (line, column) = error.location().map_or((1, 1), |place| (place.line(), place.column()));
            let message = error.to_string().replace(&format!(" at line {line} column {column}"), "");
            Err(mistake(line, column, message))
        }
    }
}

fn mistake(line: usize, column: usize, message: String) -> anyhow::Error {
    let error = FileError { file: FILE_NAME.to_owned(), line, column, message };
    error.with_hint("mend that file, at the repository's root; docs/settings.md says what it may hold")
}
