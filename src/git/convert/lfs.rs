//! The content behind the pointers of Git LFS.
//!
//! Its smudge filter downloads whatever is missing, which reading history must not do. So we read its store of objects.

use std::path::PathBuf;

use crate::base::{Blob, FileMode, LFS_SIGNATURE};
use crate::git::repo::Repo;

/// The specification's limit on the size of a pointer.
const LARGEST_POINTER: usize = 1024;

/// The SHA-256 of the content, if these bytes are a pointer.
pub fn pointer_id(bytes: &[u8]) -> Option<&str> {
    if bytes.len() > LARGEST_POINTER || !bytes.starts_with(LFS_SIGNATURE) {
        return None;
    }
    let id = str::from_utf8(bytes).ok()?.lines().find_map(|line| line.strip_prefix("oid sha256:"))?;
    (id.len() == 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(id)
}

impl Repo {
    /// The content for a pointer, if this clone has it.
    pub(super) fn lfs_content(&self, pointer: &[u8], mode: FileMode) -> Option<Blob> {
        let id = pointer_id(pointer)?;
        // An extension transforms the content, so the object is not what a checkout gives.
        if memchr::memmem::find(pointer, b"\next-").is_some() {
            return None;
        }
        let storage = self.conversion_settings().lfs_storage.clone().unwrap_or_else(|| PathBuf::from("lfs"));
        let file_in =
            |repo: &Repo| repo.common_dir.join(&storage).join("objects").join(&id[..2]).join(&id[2..4]).join(id);
        let file = [self, self.home()].into_iter().map(file_in).find(|file| file.is_file())?;
        if file.metadata().ok()?.len() > self.largest_file as u64 {
            return Some(self.stand_in(mode));
        }
        Some(Blob::new(mode, std::fs::read(file).ok()?))
    }
}
