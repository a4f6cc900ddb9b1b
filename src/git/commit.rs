//! The steps of `git commit`, one by one: its hooks, its message and its commit object.
//!
//! `git commit` itself cannot be told which HEAD and which branch to expect, and gives no chance to look at what the
//! hooks did before the branch moves.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::command::Git;
use super::private_index::PrivateIndex;
use super::repo::Repo;
use crate::base::Oid;

const UTF_8: &str = "i18n.commitEncoding=UTF-8";

/// A commit that is being made. It becomes part of a branch only through [`Repo::advance_head`].
pub struct CommitDraft<'a> {
    repo: &'a Repo,
    parent: Option<Oid>,
    /// The second parent.
    merged: Option<Oid>,
    /// The hooks may edit this file.
    message_file: PathBuf,
    /// The encoding of the message is UTF-8 although `i18n.commitEncoding` names another, which cannot hold it.
    is_forced_to_utf_8: bool,
}

impl<'a> CommitDraft<'a> {
    /// Writes the message to a file in `dir`, in the encoding that `i18n.commitEncoding` names.
    pub fn new(repo: &'a Repo, parent: Option<Oid>, merged: Option<Oid>, message: &str, dir: &Path) -> Result<Self> {
        let encoded = repo.encode_message(message)?;
        let message_file = dir.join("COMMIT_EDITMSG");
        std::fs::write(&message_file, encoded.as_deref().unwrap_or(message.as_bytes()))?;
        Ok(CommitDraft { repo, parent, merged, message_file, is_forced_to_utf_8: encoded.is_none() })
    }

    /// Runs the hook `pre-commit`, or for a merge `pre-merge-commit`, on the index. It holds `lock` for as long as it runs.
    pub fn run_pre_commit(&self, index: &PrivateIndex, lock: &File) -> Result<()> {
        let name = if self.merged.is_some() { "pre-merge-commit" } else { "pre-commit" };
        self.hook(name, index, lock)?.run().context("Git refused the commit")
    }

    /// Runs the hooks `prepare-commit-msg` and `commit-msg`, in the same way.
    pub fn run_message_hooks(&self, index: &PrivateIndex, lock: &File) -> Result<()> {
        let source = if self.merged.is_some() { "merge" } else { "message" };
        let prepare = self.hook("prepare-commit-msg", index, lock)?.arg(&self.message_file).arg(source);
        prepare.run().context("Git refused the commit")?;
        self.hook("commit-msg", index, lock)?.arg(&self.message_file).run().context("Git refused the commit")
    }

    /// The command that runs a hook, with the environment that `git commit` gives it.
    fn hook(&self, name: &str, index: &PrivateIndex, lock: &File) -> Result<Git> {
        let mut git = index.git().env("GIT_EDITOR", ":").args(["hook", "run", "--ignore-missing", name, "--"]);
        let author = self.repo.git().args(["var", "GIT_AUTHOR_IDENT"]).text()?;
        if let Some((name, rest)) = author.split_once(" <")
            && let Some((email, date)) = rest.split_once("> ")
        {
            git = git.env("GIT_AUTHOR_NAME", name).env("GIT_AUTHOR_EMAIL", email);
            git = git.env("GIT_AUTHOR_DATE", format!("@{date}"));
        }
        // This is how `git merge` names the other parent to a hook. With a MERGE_HEAD, a commit in another terminal
        // would conclude the merge without its changes.
        if let Some(merged) = self.merged {
            git = git.env(&format!("GITHEAD_{merged}"), merged.to_string());
        }
        git.command.stdin(lock.try_clone()?);
        Ok(git)
    }

    /// Stores the commit of `tree`, with the user's identity, and signed if `commit.gpgSign` says so.
    pub fn store(&self, tree: Oid) -> Result<Oid> {
        let (message, is_signed) = rayon::join(
            || self.repo.git().arg("stripspace").input(std::fs::read(&self.message_file)?).bytes(),
            || self.repo.config_flag("commit.gpgSign") == Some(true),
        );
        let message = message?;
        if message.is_empty() {
            bail!("a hook has left the commit message empty");
        }
        let mut git = self.repo.git();
        if self.is_forced_to_utf_8 {
            git = git.args(["-c", UTF_8]);
        }
        git = git.arg("commit-tree").args(is_signed.then_some("-S"));
        for parent in self.parent.iter().chain(&self.merged) {
            git = git.args(["-p", &parent.to_string()]);
        }
        let id = git.arg(tree.to_string()).input(message).text().context("Git refused the commit")?;
        Oid::from_hex(&id).context("git commit-tree gave no id")
    }
}

impl Repo {
    /// Whether any hook may run before a commit is made.
    pub fn has_commit_hooks(&self) -> Result<bool> {
        let (dir, configured) = rayon::join(|| self.git_path("hooks"), || self.config_matching(r"^hook\."));
        let dir = dir?;
        let names = ["pre-commit", "pre-merge-commit", "prepare-commit-msg", "commit-msg"];
        let has_file = names.iter().any(|name| dir.join(name).exists());
        Ok(has_file || !configured.is_empty())
    }

    /// Does what `git commit` does once the branch has moved: housekeeping and the hook `post-commit`. As there,
    /// neither can fail the commit.
    pub fn run_after_commit(&self) {
        self.clean_up_and_run_hook(&["post-commit"]);
    }

    /// The same for `git merge`, whose hook is `post-merge`. Its argument says that the merge is no squash.
    pub fn run_after_merge(&self) {
        self.clean_up_and_run_hook(&["post-merge", "--", "0"]);
    }

    fn clean_up_and_run_hook(&self, name_and_arguments: &[&str]) {
        if self.config_flag("maintenance.auto") != Some(false) {
            let _ = self.git().args(["gc", "--auto", "--quiet"]).run();
        }
        let _ =
            self.git().env("GIT_EDITOR", ":").args(["hook", "run", "--ignore-missing"]).args(name_and_arguments).run();
    }

    /// The message in the encoding that `i18n.commitEncoding` names, or `None` if that lacks one of its characters.
    pub fn encode_message(&self, message: &str) -> Result<Option<Vec<u8>>> {
        let encoding = if message.is_ascii() { None } else { self.config("i18n.commitEncoding") };
        let Some(encoding) = encoding else { return Ok(Some(message.into())) };
        // Git converts only the messages of commits, so this makes one that nothing refers to.
        let empty_tree = self.git().arg("mktree").text()?;
        let commit = self.git().args(["-c", UTF_8, "commit-tree", &empty_tree]).input(message).text()?;
        let print = ["rev-list", "--no-commit-header", "--format=%B", &format!("--encoding={encoding}"), &commit];
        let encoded = self.git().args(print).bytes()?;
        let is_converted = encoded.trim_ascii() != message.as_bytes().trim_ascii();
        Ok(is_converted.then_some(encoded))
    }

    /// A setting that is true or false, if it is set.
    pub(super) fn config_flag(&self, key: &str) -> Option<bool> {
        self.git().args(["config", "--type=bool", "--get", key]).text().ok().map(|value| value == "true")
    }
}
