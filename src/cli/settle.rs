//! `git unit take` and `git unit dismiss`.

use std::path::Path;

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::base::problem;
use crate::commands::{self, InTheWay, NamedDirectory};
use crate::tree::Address;

/// Take withheld changes, giving up the overrides that kept them out
#[derive(clap::Args)]
#[command(override_usage = "git unit take [OPTIONS] [DIR] <ADDRESS>...")]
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
#[command(override_usage = "git unit dismiss [OPTIONS] [DIR] <ADDRESS>...")]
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
    /// The unit, or on a variant branch any directory [default: ., if the first address has a `:` or is `*`]
    dir: Option<String>,
    /// The changes, as `git unit status` lists them; `*` is all of them
    #[arg(value_name = "ADDRESS")]
    addresses: Vec<Address>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl SettleArgs {
    /// The directory, the addresses and the flags. A first word that can be no directory is an address.
    fn into_parts(self) -> Result<(String, Vec<Address>, WriteArgs)> {
        let SettleArgs { mut dir, mut addresses, writing } = self;
        if let Some(word) = dir.take_if(|word| (word.contains(':') || word == "*") && !Path::new(word).is_dir()) {
            addresses.insert(0, word.parse().map_err(anyhow::Error::msg)?);
        }
        if addresses.is_empty() {
            let hint = "give each change as `git unit status` lists it, or '*' for all, after the directory";
            return Err(problem("no ADDRESS was given", hint));
        }
        Ok((dir.unwrap_or_else(|| ".".to_owned()), addresses, writing))
    }
}

impl TakeArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let (dir, addresses, writing) = self.args.into_parts()?;
        let in_the_way = if self.force { InTheWay::Remove } else { InTheWay::Refuse };
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            let named = NamedDirectory::find(repo, transaction.committed(), &repo.path_of(&dir)?)?;
            commands::take(transaction, &named.unit, &named.addresses(&addresses)?, in_the_way)
        })
    }
}

impl DismissArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let (dir, addresses, writing) = self.args.into_parts()?;
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            let named = NamedDirectory::find(repo, transaction.committed(), &repo.path_of(&dir)?)?;
            let dismiss = if self.always { commands::dismiss_always } else { commands::dismiss };
            dismiss(transaction, &named.unit, &named.addresses(&addresses)?)
        })
    }
}
