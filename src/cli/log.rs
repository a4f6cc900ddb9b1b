//! `git unit log`.

use std::num::NonZeroUsize;

use anyhow::Result;

use super::blame_filters::BlameFilterArgs;
use super::blame_target::searched_address;
use super::dates::read_date;
use super::exit::Exit;
use super::process::open_repo;
use crate::base::{RepoPath, problem};
use crate::commands::{self, LogCommits, LogQuery, Period};
use crate::format::MAX_FILE_BYTES;
use crate::git::{CommitRange, Repo, RepoView};
use crate::report::{self, Detail, DisplayOptions, ProgressMeter, Screen};
use crate::tree::Address;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum LogOutput {
    #[value(alias = "table")]
    Text,
    Json,
    /// For an incident's report
    Markdown,
}

const EXAMPLES: &str = "Examples:
  git unit log --since 'last tuesday' prod
  git unit log v1.2..v1.3 prod Deployment/web
  git unit log '**.resources' --skip-bots
  git unit log --since yesterday --grep redis -o markdown";

/// List what each commit changed, field by field
#[derive(clap::Args)]
#[command(after_help = EXAMPLES, override_usage = "git unit log [OPTIONS] [RANGE] [DIR|FILE] [ADDRESS]")]
pub struct LogArgs {
    /// A revision or a range [default: HEAD], a directory or file [default: .], and an address
    #[arg(value_name = "WHAT", num_args = 0..=3)]
    words: Vec<String>,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: LogOutput,
    /// List at most so many commits
    #[arg(short = 'n', long, value_name = "NUMBER")]
    max_count: Option<NonZeroUsize>,
    /// List each field of a large resource that came or went, and fold nothing
    #[arg(short, long)]
    verbose: bool,
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    filters: BlameFilterArgs,
    /// Only fields set until then
    #[arg(long, value_name = "DATE", help_heading = "Filters")]
    until: Option<String>,
}

impl LogArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        let mut options = DisplayOptions::new(&repo, self.show_secrets).with_detail(Detail::full_if(self.verbose));
        if self.output == LogOutput::Json {
            options = options.for_json();
        }
        let (ignored, filter) =
            (self.filters.ignored_commits(&repo)?, self.filters.blame_filter(&repo, options.masking)?);
        let until = self.until.as_deref().map(|text| read_date(&repo, text)).transpose()?;
        let (named_range, words) = take_range(&repo, &self.words)?;
        let range = match &named_range {
            Some(range) => range.clone(),
            None => CommitRange { tips: vec![repo.commit("HEAD")?], ..CommitRange::default() },
        };
        range.warnings.iter().for_each(|warning| report::warning(warning));

        let timeline = report::while_preparing_to_print(&repo, || {
            let commits = LogCommits::read(&repo, &range, Period { since: filter.since, until })?;
            let tip = RepoView::Commit(range.tips[0]);
            let (scope, address) = target_of(&repo, words, |path| Ok(commits.touch(path) || repo.exists(&tip, path)?))?;
            // People count lines in the files that they have before them.
            let is_by_line = address.iter().flat_map(|own| &own.readings).any(|reading| reading.line.is_some());
            let view = if is_by_line && named_range.is_none() { repo.current_view()? } else { tip };
            let query = LogQuery {
                view,
                scope,
                address,
                ignored,
                filter,
                max_count: self.max_count.map(NonZeroUsize::get),
                masking: options.masking,
            };
            commands::log(&repo, &commits, query, &ProgressMeter::new())
        })?;
        let mut screen = Screen::paged(&repo);
        let printed = match self.output {
            LogOutput::Text => report::timeline(&mut screen, &timeline, options),
            LogOutput::Json => report::timeline_json(&mut screen, &timeline, options),
            LogOutput::Markdown => report::timeline_markdown(&mut screen, &timeline, options),
        };
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }
}

/// The range that the first word names, if it does, and the other words. A lone word is a path if it can be.
fn take_range<'a>(repo: &Repo, words: &'a [String]) -> Result<(Option<CommitRange>, &'a [String])> {
    let [first, rest @ ..] = words else { return Ok((None, words)) };
    // Only a range can stand before a path.
    let must_be_range = words.len() == 3 || rest.first().is_some_and(|second| repo.is_on_disk(second));
    if repo.is_on_disk(first) && !must_be_range {
        return Ok((None, words));
    }
    if let Some(range) = repo.try_range(first)? {
        return Ok((Some(range), rest));
    }
    // A path may have two dots too, but only beside a slash.
    let is_spelled_as_range = first.contains("..") && !first.contains("../") && !first.contains('[');
    if must_be_range || is_spelled_as_range {
        let hint = "name a revision or a range such as v1..v2, then one directory or file, then an address";
        return Err(problem(format!("unknown revision or range `{first}`"), hint));
    }
    Ok((None, words))
}

/// The file or directory and the address that the words name. A path counts if the commits `have` it.
fn target_of(
    repo: &Repo,
    words: &[String],
    have: impl Fn(&str) -> Result<bool>,
) -> Result<(RepoPath, Option<Address>)> {
    let word = match words {
        [] => return Ok((repo.prefix.clone(), None)),
        [word] => word,
        [typed, address, ..] => {
            let path = repo.path_of(typed)?;
            if !have(&path)? {
                let hint = "check its name; a file that is not committed has no history";
                return Err(problem(
                    format!("no revision, file or directory is named `{typed}` in these commits"),
                    hint,
                ));
            }
            return Ok((path, Some(searched_address(address)?)));
        }
    };
    // An address that starts with a file needs only that file's changes.
    for end in std::iter::once(word.len()).chain(word.match_indices([':', '#']).map(|(position, _)| position)) {
        let (start, rest) = word.split_at(end);
        let path = match repo.path_of(start) {
            Ok(path) => path,
            Err(error) if repo.is_on_disk(start) => return Err(error),
            Err(_) => continue,
        };
        if rest.is_empty() && have(&path)? {
            return Ok((path, None));
        }
        if !path.is_empty() && have(&path)? {
            return Ok((path.clone(), Some(searched_address(&format!("{path}{rest}"))?)));
        }
    }
    Ok((repo.prefix.clone(), Some(searched_address(word)?)))
}
