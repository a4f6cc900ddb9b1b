//! Units whose upstream is the output of a command.

use anyhow::Result;

use super::input::{ExternalInput, InputOrigin};
use crate::base::{Problem, join, shown};
use crate::git::Repo;
use crate::unit::{UNITFILE, Unit, UpstreamCommand};
use crate::upstream::{Lag, LagCalculator, Network, generate, refuse_credential};

/// The output of a command that the user has typed, and so needs no allowing.
pub fn output_of_typed(repo: &Repo, command: &UpstreamCommand) -> Result<ExternalInput> {
    refuse_credential(command)?;
    Ok(ExternalInput { origin: InputOrigin::Command(command.clone()), bytes: generate(repo, command)? })
}

/// The output of the command in the unit's Unitfile, if the user has allowed that.
pub fn output_of_recorded(repo: &Repo, unit: &Unit, command: &UpstreamCommand) -> Result<ExternalInput> {
    refuse_credential(command)?;
    repo.require_allowed(&join(&unit.dir, UNITFILE), &command.0)?;
    output_of_typed(repo, command)
}

/// How far any unit is behind. A generated one is behind if its command prints something else than its base has.
pub fn lag_of(repo: &Repo, unit: &Unit, lags: &LagCalculator, warnings: &mut Vec<String>) -> Result<Option<Lag>> {
    let Some(command) = &unit.unitfile.upstream_command else { return lags.lag(unit, warnings) };
    if lags.network == Network::Offline {
        return Ok(None);
    }
    match output_of_recorded(repo, unit, command).and_then(|output| output.as_base_of(repo, unit)) {
        Ok(new) => {
            let is_taken = unit.base.as_ref().is_some_and(|base| base.has_files(&new.blobs()));
            Ok(Some(Lag { differs: !is_taken, commits: is_taken.then_some(0), ..Lag::default() }))
        }
        Err(error) => {
            let Problem { cause, hint, .. } = Problem::of(error);
            let warning = format!("{}: {cause}; {hint}", shown(&unit.dir));
            warnings.push(warning.trim_end_matches("; ").to_owned());
            Ok(None)
        }
    }
}
