//! `git config-blame`.

use std::io::{self, Write};
use std::str::FromStr;

use anyhow::{Result, ensure};
use clap::Parser;

use super::blame_filters::BlameFilterArgs;
use super::blame_target::query_of;
use super::exit::Exit;
use super::layers_target::layers_target;
use super::process::open_repo;
use super::render_args::RenderArgs;
use crate::base::{problem, shown};
use crate::blame::{
    Blame, BlameFilter, BlameQuery, LINES_HINT, MutationSources, WholeStrings, annotated_files, blame, blame_layers,
    blame_rendered,
};
use crate::format::{FormatRegistry, MAX_FILE_BYTES};
use crate::git::Repo;
use crate::report::{self, Detail, DisplayOptions, LineChoice, ProgressMeter, Screen, TableDetail};

#[derive(Clone)]
enum BlameOutput {
    Table,
    File,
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
            "file" => BlameOutput::File,
            "json" => BlameOutput::Json,
            "mutations" => BlameOutput::Mutations,
            "sources" => BlameOutput::Sources,
            _ if let Some(expression) = text.strip_prefix("jq=") => BlameOutput::Jq(expression.to_owned()),
            _ => return Err("it is one of table, file, json, mutations, sources and jq=EXPR"),
        })
    }
}

const EXAMPLES: &str = "Examples:
  git config-blame prod/
  git config-blame v1.2 values.yaml:image.tag
  git config-blame --grep redis prod/
  git config-blame -o file prod/app.yaml
  git config-blame --log Deployment/web:spec.replicas
  git config-blame --skip-bots --follow-upstream prod/app.yaml:12
  git config-blame --rendered overlays/prod Deployment/web:spec.replicas
  git config-blame --rendered chart --values prod.yaml
  git config-blame --layers chart/values.yaml prod.yaml";

/// Says who last set each field of your configuration, and why.
#[derive(Parser)]
#[command(name = "git-config-blame", bin_name = "git config-blame", version, after_help = EXAMPLES)]
#[command(override_usage = "git config-blame [OPTIONS] [REV] [DIR|FILE] [ADDRESS]")]
pub struct BlameArgs {
    /// A revision [default: the work tree], a directory or file [default: .], and an address
    #[arg(value_name = "WHAT", num_args = 0..=3)]
    words: Vec<String>,
    /// table, file, json, mutations, sources or jq=EXPR
    #[arg(short, long, default_value = "table", value_name = "FORMAT")]
    output: BlameOutput,
    /// Open what the table folds and shortens. With -o file, list the fields that share a line; with -o mutations, add values, sources and a table of the mutations
    #[arg(short, long)]
    verbose: bool,
    /// Show Helm's effective values for these files, the defaults first, and the overrides that do nothing. An address may follow the files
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
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
    /// `git blame` has this flag. It is here only so that the error can say what to use.
    #[arg(short = 'L', hide = true)]
    line_range: Option<String>,
    #[command(flatten)]
    render: RenderArgs,
    #[command(flatten)]
    filters: BlameFilterArgs,
}

impl BlameArgs {
    pub(super) fn run(self) -> Result<Exit> {
        if self.line_range.is_some() {
            return Err(problem("there is no -L, because blame goes by field and not by line", LINES_HINT));
        }
        self.refuse_what_renderings_lack()?;
        ensure!(!self.log || !matches!(self.output, BlameOutput::File), "--log does not apply to -o file");
        let repo = open_repo()?.reading_up_to(MAX_FILE_BYTES);
        // Both start Git, so they run side by side.
        let (ignored, query) = rayon::join(
            || FormatRegistry::of_repo(&repo).check().and_then(|()| self.filters.ignored_commits(&repo)),
            || query_of(&repo, &self.words),
        );
        let ignored = ignored?;
        let filter = self.filters.blame_filter(&repo, self.display_options(&repo).masking)?;
        let mut query = query?;
        query.ignored = ignored;
        query.wants_log = self.log;
        query.follow_upstream = self.follow_upstream;
        query.wants_lineages = matches!(self.output, BlameOutput::Sources | BlameOutput::Jq(_));
        query.folds_large_files =
            matches!(self.output, BlameOutput::Table) && query.address.is_none() && filter.grep.is_none();
        if !self.layers.is_empty() {
            return self.run_layers(&repo, &query, &filter);
        }
        query.whole_strings = match self.output {
            BlameOutput::Json => WholeStrings::All,
            BlameOutput::Table => WholeStrings::Addressed,
            _ => WholeStrings::None,
        };

        let mut blame = report::while_preparing_to_print(&repo, || {
            if let Some(renderer) = self.render.renderer(&repo)? {
                blame_rendered(&renderer, &query, &ProgressMeter::new())
            } else {
                blame(&repo, &query, &ProgressMeter::new())
            }
        })?;
        report::blame_warnings(&repo, &blame.warnings);
        if blame.resources.is_empty() && blame.warnings.is_empty() && !matches!(self.output, BlameOutput::File) {
            let scope = repo.relative_path(&query.scope);
            let scope = shown(&scope);
            report::warning(&if self.render.is_on() {
                format!("{scope} renders to nothing")
            } else {
                format!("there is no configuration in a format that we read at {scope}")
            });
        }
        let has_fields = !blame.resources.is_empty();
        filter.apply(&mut blame)?;
        if has_fields && blame.resources.is_empty() && matches!(self.output, BlameOutput::Table) {
            report::warning("no field meets the filters");
        }
        let exit = std::thread::scope(|scope| {
            scope.spawn(|| repo.stop_idle_readers());
            self.print(&repo, &query, &filter, &blame)
        });
        // Freeing a large blame piece by piece would take as long as printing it.
        std::mem::forget(blame);
        exit
    }

