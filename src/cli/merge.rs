use anyhow::Result;

use super::Exit;
use super::writing::{Merging, Writing};
use crate::ops;

/// Merge a branch into this variant branch, keeping our edits and pins
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git switch prod && git unit merge main")]
pub struct Args {
    /// The branch to take changes from
    branch: String,
    #[command(flatten)]
    merging: Merging,
    #[command(flatten)]
    writing: Writing,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        let selection = self.merging.selection(Vec::new());
        self.writing.run(self.merging.fail_on_withheld, |_, transaction| {
            ops::merge_branch(transaction, &self.branch, &selection)
        })
    }
}
