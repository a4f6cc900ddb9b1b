//! The flags that every command that writes has, and those that every merging one has.

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::diff_inputs::read_up_to_limit;
use super::exit::Exit;
use super::process::{give_memory_back_at_once, open_repo};
use crate::base::ProblemKind;
use crate::commands::{ExternalInput, InputOrigin, Selection, written};
use crate::git::Repo;
use crate::report::{self, Detail, DisplayOptions, Grouping, ProgressMeter, Screen};
use crate::transaction::{Outcome, Transaction, WriteOptions};
use crate::tree::Address;

/// What the exit code says when a change was withheld.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnWithheld {
    Succeed,
    Fail,
}

impl OnWithheld {
    /// What `--fail-on-withheld` asks for.
    pub fn from_flag(is_given: bool) -> OnWithheld {
        if is_given { OnWithheld::Fail } else { OnWithheld::Succeed }
    }
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum WriteOutput {
    /// What was withheld, and what has changed
    #[value(alias = "table")]
    Text,
    /// Every change, grouped by its flag
    Mutations,
    Json,
    /// The body of a pull request
    Markdown,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Writing")]
pub struct WriteArgs {
    /// Report what would change, and write nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Write and stage the files, but do not commit
    #[arg(long)]
    no_commit: bool,
    /// Describe the change, in the commit and in its record
    #[arg(short = 'm', long, value_name = "TEXT", allow_hyphen_values = true)]
    change_desc: Option<String>,
    /// How to report
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: WriteOutput,
    /// List each change in full, with nothing folded or shortened
    #[arg(short, long)]
    verbose: bool,
    /// Show secrets, which are otherwise masked
    #[arg(long)]
    show_secrets: bool,
}

impl WriteArgs {
    /// Runs an operation in a transaction with these flags, and prints its outcome.
    pub fn run(
        self,
        on_withheld: OnWithheld,
        operation: impl FnOnce(&Repo, Transaction) -> Result<Outcome>,
    ) -> Result<Exit> {
        give_memory_back_at_once();
        let repo = open_repo()?;
        let meter = ProgressMeter::new();
        let options = WriteOptions {
            dry_run: self.dry_run,
            no_commit: self.no_commit,
            description: self.change_desc,
            ..WriteOptions::default()
        };
        let outcome = operation(&repo, Transaction::begin(&repo, options, &meter)?)?;
        drop(meter);

        let mut screen = Screen::new(Some(&repo));
        let display = DisplayOptions::new(&repo, self.show_secrets).with_detail(Detail::full_if(self.verbose));
        let written = || written(&repo, &outcome, display.masking);
        let printed = match self.output {
            WriteOutput::Text => report::outcome(&mut screen, &outcome, &written(), display, Grouping::ByVerdict),
            WriteOutput::Mutations => report::outcome(&mut screen, &outcome, &written(), display, Grouping::ByFlag),
            WriteOutput::Json => report::outcome_json(&mut screen, &outcome, display.for_json()),
            WriteOutput::Markdown => report::outcome_markdown(&mut screen, &outcome, &written(), display),
        };
        let printed = printed.and_then(|()| screen.finish());
        report::outcome_messages(&outcome, display);
        exit_code(&outcome, on_withheld).after(printed)
    }
}

/// In a command on many units, the most serious failure decides.
fn exit_code(outcome: &Outcome, on_withheld: OnWithheld) -> Exit {
    if !outcome.conflicts.is_empty() {
        return Exit::Failed;
    }
    let failures = outcome.effects.units.iter().filter_map(|unit| unit.failure.as_ref());
    match failures.map(|problem| problem.kind).min() {
        Some(ProblemKind::Error) => Exit::Error,
        Some(ProblemKind::Refusal) => Exit::Failed,
        None => Exit::done_if(on_withheld == OnWithheld::Succeed || outcome.effects.withheld.is_empty()),
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Merging")]
pub struct SelectionArgs {
    /// Let this CEL expression say which fields are eligible; pins still hold [default: !protected]
    #[arg(long = "where", value_name = "EXPR")]
    filter: Option<String>,
    /// Also keep every value that differs from the old upstream
    #[arg(long)]
    subtract: bool,
    /// Exit with 1 if any change is withheld
    #[arg(long)]
    pub fail_on_withheld: bool,
}

impl SelectionArgs {
    /// The changes that these flags and the addresses of `--only` let a merge take.
    pub fn selection(&self, only: Vec<Address>) -> Selection {
        Selection { filter: self.filter.clone(), subtract: self.subtract, only }
    }
}

/// Reads a file, or standard input for `-`. It stops one byte past the size limit, so that the parser refuses the input.
pub fn read_input(name: &str) -> Result<ExternalInput> {
    let path = (name != "-").then(|| name.to_owned());
    let read = match &path {
        Some(path) => std::fs::File::open(path).and_then(read_up_to_limit),
        None => read_up_to_limit(std::io::stdin()),
    };
    let bytes = read.with_context(|| format!("cannot read {name}"))?;
    Ok(ExternalInput { origin: path.map_or(InputOrigin::StandardInput, InputOrigin::File), bytes })
}
