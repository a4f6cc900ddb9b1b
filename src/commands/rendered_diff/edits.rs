//! Lists the edits that a change makes to its source files, and makes a file that lacks one of them.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use crate::base::{Blob, RepoPath};
use crate::format::yaml::Yaml;
use crate::format::{FormatRegistry, ParsedText};
use crate::git::{Repo, RepoView};
use crate::merge::{self, Change, Policy, Subject, Verdict};
use crate::resource::{FieldPath, ParsedFile, ResourceRef, Schema, Snapshot};
use crate::tree::{Sides, Value};

/// A change to the data of a source file. A file that is not read as data has one edit at most.
pub struct Edit {
    pub file: RepoPath,
    pub change: Change,
    /// The old and the new version of the file, which its edits share.
    versions: Arc<[Snapshot; 2]>,
}

impl Edit {
    /// The new file, but without this edit. It is `None` if the edit cannot be taken out alone.
    pub fn file_without(&self) -> Option<Vec<u8>> {
        let [old, new] = &*self.versions;
        let bytes_in = |snapshot: &Snapshot| Some(snapshot.files.get(&*self.file)?.blob.bytes.to_vec());
        if self.change.subject == Subject::File {
            return bytes_in(old);
        }
        let merged = merge::merge(Sides::new(old, old, new), &AllEditsBut(Some(&self.change)));
        let is_exact = merged.merged_whole.is_empty() && merged.decisions.iter().all(|it| it.verdict.accepts());
        let documents_in = |snapshot: &Snapshot| Some(snapshot.files.get(&*self.file)?.documents.clone());
        if !is_exact || documents_in(&merged.snapshot) == documents_in(new) {
            return None;
        }
        bytes_in(&merged.snapshot)
    }
}

/// The edits of those `files` that both views have. An edit of a comment or of the layout is none.
pub fn edits_of(repo: &Repo, views: [&RepoView; 2], files: &[&str]) -> Result<Vec<Edit>> {
    if files.is_empty() {
        return Ok(Vec::new());
    }
    let formats = FormatRegistry::of_repo(repo);
    let old_files = repo.files(views[0], files, |_| true)?;
    let mut edits = Vec::new();
    for (path, new) in repo.files(views[1], files, |_| true)? {
        let Some(old) = old_files.get(&path).filter(|old| old.is_text() && new.is_text()) else { continue };
        let parsed = [old, &new].map(|blob| Arc::new(ParsedFile::parse_as(formats.of(&path), &path, blob.clone())));
        let is_data = parsed.iter().all(|file| file.parsed().is_some());
        let versions = Arc::new(parsed.map(|file| Snapshot::from_iter([file])));
        let changes = if is_data { field_edits(&versions) } else { Vec::from_iter(file_edit(&path, old, &new)) };
        let file = RepoPath::new(path);
        edits.extend(changes.into_iter().map(|change| Edit { file: file.clone(), change, versions: versions.clone() }));
    }
    Ok(edits)
}

fn field_edits([old, new]: &[Snapshot; 2]) -> Vec<Change> {
    let decisions = merge::decide(Sides::new(old, old, new), &AllEditsBut(None));
    let changes = decisions.into_iter().map(|decision| decision.change);
    changes.filter(|change| change.subject == Subject::Value && !is_same_data(change)).collect()
}

/// Whether a change leaves the data as it is. So it does where it edits a comment in a patch that is written as a string.
fn is_same_data(change: &Change) -> bool {
    let data_in = |value: &Option<Value>| {
        let text = value.as_ref()?.text().filter(|text| text.contains('\n'))?;
        let parsed = ParsedText::parse(&Yaml, "", text.as_bytes()).ok()?;
        Some(parsed.documents().to_vec()).filter(|documents| !documents.iter().all(Value::is_field))
    };
    change.data.ours == change.data.theirs
        || data_in(&change.data.ours).is_some_and(|old| Some(old) == data_in(&change.data.theirs))
}

/// The edit of a file whose format we do not know, unless only blank lines and what look like comments differ.
fn file_edit(path: &str, old: &Blob, new: &Blob) -> Option<Change> {
    let [old, new] = [old, new].map(|blob| String::from_utf8_lossy(&blob.bytes));
    let is_content = |line: &&str| !line.is_empty() && !["#", "//", ";"].iter().any(|mark| line.starts_with(mark));
    let [old_lines, new_lines] = [&old, &new].map(|text| text.lines().map(str::trim).filter(is_content).collect_vec());
    if old_lines == new_lines {
        return None;
    }
    let names = Arc::new(Sides::from_fn(|_| Some(ResourceRef::of_file(path))));
    let values = Sides::from_fn(|_| Some(Value::string("(a file)")));
    Some(Change::new(&names, &FieldPath::root(Schema::default()), Subject::File, values))
}

/// Takes every change but one. A map that is added counts key by key, since an overlay may hide a part of it.
struct AllEditsBut<'a>(Option<&'a Change>);

impl Policy for AllEditsBut<'_> {
    fn decide(&self, change: &Change) -> Verdict {
        let is_new_key = change.values.ours.is_none() && !change.field_path.field().is_empty();
        let is_large_map = |value: &Value| value.as_map().is_some() && value.field_count() > 1;
        if self.0.is_some_and(|left_out| is_same_edit(left_out, change)) {
            Verdict::Ignore
        } else if let Some(obstacle) = change.obstacle {
            Verdict::Withhold(obstacle)
        } else if is_new_key && change.values.theirs.as_ref().is_some_and(is_large_map) {
            Verdict::Split
        } else {
            Verdict::Take
        }
    }
}

fn is_same_edit(one: &Change, other: &Change) -> bool {
    one.subject == other.subject
        && one.values == other.values
        && one.resource_refs == other.resource_refs
        && one.field_path.path() == other.field_path.path()
}
