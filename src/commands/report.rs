//! `git unit report`: all that the page shows.

use anyhow::Result;

use super::fleet::{Matrix, matrices};
use crate::base::{Oid, Progress, RepoPath, problem};
use crate::blame::{Blame, BlameQuery, blame};
use crate::git::Repo;

pub struct ReportData {
    pub head: Option<Oid>,
    pub matrices: Vec<Matrix>,
    /// One for each directory, with every field's earlier values.
    pub blames: Vec<Blame>,
    pub warnings: Vec<String>,
}

pub fn report_data(repo: &Repo, dirs: &[RepoPath], progress: &dyn Progress) -> Result<ReportData> {
    let (view, mut warnings, mut blames) = (repo.current_view()?, Vec::new(), Vec::new());
    for dir in dirs {
        if !repo.exists(&view, dir)? {
            return Err(problem(format!("there is no directory `{}`", repo.typed(dir)), "check its name"));
        }
        blames.push(blame(
            repo,
            &BlameQuery { log: true, folds: true, ..BlameQuery::of(view.clone(), dir) },
            progress,
        )?);
    }
    Ok(ReportData { head: view.commit(), matrices: matrices(repo, &view, dirs, &mut warnings)?, blames, warnings })
}
