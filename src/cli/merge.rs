//! `git unit merge`.

use anyhow::Result;

use super::exit::Exit;
use super::process::open_repo;
use super::writing::{OnWithheld, SelectionArgs, WriteArgs};
use crate::commands;
use crate::git::MergeEnding;
use crate::tree::Address;

/// Merge a branch into this variant branch, keeping our edits and pins
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git switch prod && git unit merge main")]
pub struct MergeArgs {
    /// The branch to take changes from [default: the upstream of this variant branch]
    branch: Option<String>,
    /// Take only the changes here, and leave the rest for later (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    only: Vec<Address>,
    /// Make a merge commit, whatever merge.ff says
    #[arg(long)]
    no_ff: bool,
    /// Give up a merge that has stopped, as `git merge --abort` does
    #[arg(long, exclusive = true)]
    abort: bool,
    /// Commit a merge that has stopped, as `git merge --continue` does
    #[arg(long = "continue", exclusive = true)]
    resume: bool,
    #[command(flatten)]
    merging: SelectionArgs,
    #[command(flatten)]
    writing: WriteArgs,
}

impl MergeArgs {
    pub(super) fn run(self) -> Result<Exit> {
        if self.abort || self.resume {
            let ending = if self.abort { MergeEnding::Abort } else { MergeEnding::Continue };
            return Ok(Exit::done_if(open_repo()?.end_merge(ending)?));
        }
        let selection = self.merging.selection(self.only);
        self.writing.run(OnWithheld::from_flag(self.merging.fail_on_withheld), |_, mut transaction| {
            transaction.options.no_fast_forward = self.no_ff;
            match &self.branch {
                Some(branch) => commands::merge_branch(transaction, branch, &selection),
                None => commands::merge_upstream(transaction, &selection),
            }
        })
    }
}
