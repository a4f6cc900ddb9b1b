//! `git unit merge`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, SelectionArgs, WriteArgs};
use crate::commands;

/// Merge a branch into this variant branch, keeping our edits and pins
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git switch prod && git unit merge main")]
pub struct MergeArgs {
    /// The branch to take changes from
    branch: String,
    #[command(flatten)]
    merging: SelectionArgs,
    #[command(flatten)]
    writing: WriteArgs,
}

impl MergeArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let selection = self.merging.selection(Vec::new());
        self.writing.run(OnWithheld::from_flag(self.merging.fail_on_withheld), |_, transaction| {
            commands::merge_branch(transaction, &self.branch, &selection)
        })
    }
}
