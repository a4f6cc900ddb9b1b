//! `git unit diff`.

use anyhow::Result;

use super::diff_sides::{is_range, path_within, sides_of};
use super::exit::Exit;
use super::process::open_repo;
use super::render_args::RenderArgs;
use crate::commands;
use crate::format::MAX_FILE_BYTES;
use crate::render::Renderer;
use crate::report::{self, Detail, DisplayOptions, ProgressMeter, Screen};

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
  git unit diff origin/main...HEAD -o markdown
  git unit diff --rendered main...HEAD deploy
  git unit diff --rendered overlays/staging overlays/prod";

/// Compare two revisions, two units or the work tree by field
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DiffArgs {
    /// A directory, a file, REV, REV:PATH, or both sides as A..B or A...B [default: HEAD]
    a: Option<String>,
    /// The same [default: the work tree]
    b: Option<String>,
    /// With --rendered, only the overlays and charts here; of two values files, their chart
    #[arg(requires = "rendering")]
    dir: Option<String>,
    /// Only these files and directories; of two directories, they are named from each
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Compare two units as they are, without putting one through the other's rewrites
    #[arg(long, conflicts_with = "rendering")]
    no_rewrite: bool,
    /// Exit with 1 if anything differs
    #[arg(long)]
    exit_code: bool,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: DiffOutput,
    /// List each change in full, with nothing folded or shortened
    #[arg(short, long)]
    verbose: bool,
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    render: RenderArgs,
}

impl DiffArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        if let Some(renderer) = self.render.renderer(&repo)? {
            return self.run_rendered(&renderer);
        }
        let sides = sides_of(&repo, self.a.as_deref(), self.b.as_deref())?;
        let paths: Vec<_> = self.paths.iter().map(|typed| path_within(&repo, &sides, typed)).collect::<Result<_>>()?;
        let rewrites = if self.no_rewrite { commands::Rewrites::Ignored } else { commands::Rewrites::Applied };
        let diff = commands::diff(&repo, sides, &paths, rewrites)?;
        for warning in &diff.warnings {
            report::warning(warning);
        }
        let mut screen = Screen::paged(&repo);
        let options = DisplayOptions::new(&repo, self.show_secrets).with_detail(Detail::full_if(self.verbose));
        let printed = match self.output {
            DiffOutput::Text => report::diff(&mut screen, &diff, options),
            DiffOutput::Json => report::diff_json(&mut screen, &diff, options.for_json()),
            DiffOutput::Markdown => report::diff_markdown(&mut screen, &diff, options),
        };
        let is_same = diff.changes.is_empty() && diff.other_files.is_empty();
        Exit::done_if(is_same || !self.exit_code).after(printed.and_then(|()| screen.finish()))
    }

    fn run_rendered(&self, renderer: &Renderer) -> Result<Exit> {
        let repo = renderer.repo();
        let (a, b) = (self.a.as_deref(), self.b.as_deref());
        // A range names both sides, so the word after it is a directory.
        let (b, dir_after_range) = if a.is_some_and(|a| is_range(repo, a)) { (None, b) } else { (b, None) };
        let sides = sides_of(repo, a, b)?;
        let paths = dir_after_range.into_iter().chain(self.dir.iter().chain(&self.paths).map(String::as_str));
        let paths: Vec<_> = paths.map(|typed| repo.path_of(typed)).collect::<Result<_>>()?;
        let diff = commands::rendered_diff(renderer, sides, &paths, &ProgressMeter::new())?;
        for warning in &diff.warnings {
            report::warning(warning);
        }
        let mut screen = Screen::paged(repo);
        let options = DisplayOptions::new(repo, self.show_secrets).with_detail(Detail::full_if(self.verbose));
        let printed = match self.output {
            DiffOutput::Text => report::rendered_diff(&mut screen, &diff, options),
            DiffOutput::Json => report::rendered_diff_json(&mut screen, &diff, options.for_json()),
            DiffOutput::Markdown => report::rendered_diff_markdown(&mut screen, &diff, options),
        };
        Exit::done_if(diff.is_same() || !self.exit_code).after(printed.and_then(|()| screen.finish()))
    }
}
