//! Swaps files into the work tree and out again.
//!
//! A new file is written whole in the scratch directory, and then renamed into place, so a kill never leaves half a
//! file. The old one is kept there, so an undo needs neither Git nor a filter, and brings back the very same bytes.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::journal::{DiskContent, FileSwap, Journal, is_stored_file};
use super::lock::Lock;
use crate::base::{ContentDigest, FileMode, parents, short_hash};
use crate::git::{Repo, is_executable};

/// The name of a file while it is copied into the work tree, if the Git directory is on another file system.
const COPY_IN_PROGRESS: &str = ".git-unit-copy";

/// The work tree, and the new and the old versions of the files that a write changes in it.
pub struct WorkFiles<'a> {
    root: &'a Path,
    lock: &'a Lock,
}

impl<'a> WorkFiles<'a> {
    pub fn new(repo: &'a Repo, lock: &'a Lock) -> Result<WorkFiles<'a>> {
        Ok(WorkFiles { root: repo.work_tree()?, lock })
    }

    /// The directory in which the new files wait, under their paths.
    pub fn new_files_dir(&self) -> PathBuf {
        self.lock.scratch("new")
    }

    fn backup_of(&self, path: &str) -> PathBuf {
        self.lock.scratch(&format!("old-{}", short_hash([path])))
    }

    /// What the work tree has at a path. As for Git, nothing is behind a symlink to a directory.
    pub fn content(&self, path: &str) -> Result<DiskContent> {
        if !parents(path).all(|dir| self.is_dir(dir)) {
            return Ok(DiskContent::NoFile);
        }
        read_content(&self.root.join(path)).with_context(|| format!("cannot read {path}"))
    }

    /// What waits to be swapped in at a path.
    pub fn new_content(&self, path: &str) -> Result<DiskContent> {
        Ok(read_content(&self.new_files_dir().join(path))?)
    }

    /// Whether the work tree has a directory at a path, and not a symlink to one.
    pub fn is_dir(&self, path: &str) -> bool {
        self.root.join(path).symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
    }

    /// Whether [`WorkFiles::swap_in`] has not reached this file.
    pub fn is_pending(&self, path: &str, swap: &FileSwap) -> bool {
        match swap.new {
            DiskContent::NoFile => self.backup_of(path).symlink_metadata().is_err(),
            _ => self.new_files_dir().join(path).symlink_metadata().is_ok(),
        }
    }

    /// Swaps in each pending file that is `wanted`. It stops at one that has changed since the journal was written.
    pub fn swap_in(&self, journal: &Journal, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let pending = journal.swaps().filter(|(path, swap)| wanted(path) && self.is_pending(path, swap));
        // `.mutations` comes last, so that a kill never leaves a base that is ahead of the content. Removals come
        // first, so that a file can take the place of a directory, and the other way round.
        let order = |(path, swap): &(&String, &FileSwap)| (is_stored_file(path), swap.new != DiskContent::NoFile);
        for (path, swap) in pending.sorted_by_key(order) {
            if self.content(path)? != swap.old {
                bail!("{path} was changed while this command ran");
            }
            self.swap_one_in(path, swap).with_context(|| format!("cannot write {path}"))?;
        }
        for (path, change) in &journal.paths {
            let is_submodule = change.planned.is_some_and(|planned| planned.mode == FileMode::Submodule);
            if is_submodule && !change.is_left_out && wanted(path) {
                self.create_dirs(path)?;
            }
        }
        Ok(())
    }

    fn swap_one_in(&self, path: &str, swap: &FileSwap) -> io::Result<()> {
        let target = self.root.join(path);
        if swap.old != DiskContent::NoFile {
            let backup = self.backup_of(path);
            let _ = fs::remove_file(&backup);
            fs::hard_link(&target, &backup).or_else(|_| copy(&target, &backup))?;
        }
        if swap.new == DiskContent::NoFile {
            return fs::remove_file(target);
        }
        let source = self.new_files_dir().join(path);
        if let Some(old_mode) = mode_of_regular_file(&target)
            && mode_of_regular_file(&source).is_some()
        {
            let mode = match (swap.changes_mode, is_executable(&source.metadata()?)) {
                (false, _) => old_mode,
                // Whoever may read it may run it.
                (true, true) => old_mode | ((old_mode & 0o444) >> 2),
                (true, false) => old_mode & !0o111,
            };
            fs::set_permissions(&source, Permissions::from_mode(mode))?;
        }
        self.move_into_place(&source, path)
    }

    /// Puts back what was at each of these paths before [`WorkFiles::swap_in`], and removes the directories it made.
    pub fn swap_out(&self, journal: &Journal, wanted: impl Fn(&str) -> bool) -> Result<()> {
        let swaps = journal.swaps().filter(|(path, _)| wanted(path));
        let (added, replaced): (Vec<_>, Vec<_>) = swaps.partition(|(_, swap)| swap.old == DiskContent::NoFile);
        for (path, _) in added {
            fs::remove_file(self.root.join(path)).with_context(|| format!("cannot remove {path}"))?;
        }
        for dir in journal.new_dirs.iter().rev() {
            // This fails, as it should, if anything else has been put there.
            let _ = fs::remove_dir(self.root.join(dir));
        }
        for (path, swap) in replaced.into_iter().sorted_by_key(|(path, _)| !is_stored_file(path)) {
            self.swap_one_out(path, swap).with_context(|| format!("cannot restore {path}"))?;
        }
        Ok(())
    }

    fn swap_one_out(&self, path: &str, swap: &FileSwap) -> io::Result<()> {
        let backup = self.backup_of(path);
        // The user may have changed the permissions since we wrote the file.
        if let Some(mode) = mode_of_regular_file(&self.root.join(path))
            && mode_of_regular_file(&backup).is_some()
            && !swap.changes_mode
        {
            fs::set_permissions(&backup, Permissions::from_mode(mode))?;
        }
        self.move_into_place(&backup, path)
    }

    /// Removes the directories that the write has left empty, as Git does. The current directory stays.
    pub fn remove_emptied_dirs(&self, journal: &Journal) {
        let current_dir = std::env::current_dir().unwrap_or_default();
        let remove = |dir: &str| self.root.join(dir) != current_dir && fs::remove_dir(self.root.join(dir)).is_ok();
        for (path, _) in journal.paths.iter().filter(|(_, change)| change.planned.is_none() && !change.is_adopted) {
            if parents(path).all(|dir| self.is_dir(dir)) {
                // A submodule is itself a directory.
                remove(path);
                parents(path).all(|dir| !dir.is_empty() && remove(dir));
            }
        }
    }

    /// Removes what a kill has left of a copy between file systems.
    pub fn remove_partial_copies(&self, journal: &Journal) {
        for (path, _) in journal.swaps() {
            let _ = fs::remove_file(self.root.join(path).with_file_name(COPY_IN_PROGRESS));
        }
    }

    fn move_into_place(&self, source: &Path, path: &str) -> io::Result<()> {
        let target = self.root.join(path);
        self.create_dirs(parents(path).next().unwrap_or(""))?;
        if self.is_dir(path) {
            remove_empty_dirs(&target)?;
        }
        match fs::rename(source, &target) {
            Err(error) if error.kind() == ErrorKind::CrossesDevices => {
                let temporary = target.with_file_name(COPY_IN_PROGRESS);
                copy(source, &temporary)?;
                fs::rename(temporary, target)?;
                fs::remove_file(source)
            }
            result => result,
        }
    }

    /// Unlike [`fs::create_dir_all`], this fails at a symlink, which could lead out of the unit.
    fn create_dirs(&self, dir: &str) -> io::Result<()> {
        let mut from_root: Vec<&str> = std::iter::once(dir).chain(parents(dir)).collect();
        from_root.reverse();
        from_root.into_iter().filter(|dir| !self.is_dir(dir)).try_for_each(|dir| fs::create_dir(self.root.join(dir)))
    }
}

