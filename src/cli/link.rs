//! `git unit link` and `git unit resolve`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands;
use crate::resource::{ObjectReference, Substitution};

const EXAMPLE: &str = "Example:
  git unit link app db --source-ref Service/db --source-path '$.metadata.name' \\
    --target-ref ConfigMap/app --target-path '$.data.url' --token '${db-host}'";

/// Say that a field of one unit takes its value from another; `resolve` writes it
#[derive(clap::Args)]
#[command(after_help = EXAMPLE)]
pub struct LinkArgs {
    /// The unit that needs the value
    dir: String,
    /// The unit that provides it
    provider: String,
    /// The providing resource: KIND/NAME, KIND/NAMESPACE/NAME or a plain file
    #[arg(long, value_name = "RESOURCE")]
    source_ref: ObjectReference,
    /// The field there, as JSONPath or as blame prints it
    #[arg(long, value_name = "PATH")]
    source_path: String,
    /// The resource that needs it [default: the one that has the path]
    #[arg(long, value_name = "RESOURCE")]
    target_ref: Option<ObjectReference>,
    /// The field to fill
    #[arg(long, value_name = "PATH")]
    target_path: String,
    /// The text to replace in that field [default: the whole value]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    token: Option<String>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl LinkArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let LinkArgs { dir, provider, source_ref, source_path, target_ref, target_path, token, writing } = self;
        let substitution = Substitution { source_ref, source_path, target_ref, target_path, token };
        writing.run(OnWithheld::Succeed, |repo, transaction| {
            commands::link(transaction, &repo.path_of(&dir)?, &repo.path_of(&provider)?, substitution)
        })
    }
}

/// Write the values that links provide, providers first
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit resolve --all")]
pub struct ResolveArgs {
    /// The unit; those that provide for it are resolved too
    #[arg(required_unless_present = "all")]
    dir: Option<String>,
    /// Every unit of the repository
    #[arg(long, conflicts_with = "dir")]
    all: bool,
    /// Exit with 1 if any value is withheld
    #[arg(long)]
    fail_on_withheld: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl ResolveArgs {
    pub(super) fn run(self) -> Result<Exit> {
        self.writing.run(OnWithheld::from_flag(self.fail_on_withheld), |repo, transaction| {
            commands::resolve(transaction, self.dir.map(|dir| repo.path_of(&dir)).transpose()?.as_ref())
        })
    }
}
