use anyhow::Result;

use super::Exit;
use super::writing::{Writing, read_input};
use crate::ops;

/// Commit a unit's edits, or a file as its new data
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit update prod --preserve-protection -m 'Replay the image bump'")]
pub struct Args {
    /// The unit
    dir: String,
    /// Its new data, or `-` for standard input [default: the edits in the work tree]
    file: Option<String>,
    /// Let each path keep its flag, so that the edits do not become overrides
    #[arg(long)]
    preserve_protection: bool,
    #[command(flatten)]
    writing: Writing,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        let input = self.file.as_deref().map(read_input).transpose()?;
        self.writing.run(false, |repo, transaction| {
            ops::update(transaction, &repo.path_of(&self.dir)?, input.as_ref(), self.preserve_protection)
        })
    }
}
