//! Git hands a merge driver the versions of a file as they are stored, and stores the result as it is. So the driver
//! itself must undo the file's filter, and apply it again.

use std::borrow::Cow;

use anyhow::Result;

use super::merge_file::FileMergeRequest;
use crate::base::Blob;
use crate::git::Repo;
use crate::tree::Sides;

/// How Git names the temporary files that it hands to a driver. Any other file is the user's, and went through no filter.
const TEMPORARY_PREFIX: &str = ".merge_file_";

/// The filter that was undone for a merge, if there was one.
pub struct DriverFilter<'a>(Option<(&'a Repo, &'a str)>);

impl<'a> DriverFilter<'a> {
    /// Undoes the filter in all three versions. If one is locked, they all stay as they are stored.
    pub fn undo(repo: Option<&'a Repo>, request: &'a FileMergeRequest, blobs: &mut Sides<Blob>) -> Result<Self> {
        let is_from_git =
            request.files.ours.file_name().is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY_PREFIX));
        let (Some(repo), Some(path), true) = (repo, &request.path, is_from_git) else { return Ok(DriverFilter(None)) };
        let mut read = [blobs.base.clone(), blobs.ours.clone(), blobs.theirs.clone()];
        repo.undo_filter_at(path, &mut read)?;
        if read.iter().any(|blob| blob.is_locked) {
            blobs.ours.is_locked = read.iter().any(Blob::is_opaque);
            return Ok(DriverFilter(None));
        }
        let has_filter = read.iter().any(|blob| blob.filter.is_some());
        let [base, ours, theirs] = read;
        *blobs = Sides::new(base, ours, theirs);
        Ok(DriverFilter(has_filter.then_some((repo, path))))
    }

    /// The bytes that Git must store for this result.
    pub fn apply<'b>(&self, bytes: &'b [u8]) -> Result<Cow<'b, [u8]>> {
        match self.0 {
            Some((repo, path)) => Ok(repo.apply_filter_at(path, bytes)?.into()),
            None => Ok(bytes.into()),
        }
    }
}
