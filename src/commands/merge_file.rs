//! `git unit merge-file`, which is also the merge driver.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::base::{Blob, replace_atomically};
use crate::format::{Format, FormatRegistry};
use crate::git::{ConflictMarkers, Repo};
use crate::merge::{self, FileMerge};
use crate::tree::{Side, Sides};
use crate::unit::{UNITFILE, Unitfile};

pub struct FileMergeRequest {
    pub files: Sides<PathBuf>,
    /// The file's real name, if those given are temporary ones.
    pub path: Option<String>,
    pub markers: ConflictMarkers,
    /// Replace our file with the result.
    pub writes: bool,
}

/// None for binary files that both sides changed, of which ours stays as it is.
pub fn merge_file(job: &FileMergeRequest) -> Result<Option<FileMerge>> {
    let read = |side: Side| {
        std::fs::read(&job.files[side])
            .map(Blob::file)
            .with_context(|| format!("cannot read {}", job.files[side].display()))
    };
    let blobs = Sides::new(read(Side::Base)?, read(Side::Ours)?, read(Side::Theirs)?);
    let texts = blobs.map(|blob| &*blob.bytes);
    if texts.winner().is_none() && !blobs.iter().all(Blob::is_text) {
        return Ok(None);
    }
    let (path, format) = path_and_format(job).map_or((String::new(), None), |(path, format)| (path, Some(format)));
    // Git takes whatever a failed driver leaves as the result, so no fault of ours may keep their side out of it.
    let by_field = || match job
        .path
        .as_deref()
        .filter(|path| path.rsplit('/').next() == Some(UNITFILE))
        .and_then(|_| unitfile(&blobs))
    {
        Some(bytes) => Ok(FileMerge { bytes, is_clean: true }),
        None => merge::merge_file(format, &path, texts, &job.markers),
    };
    let merged = match catch_unwind(AssertUnwindSafe(by_field)) {
        Ok(Ok(merged)) => merged,
        _ => merge::merge_file(None, &path, texts, &job.markers)?,
    };
    if job.writes && merged.bytes != texts.ours {
        replace_atomically(&job.files.ours, &merged.bytes)
            .with_context(|| format!("cannot write {}", job.files.ours.display()))?;
    }
    Ok(Some(merged))
}

/// The path that the request names, or without one the first of its three files that has a format, and that format.
fn path_and_format(job: &FileMergeRequest) -> Option<(String, &'static dyn Format)> {
    // Git runs a driver at the root, and names the file from there.
    if let Some(path) = &job.path {
        return Some((path.clone(), FormatRegistry::of_single_file(Repo::discover().ok().as_ref(), path)?));
    }
    let mut names = job.files.iter().map(|file| file.to_string_lossy());
    names.find_map(|name| Some((name.to_string(), FormatRegistry::NAMES_ONLY.of(&name)?)))
}

/// A merge of Unitfiles as data, if no setting or pin clashes.
fn unitfile(blobs: &Sides<Blob>) -> Option<Vec<u8>> {
    let read = |side: Side| {
        if blobs[side].bytes.is_empty() {
            Some(Unitfile::default())
        } else {
            Unitfile::read(UNITFILE, &blobs[side].bytes).ok()
        }
    };
    let (base, ours, theirs) = (read(Side::Base)?, read(Side::Ours)?, read(Side::Theirs)?);
    let merged = Unitfile::merge(&Sides::new(base.clone(), ours.clone(), theirs.clone()));
    let is_fair = merged.sorted() == Unitfile::merge(&Sides::new(base, theirs.clone(), ours)).sorted();
    // Only our comments would come through.
    let comments = |blob: &Blob| {
        blob.bytes
            .split(|&byte| byte == b'\n')
            .filter(|line| line.contains(&b'#') && !line.contains(&b'{'))
            .map(<[u8]>::to_vec)
            .collect::<Vec<_>>()
    };
    (is_fair && blobs.map(comments).winner() == Some(Side::Ours))
        .then(|| merged.write(Some(&blobs.ours)).ok())?
        .map(|blob| blob.bytes.to_vec())
}
