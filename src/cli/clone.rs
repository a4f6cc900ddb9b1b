//! `git unit clone`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands;
use crate::unit::{Rewrite, Trigger};
use crate::upstream::UpstreamLocation;

/// Make a variant of a directory
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  git unit clone base prod --rewrite 'set-namespace prod'\n  git unit clone --repo https://example.com/app.git --ref v1.2 deploy vendor/app"
)]
pub struct CloneArgs {
    /// The upstream directory; with --repo, from that repository's root
    src: String,
    /// The new directory
    dir: String,
    /// The repository that has SRC: a URL, a path or a remote [default: this one]
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// The branch, tag, commit or pattern of tags, such as 'v1.*', to follow [default: HEAD]
    #[arg(long = "ref", value_name = "REF")]
    rev: Option<String>,
    /// Put upstream's files through this built-in function, now and at every upgrade, as in 'set-namespace prod' (repeatable)
    #[arg(long, value_name = "FUNCTION ARGS")]
    rewrite: Vec<Rewrite>,
    /// Run this built-in function now and with every later change, as in 'set-label env prod' (repeatable)
    #[arg(long, value_name = "FUNCTION ARGS")]
    trigger: Vec<String>,
    #[command(flatten)]
    writing: WriteArgs,
}

impl CloneArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let upstream = UpstreamLocation { repo: self.repo, path: self.src, rev: self.rev };
        let mut triggers = Vec::new();
        for call in &self.trigger {
            triggers.push(Trigger { run: call.split_whitespace().map(str::to_owned).collect(), ..Trigger::default() });
        }
        self.writing.run(OnWithheld::Succeed, |repo, transaction| {
            commands::clone(transaction, upstream, &repo.path_of(&self.dir)?, &self.rewrite, triggers)
        })
    }
}
