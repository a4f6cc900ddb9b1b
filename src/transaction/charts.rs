//! Keeps a unit's own files out of `helm package`.

use anyhow::Result;
use itertools::Itertools;

use super::plan::WritePlan;
use crate::base::join;
use crate::git::{Repo, RepoView};
use crate::unit::{CHART_FILE, HELM_IGNORE, ignoring_own_files, owner_of};

/// Adds our lines to the `.helmignore` of each chart in whose directory the plan writes a unit's own files.
pub fn ignore_own_files_in_charts(repo: &Repo, committed: &RepoView, plan: &mut WritePlan) -> Result<()> {
    let written = plan.after.iter().filter(|(path, blob)| plan.before.get(*path) != Some(blob));
    let dirs = written.filter_map(|(path, _)| owner_of(path)).unique().map(str::to_owned).collect_vec();
    let paths = dirs.iter().flat_map(|dir| [join(dir, CHART_FILE), join(dir, HELM_IGNORE)]).collect_vec();
    if paths.is_empty() {
        return Ok(());
    }
    // A plan may name only some of a directory's files.
    let paths = paths.iter().map(String::as_str).collect_vec();
    let unplanned = repo.files(committed, &paths, |path| !plan.before.contains_key(path))?;
    for dir in &dirs {
        let (chart, path) = (join(dir, CHART_FILE), join(dir, HELM_IGNORE));
        let is_chart = plan.after.contains_key(&chart) || unplanned.contains_key(&chart);
        if !is_chart || plan.conflicts.stages.contains_key(&path) {
            continue;
        }
        let new = ignoring_own_files(plan.after.get(&path).or(unplanned.get(&path)));
        plan.before.extend(unplanned.get(&path).map(|blob| (path.clone(), blob.clone())));
        plan.after.insert(path, new);
    }
    Ok(())
}
