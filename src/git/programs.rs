//! What the user's Git configuration says about the programs that tracked files name.

use std::time::Duration;

use anyhow::Result;

use super::repo::Repo;
use crate::base::problem;

/// The Git setting that lists the command lines that a Unitfile may run.
const ALLOW_EXEC: &str = "unit.allowExec";
const DEFAULT_TIMEOUT_SECONDS: u64 = 60;

impl Repo {
    /// A tracked file is not trusted, so its program runs only if the user's Git config lists that exact command line.
    pub fn require_allowed(&self, file: &str, line: &str) -> Result<()> {
        let settings = self.config_matching(&format!("^{}$", ALLOW_EXEC.to_lowercase()));
        if settings.iter().any(|(_, allowed_line)| allowed_line == line) {
            return Ok(());
        }
        let cause = format!("{file} names the program `{line}`, which you have not allowed");
        let quoted = line.replace('\'', r"'\''");
        Err(problem(cause, format!("if you trust it, run: git config --add {ALLOW_EXEC} '{quoted}'")))
    }

    /// How long a program may run.
    pub fn exec_timeout(&self) -> Duration {
        let seconds = self.config("unit.execTimeout").and_then(|text| text.parse().ok());
        Duration::from_secs(seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
    }
}
