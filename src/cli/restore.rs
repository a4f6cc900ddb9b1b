use anyhow::Result;

use super::Exit;
use super::writing::Writing;
use crate::ops;

/// Bring back an earlier revision's data, provenance and flags in a new commit
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit restore prod --to HEAD~3")]
pub struct Args {
    /// The unit
    dir: String,
    /// The revision to bring back
    #[arg(long, value_name = "REV")]
    to: String,
    #[command(flatten)]
    writing: Writing,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        self.writing.run(false, |repo, transaction| ops::restore(transaction, &repo.path_of(&self.dir)?, &self.to))
    }
}
