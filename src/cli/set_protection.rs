//! `git unit set-protection`.

use anyhow::Result;
use clap::ArgGroup;
use jiff::civil::Date;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands::{self, NamedDirectory, ProtectionRequest};
use crate::tree::Address;

/// Pin fields against merges, or make overrides eligible again
#[derive(clap::Args)]
#[command(group = ArgGroup::new("change").args(["protect", "unprotect"]).required(true).multiple(true))]
#[command(
    after_help = "Example:\n  git unit set-protection prod --protect Deployment/web:spec.replicas --reason 'Sized by hand'"
)]
pub struct SetProtectionArgs {
    /// The unit, or on a variant branch any directory
    dir: String,
    /// Pin these fields, subtrees, resources, files or absences
    #[arg(long, value_name = "ADDRESS", num_args = 1..)]
    protect: Vec<Address>,
    /// Lift the pins here, and let merges overwrite today's values
    #[arg(long, value_name = "ADDRESS", num_args = 1..)]
    unprotect: Vec<Address>,
    /// Why it is pinned
    #[arg(long, value_name = "TEXT", requires = "protect", allow_hyphen_values = true)]
    reason: Option<String>,
    /// The last day on which the pin holds, as YYYY-MM-DD in UTC
    #[arg(long, value_name = "DATE", requires = "protect")]
    until: Option<Date>,
    /// Pin an absence even if it is a whole resource's, or looks like a typing error
    #[arg(long, requires = "protect")]
    absent: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl SetProtectionArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let SetProtectionArgs { dir, protect, unprotect, reason, until, absent, writing } = self;
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            let named = NamedDirectory::find(repo, transaction.committed(), &repo.path_of(&dir)?)?;
            let (protect, unprotect) = (named.addresses(&protect)?, named.addresses(&unprotect)?);
            let asked = ProtectionRequest { protect, unprotect, reason, until, absent };
            commands::set_protection(transaction, &named.unit, &asked)
        })
    }
}
