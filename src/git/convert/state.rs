//! What a repository keeps between conversions: its settings, its running processes and its results.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, OnceLock};

use anyhow::Result;
use rustc_hash::FxHashMap;
use tempfile::TempDir;

use super::settings::ConversionSettings;
use crate::base::{Bytes, FilterName};
use crate::git::attribute_cache::CheckAttr;

/// The text of `.gitattributes` files, by their paths. For `None`, Git reads the version in the index.
pub type AttributeFiles = BTreeMap<String, Option<Bytes>>;

/// Nothing here is filled in before some file may need a conversion.
#[derive(Default)]
pub struct ConversionState {
    pub(super) settings: OnceLock<ConversionSettings>,
    /// One for each version of the attributes that was asked about lately.
    pub(super) lookups: Mutex<Vec<AttributeLookup>>,
    pub(super) smudged: Mutex<FxHashMap<SmudgeKey, Option<Bytes>>>,
    /// Whether this process has written a file with a filter, which the work tree may not have had before.
    pub(super) has_written_filter: AtomicBool,
    /// Whether some version that was read from history was locked.
    pub(super) has_read_locked_version: AtomicBool,
}

/// A filter, a path, and the hash of the stored bytes.
pub type SmudgeKey = (FilterName, String, u128);

/// A running `git check-attr`, in a temporary work tree that holds nothing but `.gitattributes` files.
pub struct AttributeLookup {
    pub process: CheckAttr,
    pub work_tree: TempDir,
    /// The files that Git may have read already, and which therefore cannot change.
    pub files: AttributeFiles,
}

impl AttributeLookup {
    /// Whether it can answer for paths to which these files apply.
    pub fn agrees_with(&self, files: &AttributeFiles) -> bool {
        files.iter().all(|(path, text)| self.files.get(path).is_none_or(|known| known == text))
    }

    /// Puts those of the files that it lacks into its work tree.
    pub fn add(&mut self, files: AttributeFiles) -> Result<()> {
        for (path, text) in files {
            if let (false, Some(text)) = (self.files.contains_key(&path), &text) {
                write_below(self.work_tree.path(), &path, text)?;
            }
            self.files.insert(path, text);
        }
        Ok(())
    }
}

/// Whether a path stays below the directory that it starts from. An upstream's tree can hold any name.
pub fn is_safe_path(path: &str) -> bool {
    path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.eq_ignore_ascii_case(".git"))
}

/// Writes a file in a temporary directory, with the directories that lead to it.
pub fn write_below(dir: &Path, path: &str, bytes: &[u8]) -> Result<()> {
    anyhow::ensure!(is_safe_path(path), "`{path}` is a name that Git forbids");
    let file = dir.join(path);
    std::fs::create_dir_all(file.parent().unwrap_or(dir))?;
    Ok(std::fs::write(file, bytes)?)
}
