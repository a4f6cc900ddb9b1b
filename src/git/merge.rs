//! The steps of `git merge`, one by one: its merge of two commits, its settings, and what it leaves for other commands.

use std::collections::BTreeMap;
use std::process::Stdio;

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::command::failure;
use super::objects::TreeEntry;
use super::repo::Repo;
use crate::base::{FileMode, Oid};

/// What the index is to have in the stages 1, 2 and 3, for each path that has a conflict.
pub type ConflictStages = BTreeMap<String, [Option<TreeEntry>; 3]>;

/// Git's own merge of two commits. It is stored, but neither the work tree nor the index has it.
pub struct TreeMerge {
    /// What `git merge` would leave in the work tree, conflict markers included.
    pub tree: Oid,
    pub stages: ConflictStages,
    pub messages: Vec<MergeMessage>,
}

/// Something that Git says of a merge, such as that a file has a conflict or was moved with its directory.
pub struct MergeMessage {
    /// The files or directories that it is about.
    pub paths: Vec<String>,
    pub text: String,
    pub is_conflict: bool,
}

/// Whether a merge may move the branch to the merged commit, and make no commit of its own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FastForward {
    #[default]
    Never,
    IfPossible,
    /// A merge that needs a commit of its own is refused.
    Only,
}

/// A way to end a merge that has stopped.
#[derive(Clone, Copy)]
pub enum MergeEnding {
    Abort,
    Continue,
}

impl Repo {
    /// Merges `theirs` into HEAD as `git merge` would, with its attributes, drivers and settings. Conflict markers call
    /// their side `name`, if that is a name of the commit.
    pub fn merge_trees(&self, theirs: Oid, name: &str) -> Result<TreeMerge> {
        let is_named = self.try_commit(name)? == Some(theirs);
        let revision = if is_named { name.to_owned() } else { theirs.to_string() };
        let output = self.git().args(["merge-tree", "--write-tree", "-z", "--messages", "HEAD", &revision]).output()?;
        let merge = match output.status.code() {
            Some(0 | 1) => parse_tree_merge(&String::from_utf8_lossy(&output.stdout)),
            _ => None,
        };
        if is_named && self.try_commit(name)? != Some(theirs) {
            bail!("{name} has moved while this command ran");
        }
        merge.ok_or_else(|| failure(&output))
    }

    /// The old and the new path of each file that Git takes for renamed between two commits.
    pub fn renames(&self, old: Oid, new: Oid) -> Result<Vec<(String, String)>> {
        let diff = ["diff-tree", "-r", "-z", "-M", "-l0", "--diff-filter=R", "--name-status"];
        let records = self.git().args(diff).args([old.to_string(), new.to_string()]).records()?;
        Ok(records.into_iter().tuples().map(|(_status, from, to)| (from, to)).collect())
    }

    /// The old and the new path of each tracked file that the work tree has renamed since a commit.
    pub fn uncommitted_renames(&self, old: Oid) -> Result<Vec<(String, String)>> {
        let diff = ["diff-index", "-z", "-M", "-l0", "--diff-filter=R", "--name-status"];
        let records = self.git().args(diff).args([old.to_string()]).records()?;
        Ok(records.into_iter().tuples().map(|(_status, from, to)| (from, to)).collect())
    }

    /// What `merge.ff` says.
    pub fn fast_forward_setting(&self) -> FastForward {
        match self.config("merge.ff").as_deref() {
            Some("only") => FastForward::Only,
            Some(_) if self.config_flag("merge.ff") == Some(false) => FastForward::Never,
            _ => FastForward::IfPossible,
        }
    }

    /// Fails if `merge.verifySignatures` is set, and the commit has no signature that is good and trusted.
    pub fn verify_for_merge(&self, commit: Oid) -> Result<()> {
        if self.config_flag("merge.verifySignatures") != Some(true) {
            return Ok(());
        }
        // `git merge` asks for this much trust unless it is told otherwise, and `git verify-commit` for none.
        let trust = self.config("gpg.minTrustLevel").unwrap_or_else(|| "marginal".to_owned());
        let verify = ["-c", &format!("gpg.minTrustLevel={trust}"), "verify-commit", &commit.to_string()];
        if !self.git().args(verify).output()?.status.success() {
            bail!("merge.verifySignatures is set, and {} has no good signature", commit.short());
        }
        Ok(())
    }

    /// The list of merged commits that `merge.log` asks for in the message, if it does.
    pub fn merge_log(&self, commit: Oid, name: &str) -> Result<Option<String>> {
        let head = format!("{commit}\t\tbranch '{}' of .\n", name.replace('\n', " "));
        let message = self.git().args(["fmt-merge-msg", "-m", "Merge"]).input(head).bytes()?;
        let message = String::from_utf8_lossy(&message);
        // It also has comments for an editor, which name the authors.
        let log = message.lines().filter(|line| line.starts_with(['*', ' '])).join("\n");
        Ok((!log.is_empty()).then_some(log))
    }

    /// Notes where HEAD was before a merge, so that `git reset --hard ORIG_HEAD` undoes it.
    pub fn set_orig_head(&self, commit: Oid) -> Result<()> {
        self.git().args(["update-ref", "ORIG_HEAD", &commit.to_string()]).run()
    }

    /// Lets `git rerere` note the conflicts, or resolve them as before. It does nothing unless it is switched on.
    pub fn run_after_conflict(&self) {
        let _ = self.git().arg("rerere").run();
    }

    /// Runs `git merge --abort` or `--continue` on the user's terminal, and says whether it succeeded.
    pub fn end_merge(&self, ending: MergeEnding) -> Result<bool> {
        let flag = match ending {
            MergeEnding::Abort => "--abort",
            MergeEnding::Continue => "--continue",
        };
        let mut git = self.git().args(["merge", flag]);
        git.command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit());
        Ok(git.spawn()?.wait().context("git merge did not end")?.success())
    }
}

/// Parses the output of `git merge-tree -z`: the tree, the stages, an empty record, and the messages.
fn parse_tree_merge(output: &str) -> Option<TreeMerge> {
    let mut records = output.split('\0');
    let tree = Oid::from_hex(records.next()?)?;
    let mut stages = ConflictStages::new();
    for record in records.by_ref().take_while(|record| !record.is_empty()) {
        let (columns, path) = record.split_once('\t')?;
        let (mode, oid, stage) = columns.split(' ').collect_tuple()?;
        let entry = TreeEntry { mode: FileMode::from_octal(mode)?, oid: Oid::from_hex(oid)? };
        let position = stage.parse::<usize>().ok()?.checked_sub(1)?;
        *stages.entry(path.to_owned()).or_default().get_mut(position)? = Some(entry);
    }
    // A message is the number of its paths, the paths, its type and its text. Advice on submodules may follow the last.
    let mut messages = Vec::new();
    while let Some(Ok(path_count)) = records.next().map(str::parse::<usize>) {
        let paths = records.by_ref().take(path_count).map(str::to_owned).collect();
        let (_type, text) = records.next_tuple()?;
        messages.push(MergeMessage { paths, text: text.trim().to_owned(), is_conflict: text.starts_with("CONFLICT") });
    }
    Some(TreeMerge { tree, stages, messages })
}
