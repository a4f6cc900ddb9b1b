//! What the merged branch is to ours: its upstream, one of its variants, or neither.

use std::collections::BTreeSet;

use anyhow::Result;

use super::git_files::MergeCommits;
use crate::base::RepoPath;
use crate::git::{BranchTip, Repo, RepoView};
use crate::resource::Files;
use crate::unit::{
    DIGESTS, MUTATIONS, MergeBase, UNITFILE, Unit, Unitfile, UpstreamBranch, kept_out, upstream_branch_name,
};

/// What a merge is to our branch.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    /// We are a variant branch, and take changes from our upstream.
    Upstream,
    /// We are a variant branch, and take changes from elsewhere, as in a promotion.
    Other,
    /// We are no variant branch. The merge base stands for a base, and no record is written.
    NoUpstream,
}

impl Relation {
    /// Whether the merge gets a record, from which its withheld changes can be taken.
    pub fn is_recorded(self) -> bool {
        self != Relation::NoUpstream
    }
}

/// The branch or the commit that is merged.
pub struct TheirBranch {
    /// It is `None` for a commit that was not named by a branch.
    pub name: Option<String>,
    /// The upstream that their own Unitfile names.
    pub upstream: Option<String>,
    pub relation: Relation,
    /// This merge is our first, and names them as our upstream.
    pub becomes_upstream: bool,
    pub is_our_variant: bool,
    /// They have a commit whose changes we have not been offered.
    pub has_news: bool,
}

impl TheirBranch {
    /// Tells what they are to us, and gives `unit` its upstream branch and its base. `our_files` are those of `unit`.
    pub fn find(
        repo: &Repo,
        unit: &mut Unit,
        our_files: &Files,
        commits: &MergeCommits,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<TheirBranch> {
        let (our_name, name) = (repo.shared_branch_name("HEAD"), repo.shared_branch_name(commits.name));
        let upstream = upstream_branch_name(repo, &RepoView::Commit(commits.theirs))?;
        let is_our_variant = is_our_variant(repo, commits)?;
        let becomes_upstream = name.is_some() && name != our_name && !is_our_variant && names_no_upstream(our_files)?;
        if becomes_upstream {
            unit.unitfile.upstream_branch = name.clone();
        }
        let has_news = commits.bases != [commits.theirs];
        let mut theirs =
            TheirBranch { name, upstream, relation: Relation::NoUpstream, becomes_upstream, is_our_variant, has_news };
        let Some(our_upstream) = unit.unitfile.upstream_branch.clone() else { return Ok(theirs) };

        let is_named = theirs.name.as_ref() == Some(&our_upstream);
        let mut tip = repo.branch_tip(&our_upstream)?;
        let is_in_upstream =
            tip.as_ref().map(|tip| repo.is_ancestor(commits.theirs, tip.commit)).transpose()? == Some(true);
        if is_named && !is_in_upstream {
            tip = Some(BranchTip { rev: commits.name.to_owned(), commit: commits.theirs });
        }
        let branch = UpstreamBranch { name: our_upstream, tip, base: None };
        let branch = unit.follow_branch(repo, commits.ours, branch, wanted)?;
        let base = branch.base.ok_or_else(|| branch.missing_base())?;
        let is_taken = repo.is_ancestor(commits.theirs, base)?;
        theirs.has_news &= !is_taken;
        let is_upstream = is_named || is_taken || is_in_upstream && repo.is_ancestor(base, commits.theirs)?;
        theirs.relation = if is_upstream { Relation::Upstream } else { Relation::Other };
        Ok(theirs)
    }

    /// What `unit` has in common with the merged commit.
    pub fn merge_base<'a>(&self, repo: &'a Repo, unit: &Unit, commits: &MergeCommits) -> Result<MergeBase<'a>> {
        match &unit.branch {
            Some(branch) if self.relation == Relation::Upstream => {
                let recorded = branch.last_recorded(&unit.records);
                MergeBase::with_upstream(repo, &[commits.ours], &branch.name, Some(commits.theirs), recorded)
            }
            _ => Ok(MergeBase::of_commits(repo, commits.ours, commits.theirs, commits.bases)),
        }
    }

    /// Whether the pins and the filter in their root Unitfile are a variant's, and have only come to its upstream or are
    /// about to.
    pub fn has_settings_of_a_variant(&self) -> bool {
        self.is_our_variant || self.upstream.is_some() && self.upstream == self.name
    }
}

/// Whether their Unitfile names our branch as its upstream.
fn is_our_variant(repo: &Repo, commits: &MergeCommits) -> Result<bool> {
    let Some(upstream) = upstream_branch_name(repo, &RepoView::Commit(commits.theirs))? else { return Ok(false) };
    Ok(match repo.shared_branch_name("HEAD") {
        _ if repo.shared_branch_name(commits.name).as_ref() == Some(&upstream) => false,
        Some(our_name) => upstream == our_name,
        None => repo.branch_tip(&upstream)?.is_some_and(|tip| tip.commit == commits.ours),
    })
}

/// If they are our variant, the files without fields in which they have kept a change of ours out. Git would undo it.
pub fn files_kept_out(repo: &Repo, commits: &MergeCommits) -> Result<BTreeSet<String>> {
    if !is_our_variant(repo, commits)? {
        return Ok(BTreeSet::new());
    }
    let view = RepoView::Commit(commits.theirs);
    let variant = Unit::as_stored(repo, &view, &RepoPath::root(), repo.files(&view, &[MUTATIONS], |_| true)?)?;
    let changes = kept_out(repo, &variant, commits.theirs)?.changes.into_iter();
    Ok(changes.filter(|change| change.id.is_empty()).map(|change| change.resource).collect())
}

/// Whether the root is neither a variant of a directory, nor has a Unitfile that names a branch.
fn names_no_upstream(files: &Files) -> Result<bool> {
    let unitfile = files.get(UNITFILE).map(|blob| Unitfile::of_blob(UNITFILE, blob)).transpose()?.unwrap_or_default();
    Ok(unitfile.upstream.is_none() && unitfile.upstream_branch.is_none() && !files.contains_key(DIGESTS))
}
