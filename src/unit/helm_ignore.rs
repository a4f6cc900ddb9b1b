//! The lines in a chart's `.helmignore` that keep a unit's own files out of `helm package`.

use std::sync::Arc;

use super::own_files::{MUTATIONS, SIDECAR, UNITFILE};
use crate::base::Blob;
use crate::resource::{ParsedFile, Snapshot};

/// The file that makes a directory a Helm chart.
pub const CHART_FILE: &str = "Chart.yaml";
/// The file that lists what Helm leaves out of a chart.
pub const HELM_IGNORE: &str = ".helmignore";

const BOM: &[u8] = b"\xEF\xBB\xBF";

/// Whether a `.helmignore` has a line for each of our files, whoever wrote it.
fn ignores_own_files(blob: &Blob) -> bool {
    let text = String::from_utf8_lossy(blob.bytes.strip_prefix(BOM).unwrap_or(&blob.bytes));
    [UNITFILE, MUTATIONS, SIDECAR].iter().all(|name| text.lines().any(|line| line.trim().trim_matches('/') == *name))
}

/// A `.helmignore` with our lines, or without an `old` one, those alone. They come first, since people add theirs at the
/// end, and since Helm stops at the first line that decides.
pub fn ignoring_own_files(old: Option<&Blob>) -> Blob {
    let old = old.cloned().unwrap_or_else(|| Blob::file(""));
    if !old.is_text() || ignores_own_files(&old) {
        return old;
    }
    let rest = old.bytes.strip_prefix(BOM).unwrap_or(&old.bytes);
    let bom = &old.bytes[..old.bytes.len() - rest.len()];
    let line_end = if rest.contains(&b'\r') { "\r\n" } else { "\n" };
    let lines = ["# The files of `git unit`", UNITFILE, MUTATIONS, SIDECAR, ""].join(line_end);
    Blob { bytes: [bom, lines.as_bytes(), rest].concat().into(), ..old.clone() }
}

/// Another version of a unit's files, with our lines if `content` has them. So they are no edit of ours in a comparison.
pub fn with_helm_ignore_of(content: &Snapshot, version: &Snapshot) -> Snapshot {
    let mut version = version.clone();
    if content.files.get(HELM_IGNORE).is_some_and(|file| ignores_own_files(&file.blob)) {
        let blob = ignoring_own_files(version.files.get(HELM_IGNORE).map(|file| &file.blob));
        let file = ParsedFile::parse_as(None, HELM_IGNORE, blob);
        version.files.insert(file.path.clone(), Arc::new(file));
    }
    version
}
