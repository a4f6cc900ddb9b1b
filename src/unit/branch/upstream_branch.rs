//! The branch that a variant branch follows.

use anyhow::Result;

use super::copies::first_parent_line;
use crate::base::{Oid, problem};
use crate::git::{BranchTip, Repo, RepoView};
use crate::unit::own_files::UNITFILE;
use crate::unit::record::Record;
use crate::unit::unitfile::{Unitfile, Upstream};

/// Tells how a branch gets rid of its upstream.
pub const HOW_TO_DROP_UPSTREAM: &str = "run `git rm -r Unitfile .mutations` at the root, which drops its pins too";

/// The upstream of a variant branch, as this clone has it.
#[derive(Clone)]
pub struct UpstreamBranch {
    /// As the Unitfile has it.
    pub name: String,
    /// It is `None` if this clone lacks the branch.
    pub tip: Option<BranchTip>,
    /// Its commit that was last merged. It is `None` if this clone lacks that.
    pub base: Option<Oid>,
}

impl UpstreamBranch {
    /// The branch as reports and records name it.
    pub fn as_upstream(&self) -> Upstream {
        Upstream::of_branch(Some(self.name.clone()), self.base)
    }

    /// Whether a record's source is this branch.
    pub fn is_source_of(&self, record: &Record) -> bool {
        record.upstream.as_ref().and_then(Upstream::branch) == Some(&self.name)
    }

    /// The commit that the newest of the `records` took from it.
    pub fn last_recorded(&self, records: &[Record]) -> Option<Oid> {
        records.iter().rfind(|record| self.is_source_of(record))?.upstream.as_ref()?.commit()
    }

    /// Its tip, or an error that says how to get it.
    pub fn require_tip(&self) -> Result<&BranchTip> {
        let name = &self.name;
        self.tip.as_ref().ok_or_else(|| {
            let hint = format!(
                "get it with `git fetch origin {name}:{name}`, or follow another with `git unit init --branch BRANCH`\n\
                 to follow none, {HOW_TO_DROP_UPSTREAM}"
            );
            problem(format!("this clone lacks {name}, the upstream of this branch"), hint)
        })
    }

    /// The error for a clone that lacks the base.
    pub fn missing_base(&self) -> anyhow::Error {
        self.require_tip().err().unwrap_or_else(|| {
            let cause =
                format!("this clone lacks the commit last merged from {}, the upstream of this branch", self.name);
            problem(cause, "in a shallow clone, get it with `git fetch --unshallow`")
        })
    }

    /// How many of its first-parent commits have not been merged. It is `None` if this clone cannot tell.
    pub fn lag(&self, repo: &Repo) -> Result<Option<usize>> {
        match (&self.tip, self.base) {
            (Some(tip), Some(base)) if tip.commit == base => Ok(Some(0)),
            (Some(tip), Some(base)) => Ok(Some(first_parent_line(&repo.commit_stamps(&[tip.commit], &[base])?).len())),
            _ => Ok(None),
        }
    }
}

/// The branch that the root's Unitfile names as upstream. It is `None` on that very branch, and if the file is broken.
pub fn upstream_branch_name(repo: &Repo, view: &RepoView) -> Result<Option<String>> {
    let files = repo.files(view, &[UNITFILE], |path| path == UNITFILE)?;
    let unitfile = files.get(UNITFILE).and_then(|blob| Unitfile::of_blob(UNITFILE, blob).ok());
    Ok(unitfile.and_then(|unitfile| unitfile.upstream_branch).filter(|name| !is_on_branch(repo, view, name)))
}

/// Whether another branch names this one as its upstream.
pub fn has_variants(repo: &Repo, name: Option<&str>) -> Result<bool> {
    let Some(name) = name else { return Ok(false) };
    for branch in repo.branches()?.into_iter().filter(|branch| branch.name != name) {
        if upstream_branch_name(repo, &RepoView::Commit(branch.commit))?.as_deref() == Some(name) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether the view is of the work tree or the index, and this branch is checked out.
pub fn is_on_branch(repo: &Repo, view: &RepoView, name: &str) -> bool {
    !matches!(view, RepoView::Commit(_)) && repo.checked_out_branch() == Some(format!("refs/heads/{name}"))
}
