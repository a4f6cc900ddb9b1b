//! `git unit doctor`: which parts of the set-up a clone has.

use anyhow::Result;

use super::attributes::{self, AttributeFault};
use super::driver::{self, DRIVER_KEY};
use super::hooks::{self, HOOKS};
use super::pre_commit::{self, PreCommitConfig};
use crate::base::{BLAME_PROGRAM, UNIT_PROGRAM};
use crate::git::Repo;

/// It is `true` if the user asked for the driver alone, so that no hook is missed.
pub const DRIVER_ONLY_KEY: &str = "merge.config-blame.driverOnly";

const RUN_INSTALL: &str = "run `git unit install`";

/// One thing that `install` sets up, and whether this clone has it.
pub struct SetupCheck {
    pub what: String,
    pub state: SetupState,
}

pub enum SetupState {
    Ready,
    /// The user or the team has chosen to do without it.
    Off,
    Missing {
        hint: String,
    },
}

impl SetupCheck {
    pub fn is_missing(&self) -> bool {
        matches!(self.state, SetupState::Missing { .. })
    }
}

fn missing(hint: &str) -> SetupState {
    SetupState::Missing { hint: hint.to_owned() }
}

pub fn doctor(repo: &Repo) -> Result<Vec<SetupCheck>> {
    let mut checks = vec![program_check(UNIT_PROGRAM), program_check(BLAME_PROGRAM)];
    let framework = PreCommitConfig::of(repo);
    // A team that runs us through the framework has chosen there which hooks it wants.
    let is_left_to_framework = HOOKS.iter().any(|hook| framework.lists(hook));
    let is_driver_only = repo.config(DRIVER_ONLY_KEY).is_some_and(|value| value == "true");
    let wants_hooks = !is_left_to_framework && !is_driver_only;
    let run_install = if wants_hooks { RUN_INSTALL } else { "run `git unit install --driver-only`" };

    let state = if driver::is_defined(repo) { SetupState::Ready } else { missing(run_install) };
    checks.push(SetupCheck { what: format!("merge driver in {DRIVER_KEY}"), state });
    checks.push(attribute_check(repo, run_install)?);
    checks.extend(hook_checks(repo, &framework, wants_hooks)?);
    Ok(checks)
}

fn program_check(name: &str) -> SetupCheck {
    let file_name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let is_found = std::env::split_paths(&search_path).any(|dir| dir.join(&file_name).is_file());
    let state = if is_found { SetupState::Ready } else { missing("put both programs in a directory on PATH") };
    SetupCheck { what: format!("{name} on PATH"), state }
}

fn attribute_check(repo: &Repo, run_install: &str) -> Result<SetupCheck> {
    let state = match attributes::fault(repo)? {
        None => SetupState::Ready,
        Some(AttributeFault::NotInstalled) => missing(run_install),
        Some(AttributeFault::StaleCopy) => {
            missing(&format!("your own attributes have changed since this clone copied them; {run_install}"))
        }
        Some(AttributeFault::Hides(file)) => {
            missing(&format!("this clone may hide a `merge` attribute in {file}; {run_install}"))
        }
    };
    Ok(SetupCheck { what: "merge attribute for configuration files".into(), state })
}

fn hook_checks(repo: &Repo, framework: &PreCommitConfig, wants_hooks: bool) -> Result<Vec<SetupCheck>> {
    let dir = repo.git_path("hooks")?;
    let shown_dir = repo.root.as_ref().and_then(|root| dir.strip_prefix(root).ok()).unwrap_or(&dir);
    let how_to_install = match hooks::tracked_dir(repo, &dir)? {
        Some(_) => "`git unit install --tracked-hooks` edits tracked hooks, and `--driver-only` does without them",
        None => RUN_INSTALL,
    };

    let mut checks = Vec::new();
    for hook in HOOKS {
        let mut what = format!("hook {}", shown_dir.join(hook.name).display());
        let state = if framework.lists(hook) && pre_commit::owns(&dir.join(hook.name)) {
            what += ", through pre-commit";
            SetupState::Ready
        } else if hook.is_installed(&dir) {
            SetupState::Ready
        } else if framework.lists(hook) && framework.installs(hook) {
            missing("run `pre-commit install`")
        } else if !wants_hooks {
            SetupState::Off
        } else {
            missing(how_to_install)
        };
        checks.push(SetupCheck { what, state });
    }
    Ok(checks)
}
