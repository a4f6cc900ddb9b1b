//! Which changes a check looks at.

use crate::base::Oid;
use crate::git::{Repo, RepoView};
use anyhow::Result;
use itertools::Itertools;

pub enum CheckScope {
    /// Every file of the work tree.
    All,
    Staged,
    /// What has changed since the merge base with this revision.
    Since(String),
}

/// The two states between which changes are looked at.
pub struct CheckedRange {
    pub before: Option<Oid>,
    /// Whose pins hold. After a rebase, they may be newer than `before`.
    pub pinned_in: Option<Oid>,
    pub after: RepoView,
    pub changed: Vec<String>,
}

impl CheckedRange {
    pub fn of(repo: &Repo, scope: &CheckScope, upstream: Option<Oid>) -> Result<CheckedRange> {
        let rev = match scope {
            CheckScope::Staged => {
                let (before, changed) = rayon::join(|| repo.head(), || repo.staged_changes());
                let before = before?;
                return Ok(CheckedRange { before, pinned_in: before, after: RepoView::Index, changed: changed? });
            }
            CheckScope::Since(rev) => Some(repo.commit(rev)?),
            // After a merge is committed, it is that merge which is to be checked.
            CheckScope::All if upstream.is_some() => repo.try_commit("HEAD^")?,
            CheckScope::All => None,
        };
        let after = repo.current_view()?;
        let bases = rev.zip(after.commit()).map(|(rev, head)| repo.merge_bases(rev, &[head])).transpose()?;
        // A shallow clone may lack the merge base.
        let before = bases.and_then(|bases| bases.first().copied()).or(rev).or(after.commit());
        let committed = repo.changes(before, after.commit(), "")?.into_iter().map(|change| change.path);
        let changed = committed.chain(after.dirty().iter().cloned()).sorted().dedup().collect();
        Ok(CheckedRange { before, pinned_in: rev.or(before), after, changed })
    }
}
