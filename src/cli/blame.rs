use std::io::Write;
use std::str::FromStr;

use anyhow::{Result, ensure};
use clap::Parser;

use super::Exit;
use super::blame_filters::BlameFilterArgs;
use crate::base::{problem, shown};
use crate::blame::{BlameQuery, MutationSources, blame, layers};
use crate::format::{FormatRegistry, MAX_FILE_BYTES};
use crate::git::{Repo, RepoView};
use crate::report::{self, DisplayOptions, ProgressMeter, Screen};
use crate::tree::Address;

#[derive(Clone)]
enum BlameOutput {
    Table,
    Json,
    Mutations,
    Sources,
    Jq(String),
}

impl FromStr for BlameOutput {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<BlameOutput, Self::Err> {
        Ok(match text {
            "table" | "text" => BlameOutput::Table,
            "json" => BlameOutput::Json,
            "mutations" => BlameOutput::Mutations,
            "sources" => BlameOutput::Sources,
            _ => BlameOutput::Jq(
                text.strip_prefix("jq=").ok_or("it is one of table, json, mutations, sources and jq=EXPR")?.to_owned(),
            ),
        })
    }
}

const EXAMPLES: &str = "Examples:
  git config-blame prod/
  git config-blame v1.2 values.yaml:image.tag
  git config-blame --log Deployment/web:spec.replicas
  git config-blame --skip-bots --follow-upstream prod/app.yaml:12
  git config-blame --layers chart/values.yaml prod.yaml";

/// Says who last set each field of your configuration, and why.
#[derive(Parser)]
#[command(name = "git-config-blame", bin_name = "git config-blame", version, after_help = EXAMPLES)]
#[command(override_usage = "git config-blame [OPTIONS] [REV] [DIR|FILE] [ADDRESS]")]
pub struct BlameArgs {
    /// A revision [default: the work tree], a directory or file [default: .], and an address
    #[arg(value_name = "WHAT", num_args = 0..=3)]
    words: Vec<String>,
    /// table, json, mutations, sources or jq=EXPR
    #[arg(short, long, default_value = "table", value_name = "FORMAT")]
    output: BlameOutput,
    /// With -o mutations, add values, sources and a table of the mutations
    #[arg(short, long)]
    verbose: bool,
    /// Show Helm's effective values for these files, the defaults first, and the overrides that do nothing
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with_all = ["log", "since", "author", "filter"])]
    layers: Vec<String>,
    /// List every value that each field has had
    #[arg(long)]
    log: bool,
    /// Go on through clones and upgrades to whoever chose the value
    #[arg(long)]
    follow_upstream: bool,
    /// In the table, list every deleted field and not just the latest
    #[arg(long)]
    deleted: bool,
    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    filters: BlameFilterArgs,
}

