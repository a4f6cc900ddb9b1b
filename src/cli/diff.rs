//! `git unit diff`.

use anyhow::Result;

use super::diff_sides::{path_within, sides_of};
use super::exit::Exit;
use super::process::open_repo;
use crate::commands;
use crate::format::MAX_FILE_BYTES;
use crate::report::{self, DisplayOptions, Screen};

#[derive(Clone, Copy, clap::ValueEnum)]
enum DiffOutput {
    #[value(alias = "table")]
    Text,
    Json,
    /// For a pull request
    Markdown,
}

const EXAMPLES: &str = "Examples:
  git unit diff
  git unit diff staging prod
  git unit diff v1.2 v1.3 -- prod
  git unit diff origin/main...HEAD -o markdown";

/// Compare two revisions, two units or the work tree by field
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DiffArgs {
    /// A directory, a file, REV, REV:PATH, or both sides as A..B or A...B [default: HEAD]
    a: Option<String>,
    /// The same [default: the work tree]
    b: Option<String>,
    /// Only these files and directories; of two directories, they are named from each
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Compare two units as they are, without putting one through the other's rewrites
    #[arg(long)]
    no_rewrite: bool,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: DiffOutput,
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
}

impl DiffArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        let sides = sides_of(&repo, self.a.as_deref(), self.b.as_deref())?;
        let paths: Vec<_> = self.paths.iter().map(|typed| path_within(&repo, &sides, typed)).collect::<Result<_>>()?;
        let rewrites = if self.no_rewrite { commands::Rewrites::Ignored } else { commands::Rewrites::Applied };
        let diff = commands::diff(&repo, sides, &paths, rewrites)?;
        for warning in &diff.warnings {
            report::warning(warning);
        }
        let mut screen = Screen::paged(&repo);
        let options = DisplayOptions::new(&repo, self.show_secrets);
        let printed = match self.output {
            DiffOutput::Text => report::diff(&mut screen, &diff, options),
            DiffOutput::Json => report::diff_json(&mut screen, &diff, options.for_json()),
            DiffOutput::Markdown => report::diff_markdown(&mut screen, &diff, options),
        };
        let is_same = diff.changes.is_empty() && diff.other_files.is_empty();
        Exit::done_if(is_same || !self.exit_code).after(printed.and_then(|()| screen.finish()))
    }
}
