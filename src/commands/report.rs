//! `git unit report`: gathers what the page shows.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::fleet::{Matrix, MatrixCell, matrices};
use crate::base::{Oid, Progress, RepoPath, below, problem, shown};
use crate::blame::{Blame, BlameQuery, DeletedFields, blame};
use crate::git::{Repo, RepoView};
use crate::resource::ResourceRef;
use crate::unit::{OpenChange, Record, Unit, WithheldChanges};

/// The blames and the differences of the directories that a report covers.
pub struct ReportData {
    /// `None` before the first commit.
    pub head: Option<Oid>,
    pub matrices: Vec<Matrix>,
    /// One for each directory, with every field's earlier values.
    pub blames: Vec<Blame>,
    /// The changes that the directories still lack, each with its resource, whose file is named from the root.
    pub withheld: Vec<(ResourceRef, OpenChange)>,
    /// Why a unit is missing from the matrices, or its withheld changes are.
    pub warnings: Vec<String>,
}

/// Blames the directories as the work tree has them, and compares their units.
pub fn report_data(repo: &Repo, dirs: &[RepoPath], progress: &dyn Progress) -> Result<ReportData> {
    let view = repo.current_view()?;
    for dir in dirs {
        if !repo.exists(&view, dir)? {
            return Err(problem(format!("there is no directory `{}`", repo.relative_path(dir)), "check its name"));
        }
    }
    let mut warnings = Vec::new();
    let mut matrices = matrices(repo, &view, dirs, &mut warnings)?;
    let rows = matrices.iter().flat_map(|matrix| &matrix.rows);
    let lists_removed_resources = rows.flat_map(|(_, _, cells)| cells).any(is_of_unknown_resource);
    let mut blames = Vec::new();
    for dir in dirs {
        let query = BlameQuery { wants_log: true, lists_removed_resources, ..BlameQuery::of(view.clone(), dir) };
        let mut blame = blame(repo, &query, progress)?;
        name_removed_resources(&mut matrices, &mut blame);
        blames.push(blame);
    }
    let mut withheld = Vec::new();
    for unit_dir in units_with_withheld_changes(&blames) {
        match withheld_changes(repo, &view, unit_dir) {
            Ok(changes) => withheld.extend(changes),
            Err(error) => warnings.push(error.to_string()),
        }
    }
    withheld.retain(|(resource, _)| dirs.iter().any(|dir| below(dir, &resource.file).is_some()));
    let warnings = warnings.into_iter().unique().collect();
    Ok(ReportData { head: view.commit(), matrices, blames, withheld, warnings })
}

/// Whether neither a cell's directory nor that directory's base has the row's resource.
fn is_of_unknown_resource(cell: &MatrixCell) -> bool {
    cell.value.is_none() && cell.resource_ref.is_none()
}

/// Gives cells the resources that their directories once had, and drops the other removed resources from the blame.
fn name_removed_resources(matrices: &mut [Matrix], blame: &mut Blame) {
    if blame.removed.is_empty() {
        return;
    }
    let mut named = FxHashSet::default();
    for Matrix { columns, rows } in matrices {
        for (column, name) in columns.iter().enumerate() {
            let deleted = DeletedFields::new(blame, if name == shown("") { "" } else { name });
            for (resource_ref, field_path, cells) in rows.iter_mut() {
                if is_of_unknown_resource(&cells[column])
                    && let Some((resource, _)) = deleted.at(resource_ref, field_path)
                {
                    named.insert(resource.resource_ref.clone());
                    cells[column].resource_ref = Some(Arc::new(resource.resource_ref.clone()));
                }
            }
        }
    }
    blame.removed.retain(|resource| named.remove(&resource.resource_ref));
}

/// The directories of the blamed units that have ever withheld a change.
fn units_with_withheld_changes(blames: &[Blame]) -> impl Iterator<Item = &RepoPath> {
    let units = blames.iter().flat_map(|blame| &blame.resources).filter_map(|resource| resource.unit.as_deref());
    units.unique_by(|unit| &unit.dir).filter(|unit| unit.records.iter().any(Record::has_withheld)).map(|unit| &unit.dir)
}

/// A unit's open changes. The unit is loaded anew, because a blame reads only the files that are configuration.
fn withheld_changes(repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Vec<(ResourceRef, OpenChange)>> {
    let unit = Unit::load(repo, view, dir)?;
    let open = WithheldChanges::of(repo, &unit)?.open(&unit.content, &unit.provenance());
    Ok(open.into_iter().map(|open| (open.change.resource_ref().within(dir), open)).collect())
}