impl BlameArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let repo = Repo::discover()?.reading_up_to(MAX_FILE_BYTES);
        let lineages = matches!(self.output, BlameOutput::Sources | BlameOutput::Jq(_));
        let (skip, query) = rayon::join(
            || FormatRegistry::of_repo(&repo).check().and_then(|()| self.filters.skip(&repo)),
            || query(&repo, &self.words),
        );
        let (skip, blame_filter) = (skip?, self.filters.blame_filter()?);
        let query = BlameQuery { skip, log: self.log, follow_upstream: self.follow_upstream, lineages, ..query? };
        let query = BlameQuery { folds: matches!(self.output, BlameOutput::Table) && query.address.is_none(), ..query };
        if !self.layers.is_empty() {
            return self.run_layers(&repo, &query);
        }
        let mut found = blame(&repo, &query, &ProgressMeter::new())?;
        report::blame_warnings(&repo, &found.warnings);
        if found.resources.is_empty() && found.warnings.is_empty() {
            report::warning(&format!(
                "there is no configuration in a format that we read at {}",
                shown(&repo.typed(&query.scope))
            ));
        }
        blame_filter.apply(&mut found)?;

        let (mut screen, showing) = (Screen::paged(&repo), DisplayOptions { repo: &repo, secrets: self.show_secrets });
        let sidecar = || MutationSources { blame: &found, dir: &query.scope }.to_yaml();
        let printed = match &self.output {
            BlameOutput::Table if self.log => report::blame_log(&mut screen, &found, showing),
            BlameOutput::Table => report::blame_table(
                &mut screen,
                &found,
                showing,
                report::Detail::full_if(self.deleted || query.address.is_some()),
            ),
            BlameOutput::Json => report::blame_json(&mut screen, &found, showing, report::Detail::full_if(self.log)),
            BlameOutput::Mutations => {
                report::blame_flags(&mut screen, &found, showing, report::Detail::full_if(self.verbose))
            }
            BlameOutput::Sources => screen.data().write_all(sidecar().as_bytes()),
            BlameOutput::Jq(expression) => report::jq(&mut screen, expression, &sidecar())
                .map_or_else(|error| error.downcast().map(Err), |()| Ok(Ok(())))?,
        };
        // Freeing a large blame piece by piece would take as long as printing it.
        std::mem::forget(found);
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }

    fn run_layers(&self, repo: &Repo, query: &BlameQuery) -> Result<Exit> {
        ensure!(
            matches!(self.output, BlameOutput::Table | BlameOutput::Json) && query.address.is_none(),
            "--layers takes no address, and prints a table or JSON"
        );
        let files: Vec<_> = self.layers.iter().map(|file| repo.path_of(file)).collect::<Result<_>>()?;
        let found = layers(repo, query, &files, &ProgressMeter::new())?;
        report::blame_warnings(repo, &found.blame.warnings);
        let print = if matches!(self.output, BlameOutput::Json) { report::layers_json } else { report::layers_table };
        let mut screen = Screen::paged(repo);
        Exit::Done.after(
            print(&mut screen, &found, DisplayOptions { repo, secrets: self.show_secrets })
                .and_then(|()| screen.finish()),
        )
    }
}

/// Reads the words. A lone one is a path if it can be, else a revision, else an address.
fn query(repo: &Repo, words: &[String]) -> Result<BlameQuery> {
    let exists = |view: &RepoView, path: &str| repo.exists(view, path);
    let (view, rest) = match words {
        [first, rest @ ..]
            if !repo.is_on_disk(first) || words.len() == 3 || !rest.is_empty() && repo.is_on_disk(&rest[0]) =>
        {
            match repo.try_commit(first)? {
                Some(commit) => (RepoView::Commit(commit), rest),
                None if rest.is_empty() => (repo.current_view()?, words),
                None => {
                    let view = repo.current_view()?;
                    if words.len() == 3 || repo.is_on_disk(&rest[0]) || !exists(&view, &repo.path_of(first)?)? {
                        repo.commit(first)?;
                    }
                    (view, words)
                }
            }
        }
        _ => (repo.current_view()?, words),
    };
    let parse = |word: &str| {
        word.parse::<Address>().map_err(|cause| {
            problem(cause, "an address reads like Deployment/web:spec.replicas, values.yaml:image.tag or app.yaml:12")
        })
    };
    let (scope, address) = match rest {
        [] => (repo.prefix.clone(), None),
        [path, address] => (repo.path_of(path)?, Some(parse(address)?)),
        [word, ..]
            if !word.contains(':') && (repo.is_on_disk(word) || word.starts_with(['.', '/']))
                || exists(&view, &repo.path_of(word)?)? =>
        {
            (repo.path_of(word)?, None)
        }
        [word, ..] => {
            // An address that starts with a file needs only that file's history.
            let heads = word.match_indices([':', '#']).map(|(at, _)| word.split_at(at));
            let mut files = heads.filter_map(|(head, rest)| Some((repo.path_of(head).ok()?, rest)));
            match files.find(|(path, _)| !path.is_empty() && exists(&view, path).unwrap_or(false)) {
                Some((path, rest)) => (path.clone(), Some(parse(&format!("{path}{rest}"))?)),
                None => (repo.prefix.clone(), Some(parse(word)?)),
            }
        }
    };
    if !exists(&view, &scope)? {
        let hint = "check its name; a file that Git ignores has no history";
        return Err(problem(format!("there is no file or directory `{}` in this revision", repo.typed(&scope)), hint));
    }
    Ok(BlameQuery { address, ..BlameQuery::of(view, &scope) })
}
