//! `git unit check`.

use anyhow::Result;

use super::exit::Exit;
use super::process::open_repo;
use crate::check::CheckScope;
use crate::format::MAX_FILE_BYTES;
use crate::report::{self, Detail, Screen};

#[derive(Clone, Copy, clap::ValueEnum)]
enum CheckOutput {
    #[value(alias = "table")]
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

/// Fail on broken configuration and on overwritten pins, in hooks and CI
#[derive(clap::Args)]
#[command(after_help = "Example:\n  git unit check --base origin/prod --upstream origin/main")]
pub struct CheckArgs {
    /// Check what is staged, as the index has it [default: the whole work tree]
    #[arg(long)]
    staged: bool,
    /// Check what has changed since the merge base with REF
    #[arg(long, value_name = "REF", conflicts_with = "staged")]
    base: Option<String>,
    /// The branch whose values pinned fields must not get [default: the one being merged, or the unit's base]
    #[arg(long, value_name = "BRANCH")]
    upstream: Option<String>,
    /// Also fail on links' tokens and on placeholders that nothing has filled [default: `${name}` alone, and ConfigHub's]
    #[arg(long, value_name = "PATTERN", require_equals = true)]
    placeholders: Option<Option<regex::Regex>>,
    /// Print nothing if all is well
    #[arg(short, long)]
    quiet: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: CheckOutput,
}

impl CheckArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        let scope = match self.base {
            Some(rev) => CheckScope::Since(rev),
            None if self.staged => CheckScope::Staged,
            None => CheckScope::All,
        };
        let placeholders = self.placeholders.as_ref().map(Option::as_ref);
        let result = crate::check::check(&repo, &scope, self.upstream.as_deref(), placeholders)?;
        let mut screen = Screen::new(Some(&repo));
        let printed = match self.output {
            CheckOutput::Text => report::findings(&mut screen, &repo, &result, Detail::full_if(!self.quiet)),
            CheckOutput::Github => report::findings_github(&mut screen, &result),
            CheckOutput::Json => report::findings_json(&mut screen, &result),
        };
        Exit::done_if(result.findings.is_empty()).after(printed.and_then(|()| screen.finish()))
    }
}
