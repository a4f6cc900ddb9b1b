//! `git unit diff`.

use std::ffi::OsString;
use std::io;
use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::diff_inputs::{InputPair, PairPath, are_single_files, named_format};
use super::diff_sides::{directories_of, is_range, path_within, path_within_directories, sides_of};
use super::exit::Exit;
use super::external_diff::{self, GitPair, is_run_by_git};
use super::process::load_settings;
use super::render_args::RenderArgs;
use crate::commands::{self, Diff, UnknownFormat};
use crate::format::{Format, MAX_FILE_BYTES};
use crate::git::Repo;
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
  git unit diff dev staging prod
  helm template chart | git unit diff live.yaml -
  git -c diff.external='git unit diff' diff
  git unit diff v1.2 v1.3 -- prod
  git unit diff origin/main...HEAD -o markdown
  git unit diff --rendered main...HEAD deploy
  git unit diff --rendered overlays/staging overlays/prod";

/// Compare revisions, units, files or the work tree by field
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct DiffArgs {
    /// A directory, a file, a pipe, `-`, REV, REV:PATH, or both sides as A..B or A...B [default: HEAD]
    a: Option<String>,
    /// The same [default: the work tree]
    b: Option<String>,
    /// More directories, for a matrix of them all. With --rendered, only the overlays and charts here; of two values files, their chart
    #[arg(value_name = "DIR")]
    dirs: Vec<String>,
    /// Only these files and directories; of two directories, they are named from each
    #[arg(last = true, value_name = "PATH")]
    paths: Vec<String>,
    /// Compare two units as they are, without putting one through the other's rewrites
    #[arg(long, conflicts_with = "rendering")]
    no_rewrite: bool,
    /// Read two files or pipes in this format, such as toml [default: by their names, and else YAML]
    #[arg(long, value_name = "FORMAT", value_parser = named_format, requires = "b", conflicts_with_all = ["rendering", "dirs"])]
    input_format: Option<&'static dyn Format>,
    /// What Git gives an external diff
    #[arg(long = external_diff::FLAG, hide = true, num_args = 7..=9, allow_hyphen_values = true, conflicts_with_all = ["a", "rendering"])]
    gits_words: Vec<OsString>,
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
        let repo = Repo::discover().map(|repo| repo.reading_up_to(MAX_FILE_BYTES));
        if !self.gits_words.is_empty() {
            return self.run_for_git(repo.ok().as_ref());
        }
        if let (Some(path), None) = (&self.a, &self.b)
            && is_run_by_git()
        {
            return Exit::done_if(!self.exit_code).after(report::lines([format!("* Unmerged path {path}")]));
        }
        let pair = self.a.as_deref().zip(self.b.as_deref()).filter(|_| self.dirs.is_empty() && !self.render.is_on());
        let repo = match (repo, pair) {
            (Err(_), Some((a, b))) if [a, b].iter().any(|&word| word == "-" || Path::new(word).exists()) => {
                return self.run_on_files(None, [a, b]);
            }
            (repo, _) => repo?,
        };
        load_settings(&repo)?;
        if let Some(renderer) = self.render.renderer(&repo)? {
            return self.run_rendered(&renderer);
        }
        match pair {
            Some((a, b)) if self.input_format.is_some() || are_single_files(&repo, [a, b])? => {
                self.run_on_files(Some(&repo), [a, b])
            }
            _ if self.dirs.is_empty() => self.run_on_sides(&repo),
            _ => self.run_on_directories(&repo),
        }
    }

    fn options<'r>(&self, repo: &'r Repo) -> DisplayOptions<'r> {
        DisplayOptions::new(repo, self.show_secrets).with_detail(Detail::full_if(self.verbose))
    }

    /// Finishes the screen, and gives the exit code.
    fn finish(&self, screen: Screen, printed: io::Result<()>, is_same: bool) -> Result<Exit> {
        Exit::done_if(is_same || !self.exit_code).after(printed.and_then(|()| screen.finish()))
    }

    fn print(&self, screen: &mut Screen, diff: &Diff, options: DisplayOptions) -> io::Result<()> {
        match self.output {
            DiffOutput::Text => report::diff(screen, diff, options),
            DiffOutput::Json => report::diff_json(screen, diff, options.for_json()),
            DiffOutput::Markdown => report::diff_markdown(screen, diff, options),
        }
    }

    fn run_on_sides(&self, repo: &Repo) -> Result<Exit> {
        let sides = sides_of(repo, self.a.as_deref(), self.b.as_deref())?;
        let paths: Vec<_> = self.paths.iter().map(|typed| path_within(repo, &sides, typed)).collect::<Result<_>>()?;
        let rewrites = if self.no_rewrite { commands::Rewrites::Ignored } else { commands::Rewrites::Applied };
        let diff = commands::diff(repo, sides, &paths, rewrites)?;
        diff.warnings.iter().for_each(|warning| report::warning(warning));
        let mut screen = Screen::paged(repo);
        let printed = self.print(&mut screen, &diff, self.options(repo));
        self.finish(screen, printed, diff.changes.is_empty() && diff.other_files.is_empty())
    }

    fn run_on_files(&self, repo: Option<&Repo>, words: [&str; 2]) -> Result<Exit> {
        ensure!(self.paths.is_empty(), "paths after `--` do not apply to two single files");
        let InputPair { sides, path } = InputPair::read(repo, words, self.input_format)?;
        let no_repo = Repo::none();
        let repo = repo.unwrap_or(&no_repo);
        let (path, options) = match &path {
            PairPath::InRepo(path) => (&**path, self.options(repo)),
            PairPath::AsTyped(path) => (&**path, self.options(&no_repo)),
        };
        let diff = commands::diff_files(sides, path, UnknownFormat::Guess).diff;
        diff.warnings.iter().for_each(|warning| report::warning(warning));
        let mut screen = Screen::paged(repo);
        let printed = self.print(&mut screen, &diff, options);
        self.finish(screen, printed, diff.changes.is_empty())
    }

    /// Git has started any pager, and ends its whole diff at the first exit code that is not 0.
    fn run_for_git(&self, repo: Option<&Repo>) -> Result<Exit> {
        if let Some(Err(error)) = repo.map(load_settings) {
            report::warning(&format!("{error:#}; the default settings apply"));
        }
        let GitPair { sides, path, header } = GitPair::read(repo, &self.gits_words)?;
        let pair = commands::diff_files(sides, &path, UnknownFormat::CompareByLine);
        pair.diff.warnings.iter().for_each(|warning| report::warning(warning));
        let no_repo = Repo::none();
        let (mut screen, options) = (Screen::new(Some(repo.unwrap_or(&no_repo))), self.options(&no_repo));
        let printed = match self.output {
            DiffOutput::Text => report::external_diff(&mut screen, &pair, &header, options),
            _ => self.print(&mut screen, &pair.diff, options),
        };
        self.finish(screen, printed, header.is_empty() && pair.diff.changes.is_empty())
    }

    fn run_on_directories(&self, repo: &Repo) -> Result<Exit> {
        let dirs = directories_of(repo, &self.a.iter().chain(&self.b).chain(&self.dirs).collect_vec())?;
        let paths = self.paths.iter().map(|typed| path_within_directories(repo, &dirs, typed));
        let diff = commands::diff_units(repo, &dirs, &paths.collect::<Result<Vec<_>>>()?)?;
        diff.warnings.iter().for_each(|warning| report::warning(warning));
        let (mut screen, options) = (Screen::paged(repo), self.options(repo));
        let printed = match self.output {
            DiffOutput::Text => report::matrix(&mut screen, &diff, options),
            DiffOutput::Json => report::matrix_json(&mut screen, &diff, options.for_json()),
            DiffOutput::Markdown => report::matrix_markdown(&mut screen, &diff, options),
        };
        self.finish(screen, printed, diff.is_same())
    }

    fn run_rendered(&self, renderer: &Renderer) -> Result<Exit> {
        ensure!(self.dirs.len() <= 1, "--rendered compares two sides; paths to narrow them go after `--`");
        let repo = renderer.repo();
        let (a, b) = (self.a.as_deref(), self.b.as_deref());
        // A range names both sides, so the word after it is a directory.
        let (b, dir_after_range) = if a.is_some_and(|a| is_range(repo, a)) { (None, b) } else { (b, None) };
        let sides = sides_of(repo, a, b)?;
        let paths = dir_after_range.into_iter().chain(self.dirs.iter().chain(&self.paths).map(String::as_str));
        let paths: Vec<_> = paths.map(|typed| repo.path_of(typed)).collect::<Result<_>>()?;
        let diff = commands::rendered_diff(renderer, sides, &paths, &ProgressMeter::new())?;
        for warning in &diff.warnings {
            report::warning(warning);
        }
        let mut screen = Screen::paged(repo);
        let options = self.options(repo);
        let printed = match self.output {
            DiffOutput::Text => report::rendered_diff(&mut screen, &diff, options),
            DiffOutput::Json => report::rendered_diff_json(&mut screen, &diff, options.for_json()),
            DiffOutput::Markdown => report::rendered_diff_markdown(&mut screen, &diff, options),
        };
        self.finish(screen, printed, diff.is_same())
    }
}
