//! `git unit install`, `uninstall` and `doctor`.

use anyhow::Result;

use super::exit::Exit;
use crate::git::Repo;
use crate::install::{HookChoice, SetupCheck};
use crate::report::{self, Screen};

/// Set up the merge driver and the hooks in this clone
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git unit install\n  git unit install --driver-only")]
pub struct InstallArgs {
    /// Set up the merge driver, and leave the hooks as they are
    #[arg(long, alias = "no-hooks")]
    driver_only: bool,
    /// Write the hooks even if their directory is tracked
    #[arg(long, conflicts_with = "driver_only")]
    tracked_hooks: bool,
}

impl InstallArgs {
    /// Sets up what was asked for, and prints what the clone then has.
    pub(super) fn run(self) -> Result<Exit> {
        let repo = Repo::discover()?;
        let hooks = match (self.driver_only, self.tracked_hooks) {
            (true, _) => HookChoice::None,
            (false, false) => HookChoice::Untracked,
            (false, true) => HookChoice::AlsoTracked,
        };
        if let Some(warning) = crate::install::install(&repo, hooks)? {
            report::warning(&warning);
        }
        print_checks(&repo, &crate::install::doctor(&repo)?, Exit::Done)
    }
}

/// Prints what the clone has of the set-up, and fails if anything is missing.
pub(super) fn doctor() -> Result<Exit> {
    let repo = Repo::discover()?;
    let checks = crate::install::doctor(&repo)?;
    print_checks(&repo, &checks, Exit::done_if(!checks.iter().any(SetupCheck::is_missing)))
}

/// Removes the merge driver and the hooks.
pub(super) fn uninstall() -> Result<Exit> {
    let was_installed = crate::install::uninstall(&Repo::discover()?)?;
    let message = if was_installed { "Removed the merge driver and the hooks." } else { "Nothing was installed." };
    Exit::Done.after(report::lines([message]))
}

fn print_checks(repo: &Repo, checks: &[SetupCheck], exit: Exit) -> Result<Exit> {
    let mut screen = Screen::new(Some(repo));
    exit.after(report::setup_checks(&mut screen, checks).and_then(|()| screen.finish()))
}
