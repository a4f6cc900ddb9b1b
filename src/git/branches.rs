//! Lists the branches of a clone.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::repo::Repo;
use crate::base::Oid;

/// A local branch, or that of a remote.
pub struct Branch {
    /// What Git calls it here, such as `prod` or `origin/prod`.
    pub rev: String,
    /// Its name in every clone, such as `prod`.
    pub name: String,
    pub commit: Oid,
}

impl Repo {
    /// The local branches, and then those of remotes that have no local branch of their name.
    pub fn branches(&self) -> Result<Vec<Branch>> {
        let format = "--format=%(objectname) %(symref) %(refname)";
        let text = self.git().args(["for-each-ref", format, "refs/heads", "refs/remotes"]).text()?;
        let (mut branches, mut local_names) = (Vec::new(), FxHashSet::default());
        for line in text.lines() {
            // A symbolic ref, such as `origin/HEAD`, is only another name of a branch.
            let Some((id, "", full_name)) = line.split(' ').collect_tuple() else { continue };
            let Some(commit) = Oid::from_hex(id) else { continue };
            if let Some(name) = full_name.strip_prefix("refs/heads/") {
                local_names.insert(name);
                branches.push(Branch { rev: name.to_owned(), name: name.to_owned(), commit });
            } else if let Some(rev) = full_name.strip_prefix("refs/remotes/")
                && let Some((_remote, name)) = rev.split_once('/')
                && !local_names.contains(name)
            {
                branches.push(Branch { rev: rev.to_owned(), name: name.to_owned(), commit });
            }
        }
        Ok(branches)
    }
}
