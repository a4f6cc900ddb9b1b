//! `git unit merge-file`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use super::exit::Exit;
use super::process::{self, Threads};
use crate::commands::{self, FileMergeRequest};
use crate::git::{ConflictMarkers, ConflictStyle, Favor};
use crate::tree::Sides;
use crate::{report, settings};

/// Merge three versions of a file by field, as `git merge-file` does by line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit merge-file -p ours.yaml base.yaml theirs.yaml")]
pub struct MergeFileArgs {
    /// Our version, which the result replaces
    ours: PathBuf,
    /// The common ancestor
    base: PathBuf,
    /// Their version
    theirs: PathBuf,
    /// Print the result, and leave OURS as it is
    #[arg(short = 'p', long)]
    stdout: bool,
    /// Labels for ours, the base and theirs, in that order [default: the files' names]
    #[arg(short = 'L', value_name = "LABEL", allow_hyphen_values = true)]
    labels: Vec<String>,
    /// Show the base in conflicts [default: as merge.conflictStyle says]
    #[arg(long, overrides_with_all = ["zdiff3", "no_diff3"])]
    diff3: bool,
    /// As --diff3, with the lines that both sides share moved out of the conflict
    #[arg(long, overrides_with_all = ["diff3", "no_diff3"])]
    zdiff3: bool,
    /// Do not show the base in conflicts
    #[arg(long, overrides_with_all = ["diff3", "zdiff3"])]
    no_diff3: bool,
    /// Give every conflict to our side [default: as unit.favor says]
    #[arg(long = "ours", conflicts_with = "favors_theirs")]
    favors_ours: bool,
    /// Give every conflict to their side
    #[arg(long = "theirs")]
    favors_theirs: bool,
    /// The length of conflict markers
    #[arg(long, value_name = "N", default_value_t = 7, value_parser = clap::value_parser!(u16).range(1..))]
    marker_size: u16,
    /// The name that picks the format [default: that of one of the files]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    path: Option<String>,
    /// Print no warnings
    #[arg(short, long)]
    quiet: bool,
}

/// `git unit` with this command alone.
#[derive(Parser)]
#[command(bin_name = "git unit")]
enum DriverCli {
    MergeFile(MergeFileArgs),
}

/// Runs the command without defining the others or starting threads. For most files, those cost more than the merge.
pub(super) fn run_alone() -> ExitCode {
    match DriverCli::try_parse() {
        Ok(DriverCli::MergeFile(args)) => process::run(Threads::One, Exit::Error, || args.run()),
        Err(error) => process::print_usage(&error, Exit::Error),
    }
}

impl MergeFileArgs {
    pub(super) fn run(self) -> Result<Exit> {
        ensure!(self.labels.len() <= 3, "-L takes three labels at most: ours, the base's and theirs");
        // Git takes the file of a driver that fails as the result, which would lose their side.
        if let Err(error) = settings::load_without_git() {
            report::warning(&format!("{error:#}; this merge goes on without those settings"));
        }
        let markers = ConflictMarkers {
            style: self.conflict_style(),
            size: self.marker_size,
            labels: [self.label(0, &self.ours), self.label(1, &self.base), self.label(2, &self.theirs)],
        };
        let favor = if self.favors_ours { Some(Favor::Ours) } else { self.favors_theirs.then_some(Favor::Theirs) };
        let request = FileMergeRequest {
            files: Sides::new(self.base, self.ours, self.theirs),
            path: self.path,
            markers,
            favor,
            writes: !self.stdout,
        };
        let Some(merged) = commands::merge_file(&request)? else {
            if !self.quiet {
                report::warning("both sides changed a binary or encrypted file; ours stays as it is");
            }
            return Ok(Exit::Failed);
        };
        if !self.quiet {
            for note in &merged.notes {
                report::warning(&note.to_string());
            }
        }
        let exit = Exit::done_if(merged.is_clean).after(report::bytes(if self.stdout { &merged.bytes } else { &[] }));
        // The process ends here, which frees the parsed files sooner than dropping them would.
        std::mem::forget(merged);
        exit
    }

    /// The style that a flag asks for. Without one, Git's setting decides.
    fn conflict_style(&self) -> Option<ConflictStyle> {
        if self.diff3 {
            Some(ConflictStyle::Diff3)
        } else if self.zdiff3 {
            Some(ConflictStyle::Zdiff3)
        } else if self.no_diff3 {
            Some(ConflictStyle::Merge)
        } else {
            None
        }
    }

    /// The label that the `-L` at this position gives, or else the file's name.
    fn label(&self, position: usize, file: &Path) -> String {
        match self.labels.get(position).map(String::as_str) {
            // Before 2.44, Git hands a driver these placeholders as they are.
            Some("%X" | "%S" | "%Y") => ["ours", "base", "theirs"][position].to_owned(),
            Some(label) => label.to_owned(),
            None => file.to_string_lossy().into_owned(),
        }
    }
}
