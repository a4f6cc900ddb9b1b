//! `git unit promote`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, SelectionArgs, WriteArgs};
use crate::commands;
use crate::tree::Address;

/// Merge a range of another unit's changes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit promote staging prod --only 'Deployment/*:spec.template'")]
pub struct PromoteArgs {
    /// The unit whose changes to take
    src: String,
    /// The unit to change
    dir: String,
    /// The changes from A to B [default: since the last promotion, or since both exist]
    #[arg(long, value_name = "A..B")]
    range: Option<String>,
    /// Take only the changes here, and leave the rest for later (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    only: Vec<Address>,
    #[command(flatten)]
    merging: SelectionArgs,
    #[command(flatten)]
    writing: WriteArgs,
}

impl PromoteArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let selection = self.merging.selection(self.only);
        self.writing.run(OnWithheld::from_flag(self.merging.fail_on_withheld), |repo, transaction| {
            commands::promote(transaction, &self.src, &repo.path_of(&self.dir)?, self.range.as_deref(), &selection)
        })
    }
}