    /// Fails if a rendered blame is asked for something that only files have.
    fn refuse_what_renderings_lack(&self) -> Result<()> {
        let (flag, hint) = match self.output {
            _ if !self.render.is_on() => return Ok(()),
            _ if !self.layers.is_empty() => ("--layers", "give a chart's values files with --values"),
            _ if self.follow_upstream => ("--follow-upstream", "use it on the file and line that set the field"),
            BlameOutput::Mutations => ("-o mutations", "merges work on source files, so ask it of those"),
            BlameOutput::File => ("-o file", "use it on the file that sets the field"),
            _ => return Ok(()),
        };
        Err(problem(format!("{flag} does not apply to rendered fields"), hint))
    }

    fn print(&self, repo: &Repo, query: &BlameQuery, filter: &BlameFilter, blame: &Blame) -> Result<Exit> {
        let mut screen = Screen::paged(repo);
        let options = self.display_options(repo);
        let sidecar = || MutationSources { blame, dir: &query.scope }.to_yaml_with(options.masking);
        let printed = match &self.output {
            BlameOutput::Table if self.log => report::blame_log(&mut screen, blame, options),
            BlameOutput::Table => {
                let detail = TableDetail {
                    deletions: Detail::full_if(self.deleted || query.address.is_some()),
                    schemas: Detail::full_if(self.verbose || query.address.is_some() || !filter.is_empty()),
                };
                report::blame_table(&mut screen, blame, options, detail)
            }
            BlameOutput::File => {
                let files = annotated_files(repo, blame, &query.scope);
                if files.is_empty() && filter.is_empty() {
                    let cause = format!("there are no fields to blame at {}", repo.relative_path(&query.scope));
                    return Err(problem(cause, "`git blame` goes by line"));
                }
                let choice = if query.address.is_some() { LineChoice::AroundFields } else { LineChoice::All };
                report::blame_file(&mut screen, blame, &files, &query.scope, choice, options)
            }
            BlameOutput::Json => report::blame_json(&mut screen, blame, options, Detail::full_if(self.log)),
            BlameOutput::Mutations => {
                report::blame_mutations(&mut screen, blame, options, Detail::full_if(self.verbose))
            }
            BlameOutput::Sources => screen.data().write_all(sidecar().as_bytes()),
            BlameOutput::Jq(expression) => match report::jq(&mut screen, expression, &sidecar()) {
                Ok(()) => Ok(()),
                // An error in the filter ends the command here. One in printing is treated as for any other output.
                Err(error) => Err(error.downcast::<io::Error>()?),
            },
        };
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }

    fn display_options<'a>(&self, repo: &'a Repo) -> DisplayOptions<'a> {
        let options = DisplayOptions::new(repo, self.show_secrets).with_detail(Detail::full_if(self.verbose));
        if matches!(self.output, BlameOutput::Json) { options.for_json() } else { options }
    }

    fn run_layers(&self, repo: &Repo, query: &BlameQuery, filter: &BlameFilter) -> Result<Exit> {
        ensure!(matches!(self.output, BlameOutput::Table | BlameOutput::Json), "--layers prints a table or JSON");
        let (query, files) = layers_target(repo, query, &self.words, &self.layers)?;
        let options = self.display_options(repo);
        let mut layers = blame_layers(repo, &query, files, options.masking, &ProgressMeter::new())?;
        filter.apply_to_layers(&mut layers)?;
        report::blame_warnings(repo, &layers.blame.warnings);
        let mut screen = Screen::paged(repo);
        let printed = match self.output {
            BlameOutput::Json => report::layers_json(&mut screen, &layers, options),
            _ => report::layers_table(&mut screen, &layers, options),
        };
        Exit::Done.after(printed.and_then(|()| screen.finish()))
    }
}
