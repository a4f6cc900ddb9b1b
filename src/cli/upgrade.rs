//! `git unit upgrade`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, SelectionArgs, WriteArgs, read_input};
use crate::commands;
use crate::tree::Address;
use crate::unit::UpstreamCommand;

/// Take upstream's changes, but for those that would undo an override
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git unit upgrade prod --dry-run\n  git unit upgrade --all -o markdown\n  helm template app ./chart | git unit upgrade prod --from -\n  git unit upgrade vendor/app --from-command 'helm template app ./chart'"
)]
pub struct UpgradeArgs {
    /// The unit, or with --all the directory to look in [default: the whole repository, or the variant branch]
    dir: Option<String>,
    /// Upgrade every variant, each after its upstream, in one commit
    #[arg(long, conflicts_with_all = ["to", "from", "from_command"])]
    all: bool,
    /// Take this revision; a branch, a tag or a pattern such as 'v2.*' is followed from then on
    #[arg(long, value_name = "REF")]
    to: Option<String>,
    /// Merge this file, or `-` for standard input, against the input taken before
    #[arg(long, value_name = "FILE", conflicts_with = "to", requires = "dir")]
    from: Option<String>,
    /// Merge what this shell command prints in the repository's root, and follow it from then on
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["to", "from"], requires = "dir")]
    from_command: Option<String>,
    /// Take only the changes here, and leave the rest for later (repeatable)
    #[arg(long, value_name = "ADDRESS")]
    only: Vec<Address>,
    #[command(flatten)]
    merging: SelectionArgs,
    #[command(flatten)]
    writing: WriteArgs,
}

impl UpgradeArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let selection = self.merging.selection(self.only);
        let input = self.from.as_deref().map(read_input).transpose()?;
        self.writing.run(OnWithheld::from_flag(self.merging.fail_on_withheld), |repo, transaction| {
            if self.dir.is_none() && !self.all && input.is_none() {
                return commands::upgrade_branch(transaction, None, self.to.as_deref(), &selection);
            }
            let dir = self.dir.map(|dir| repo.path_of(&dir)).transpose()?.unwrap_or_default();
            if let Some(line) = self.from_command {
                return commands::upgrade_from_command(transaction, &dir, &UpstreamCommand(line), &selection);
            }
            match &input {
                Some(input) => commands::upgrade_from(transaction, &dir, input, &selection),
                None if self.all => commands::upgrade_all(transaction, &dir, &selection),
                None => commands::upgrade(transaction, &dir, self.to.as_deref(), &selection),
            }
        })
    }
}
