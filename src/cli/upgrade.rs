use anyhow::Result;

use super::Exit;
use super::writing::{Merging, Writing, read_input};
use crate::ops;
use crate::tree::Address;

/// Take upstream's changes, but for those that would undo an override
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git unit upgrade prod --dry-run\n  helm template app ./chart | git unit upgrade prod --from -"
)]
pub struct Args {
    /// The unit
    dir: String,
    /// Take this revision; a branch or a tag is followed from then on
    #[arg(long, value_name = "REF")]
    to: Option<String>,
    /// Merge this file, or `-` for standard input, against the input taken before
    #[arg(long, value_name = "FILE", conflicts_with = "to")]
    from: Option<String>,
    /// Take only the changes here, and leave the rest for later (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    only: Vec<Address>,
    #[command(flatten)]
    merging: Merging,
    #[command(flatten)]
    writing: Writing,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        let (selection, input) = (self.merging.selection(self.only), self.from.as_deref().map(read_input).transpose()?);
        self.writing.run(self.merging.fail_on_withheld, |repo, transaction| match &input {
            Some(input) => ops::upgrade_from(transaction, &repo.path_of(&self.dir)?, input, &selection),
            None => ops::upgrade(transaction, &repo.path_of(&self.dir)?, self.to.as_deref(), &selection),
        })
    }
}
