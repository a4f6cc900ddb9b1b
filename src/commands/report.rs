//! `git unit report`: gathers what the page shows.

use anyhow::Result;

use super::fleet::{Matrix, matrices};
use crate::base::{Oid, Progress, RepoPath, problem};
use crate::blame::{Blame, BlameQuery, blame};
use crate::git::Repo;

/// The blames and the differences of the directories that a report covers.
pub struct ReportData {
    /// `None` before the first commit.
    pub head: Option<Oid>,
    pub matrices: Vec<Matrix>,
    /// One for each directory, with every field's earlier values.
    pub blames: Vec<Blame>,
    /// Why a unit is missing from the matrices.
    pub warnings: Vec<String>,
}

/// Blames the directories as the work tree has them, and compares their units.
pub fn report_data(repo: &Repo, dirs: &[RepoPath], progress: &dyn Progress) -> Result<ReportData> {
    let view = repo.current_view()?;
    let mut blames = Vec::new();
    for dir in dirs {
        if !repo.exists(&view, dir)? {
            return Err(problem(format!("there is no directory `{}`", repo.relative_path(dir)), "check its name"));
        }
        let query = BlameQuery { wants_log: true, folds_large_files: true, ..BlameQuery::of(view.clone(), dir) };
        blames.push(blame(repo, &query, progress)?);
    }
    let mut warnings = Vec::new();
    let matrices = matrices(repo, &view, dirs, &mut warnings)?;
    Ok(ReportData { head: view.commit(), matrices, blames, warnings })
}
