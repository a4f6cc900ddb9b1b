//! `git unit install` and `uninstall`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::doctor::DRIVER_ONLY_KEY;
use super::hooks::{self, HOOKS};
use super::pre_commit::{self, PreCommitConfig};
use super::{attributes, driver};
use crate::git::Repo;

/// The directory that our hooks are in, in case `core.hooksPath` changes later.
const HOOKS_DIR_KEY: &str = "merge.config-blame.hooks";
/// The files and directories that were not there before, one to a line, each before its parent.
const MADE_KEY: &str = "merge.config-blame.made";

/// Which hooks `install` may write.
#[derive(Clone, Copy, PartialEq)]
pub enum HookChoice {
    None,
    /// Those in a directory that has no tracked files. Tracked hooks are the whole team's.
    Untracked,
    AlsoTracked,
}

/// Sets up the driver and the chosen hooks. It gives a warning if it has left tracked hooks alone.
pub fn install(repo: &Repo, choice: HookChoice) -> Result<Option<String>> {
    note_what_is_missing(repo, &attributes::our_file(repo))?;
    driver::define(repo)?;
    attributes::install(repo)?;
    repo.set_config(DRIVER_ONLY_KEY, &(choice == HookChoice::None).to_string())?;
    if choice == HookChoice::None {
        return Ok(None);
    }

    let dir = repo.git_path("hooks")?;
    if choice == HookChoice::Untracked
        && let Some(tracked) = hooks::tracked_dir(repo, &dir)?
    {
        let is_complete = HOOKS.iter().all(|hook| hook.is_installed(&dir));
        return Ok((!is_complete).then(|| format!("the hooks in {tracked} are tracked, so they were left as they are")));
    }
    // Hooks that were installed before `core.hooksPath` changed would be forgotten.
    if let Some(earlier_dir) = repo.config(HOOKS_DIR_KEY).map(PathBuf::from)
        && hooks::tracked_dir(repo, &earlier_dir)?.is_none()
    {
        uninstall_hooks(&earlier_dir)?;
    }
    install_hooks(repo, &dir)?;
    Ok(None)
}

fn install_hooks(repo: &Repo, dir: &Path) -> Result<()> {
    note_what_is_missing(repo, dir)?;
    repo.set_config(HOOKS_DIR_KEY, &dir.to_string_lossy())?;
    std::fs::create_dir_all(dir).with_context(|| format!("cannot make the hooks' directory {}", dir.display()))?;
    uninstall_hooks(dir)?;
    let framework = PreCommitConfig::of(repo);
    for hook in HOOKS {
        let file = dir.join(hook.name);
        if !pre_commit::owns(&file) {
            hook.install(&file)?;
        } else if !framework.lists(hook) {
            // The framework writes its own file anew whenever it is installed, but it keeps this one.
            hook.install(&hooks::legacy_file(&file))?;
        }
    }
    Ok(())
}

/// Notes the parts of a path that do not exist yet, so that `uninstall` removes them.
fn note_what_is_missing(repo: &Repo, path: &Path) -> Result<()> {
    let missing = path.ancestors().take_while(|part| !part.exists()).map(|part| part.to_string_lossy().into_owned());
    let noted = repo.config(MADE_KEY).unwrap_or_default();
    repo.set_config(MADE_KEY, &missing.chain(noted.lines().map(str::to_owned)).unique().join("\n"))
}

/// Says whether any hook in the directory had our lines.
fn uninstall_hooks(dir: &Path) -> Result<bool> {
    let mut was_installed = false;
    for hook in HOOKS {
        was_installed |= hook.uninstall(dir)?;
    }
    Ok(was_installed)
}

/// Undoes `install`, and says whether anything was installed.
pub fn uninstall(repo: &Repo) -> Result<bool> {
    let mut was_installed = attributes::uninstall(repo)?;
    if let Some(dir) = repo.config(HOOKS_DIR_KEY) {
        was_installed |= uninstall_hooks(Path::new(&dir))?;
    }
    // Our lines in a tracked hook that this clone did not install are a teammate's.
    let dir = repo.git_path("hooks")?;
    if hooks::tracked_dir(repo, &dir)?.is_none() {
        was_installed |= uninstall_hooks(&dir)?;
    }
    for made in repo.config(MADE_KEY).unwrap_or_default().lines() {
        remove_if_empty(Path::new(made));
    }
    Ok(repo.remove_config_section(driver::SECTION)? || was_installed)
}

/// A file or a directory that someone has filled since is theirs, and stays.
fn remove_if_empty(path: &Path) {
    let is_empty_file = path.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() == 0);
    let _ = if is_empty_file { std::fs::remove_file(path) } else { std::fs::remove_dir(path) };
}
