//! `git unit diff` on two single files that may come from anywhere: a pipe, another directory, or Git's own `diff`.

use std::sync::Arc;

use itertools::Itertools;

use super::diff::{Diff, DiffChange, by_field};
use crate::base::Blob;
use crate::format::Format;
use crate::format::yaml::Yaml;
use crate::merge;
use crate::resource::{ParsedFile, Snapshot};
use crate::tree::Value;

/// One of two files to compare.
pub struct FileSide {
    /// What the output calls it.
    pub name: String,
    /// The format that its name or a flag gives it.
    pub format: Option<&'static dyn Format>,
    pub blob: Blob,
}

/// What to do with a file that has no format of its own.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownFormat {
    /// Read it in the other file's format, or else as YAML, if that gives maps or lists.
    Guess,
    CompareByLine,
}

/// What differs between two files.
pub struct FileDiff {
    pub diff: Diff,
    /// The old file and the new one, as they are written.
    pub files: [Arc<ParsedFile>; 2],
}

/// Compares two files by field, or by line unless both are read as data. Both go by `path` in the changes.
pub fn diff_files([old, new]: [FileSide; 2], path: &str, unknown_format: UnknownFormat) -> FileDiff {
    let files = [(&old, &new), (&new, &old)].map(|(side, other)| Arc::new(side.parse(path, other, unknown_format)));
    let mut warnings = Vec::new();
    for (side, file) in [&old, &new].into_iter().zip(&files) {
        if let Some(why) = file.fault() {
            warnings.push(format!("{}:{why}; it is compared by line", side.name));
        }
    }
    let [old_data, new_data] = comparable(&files).map(|file| Snapshot::from_iter([file]));
    let changes = merge::differences(&old_data, &new_data).into_iter().flat_map(by_field);
    let diff = Diff {
        names: [old.name, new.name],
        changes: changes.map(|change| DiffChange { change, pin: None }).collect(),
        other_files: Vec::new(),
        pinned_files: Vec::new(),
        warnings,
    };
    FileDiff { diff, files }
}

impl FileSide {
    fn parse(&self, path: &str, other: &FileSide, unknown_format: UnknownFormat) -> ParsedFile {
        let parse_as = |format| ParsedFile::parse_as(format, path, self.blob.clone());
        if self.format.is_some() || unknown_format == UnknownFormat::CompareByLine {
            return parse_as(self.format);
        }
        // Nearly any text is YAML, as one long string.
        let is_data = |file: &ParsedFile| {
            let is_text = |document: &Value| document.text().is_some();
            file.parsed().is_some_and(|parsed| !parsed.documents().iter().any(is_text))
        };
        let mut guesses = other.format.into_iter().chain([&Yaml as &dyn Format]).map(|format| parse_as(Some(format)));
        guesses.find(is_data).unwrap_or_else(|| parse_as(other.format))
    }
}

/// The two files in one format, since only files of one format are compared by field.
fn comparable(files: &[Arc<ParsedFile>; 2]) -> [Arc<ParsedFile>; 2] {
    let are_data = files.iter().all(|file| file.parsed().is_some());
    if are_data && files.iter().map(|file| file.format.map(Format::name)).all_equal() {
        return files.clone();
    }
    files.each_ref().map(|file| {
        Arc::new(match file.parsed().filter(|_| are_data) {
            Some(parsed) => ParsedFile::parse_as(Some(&Yaml), &file.path, Blob::file(Yaml.print(parsed.documents()))),
            None => ParsedFile::parse_as(None, &file.path, file.blob.clone()),
        })
    })
}
