//! A temporary directory that holds a target's inputs and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::failure::RenderFailure;
use crate::base::{Blob, FileMode, RepoPath, parents};

/// Only the user can read it, and it is removed when this is dropped.
pub struct Scratch {
    _dir: tempfile::TempDir,
    /// What stands for the repository's root. It passes through no symlink.
    root: PathBuf,
}

impl Scratch {
    /// Writes the files. A symlink that leads out of the directory is left out.
    pub fn with_files(files: &BTreeMap<RepoPath, Blob>) -> Result<Scratch, RenderFailure> {
        // Git checks out no such path, but a commit can hold one.
        let is_unsafe = |name: &str| ["", ".", "..", ".git"].iter().any(|bad| name.eq_ignore_ascii_case(bad));
        if let Some(path) = files.keys().find(|path| path.split('/').any(is_unsafe)) {
            return Err(RenderFailure::outside(format!("the path `{path}` leads outside the work tree")));
        }
        Scratch::write(files).map_err(RenderFailure::system)
    }

    fn write(files: &BTreeMap<RepoPath, Blob>) -> std::io::Result<Scratch> {
        let dir =
            tempfile::Builder::new().prefix("git-render-").permissions(Permissions::from_mode(0o700)).tempdir()?;
        let root = dir.path().canonicalize()?;
        // Symlinks come last, so that nothing is written through one.
        let dirs: BTreeSet<&str> = files.keys().filter_map(|path| parents(path).next()).collect();
        for dir in dirs {
            fs::create_dir_all(root.join(dir))?;
        }
        for (path, blob) in files.iter().filter(|(_, blob)| blob.mode.is_regular()) {
            let mode = if blob.mode == FileMode::Executable { 0o755 } else { 0o644 };
            File::options().write(true).create_new(true).mode(mode).open(root.join(path))?.write_all(&blob.bytes)?;
        }
        let links = files.iter().filter(|(_, blob)| blob.mode == FileMode::Symlink);
        for (path, link) in links.clone() {
            symlink(OsStr::from_bytes(&link.bytes), root.join(path))?;
        }
        for (path, _) in links {
            if root.join(path).canonicalize().is_ok_and(|destination| !destination.starts_with(&root)) {
                fs::remove_file(root.join(path))?;
            }
        }
        Ok(Scratch { _dir: dir, root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A renderer's message, with the paths in this directory shown as paths in the repository.
    pub fn with_repository_paths(&self, message: &str) -> String {
        let root = self.root.to_string_lossy();
        message.replace(&format!("{root}/"), "").replace(&*root, ".")
    }
}
