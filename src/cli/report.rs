use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::Exit;
use crate::base::RepoPath;
use crate::commands;
use crate::format::MAX_FILE_BYTES;
use crate::git::Repo;
use crate::report::{self, DisplayOptions, ProgressMeter};

/// Write one HTML page: how the variants differ, and each file with its blame and history
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  git unit report\n  git unit report staging prod --out envs.html")]
pub struct ReportArgs {
    /// The directory to cover [default: the whole repository]; several are compared with each other
    #[arg(value_name = "DIR")]
    dirs: Vec<String>,
    /// The file to write, or `-` for standard output
    #[arg(long, value_name = "FILE", default_value = "config-report.html")]
    out: PathBuf,
    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,
}

impl ReportArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = Repo::discover()?.reading_up_to(MAX_FILE_BYTES);
        let mut dirs: Vec<_> = self.dirs.iter().map(|dir| repo.path_of(dir)).collect::<Result<_>>()?;
        let name = repo.root.as_ref().unwrap_or(&repo.git_dir).file_name().unwrap_or_default().to_string_lossy();
        let title =
            if dirs.is_empty() { name.into_owned() } else { format!("{name}: {}", self.dirs.iter().join(", ")) };
        dirs.extend(dirs.is_empty().then(RepoPath::root));
        let report_data = commands::report_data(&repo, &dirs, &ProgressMeter::new())?;
        report_data.blames.iter().for_each(|blame| report::blame_warnings(&repo, &blame.warnings));
        report_data.warnings.iter().for_each(|text| report::warning(text));
        let html = report::page(&report_data, &title, DisplayOptions { repo: &repo, secrets: self.show_secrets })?;
        std::mem::forget(report_data);
        if self.out.as_os_str() == "-" {
            return Exit::Done.after(report::bytes(html.as_bytes()));
        }
        report::save_page(&html, &self.out)?;
        Exit::Done.after(report::lines([format!("Wrote {}", self.out.display())]))
    }
}
