//! `git unit init`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands::{self, FirstBase, InitRequest};
use crate::unit::Rewrite;
use crate::upstream::UpstreamLocation;

/// Adopt a directory that was copied and edited without `git unit`, or a branch
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git unit init prod --upstream base\n  git unit init --branch main")]
pub struct InitArgs {
    /// The copy
    #[arg(required_unless_present = "branch")]
    dir: Option<String>,
    /// Make the current branch a variant of this one, without merging
    #[arg(long, value_name = "BRANCH", conflicts_with_all = ["dir", "upstream", "base"])]
    branch: Option<String>,
    /// The directory that it was copied from [default: as its Kptfile says]
    #[arg(long, value_name = "SRC")]
    upstream: Option<String>,
    /// The repository that has SRC [default: this one]
    #[arg(long, value_name = "URL", requires = "upstream")]
    repo: Option<String>,
    /// The branch, tag, commit or pattern of tags, such as 'v1.*', to follow from now on [default: HEAD]
    #[arg(long = "ref", value_name = "REF", requires = "upstream")]
    rev: Option<String>,
    /// The commit that was copied [default: the one most like DIR]
    #[arg(long, value_name = "COMMIT")]
    base: Option<String>,
    /// Put upstream's files through this built-in function, now and at every upgrade, as in 'set-namespace prod' (repeatable)
    #[arg(long, value_name = "FUNCTION ARGS", conflicts_with = "branch")]
    rewrite: Vec<Rewrite>,
    /// Keep every difference from the upstream as an override, so that the next upgrade changes nothing
    #[arg(long, conflicts_with_all = ["base", "branch"])]
    keep_all: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl InitArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let location = self.upstream.map(|path| UpstreamLocation { repo: self.repo, path, rev: self.rev });
        let base = match self.base {
            Some(commit) => FirstBase::Commit(commit),
            None if self.keep_all => FirstBase::Newest,
            None => FirstBase::Closest,
        };
        let request = InitRequest { location, base, rewrites: self.rewrite };
        self.writing.run(OnWithheld::Succeed, |repo, transaction| match &self.branch {
            Some(branch) => commands::init_branch(transaction, branch),
            None => commands::init(transaction, &repo.path_of(&self.dir.unwrap_or_default())?, request),
        })
    }
}
