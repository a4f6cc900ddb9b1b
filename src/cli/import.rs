//! `git unit import`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs, read_input};
use crate::commands;

/// Merge objects from a cluster into a unit, without what the server owns
#[derive(clap::Args)]
#[command(after_help = "Example:\n  kubectl get deployment web -o yaml | git unit import prod -")]
pub struct ImportArgs {
    /// The unit
    dir: String,
    /// The output of `kubectl get -o yaml`, or `-` for standard input
    file: String,
    /// Exit with 1 if any change is withheld
    #[arg(long)]
    fail_on_withheld: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl ImportArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let input = read_input(&self.file)?;
        self.writing.run(OnWithheld::from_flag(self.fail_on_withheld), |repo, transaction| {
            commands::import(transaction, &repo.path_of(&self.dir)?, &input)
        })
    }
}
