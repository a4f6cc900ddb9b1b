//! What is needed to compare two branches: their tips, the commits that only one has, and the patches of those.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::repo::Repo;
use crate::base::Oid;

/// A commit, with what tells a copy of it from a commit that only makes the same change.
pub struct CommitStamp {
    pub id: Oid,
    pub parents: Vec<Oid>,
    /// The committer's time, in seconds.
    pub committed: i64,
    /// The author's address and time, and the subject. A cherry-pick keeps them all.
    pub authorship: String,
    pub message: String,
}

/// The tip of a branch.
#[derive(Clone)]
pub struct BranchTip {
    /// What Git calls the branch here, such as `main` or `origin/main`.
    pub rev: String,
    pub commit: Oid,
}

impl Repo {
    /// The name that a branch has in every clone, so `main` for `origin/main`. It is `None` if `rev` is no branch.
    pub fn shared_branch_name(&self, rev: &str) -> Option<String> {
        let full_name = self.ref_name(rev)?;
        let prefixes = ["refs/heads/", "refs/remotes/origin/", "refs/remotes/"];
        prefixes.iter().find_map(|prefix| full_name.strip_prefix(prefix)).map(str::to_owned)
    }

    /// The local branch of this name, unless it is missing or behind the remote's.
    pub fn branch_tip(&self, name: &str) -> Result<Option<BranchTip>> {
        let list = ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes"];
        let text = self.git().args(list).text()?;
        let under = |prefix: &str| -> Vec<BranchTip> {
            let tip = |line: &str| {
                let (id, full_name) = line.split_once(' ')?;
                Some(BranchTip { rev: full_name.strip_prefix(prefix)?.to_owned(), commit: Oid::from_hex(id)? })
            };
            text.lines().filter_map(tip).collect()
        };
        let local = under("refs/heads/").into_iter().find(|tip| tip.rev == name);
        let remotes = under("refs/remotes/");
        let named = remotes.iter().find(|tip| tip.rev == name || tip.rev.strip_prefix("origin/") == Some(name));
        let on_any_remote = remotes.iter().find(|tip| tip.rev.split_once('/').is_some_and(|(_, rest)| rest == name));
        Ok(match (local, named) {
            (Some(local), Some(remote))
                if local.commit != remote.commit && self.is_ancestor(local.commit, remote.commit)? =>
            {
                Some(remote.clone())
            }
            (Some(local), _) => Some(local),
            (None, named) => named.or(on_any_remote).cloned(),
        })
    }

    /// The commits that the `tips` reach and the `known` ones do not, parents first.
    pub fn commit_stamps(&self, tips: &[Oid], known: &[Oid]) -> Result<Vec<CommitStamp>> {
        let format = "--format=%H%x00%P%x00%ct%x00%ae %at %s%x00%B%x00";
        let list = ["rev-list", "--topo-order", "--reverse", "--no-commit-header", "--encoding=UTF-8", format];
        let git = self.git().args(list).args(tips.iter().map(Oid::to_string));
        let text = git.args(known.iter().map(|commit| format!("^{commit}"))).arg("--").text()?;
        let stamp = |(id, parents, committed, authorship, message): (&str, &str, &str, &str, &str)| {
            Some(CommitStamp {
                id: Oid::from_hex(id.trim())?,
                parents: parents.split(' ').filter_map(Oid::from_hex).collect(),
                committed: committed.parse().ok()?,
                authorship: authorship.to_owned(),
                message: message.to_owned(),
            })
        };
        Ok(text.split('\0').tuples().filter_map(stamp).collect())
    }

    /// For each pair of a new and an old commit, an id of the lines that differ, by the new commit. The id does not
    /// depend on the lines around them. A pair that does not differ has none.
    pub fn patch_ids(&self, pairs: &[(Oid, Oid)]) -> Result<FxHashMap<Oid, String>> {
        if pairs.is_empty() {
            return Ok(FxHashMap::default());
        }
        let input = pairs.iter().map(|(new, old)| format!("{new} {old}\n")).join("");
        let diff = ["diff-tree", "--stdin", "-r", "--patch", "--unified=0", "--full-index", "--no-renames"];
        let patches = self.git().args(diff).input(input).bytes()?;
        let text = self.git().args(["patch-id", "--stable"]).input(patches).text()?;
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        Ok(lines.filter_map(|(patch, commit)| Some((Oid::from_hex(commit)?, patch.to_owned()))).collect())
    }

    /// The commits that `git cherry-pick` has made in this clone, as far as its reflogs tell.
    pub fn cherry_picked_here(&self) -> FxHashSet<Oid> {
        let log = ["log", "--walk-reflogs", "--all", "--no-show-signature", "--format=%H %gs"];
        let text = self.git().args(log).text().unwrap_or_default();
        let entries = text.lines().filter_map(|line| line.split_once(": ")?.0.split_once(' '));
        entries.filter(|(_, action)| action.contains("cherry-pick")).filter_map(|(id, _)| Oid::from_hex(id)).collect()
    }
}
