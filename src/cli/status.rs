//! `git unit status`.

use anyhow::Result;
use clap::ValueEnum;

use super::exit::Exit;
use super::process::open_repo;
use crate::commands;
use crate::report::{self, Detail, DisplayOptions, ProgressMeter, Screen};
use crate::upstream::Network;

/// The formats of `status` and `live status`.
#[derive(Clone, Copy, ValueEnum)]
pub enum StatusOutput {
    #[value(alias = "table")]
    Text,
    Json,
}

/// Show how far behind a unit is, its overrides, its pins and what is withheld
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git unit status prod\n  git unit status --all\n  git unit status --branches")]
pub struct StatusArgs {
    /// The unit [default: .], or with --all the directory to look in [default: the whole repository]
    dir: Option<String>,
    /// Draw the tree of all units
    #[arg(long)]
    all: bool,
    /// Draw the tree of all variant branches, as they were last committed or fetched
    #[arg(long, conflicts_with_all = ["all", "dir"])]
    branches: bool,
    /// Do not fetch the upstream
    #[arg(long)]
    offline: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: StatusOutput,
    /// List each change in full, with nothing folded or shortened
    #[arg(short, long)]
    verbose: bool,
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
}

impl StatusArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = if self.branches { open_repo()?.keeping_blobs() } else { open_repo()? };
        let mut screen = Screen::new(Some(&repo));
        let options = DisplayOptions::new(&repo, self.show_secrets).with_detail(Detail::full_if(self.verbose));
        let dir = self.dir.map(|dir| repo.path_of(&dir)).transpose()?;
        let network = if self.offline { Network::Offline } else { Network::Online };
        if self.all || self.branches {
            let units = if self.branches {
                commands::branches_status(&repo, &ProgressMeter::new())?
            } else {
                commands::fleet_status(&repo, &dir.unwrap_or_default(), network, &ProgressMeter::new())?
            };
            let printed = match self.output {
                StatusOutput::Text if self.branches => report::branches(&mut screen, &units, options),
                StatusOutput::Text => report::fleet(&mut screen, &units, options),
                StatusOutput::Json => report::fleet_json(&mut screen, &units, options.for_json()),
            };
            let exit = if units.iter().all(|unit| unit.summary.is_ok()) { Exit::Done } else { Exit::Error };
            return exit.after(printed.and_then(|()| screen.finish()));
        }
        let status = commands::status(&repo, dir.as_ref().unwrap_or(&repo.prefix), network, &ProgressMeter::new())?;
        let printed = match self.output {
            StatusOutput::Text => report::status(&mut screen, &status, options),
            StatusOutput::Json => report::status_json(&mut screen, &status, options.for_json()),
        };
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }
}
