//! The flags that every command that writes has, and those that every merging one has.

use std::io::Read;

use anyhow::{Context, Result};
use clap::ValueEnum;

use super::Exit;
use crate::base::ProblemKind;
use crate::commands::{ExternalInput, Selection};
use crate::format::MAX_FILE_BYTES;
use crate::git::Repo;
use crate::report::{self, DisplayOptions, ProgressMeter, Screen};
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
    /// A summary, and what was withheld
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
    /// Show the values of Secrets
    #[arg(long)]
    show_secrets: bool,
}

impl WriteArgs {
    pub fn run(
        self,
        on_withheld: OnWithheld,
        operation: impl FnOnce(&Repo, Transaction) -> Result<Outcome>,
    ) -> Result<Exit> {
        let (repo, meter) = (Repo::discover()?, ProgressMeter::new());
        let options = WriteOptions { dry_run: self.dry_run, no_commit: self.no_commit, description: self.change_desc };
        let outcome = operation(&repo, Transaction::begin(&repo, options, &meter)?)?;
        drop(meter);
        let (mut screen, showing) =
            (Screen::new(Some(&repo)), DisplayOptions { repo: &repo, secrets: self.show_secrets });
        let printed = match self.output {
            WriteOutput::Json => report::outcome_json(&mut screen, &outcome, showing),
            WriteOutput::Markdown => report::outcome_markdown(&mut screen, &outcome, showing),
            output => report::outcome(
                &mut screen,
                &outcome,
                showing,
                if output == WriteOutput::Mutations { report::Grouping::ByFlag } else { report::Grouping::ByVerdict },
            ),
        };
        let printed = printed.and_then(|()| screen.finish());
        report::outcome_messages(&outcome, showing);
        let failures = outcome.effects.units.iter().filter_map(|it| it.failure.as_ref());
        let exit = match failures.map(|it| it.kind).min() {
            Some(ProblemKind::Error) => Exit::Error,
            Some(ProblemKind::Refusal) => Exit::Failed,
            None => Exit::done_if(on_withheld == OnWithheld::Succeed || outcome.effects.withheld.is_empty()),
        };
        exit.after(printed)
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
    pub fn selection(&self, only: Vec<Address>) -> Selection {
        Selection { filter: self.filter.clone(), subtract: self.subtract, only }
    }
}

/// Reads a file, or for `-`, standard input. Of one that is too large, no more is read than shows that it is.
pub fn read_input(name: &str) -> Result<ExternalInput> {
    let path = (name != "-").then(|| name.to_owned());
    let mut bytes = Vec::new();
    let mut read = |from: &mut dyn Read| from.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes);
    let result = match &path {
        Some(path) => std::fs::File::open(path).and_then(|mut file| read(&mut file)),
        None => read(&mut std::io::stdin()),
    };
    result.with_context(|| format!("cannot read {name}"))?;
    Ok(ExternalInput { path, bytes })
}
