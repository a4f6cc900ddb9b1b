//! `git unit rebuild`.

use anyhow::Result;

use super::exit::Exit;
use super::process::open_repo;
use crate::base::join;
use crate::report::{self, ProgressMeter};
use crate::unit::SIDECAR;

/// Write the MutationSources sidecar by walking history
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit rebuild prod")]
pub struct RebuildArgs {
    /// The directories to write it in [default: every unit]
    #[arg(value_name = "DIR")]
    dirs: Vec<String>,
    /// Only the units that commits have changed since this was last asked for; also warn of overwritten pins
    #[arg(long, conflicts_with = "dirs")]
    changed: bool,
    /// Print nothing but errors
    #[arg(short, long)]
    quiet: bool,
}

impl RebuildArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?;
        let dirs = self.dirs.iter().map(|dir| repo.path_of(dir)).collect::<Result<_>>()?;
        let dirs = if self.changed {
            match crate::check::pins_just_overwritten(&repo) {
                Ok(findings) => report::findings_as_warnings(&repo, &findings),
                Err(error) => report::warning(&format!("the pins were not checked: {error:#}")),
            }
            crate::install::refresh_attributes(&repo)?;
            crate::transaction::rebuild_changed(&repo, &ProgressMeter::new())?
        } else {
            crate::transaction::rebuild(&repo, dirs, &ProgressMeter::new())?
        };
        if self.quiet {
            return Ok(Exit::Done);
        }
        if dirs.is_empty() {
            return Exit::Done.after(report::lines(["No unit needs a sidecar; name a directory to give it one."]));
        }
        Exit::Done
            .after(report::lines(dirs.iter().map(|dir| format!("Wrote {}", repo.relative_path(&join(dir, SIDECAR))))))
    }
}
