use anyhow::Result;

use super::Exit;
use super::writing::Writing;
use crate::ops;
use crate::tree::Address;

/// Take withheld changes, giving up the overrides that kept them out
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit take prod Deployment/web:spec.replicas")]
pub struct Take {
    #[command(flatten)]
    args: Settling,
}

/// Stop listing withheld changes, and keep ours
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit dismiss prod Deployment/web:spec.replicas")]
pub struct Dismiss {
    #[command(flatten)]
    args: Settling,
}

#[derive(clap::Args)]
struct Settling {
    /// The unit
    dir: String,
    /// The changes, as `git unit status` lists them; `*` is all of them
    #[arg(required = true, value_name = "ADDRESS")]
    addresses: Vec<Address>,
    #[command(flatten)]
    writing: Writing,
}

impl Take {
    pub(super) fn run(self) -> Result<Exit> {
        let Settling { dir, addresses, writing } = self.args;
        writing.run(false, |repo, transaction| ops::take(transaction, &repo.path_of(&dir)?, &addresses))
    }
}

impl Dismiss {
    pub(super) fn run(self) -> Result<Exit> {
        let Settling { dir, addresses, writing } = self.args;
        writing.run(false, |repo, transaction| ops::dismiss(transaction, &repo.path_of(&dir)?, &addresses))
    }
}
