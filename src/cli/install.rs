//! `git unit install`, `uninstall` and `doctor`.

use anyhow::Result;

use super::exit::Exit;
use crate::git::Repo;
use crate::install::SetupCheck;
use crate::report::{self, Screen};

fn print_checks(repo: &Repo, checks: &[SetupCheck], exit: Exit) -> Result<Exit> {
    let mut screen = Screen::new(Some(repo));
    exit.after(report::setup_checks(&mut screen, checks).and_then(|()| screen.finish()))
}

/// Sets up the merge driver and the hooks, and prints what the clone then has.
pub(super) fn install() -> Result<Exit> {
    let repo = Repo::discover()?;
    print_checks(&repo, &crate::install::install(&repo)?, Exit::Done)
}

/// Prints what the clone has of the set-up, and fails if anything is missing.
pub(super) fn doctor() -> Result<Exit> {
    let repo = Repo::discover()?;
    let checks = crate::install::doctor(&repo)?;
    print_checks(&repo, &checks, Exit::done_if(checks.iter().all(|check| check.is_ready)))
}

/// Removes the merge driver and the hooks.
pub(super) fn uninstall() -> Result<Exit> {
    let was_installed = crate::install::uninstall(&Repo::discover()?)?;
    let message = if was_installed { "Removed the merge driver and the hooks." } else { "Nothing was installed." };
    Exit::Done.after(report::lines([message]))
}
