//! The base of a branch: what it has taken from another one, by a merge, a cherry-pick or a squash.

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::copies::{find_copies, first_parent_line};
use super::upstream_branch::upstream_branch_name;
use crate::base::Oid;
use crate::format::FormatRegistry;
use crate::git::{Repo, RepoView};
use crate::merge::{self, Symmetric};
use crate::resource::{Files, Snapshot};
use crate::tree::{Side, Sides};
use crate::unit::base::Base;
use crate::unit::own_files::is_own_file;

/// What our branch has in common with theirs.
pub struct MergeBase<'a> {
    repo: &'a Repo,
    /// Our commit, or the parents of the merge that is being planned.
    ours: Vec<Oid>,
    theirs: Option<Oid>,
    /// Their commit that a record says we have merged, if this clone has it.
    recorded: Option<Oid>,
    /// The commits whose files are the base. There are several after merges in both directions.
    pub commits: Vec<Oid>,
}

impl<'a> MergeBase<'a> {
    /// Git's own merge bases, which are the `commits`.
    pub fn of_commits(repo: &'a Repo, ours: Oid, theirs: Oid, commits: &[Oid]) -> Self {
        MergeBase { repo, ours: vec![ours], theirs: Some(theirs), recorded: None, commits: commits.to_vec() }
    }

    /// The merge base of a variant branch with the branch `name`, which is its upstream.
    pub fn with_upstream(
        repo: &'a Repo,
        ours: &[Oid],
        name: &str,
        theirs: Option<Oid>,
        mut recorded: Option<Oid>,
    ) -> Result<Self> {
        let mut commits = match theirs {
            Some(theirs) => merged_from_upstream(repo, ours, name, theirs)?,
            None => Vec::new(),
        };
        if let Some(commit) = recorded.filter(|commit| commits != [*commit]) {
            recorded = repo.try_commit(&commit.to_string())?;
            let mut is_newest = recorded.is_some();
            for &merged in &commits {
                is_newest = is_newest && repo.is_ancestor(merged, commit)?;
            }
            // A squash of the merge has kept its record, and lost its second parent.
            if is_newest {
                commits = vec![commit];
            }
        }
        Ok(MergeBase { repo, ours: ours.to_vec(), theirs, recorded, commits })
    }

    /// Reads the `wanted` files, and adds what cherry-picks and squashes have brought since. Files that equal `known`
    /// ones are not parsed again.
    pub fn read(&self, wanted: &dyn Fn(&str) -> bool, known: &Snapshot) -> Result<Base> {
        let repo = self.repo;
        let read =
            |commit: Oid| repo.files(&RepoView::Commit(commit), &[""], |path| !is_own_file(path) && wanted(path));
        let parse = |files: Files| Snapshot::parse_reusing(files, FormatRegistry::of_repo(repo), &[known]);
        let merged = parse(merge_base_files(repo, &self.commits, &read)?);
        let mut snapshot = merged.clone();
        if let Some(theirs) = self.theirs.filter(|theirs| !self.commits.contains(theirs)) {
            for copy in find_copies(repo, &self.ours, theirs, &self.commits)? {
                copy.add_to(repo, &mut snapshot)?;
            }
        }
        // Records go by the ids that resources had in the recorded commit.
        let source_of_ids = match self.recorded {
            Some(recorded) if self.commits != [recorded] => parse(read(recorded)?),
            _ => merged,
        };
        if source_of_ids.blobs() == snapshot.blobs() {
            return Ok(Base::bare(snapshot));
        }
        Base::bare(source_of_ids).succeeded_by(snapshot, || Ok(FxHashMap::default()))
    }
}

/// Git's merge bases. Once upstream has merged the variant, one of those is the variant's own commit, against which no
/// override would show. Then it is the newest of upstream's own commits that the variant has.
fn merged_from_upstream(repo: &Repo, ours: &[Oid], name: &str, theirs: Oid) -> Result<Vec<Oid>> {
    let bases = repo.merge_bases(theirs, ours)?;
    for &base in bases.iter().filter(|&&base| base != theirs) {
        if upstream_branch_name(repo, &RepoView::Commit(base))?.as_deref() == Some(name) {
            let unmerged = repo.commit_stamps(&[theirs], ours)?;
            let newest_merged = first_parent_line(&unmerged).first().and_then(|oldest| oldest.parents.first());
            return Ok(newest_merged.map_or(bases.clone(), |&commit| vec![commit]));
        }
    }
    Ok(bases)
}

/// The files of the one merge base, or of a merge of several. What clashes there stays as their own ancestor has it.
pub fn merge_base_files(repo: &Repo, bases: &[Oid], read: &dyn Fn(Oid) -> Result<Files>) -> Result<Files> {
    let Some((&last, rest)) = bases.split_last() else { return Ok(Files::new()) };
    if rest.is_empty() {
        return read(last);
    }
    let older = merge_base_files(repo, &repo.merge_bases(last, rest)?, read)?;
    let files = Sides::new(older, merge_base_files(repo, rest, read)?, read(last)?);
    let snapshots = files.map(|files| Snapshot::parse(files.clone(), FormatRegistry::of_repo(repo)));
    Ok(merge::merge(snapshots.map(|snapshot| snapshot), &Symmetric(Side::Base)).snapshot.blobs())
}
