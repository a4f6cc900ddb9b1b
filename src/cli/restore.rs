//! `git unit restore`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands;

/// Bring back an earlier revision's data, provenance and flags in a new commit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit restore prod --to HEAD~3")]
pub struct RestoreArgs {
    /// The unit
    dir: String,
    /// The revision to bring back
    #[arg(long, value_name = "REV")]
    to: String,
    #[command(flatten)]
    writing: WriteArgs,
}

impl RestoreArgs {
    pub(super) fn run(self) -> Result<Exit> {
        self.writing.run(OnWithheld::Succeed, |repo, transaction| {
            commands::restore(transaction, &repo.path_of(&self.dir)?, &self.to)
        })
    }
}
