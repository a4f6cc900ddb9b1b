//! Reads the words with which Git runs an external diff, once for each path:
//!
//! ```text
//! PATH OLD-FILE OLD-ID OLD-MODE NEW-FILE NEW-ID NEW-MODE [NEW-PATH [HEADER]]
//! ```
//!
//! A side that lacks the file has `/dev/null . .`, and an unmerged path comes alone.

use std::ffi::{OsStr, OsString};
use std::fs::File;

use anyhow::{Context, Result, bail};

use super::diff_inputs::read_up_to_limit;
use crate::base::{Blob, FileMode, Oid};
use crate::commands::FileSide;
use crate::format::FormatRegistry;
use crate::git::Repo;

/// The hidden flag that takes Git's words.
pub const FLAG: &str = "from-git";
const ABSENT: &str = ".";

/// Whether Git runs us, or a program that runs us, as its external diff.
pub fn is_run_by_git() -> bool {
    std::env::var_os("GIT_DIFF_PATH_COUNTER").is_some()
}

/// The program's arguments, with the [`FLAG`] before Git's words if they end with those. A path that starts with a dash
/// would otherwise be taken for a flag.
pub fn with_gits_words_flagged(mut args: Vec<OsString>) -> Vec<OsString> {
    let is_side = |id: &OsStr, mode: &OsStr| match id.to_str().zip(mode.to_str()) {
        Some((ABSENT, ABSENT)) => true,
        Some((id, mode)) => Oid::from_hex(id).is_some() && FileMode::from_octal(mode).is_some(),
        None => false,
    };
    // The program and the command come first.
    let mut starts = (7..=9).filter_map(|count| args.len().checked_sub(count)).filter(|&start| start >= 2);
    if let Some(start) =
        starts.find(|&at| is_side(&args[at + 2], &args[at + 3]) && is_side(&args[at + 5], &args[at + 6]))
    {
        args.insert(start, format!("--{FLAG}").into());
    }
    args
}

/// Two versions of one file, as Git hands them over.
pub struct GitPair {
    /// A side that lacks the file is empty.
    pub sides: [FileSide; 2],
    /// The new path, from the root.
    pub path: String,
    /// What happened to the file beside its content, in Git's words: `new file mode 100644`, `rename from a.yaml`.
    pub header: Vec<String>,
}

impl GitPair {
    pub fn read(repo: Option<&Repo>, words: &[OsString]) -> Result<GitPair> {
        let [old_path, old_file, _, old_mode, new_file, _, new_mode, rest @ ..] = words else {
            bail!("Git gives an external diff at least seven words");
        };
        let [old_path, new_path] = [old_path, rest.first().unwrap_or(old_path)].map(|path| path.to_string_lossy());
        let [old_mode, new_mode] = [old_mode, new_mode].map(|mode| mode.to_str().and_then(FileMode::from_octal));
        let mut header = match (old_mode, new_mode) {
            (None, Some(new)) => vec![format!("new file mode {}", new.octal())],
            (Some(old), None) => vec![format!("deleted file mode {}", old.octal())],
            (Some(old), Some(new)) if old != new => {
                vec![format!("old mode {}", old.octal()), format!("new mode {}", new.octal())]
            }
            _ => Vec::new(),
        };
        let gits_header = rest.get(1).map(|text| text.to_string_lossy()).unwrap_or_default();
        header.extend(gits_header.lines().filter(|line| !line.starts_with("index ")).map(str::to_owned));

        let new_format = FormatRegistry::of_single_file(repo, &new_path);
        let old_format =
            if old_path == new_path { new_format } else { FormatRegistry::of_single_file(repo, &old_path) };
        let [old_name, new_name] = [("a", &old_path), ("b", &new_path)]
            .map(|(prefix, path)| format!("{prefix}/{}", path.trim_start_matches('/')));
        let sides = [
            FileSide { name: old_name, format: old_format, blob: read_version(old_file, old_mode)? },
            FileSide { name: new_name, format: new_format, blob: read_version(new_file, new_mode)? },
        ];
        // `git diff --no-index` gives `/dev/null` as the new path of a deleted file.
        let path = if new_mode.is_some() { new_path } else { old_path }.into_owned();
        Ok(GitPair { sides, path, header })
    }
}

/// Reads one of Git's files. That of a symlink holds its target, and that of a submodule names its commit.
fn read_version(file: &OsStr, mode: Option<FileMode>) -> Result<Blob> {
    let Some(mode) = mode else { return Ok(Blob::file("")) };
    let bytes =
        File::open(file).and_then(read_up_to_limit).with_context(|| format!("cannot read {}", file.display()))?;
    Ok(Blob::new(if mode.is_regular() { FileMode::File } else { mode }, bytes))
}
