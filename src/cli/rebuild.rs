use anyhow::Result;

use super::Exit;
use crate::base::join;
use crate::git::Repo;
use crate::report::{self, ProgressMeter};
use crate::unit::SIDECAR;

/// Write the MutationSources sidecar by walking history
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit rebuild prod")]
pub struct RebuildArgs {
    /// The directories to write it in [default: every unit]
    #[arg(value_name = "DIR")]
    dirs: Vec<String>,
    /// Only the units that commits have changed since this was last asked for
    #[arg(long, conflicts_with = "dirs")]
    changed: bool,
    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,
}

impl RebuildArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = Repo::discover()?;
        let dirs = self.dirs.iter().map(|dir| repo.path_of(dir)).collect::<Result<_>>()?;
        let dirs = if self.changed {
            crate::transaction::rebuild_changed(&repo, &ProgressMeter::new())?
        } else {
            crate::transaction::rebuild(&repo, dirs, &ProgressMeter::new())?
        };
        let none = dirs.is_empty().then(|| "No unit needs a sidecar; name a directory to give it one.".to_owned());
        let lines = dirs.iter().map(|dir| format!("Wrote {}", repo.typed(&join(dir, SIDECAR)))).chain(none);
        Exit::Done.after(report::lines(lines.filter(|_| !self.quiet)))
    }
}
