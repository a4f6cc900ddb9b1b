//! `git unit init`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands;
use crate::upstream::UpstreamLocation;

/// Adopt a directory that was copied and edited without `git unit`
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit init prod --upstream base")]
pub struct InitArgs {
    /// The copy
    dir: String,
    /// The directory that it was copied from [default: as its Kptfile says]
    #[arg(long, value_name = "SRC")]
    upstream: Option<String>,
    /// The repository that has SRC [default: this one]
    #[arg(long, value_name = "URL", requires = "upstream")]
    repo: Option<String>,
    /// The branch, tag or commit to follow from now on [default: HEAD]
    #[arg(long = "ref", value_name = "REF", requires = "upstream")]
    rev: Option<String>,
    /// The commit that was copied [default: the one most like DIR]
    #[arg(long, value_name = "COMMIT")]
    base: Option<String>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl InitArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let upstream = self.upstream.map(|path| UpstreamLocation { repo: self.repo, path, rev: self.rev });
        self.writing.run(OnWithheld::Succeed, |repo, transaction| {
            commands::init(transaction, &repo.path_of(&self.dir)?, upstream, self.base)
        })
    }
}
