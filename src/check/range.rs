//! Which change a check looks at.

use anyhow::Result;
use itertools::Itertools;

use super::request::CheckScope;
use crate::base::Oid;
use crate::git::{Repo, RepoView};

/// The states before and after a change.
pub struct CheckedRange {
    /// It is `None` before the first commit.
    pub before: Option<Oid>,
    /// The commit whose pins hold. After a rebase, it may be newer than `before`.
    pub pinned_in: Option<Oid>,
    pub after: RepoView,
    /// The files that were added, edited or deleted, sorted.
    pub changed: Vec<String>,
}

impl CheckedRange {
    pub fn of(repo: &Repo, scope: &CheckScope, upstream: Option<Oid>) -> Result<CheckedRange> {
        match scope {
            CheckScope::Staged => CheckedRange::staged(repo),
            CheckScope::Since(rev) => CheckedRange::to_work_tree(repo, Some(repo.commit(rev)?)),
            // After a merge is committed, it is that merge whose pins are to be checked.
            CheckScope::All if upstream.is_some() => CheckedRange::to_work_tree(repo, repo.try_commit("HEAD^")?),
            CheckScope::All => CheckedRange::to_work_tree(repo, None),
        }
    }

    /// What has come with HEAD's last move. If that was no step forward, it is the last commit alone. It is `None`
    /// if there is nothing to compare with.
    pub fn last_move_of_head(repo: &Repo) -> Result<Option<CheckedRange>> {
        let Some(head) = repo.head()? else { return Ok(None) };
        let before = match repo.try_commit("HEAD@{1}")? {
            // The last step of a rebase moves only the branch. Git hides what hooks say of the merges that it makes anew.
            Some(previous) if previous == head => repo.try_commit("@{1}")?,
            Some(previous) if repo.is_ancestor(previous, head)? => Some(previous),
            _ => repo.try_commit("HEAD^")?,
        };
        if before.is_none() {
            return Ok(None);
        }
        let changed = repo.changes(before, Some(head), "")?.into_iter().map(|change| change.path).sorted().collect();
        let after = RepoView::WorkTree { head: Some(head), dirty: Vec::new() };
        Ok(Some(CheckedRange { before, pinned_in: before, after, changed }))
    }

    fn staged(repo: &Repo) -> Result<CheckedRange> {
        let (head, changed) = rayon::join(|| repo.head(), || repo.staged_changes());
        let head = head?;
        Ok(CheckedRange { before: head, pinned_in: head, after: RepoView::Index, changed: changed? })
    }

    /// The range from the merge base with `base`, or without one from HEAD, to the work tree.
    fn to_work_tree(repo: &Repo, base: Option<Oid>) -> Result<CheckedRange> {
        let after = repo.current_view()?;
        let head = after.commit();
        let before = match (base, head) {
            // A shallow clone may lack the merge base.
            (Some(base), Some(head)) => Some(repo.merge_bases(base, &[head])?.first().copied().unwrap_or(base)),
            _ => base.or(head),
        };
        let committed = repo.changes(before, head, "")?.into_iter().map(|change| change.path);
        let changed = committed.chain(after.dirty().iter().cloned()).sorted().dedup().collect();
        Ok(CheckedRange { before, pinned_in: base.or(before), after, changed })
    }
}
