//! The upstreams of a variant branch: its own, that of its upstream, and so on.

use anyhow::Result;

use super::merge_base::MergeBase;
use super::upstream_branch::{UpstreamBranch, upstream_branch_name};
use crate::base::{Oid, RepoPath};
use crate::git::{Repo, RepoView};
use crate::unit::load::Unit;
use crate::unit::own_files::MUTATIONS;

/// A commit of a variant branch, and what it has of its upstream.
pub struct VariantCommit {
    pub commit: Oid,
    /// The name of the upstream branch.
    pub upstream: String,
    /// Upstream's commit that was last merged. It is `None` if this clone lacks that.
    pub merged: Option<Oid>,
    /// Upstream's commit that the newest record names, if this clone has it.
    pub recorded: Option<Oid>,
}

/// The `commit`, then the commit that it last merged from its upstream, and so on while each is a variant branch's.
/// `name` is the branch of `commit`, if that is known. The chain ends before a name would come a second time.
pub fn upstream_chain(repo: &Repo, mut commit: Oid, name: Option<&str>) -> Result<Vec<VariantCommit>> {
    let mut chain: Vec<VariantCommit> = Vec::new();
    // A branch may have named its upstream only after its variant last merged it.
    let mut newest = commit;
    while let Some(upstream) = upstream_branch_name(repo, &RepoView::Commit(newest))? {
        if name == Some(&upstream) || chain.iter().any(|variant| variant.upstream == upstream) {
            break;
        }
        let view = RepoView::Commit(commit);
        let unit = Unit::as_stored(repo, &view, &RepoPath::root(), repo.files(&view, &[MUTATIONS], |_| true)?)?;
        let tip = repo.branch_tip(&upstream)?.map(|tip| tip.commit);
        let branch = UpstreamBranch { name: upstream, tip: None, base: None };
        let recorded = branch.last_recorded(&unit.records);
        let merged = MergeBase::with_upstream(repo, &[commit], &branch.name, tip, recorded)?.commits.first().copied();
        let recorded = recorded.map(|recorded| repo.try_commit(&recorded.to_string())).transpose()?.flatten();
        chain.push(VariantCommit { commit, upstream: branch.name, merged, recorded });
        let Some(next) = merged.or(tip) else { break };
        (commit, newest) = (next, tip.unwrap_or(next));
    }
    Ok(chain)
}
