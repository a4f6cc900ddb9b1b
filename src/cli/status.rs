use anyhow::Result;
use clap::ValueEnum;

use super::Exit;
use crate::git::Repo;
use crate::ops;
use crate::report::{self, Meter, Screen, Showing};

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    #[value(alias = "table")]
    Text,
    Json,
}

/// Show how far behind a unit is, its overrides, its pins and what is withheld
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git unit status prod\n  git unit status --all")]
pub struct Args {
    /// The unit [default: .], or with --all the directory to look in [default: the whole repository]
    dir: Option<String>,
    /// Draw the tree of all units
    #[arg(long)]
    all: bool,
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
        let (mut screen, showing) = (Screen::new(Some(&repo)), Showing { repo: &repo, secrets: self.show_secrets });
        let dir = self.dir.map(|dir| repo.path_of(&dir)).transpose()?;
        if self.all {
            let units = ops::overview(&repo, &dir.unwrap_or_default(), self.offline, &Meter::new())?;
            let print = if matches!(self.output, Output::Json) { report::fleet_json } else { report::fleet };
            let exit = if units.iter().all(|it| it.summary.is_ok()) { Exit::Done } else { Exit::Error };
            return exit.after(print(&mut screen, &units, showing).and_then(|()| screen.finish()));
        }
        let status = ops::status(&repo, dir.as_ref().unwrap_or(&repo.prefix), self.offline, &Meter::new())?;
        let printed = match self.output {
            Output::Text => report::status(&mut screen, &status, showing),
            Output::Json => report::status_json(&mut screen, &status, showing),
        };
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }
}
