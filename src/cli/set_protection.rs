//! `git unit set-protection`.

use anyhow::Result;
use clap::ArgGroup;
use jiff::civil::Date;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::base::problem;
use crate::commands::{self, NamedDirectory, ProtectionRequest};
use crate::tree::Address;

/// Pin fields against merges, or make overrides eligible again
#[derive(clap::Args)]
#[command(override_usage = "git unit set-protection [OPTIONS] [DIR] <--protect <ADDRESS>...|--unprotect <ADDRESS>...>")]
#[command(group = ArgGroup::new("change").args(["protect", "unprotect"]).required(true).multiple(true))]
#[command(
    after_help = "Example:\n  git unit set-protection prod --protect Deployment/web:spec.replicas --reason 'Sized by hand'"
)]
pub struct SetProtectionArgs {
    /// The unit, or on a variant branch any directory [default: .]
    dir: Option<String>,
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
    #[arg(long, value_name = "DATE", requires = "protect", value_parser = parse_day)]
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
        let dir = dir.map_or_else(|| default_dir(protect.iter().chain(&unprotect)), Ok)?;
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            let named = NamedDirectory::find(repo, transaction.committed(), &repo.path_of(&dir)?)?;
            let (protect, unprotect) = (named.addresses(&protect)?, named.addresses(&unprotect)?);
            let asked = ProtectionRequest { protect, unprotect, reason, until, absent };
            commands::set_protection(transaction, &named.unit, &asked)
        })
    }
}

/// The current directory. The flags take all the words after them, so a directory among those may have been meant as DIR.
fn default_dir<'a>(addresses: impl Iterator<Item = &'a Address>) -> Result<String> {
    match addresses.map(Address::to_string).find(|word| std::path::Path::new(word).is_dir()) {
        Some(word) => {
            let hint = format!("put DIR before the flags, as in `git unit set-protection {word} --protect ADDRESS`");
            Err(problem(format!("no DIR was given, and `{word}` stands among the addresses"), hint))
        }
        None => Ok(".".to_owned()),
    }
}

fn parse_day(text: &str) -> Result<Date, &'static str> {
    text.parse().map_err(|_| "write a day that exists, as in 2030-01-31")
}
