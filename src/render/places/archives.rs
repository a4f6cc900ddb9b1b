//! Unpacks the archives of subcharts, so that their values and templates can get markers too.
//!
//! A file of an archive is known as `charts/db-1.0.0.tgz/db/values.yaml`. Helm would read a directory of that name as an
//! archive, so the renderer gets the file as `charts/db-1.0.0.unpacked/values.yaml`.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use flate2::read::GzDecoder;
use regex::Regex;

use crate::base::{Blob, RepoPath, join};
use crate::render::Inputs;

/// Archives stay packed, and so untraced, once this much has been unpacked.
const MOST_UNPACKED_BYTES: u64 = 32 << 20;

static SUBCHART_ARCHIVE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(^|/)charts/[^/]+\.tgz$").expect("the pattern is valid"));
static TOP_OF_ARCHIVE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\.tgz/[^/]+/").expect("the pattern is valid"));

/// The path under which the renderer gets a file.
pub fn path_for_renderer(path: &RepoPath) -> RepoPath {
    RepoPath::new(TOP_OF_ARCHIVE.replace_all(path, ".unpacked/"))
}

/// Replaces each subchart's archive by its files, among the `blobs` and in the inputs that they were read from.
pub fn unpack_subcharts(blobs: &mut BTreeMap<RepoPath, Blob>, mut inputs: Inputs) -> Inputs {
    let mut archives: Vec<RepoPath> = blobs.keys().filter(|path| SUBCHART_ARCHIVE.is_match(path)).cloned().collect();
    let mut bytes_left = MOST_UNPACKED_BYTES;
    while let Some(archive) = archives.pop() {
        let Ok(files) = files_in(&blobs[&archive].bytes, &mut bytes_left) else {
            tracing::debug!(%archive, "an archive stays packed");
            continue;
        };
        blobs.remove(&archive);
        inputs = inputs.without_file(&path_for_renderer(&archive));
        for (name, bytes) in files {
            let path = RepoPath::new(join(&archive, &name));
            inputs = inputs.with_file(&path_for_renderer(&path), bytes.clone());
            archives.extend(SUBCHART_ARCHIVE.is_match(&path).then(|| path.clone()));
            blobs.insert(path, Blob::file(bytes));
        }
    }
    inputs
}

fn files_in(archive: &[u8], bytes_left: &mut u64) -> Result<BTreeMap<String, Vec<u8>>> {
    let mut tar = tar::Archive::new(GzDecoder::new(archive).take(*bytes_left));
    let mut files = BTreeMap::new();
    for entry in tar.entries()? {
        let mut entry = entry?;
        if entry.header().entry_type().is_file() {
            let name = entry.path()?.to_string_lossy().into_owned();
            let is_plain = |part: &str| !["", ".", ".."].contains(&part) && !part.contains('\\');
            ensure!(name.contains('/') && name.split('/').all(is_plain), "a file is outside the chart's directory");
            let mut bytes = Vec::new();
            entry.read_to_end(&mut bytes)?;
            files.insert(name, bytes);
        }
    }
    *bytes_left = tar.into_inner().limit();
    ensure!(*bytes_left > 0, "it is too large");
    Ok(files)
}
