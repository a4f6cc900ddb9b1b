use anyhow::Result;
use clap::ValueEnum;

use super::Exit;
use crate::git::Repo;
use crate::ops;
use crate::report::{self, Meter, Screen, Showing};

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    Text,
    Json,
}

/// Show how far behind a unit is, its overrides, its pins and what is withheld
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit status prod")]
pub struct Args {
    /// The unit
    #[arg(default_value = ".")]
    dir: String,
    /// Do not fetch the upstream
    #[arg(long)]
    offline: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Output,
    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,
}

impl Args {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = Repo::discover()?;
        let status = ops::status(&repo, &repo.path_of(&self.dir)?, self.offline, &Meter::new())?;
        let (mut screen, showing) = (Screen::new(Some(&repo)), Showing { repo: &repo, secrets: self.show_secrets });
        let printed = match self.output {
            Output::Text => report::status(&mut screen, &status, showing),
            Output::Json => report::status_json(&mut screen, &status, showing),
        };
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }
}
