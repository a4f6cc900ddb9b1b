//! `git unit update`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs, read_input};
use crate::commands;
use crate::unit::FlagIntent;

/// Commit a unit's edits, or a file as its new data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit update prod --preserve-protection -m 'Replay the image bump'")]
pub struct UpdateArgs {
    /// The unit
    dir: String,
    /// Its new data, or `-` for standard input [default: the edits in the work tree]
    file: Option<String>,
    /// Let each path keep its flag, so that the edits do not become overrides
    #[arg(long)]
    preserve_protection: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl UpdateArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let input = self.file.as_deref().map(read_input).transpose()?;
        let intent = if self.preserve_protection { FlagIntent::Preserve } else { FlagIntent::HandEdit };
        self.writing.run(OnWithheld::Succeed, |repo, transaction| {
            commands::update(transaction, &repo.path_of(&self.dir)?, input.as_ref(), intent)
        })
    }
}
