//! The advice that several rules give.

use crate::git::Repo;

/// Tells the user to merge with our command, and first to give up the merge that is under way, if there is one.
pub fn merge_with_git_unit(repo: &Repo) -> String {
    let merge = "merge with `git unit merge`";
    if repo.merging().is_none() {
        return merge.to_owned();
    }
    // Git does not count a squash as a merge that could be aborted.
    let give_up = if repo.git_dir.join("SQUASH_MSG").exists() { "git reset --merge" } else { "git merge --abort" };
    format!("run `{give_up}` and {merge}")
}
