//! `git unit check`.

use anyhow::Result;

use super::exit::Exit;
use super::process::open_repo;
use super::render_args::RenderArgs;
use crate::check::{CheckRequest, CheckScope, PathLimit, Placeholders};
use crate::format::MAX_FILE_BYTES;
use crate::git::Repo;
use crate::report::{self, Detail, Screen};

#[derive(Clone, Copy, clap::ValueEnum)]
enum CheckOutput {
    #[value(alias = "table")]
    Text,
    Json,
    /// Annotations for GitHub Actions
    Github,
}

const EXAMPLES: &str = "Examples:
  git unit check prod
  git unit check --base origin/prod --upstream origin/main
  git unit check --rendered --base origin/main";

/// Fail on broken configuration and on overwritten pins, in hooks and CI
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct CheckArgs {
    /// The files and directories to check [default: all]
    #[arg(value_name = "PATH")]
    paths: Vec<String>,
    /// Fail only on problems that the staged change brings [default: on any in the work tree]
    #[arg(long)]
    staged: bool,
    /// Fail only on problems that have come since the merge base with REF
    #[arg(long, value_name = "REF", conflicts_with = "staged")]
    base: Option<String>,
    /// Run for the pre-commit framework: as --staged in a commit, as --base with its --from-ref, and else on whole files
    #[arg(long, conflicts_with_all = ["staged", "base"])]
    pre_commit: bool,
    /// The branch whose values pinned fields must not get, besides the one being merged and each unit's own upstream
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
    #[command(flatten)]
    render: RenderArgs,
}

impl CheckArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        let renderer = self.render.renderer(&repo)?;
        let result = crate::check::check(&repo, &self.request(&repo)?, renderer.as_ref())?;
        let mut screen = Screen::new(Some(&repo));
        let printed = match self.output {
            CheckOutput::Text => report::findings(&mut screen, &repo, &result, Detail::full_if(!self.quiet)),
            CheckOutput::Github => report::findings_github(&mut screen, &result),
            CheckOutput::Json => report::findings_json(&mut screen, &result),
        };
        Exit::done_if(result.findings.is_empty()).after(printed.and_then(|()| screen.finish()))
    }

    fn request(&self, repo: &Repo) -> Result<CheckRequest> {
        let paths = self.paths.iter().map(|path| repo.path_of(path)).collect::<Result<_>>()?;
        let scope = match &self.base {
            Some(rev) => CheckScope::Since(rev.clone()),
            None if self.staged => CheckScope::Staged,
            None if self.pre_commit => {
                CheckScope::of_pre_commit(repo, &paths, std::env::var("PRE_COMMIT_FROM_REF").ok())?
            }
            None => CheckScope::All,
        };
        let paths = if self.pre_commit {
            PathLimit::FromPreCommit(paths)
        } else if paths.is_empty() {
            PathLimit::None
        } else {
            PathLimit::Typed(paths)
        };
        let placeholders = match &self.placeholders {
            None => Placeholders::Allowed,
            Some(None) => Placeholders::Usual,
            Some(Some(pattern)) => Placeholders::Matching(pattern.clone()),
        };
        Ok(CheckRequest { scope, paths, upstream: self.upstream.clone(), placeholders })
    }
}
