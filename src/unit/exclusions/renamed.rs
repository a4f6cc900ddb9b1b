//! Stops a command if a rename has taken a local value out from under its entry.

use anyhow::Result;
use itertools::Itertools;

use super::address_set::AddressSet;
use super::local_values::LocalValues;
use crate::base::{Oid, below, join, problem};
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::resource::Snapshot;
use crate::unit::own_files::{UNITFILE, content_of};

/// In how many of a directory's last versions an entry that matches nothing is looked up.
const VERSIONS_SEARCHED: usize = 100;

impl LocalValues {
    /// Fails if an entry matches nothing, and what it last matched is offered under another name. `commit` is the one
    /// that the entries were read from.
    pub fn refuse_renamed(&self, repo: &Repo, commit: Oid) -> Result<()> {
        // A pattern in a Unitfile further up is often meant for other directories.
        let is_from_above = |dir: &str| *dir != *self.dir && below(&self.dir, dir).is_none();
        let meant_for_here = self.entries.each().filter(|(dir, address, _)| !(is_from_above(dir) && address.is_glob()));
        let mut unmatched =
            meant_for_here.filter(|(_, _, alone)| !alone.names_anything_of(&self.content)).collect_vec();
        if unmatched.is_empty() {
            return Ok(());
        }
        let offered = self.remove_from_parsed(repo, self.content.clone())?;
        let (mut later_commit, mut later) = (commit, self.content.clone());
        for earlier_commit in repo.commits_touching(commit, &[], &self.dir, Some(VERSIONS_SEARCHED))? {
            let files = content_of(repo, &RepoView::Commit(earlier_commit), &self.dir)?;
            let earlier = Snapshot::parse_reusing(files, FormatRegistry::of_dir(repo, &self.dir), &[&later]);
            for (dir, address, alone) in unmatched.extract_if(.., |(_, _, alone)| alone.names_anything_of(&earlier)) {
                // A file that was edited after its rename may no longer be like what it was.
                let renames = [repo.renames(earlier_commit, later_commit)?, repo.renames(earlier_commit, commit)?];
                let renamed_file = self.renamed_file(&alone, &renames.concat(), &offered);
                let then = LocalValues { dir: self.dir.clone(), entries: alone, content: earlier.clone() };
                if let Some(new_name) = renamed_file.or_else(|| then.first_local_resource_of(&offered)) {
                    let entry = format!("`{address}` under `local` in {}", join(dir, UNITFILE));
                    return Err(problem(
                        format!("{entry} matches nothing, and what it kept local is now in {new_name}"),
                        "correct the entry there and commit, or remove it if other units may have the value",
                    ));
                }
            }
            if unmatched.is_empty() {
                break;
            }
            (later_commit, later) = (earlier_commit, earlier);
        }
        Ok(())
    }

    /// The new path of a file that `entry` named before one of the `renames`, and that is offered now.
    fn renamed_file(&self, entry: &AddressSet, renames: &[(String, String)], offered: &Snapshot) -> Option<String> {
        let has_escaped = |(old, new): &&(String, String)| {
            below(&self.dir, old).is_some_and(|old| entry.covers_file(old))
                && below(&self.dir, new).is_some_and(|new| offered.files.contains_key(new))
        };
        renames.iter().find(has_escaped).map(|(_, new)| new.clone())
    }
}
