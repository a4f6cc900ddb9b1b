//! `git unit take` and `git unit dismiss`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands::{self, InTheWay, NamedDirectory};
use crate::tree::Address;

/// Take withheld changes, giving up the overrides that kept them out
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit take prod Deployment/web:spec.replicas")]
pub struct TakeArgs {
    /// Also remove the fields of ours that cannot stand beside what is taken
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    args: SettleArgs,
}

/// Stop listing withheld changes, and keep ours
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit dismiss prod Deployment/web:spec.replicas")]
pub struct DismissArgs {
    /// Add the addresses to `ignore` in the Unitfile, so that later changes there are passed over too
    #[arg(long)]
    always: bool,
    #[command(flatten)]
    args: SettleArgs,
}

#[derive(clap::Args)]
struct SettleArgs {
    /// The unit
    dir: String,
    /// The changes, as `git unit status` lists them; `*` is all of them
    #[arg(required = true, value_name = "ADDRESS")]
    addresses: Vec<Address>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl TakeArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let SettleArgs { dir, addresses, writing } = self.args;
        let in_the_way = if self.force { InTheWay::Remove } else { InTheWay::Refuse };
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            let named = NamedDirectory::find(repo, transaction.committed(), &repo.path_of(&dir)?)?;
            commands::take(transaction, &named.unit, &named.addresses(&addresses)?, in_the_way)
        })
    }
}

impl DismissArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let SettleArgs { dir, addresses, writing } = self.args;
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            let named = NamedDirectory::find(repo, transaction.committed(), &repo.path_of(&dir)?)?;
            let dismiss = if self.always { commands::dismiss_always } else { commands::dismiss };
            dismiss(transaction, &named.unit, &named.addresses(&addresses)?)
        })
    }
}
