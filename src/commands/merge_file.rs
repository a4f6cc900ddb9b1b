//! `git unit merge-file`, which is also the merge driver.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::driver_filter::DriverFilter;
use crate::base::{Blob, replace_atomically};
use crate::format::{Format, FormatRegistry};
use crate::git::{ConflictMarkers, Favor, Repo};
use crate::kinds::is_ciphertext;
use crate::merge::{self, FileMerge};
use crate::tree::{Side, Sides};
use crate::unit::{UNITFILE, Unitfile};

/// Three files to merge, and what to do with the result.
pub struct FileMergeRequest {
    pub files: Sides<PathBuf>,
    /// The file's real name, if those given are temporary ones.
    pub path: Option<String>,
    pub markers: ConflictMarkers,
    /// The side that wins every conflict. Without one, `unit.favor` may name it.
    pub favor: Option<Favor>,
    /// Replace our file with the result.
    pub writes: bool,
}

/// It gives `None` for a binary or encrypted file that both sides changed. Ours then stays as it is, without markers.
pub fn merge_file(request: &FileMergeRequest) -> Result<Option<FileMerge>> {
    let read = |side: Side| {
        let file = &request.files[side];
        std::fs::read(file).map(Blob::file).with_context(|| format!("cannot read {}", file.display()))
    };
    let mut blobs = Sides::new(read(Side::Base)?, read(Side::Ours)?, read(Side::Theirs)?);
    let repo = request.path.as_ref().and_then(|_| Repo::discover().ok());
    let filter = DriverFilter::undo(repo.as_ref(), request, &mut blobs)?;
    let texts = blobs.map(|blob| &blob.bytes);
    let (path, format) =
        path_and_format(repo.as_ref(), request).map_or((String::new(), None), |(path, format)| (path, Some(format)));

    let is_opaque = blobs.iter().any(|blob| !blob.is_text() || is_ciphertext(&blob.bytes));
    let mut merged = None;
    if texts.winner().is_some() || !is_opaque {
        merged = Some(by_field_or_else_by_line(format, |format| match merged_unitfile(request, &blobs) {
            Some(bytes) => Ok(FileMerge::clean(bytes)),
            None => merge::merge_file(format, &path, texts, &request.markers),
        })?);
    }
    if merged.as_ref().is_none_or(|merged| !merged.is_clean)
        && let Some(favor) = request.favor.or_else(Favor::configured)
    {
        let bytes = by_field_or_else_by_line(format, |format| merge::merge_file_favoring(format, &path, texts, favor))?;
        merged = Some(FileMerge::clean(bytes));
    }
    if let Some(merged) = &merged
        && request.writes
        && merged.bytes != texts.ours[..]
    {
        let ours = &request.files.ours;
        replace_atomically(ours, &filter.apply(&merged.bytes)?)
            .with_context(|| format!("cannot write {}", ours.display()))?;
    }
    Ok(merged)
}

/// Calls `merge` with the format, and if that fails or panics, without one.
///
/// Git takes whatever a failed driver leaves as the result, so no fault of ours may keep their side out of it.
fn by_field_or_else_by_line<T>(
    format: Option<&'static dyn Format>,
    merge: impl Fn(Option<&'static dyn Format>) -> Result<T>,
) -> Result<T> {
    match catch_unwind(AssertUnwindSafe(|| merge(format))) {
        Ok(Ok(merged)) => Ok(merged),
        _ => {
            tracing::debug!("the merge by field failed, so the file is merged by line");
            merge(None)
        }
    }
}

/// The path that the request names, or without one the first of its three files that has a format, and that format.
fn path_and_format(repo: Option<&Repo>, request: &FileMergeRequest) -> Option<(String, &'static dyn Format)> {
    // Git runs a driver at the root, and names the file from there.
    if let Some(path) = &request.path {
        return Some((path.clone(), FormatRegistry::of_single_file(repo, path)?));
    }
    let mut names = request.files.iter().map(|file| file.to_string_lossy());
    names.find_map(|name| Some((name.to_string(), FormatRegistry::NAMES_ONLY.of(&name)?)))
}

/// If the file is a Unitfile, its merge as data. It is `None` if a setting or a pin clashes, or they changed a comment.
fn merged_unitfile(request: &FileMergeRequest, blobs: &Sides<Blob>) -> Option<Vec<u8>> {
    if request.path.as_deref()?.rsplit('/').next() != Some(UNITFILE) {
        return None;
    }
    let read = |side: Side| match &*blobs[side].bytes {
        [] => Some(Unitfile::default()),
        bytes => Unitfile::read(UNITFILE, bytes).ok(),
    };
    let (base, ours, theirs) = (read(Side::Base)?, read(Side::Ours)?, read(Side::Theirs)?);
    let ours_wins = Unitfile::merge(&Sides::new(base.clone(), ours.clone(), theirs.clone()));
    let theirs_wins = Unitfile::merge(&Sides::new(base, theirs, ours));
    // The result is written over our text, so only our comments come through.
    let keeps_all_comments = blobs.map(comment_lines).winner() == Some(Side::Ours);
    if ours_wins.sorted() != theirs_wins.sorted() || !keeps_all_comments {
        return None;
    }
    Some(ours_wins.write(Some(&blobs.ours)).ok()?.bytes.to_vec())
}

/// The lines of a Unitfile that have a comment. A pin stands in braces, and a `#` there is a part of its reason.
fn comment_lines(blob: &Blob) -> Vec<&[u8]> {
    blob.bytes.split(|&byte| byte == b'\n').filter(|line| line.contains(&b'#') && !line.contains(&b'{')).collect()
}
