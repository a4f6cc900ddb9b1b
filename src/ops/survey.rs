//! `git unit report`: all that the page shows.

use anyhow::Result;

use super::{Matrix, matrices};
use crate::blame::{Blame, Query, blame};
use crate::git::{Oid, Repo};
use crate::problem::problem;
use crate::progress::Progress;

pub struct Survey {
    pub head: Option<Oid>,
    pub matrices: Vec<Matrix>,
    /// One for each directory, with every field's earlier values.
    pub blames: Vec<Blame>,
    pub warnings: Vec<String>,
}

pub fn survey(repo: &Repo, dirs: &[String], progress: &dyn Progress) -> Result<Survey> {
    let (view, mut warnings, mut blames) = (repo.current_view()?, Vec::new(), Vec::new());
    for dir in dirs {
        if !repo.exists(&view, dir)? {
            return Err(problem(format!("there is no directory `{}`", repo.typed(dir)), "check its name"));
        }
        blames.push(blame(repo, &Query { log: true, folds: true, ..Query::of(view.clone(), dir) }, progress)?);
    }
    Ok(Survey { head: view.commit(), matrices: matrices(repo, &view, dirs, &mut warnings)?, blames, warnings })
}