fn read_content(file: &Path) -> io::Result<DiskContent> {
    let kind = match file.symlink_metadata() {
        Ok(metadata) => metadata.file_type(),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(DiskContent::NoFile);
        }
        Err(error) => return Err(error),
    };
    Ok(if kind.is_file() {
        DiskContent::File(ContentDigest::of(fs::read(file)?))
    } else if kind.is_symlink() {
        DiskContent::Symlink(ContentDigest::of(fs::read_link(file)?.as_os_str().as_encoded_bytes()))
    } else if kind.is_dir() {
        DiskContent::NoFile
    } else {
        DiskContent::Special
    })
}

fn mode_of_regular_file(file: &Path) -> Option<u32> {
    let metadata = file.symlink_metadata().ok()?;
    metadata.is_file().then(|| metadata.permissions().mode() & 0o7777)
}

/// Copies a file with its permissions, or a symlink as a symlink.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    match fs::read_link(from) {
        Ok(link_target) => std::os::unix::fs::symlink(link_target, to),
        Err(_) => fs::copy(from, to).map(drop),
    }
}

/// Removes a directory that holds nothing but directories, and fails at any file.
fn remove_empty_dirs(dir: &Path) -> io::Result<()> {
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            remove_empty_dirs(&entry.path())?;
        }
    }
    fs::remove_dir(dir)
}
