//! What the merged branch is to ours: its upstream, one of its variants, or neither.

use std::collections::BTreeSet;

use anyhow::Result;

use super::git_files::MergeCommits;
use super::inputs::MergeInputs;
use crate::base::{Oid, RepoPath};
use crate::git::{BranchTip, Repo, RepoView};
use crate::resource::Files;
use crate::unit::{
    DIGESTS, MUTATIONS, MergeBase, UNITFILE, Unit, Unitfile, UpstreamBranch, VariantCommit, has_variants, kept_out,
    upstream_branch_name, upstream_chain,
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
    /// The upstream that we have after the merge.
    pub our_upstream: Option<String>,
    pub relation: Relation,
    /// This merge is our first, and names them as our upstream.
    pub becomes_upstream: bool,
    /// It would, if no other branch followed ours.
    pub is_refused_as_upstream: bool,
    pub ancestry: Ancestry,
    /// They have a commit whose changes we have not been offered.
    pub has_news: bool,
}

impl TheirBranch {
    /// Tells what they are to us, and gives `unit` its upstream branch and its base. `our_files` are those of `unit`.
    pub fn find(
        repo: &Repo,
        unit: &mut Unit,
        our_files: &Files,
        inputs: &MergeInputs,
        commits: &MergeCommits,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<TheirBranch> {
        let (our_name, name) = (repo.shared_branch_name("HEAD"), repo.shared_branch_name(commits.name));
        let upstream = upstream_branch_name(repo, &RepoView::Commit(commits.theirs))?;
        let ancestry = Ancestry::of(repo, commits)?;
        let may_be_upstream =
            name.is_some() && !inputs.is_own_branch && !ancestry.is_our_variant && names_no_upstream(our_files)?;
        // A branch that others follow mostly merges topic branches. The default branch is none of those.
        let is_default = |name: &Option<String>| name.as_ref().is_some_and(|name| is_default_branch(repo, name));
        let is_refused_as_upstream = may_be_upstream
            && has_variants(repo, our_name.as_deref())?
            && (is_default(&our_name) || !is_default(&name));
        let becomes_upstream = may_be_upstream && !is_refused_as_upstream;
        if becomes_upstream {
            unit.unitfile.upstream_branch = name.clone();
        }
        let has_news = commits.bases != [commits.theirs];
        let mut theirs = TheirBranch {
            name,
            upstream,
            our_upstream: unit.unitfile.upstream_branch.clone(),
            relation: Relation::NoUpstream,
            becomes_upstream,
            is_refused_as_upstream,
            ancestry,
            has_news,
        };
        let Some(our_upstream) = theirs.our_upstream.clone() else { return Ok(theirs) };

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
        let is_later_in_upstream = is_in_upstream && !inputs.is_own_branch && repo.is_ancestor(base, commits.theirs)?;
        let is_upstream = is_named || is_taken || is_later_in_upstream;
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
        self.ancestry.is_our_variant || self.upstream.is_some() && self.upstream == self.name
    }
}

/// The variant branches through which the merged commit has had its upstreams' changes.
pub struct Ancestry {
    /// The merged commit comes first. If they are our variant, the last one has our branch as its upstream.
    pub variants: Vec<VariantCommit>,
    /// Our branch is their upstream, or that of one of their upstreams.
    pub is_our_variant: bool,
}

impl Ancestry {
    fn of(repo: &Repo, commits: &MergeCommits) -> Result<Ancestry> {
        let (our_name, name) = (repo.shared_branch_name("HEAD"), repo.shared_branch_name(commits.name));
        let mut ancestry = Ancestry { variants: Vec::new(), is_our_variant: false };
        for variant in upstream_chain(repo, commits.theirs, name.as_deref())? {
            ancestry.is_our_variant = match &our_name {
                Some(our_name) => variant.upstream == *our_name,
                None => repo.branch_tip(&variant.upstream)?.is_some_and(|tip| tip.commit == commits.ours),
            };
            ancestry.variants.push(variant);
            if ancestry.is_our_variant {
                break;
            }
        }
        Ok(ancestry)
    }

    /// Whether our branch is their own upstream.
    pub fn is_our_direct_variant(&self) -> bool {
        self.is_our_variant && self.variants.len() == 1
    }

    /// The commits of the variants that may have kept out a change that we have. Against a merge base that is the
    /// variant's own commit, a change that it kept out makes no difference.
    pub fn that_may_undo(&self, repo: &Repo, commits: &MergeCommits) -> Result<Vec<Oid>> {
        if self.is_our_direct_variant() {
            return Ok(vec![commits.theirs]);
        }
        let mut found = Vec::new();
        for variant in &self.variants {
            let Some(merged) = variant.merged else { continue };
            for &base in commits.bases {
                if repo.is_ancestor(base, merged)? {
                    found.push(variant.commit);
                    break;
                }
            }
        }
        Ok(found)
    }

    /// The variants between the merged commit and the branch `upstream`. There are none if it is not their upstream.
    pub fn variants_of(&self, upstream: &str) -> &[VariantCommit] {
        let last = self.variants.iter().position(|variant| variant.upstream == upstream);
        last.map_or(&[], |last| &self.variants[..=last])
    }
}

/// The files without fields in which they have kept out a change that we may have. Git would undo it.
pub fn files_kept_out(repo: &Repo, commits: &MergeCommits) -> Result<BTreeSet<String>> {
    let mut paths = BTreeSet::new();
    for commit in Ancestry::of(repo, commits)?.that_may_undo(repo, commits)? {
        let view = RepoView::Commit(commit);
        let variant = Unit::as_stored(repo, &view, &RepoPath::root(), repo.files(&view, &[MUTATIONS], |_| true)?)?;
        let changes = kept_out(repo, &variant, commit)?.changes.into_iter();
        paths.extend(changes.filter(|change| change.id.is_empty()).map(|change| change.resource));
    }
    Ok(paths)
}

/// Whether a branch has the usual name of a default branch, or is that of `origin`.
pub fn is_default_branch(repo: &Repo, name: &str) -> bool {
    matches!(name, "main" | "master") || repo.shared_branch_name("refs/remotes/origin/HEAD").as_deref() == Some(name)
}

/// Whether the root is neither a variant of a directory, nor has a Unitfile that names a branch.
fn names_no_upstream(files: &Files) -> Result<bool> {
    let unitfile = files.get(UNITFILE).map(|blob| Unitfile::of_blob(UNITFILE, blob)).transpose()?.unwrap_or_default();
    Ok(unitfile.upstream.is_none() && unitfile.upstream_branch.is_none() && !files.contains_key(DIGESTS))
}
