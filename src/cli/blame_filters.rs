//! The flags of blame that pass over commits, and those that leave fields out.

use anyhow::{Context, Result};
use jiff::{Span, Timestamp};
use regex::{Regex, RegexBuilder};

use crate::base::{Oid, problem};
use crate::blame::{BlameFilter, IgnoredCommits};
use crate::git::Repo;
use crate::unit::FieldFilter;

/// Matched against `Name <email>`.
const BOTS: &str = r"\[bot\]|(^|[^a-z])(ro)?bot([^a-z]|$)|renovate|dependabot|github[- ]actions|fluxcd|^flux <|image[- ]updater|semantic-release";

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct BlameFilterArgs {
    /// Name the last change by a person, passing over Renovate, Dependabot, Flux and other bots
    #[arg(long)]
    skip_bots: bool,
    /// Pass over changes by authors that match this regular expression (repeatable)
    #[arg(long, value_name = "PATTERN")]
    skip_author: Vec<String>,
    /// Pass over this commit's changes (repeatable)
    #[arg(long, value_name = "REV")]
    ignore_rev: Vec<String>,
    /// Pass over the commits in this file, besides those in blame.ignoreRevsFile; "" forgets the files so far
    #[arg(long, value_name = "FILE")]
    ignore_revs_file: Vec<String>,
    /// Only fields set since then: 2025-01-31, or "2 weeks ago"
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only fields set by an author that matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    author: Option<String>,
    /// Only fields for which this CEL expression holds, such as "source == 'update'"
    #[arg(long = "where", value_name = "EXPR")]
    filter: Option<String>,
}

/// A name such as `renovate[bot]` matches as it stands, too.
fn pattern(text: &str) -> Result<Regex> {
    RegexBuilder::new(&format!("{}|(?:{text})", regex::escape(text))).case_insensitive(true).build().map_err(|error| {
        let cause = error.to_string().lines().last().unwrap_or("").trim_start_matches("error: ").to_owned();
        problem(
            format!("the pattern `{text}` does not compile: {cause}"),
            "write a regular expression, such as `renovate|.*-ci`",
        )
    })
}

fn moment(text: &str) -> Result<Timestamp> {
    let now = Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::system());
    let local = || text.parse::<jiff::civil::DateTime>().ok()?.to_zoned_datetime(now.time_zone().clone()).ok();
    let ago = || now.checked_sub(text.replace('.', " ").replace("yesterday", "1 day").parse::<Span>().ok()?.abs()).ok();
    let found = text.parse().ok().or_else(|| Some(local().or_else(ago)?.timestamp()));
    found.ok_or_else(|| {
        problem(format!("`{text}` is not a date"), "write it as 2025-01-31, 2025-01-31T12:00Z or \"2 weeks ago\"")
    })
}

impl BlameFilterArgs {
    pub fn skip(&self, repo: &Repo) -> Result<IgnoredCommits> {
        let authors = self.skip_author.iter().map(String::as_str).chain(self.skip_bots.then_some(BOTS));
        let mut skip =
            IgnoredCommits { authors: authors.map(pattern).collect::<Result<_>>()?, ..IgnoredCommits::default() };
        let root = repo.root.clone().unwrap_or_default();
        let configured = repo.config_paths("blame.ignoreRevsFile").into_iter().map(|name| (root.join(&name), name));
        for (file, name) in configured.chain(self.ignore_revs_file.iter().map(|name| (name.into(), name.clone()))) {
            if name.is_empty() {
                skip.commits.clear();
                continue;
            }
            let text = match std::fs::read_to_string(file) {
                // People set this once for all of their repositories.
                Err(error)
                    if error.kind() == std::io::ErrorKind::NotFound && !self.ignore_revs_file.contains(&name) =>
                {
                    continue;
                }
                result => result.with_context(|| format!("cannot read {name}"))?,
            };
            let lines =
                text.trim_start_matches('\u{feff}').lines().map(|line| line.split('#').next().unwrap_or("").trim());
            for (number, line) in lines.enumerate().filter(|(_, line)| !line.is_empty()) {
                let invalid = || {
                    problem(
                        format!("{name}:{}: `{line}` is not a commit's id", number + 1),
                        "write each id in full, on a line of its own",
                    )
                };
                skip.commits.insert(Oid::from_hex(line).ok_or_else(invalid)?);
            }
        }
        for rev in &self.ignore_rev {
            skip.commits.insert(repo.commit(rev)?);
        }
        Ok(skip)
    }

    pub fn blame_filter(&self) -> Result<BlameFilter> {
        Ok(BlameFilter {
            since: self.since.as_deref().map(moment).transpose()?,
            author: self.author.as_deref().map(pattern).transpose()?,
            filter: self.filter.as_deref().map(FieldFilter::compile).transpose()?,
        })
    }
}
