//! `git unit report`.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::exit::Exit;
use super::process::open_repo;
use crate::base::RepoPath;
use crate::commands;
use crate::format::MAX_FILE_BYTES;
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
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
}

impl ReportArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        let mut dirs: Vec<_> = self.dirs.iter().map(|dir| repo.path_of(dir)).collect::<Result<_>>()?;
        let name = repo.root.as_ref().unwrap_or(&repo.git_dir).file_name().unwrap_or_default().to_string_lossy();
        let title =
            if dirs.is_empty() { name.into_owned() } else { format!("{name}: {}", self.dirs.iter().join(", ")) };
        if dirs.is_empty() {
            dirs.push(RepoPath::root());
        }
        let report_data = commands::report_data(&repo, &dirs, &ProgressMeter::new())?;
        for blame in &report_data.blames {
            report::blame_warnings(&repo, &blame.warnings);
        }
        for warning in &report_data.warnings {
            report::warning(warning);
        }
        let html = report::page(&report_data, &title, DisplayOptions::new(&repo, self.show_secrets))?;
        // Freeing large blames piece by piece would take as long as making the page.
        std::mem::forget(report_data);
        if self.out.as_os_str() == "-" {
            return Exit::Done.after(report::bytes(html.as_bytes()));
        }
        report::save_page(&html, &self.out)?;
        Exit::Done.after(report::lines([format!("Wrote {}", self.out.display())]))
    }
}
