//! Searches a merged branch's history for values of ours, which a cherry-pick may have brought from there.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::base::Oid;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::Change;
use crate::resource::Snapshot;
use crate::unit::{CherryPicks, UnitProvenance};

/// The commits that a branch has gained since the merge bases.
pub struct BranchHistory<'a> {
    pub repo: &'a Repo,
    pub tip: Oid,
    pub bases: &'a [Oid],
}

impl BranchHistory<'_> {
    /// What `ours` shares with any of the commits, in the files of the `disputed` changes.
    pub fn cherry_picks(
        &self,
        disputed: &[&Change],
        ours: &Snapshot,
        provenance: &UnitProvenance,
    ) -> Result<CherryPicks> {
        let mut cherry_picks = CherryPicks::default();
        for paths in disputed.iter().map(|change| paths_on_all_sides(change)).unique() {
            let our_files: Snapshot = paths.iter().filter_map(|path| ours.files.get(*path).cloned()).collect();
            let mut commits = FxHashSet::default();
            for path in &paths {
                commits.extend(self.repo.commits_touching(self.tip, self.bases, path, None)?);
            }
            for commit in commits {
                let files = self.repo.files(&RepoView::Commit(commit), &paths, |_| true)?;
                let theirs = Snapshot::parse_reusing(files, FormatRegistry::of_repo(self.repo), &[&our_files]);
                cherry_picks.add_version(provenance, &our_files, &theirs);
            }
        }
        Ok(cherry_picks)
    }
}

fn paths_on_all_sides(change: &Change) -> Vec<&str> {
    change.resource_refs.iter().flatten().map(|resource_ref| &*resource_ref.file).unique().collect()
}
