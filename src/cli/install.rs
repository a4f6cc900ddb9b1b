use anyhow::Result;

use super::Exit;
use crate::git::Repo;
use crate::install::SetupCheck;
use crate::report::{self, Screen};

fn show(repo: &Repo, checkups: &[SetupCheck], exit: Exit) -> Result<Exit> {
    let mut screen = Screen::new(Some(repo));
    exit.after(report::checkups(&mut screen, checkups).and_then(|()| screen.finish()))
}

pub(super) fn install() -> Result<Exit> {
    let repo = Repo::discover()?;
    show(&repo, &crate::install::install(&repo)?, Exit::Done)
}

pub(super) fn doctor() -> Result<Exit> {
    let repo = Repo::discover()?;
    let checkups = crate::install::doctor(&repo)?;
    show(&repo, &checkups, Exit::done_if(checkups.iter().all(|it| it.is_ready)))
}

pub(super) fn uninstall() -> Result<Exit> {
    let was_there = crate::install::uninstall(&Repo::discover()?)?;
    Exit::Done.after(report::lines([if was_there {
        "Removed the merge driver and the hooks."
    } else {
        "Nothing was installed."
    }]))
}
