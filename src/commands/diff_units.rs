//! `git unit diff` on three or more directories: the matrix of the fields that differ.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;

use super::fleet::{Column, Matrix, MatrixBuilder};
use crate::base::{RepoPath, below};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::unit::Unit;

/// What differs between several directories.
pub struct UnitsDiff {
    /// Its files are named from the directories.
    pub matrix: Matrix,
    /// The files that differ, and that some directory has without fields.
    pub other_files: Vec<String>,
    pub warnings: Vec<String>,
}

impl UnitsDiff {
    /// Whether nothing differs. A row may be in the matrix only because it is protected.
    pub fn is_same(&self) -> bool {
        let mut rows = self.matrix.rows.iter();
        self.other_files.is_empty() && rows.all(|(.., cells)| cells.iter().map(|cell| &cell.value).all_equal())
    }
}

/// Compares directories as the work tree has them. With `within`, only the files at or under those paths count; they are
/// named from each directory.
pub fn diff_units(repo: &Repo, dirs: &[RepoPath], within: &[String]) -> Result<UnitsDiff> {
    FormatRegistry::of_repo(repo).check()?;
    let view = repo.current_view()?;
    let is_within = |file: &str| within.is_empty() || within.iter().any(|part| below(part, file).is_some());
    let mut builder = MatrixBuilder::default();
    let (mut contents, mut without_fields, mut warnings) = (Vec::new(), BTreeSet::new(), Vec::new());
    for dir in dirs {
        let unit = Unit::load(repo, &view, dir)?;
        builder.add(repo, &unit, Column::Directory)?;
        for file in unit.content.files.values().filter(|file| file.parsed().is_none() && is_within(&file.path)) {
            without_fields.insert(file.path.to_string());
            if let Some(why) = file.fault() {
                warnings
                    .push(format!("{}:{why}; its fields count as absent", repo.relative_path(&dir.join(&file.path))));
            }
        }
        contents.push(unit.content.blobs());
    }
    let mut matrix = builder.finish();
    matrix.rows.retain(|(resource, ..)| is_within(&resource.file));
    without_fields.retain(|file| !contents.iter().map(|content| content.get(file)).all_equal());
    Ok(UnitsDiff { matrix, other_files: without_fields.into_iter().collect(), warnings })
}
