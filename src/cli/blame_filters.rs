//! The flags of blame that pass over commits, and those that leave fields out.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Context, Result};
use regex::{Regex, RegexBuilder};

use super::dates::read_date;
use crate::base::{Oid, problem};
use crate::blame::{BlameFilter, Grep, IgnoredCommits};
use crate::git::Repo;
use crate::resource::Masking;
use crate::unit::FieldFilter;

/// The authors that `--skip-bots` passes over, as a regular expression for `Name <email>`.
const BOTS: &str = r"\[bot\]|(^|[^a-z])(ro)?bot([^a-z]|$)|renovate|dependabot|github[- ]actions|fluxcd|^flux <|image[- ]updater|semantic-release";

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct BlameFilterArgs {
    /// Pass over changes by Renovate, Dependabot, Flux and other bots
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
    /// Only fields set since then: 2025-01-31, "2 weeks ago" or "last tuesday"
    #[arg(long, value_name = "DATE")]
    since: Option<String>,
    /// Only fields set by an author that matches this regular expression
    #[arg(long, value_name = "PATTERN")]
    author: Option<String>,
    /// Only fields whose key, path or value matches this regular expression. Masked secrets are not searched
    #[arg(long, value_name = "PATTERN")]
    grep: Option<String>,
    /// Only fields for which this CEL expression holds, such as "source == 'update'"
    #[arg(long = "where", value_name = "EXPR")]
    filter: Option<String>,
}

impl BlameFilterArgs {
    /// The commits and the authors that take no blame.
    pub fn ignored_commits(&self, repo: &Repo) -> Result<IgnoredCommits> {
        let mut ignored = IgnoredCommits::default();
        for pattern in self.skip_author.iter().map(String::as_str).chain(self.skip_bots.then_some(BOTS)) {
            ignored.authors.push(compile_pattern(pattern)?);
        }
        let root = repo.root.clone().unwrap_or_default();
        for name in repo.config_paths("blame.ignoreRevsFile") {
            self.read_ignore_file(&root.join(&name), &name, &mut ignored)?;
        }
        for name in &self.ignore_revs_file {
            self.read_ignore_file(Path::new(name), name, &mut ignored)?;
        }
        for rev in &self.ignore_rev {
            ignored.commits.insert(repo.commit(rev)?);
        }
        Ok(ignored)
    }

    /// Adds the commits that a file lists. An empty name forgets those so far, as it does for `git blame`.
    fn read_ignore_file(&self, file: &Path, name: &String, ignored: &mut IgnoredCommits) -> Result<()> {
        if name.is_empty() {
            ignored.commits.clear();
            return Ok(());
        }
        let text = match std::fs::read_to_string(file) {
            // People set blame.ignoreRevsFile once for all of their repositories, and most of those lack the file.
            Err(error) if error.kind() == ErrorKind::NotFound && !self.ignore_revs_file.contains(name) => {
                tracing::debug!(name, "the file that blame.ignoreRevsFile names is missing, so it ignores nothing");
                return Ok(());
            }
            result => result.with_context(|| format!("cannot read {name}"))?,
        };
        for (index, line) in text.trim_start_matches('\u{feff}').lines().enumerate() {
            let id = line.split('#').next().unwrap_or("").trim();
            if id.is_empty() {
                continue;
            }
            let Some(commit) = Oid::from_hex(id) else {
                let cause = format!("{name}:{}: `{id}` is not a commit's id", index + 1);
                return Err(problem(cause, "write each id in full, on a line of its own"));
            };
            ignored.commits.insert(commit);
        }
        Ok(())
    }

    /// The conditions that a field must meet to be listed in an output that has this masking.
    pub fn blame_filter(&self, repo: &Repo, masking: Masking) -> Result<BlameFilter> {
        Ok(BlameFilter {
            since: self.since.as_deref().map(|text| read_date(repo, text)).transpose()?,
            author: self.author.as_deref().map(compile_pattern).transpose()?,
            grep: self.grep.as_deref().map(compile_pattern).transpose()?.map(|pattern| Grep { pattern, masking }),
            filter: self.filter.as_deref().map(FieldFilter::compile).transpose()?,
        })
    }
}

/// Compiles a regular expression that ignores case. It also matches its own text, so `renovate[bot]` needs no escapes.
fn compile_pattern(text: &str) -> Result<Regex> {
    let literal_or_pattern = format!("{}|(?:{text})", regex::escape(text));
    RegexBuilder::new(&literal_or_pattern).case_insensitive(true).multi_line(true).build().map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().last().unwrap_or("").trim_start_matches("error: ");
        let hint =
            "write a regular expression, such as `nginx|redis`, with `\\` before a bracket that stands for itself";
        problem(format!("the pattern `{text}` does not compile: {cause}"), hint)
    })
}
