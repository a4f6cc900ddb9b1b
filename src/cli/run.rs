//! `git unit run`.

use anyhow::Result;

use super::exit::Exit;
use super::writing::{OnWithheld, WriteArgs};
use crate::commands::{self, Function};
use crate::unit::FlagIntent;

fn help() -> String {
    let examples = "git unit run prod set-image app web:1.2\n  git unit run prod --exec ./set-owner team=shop";
    format!("Functions:\n  {}\n\nExamples:\n  {examples}", crate::unit::built_in::USAGE.join("\n  "))
}

/// Change a unit with a function, which blame then names
#[derive(clap::Args)]
#[command(after_help = help())]
pub struct RunArgs {
    /// The unit
    dir: String,
    /// The function and its arguments; put `--` before them if one starts with a dash
    #[arg(value_name = "FUNCTION ARGS", required_unless_present = "exec", allow_negative_numbers = true)]
    words: Vec<String>,
    /// Run this KRM function instead. Arguments of the form KEY=VALUE make its functionConfig
    #[arg(long, value_name = "PROGRAM")]
    exec: Option<String>,
    /// Give the KRM function the object in this file as its functionConfig
    #[arg(long, value_name = "FILE", requires = "exec")]
    fn_config: Option<String>,
    /// Let each path keep its flag, so that what is written does not become an override
    #[arg(long)]
    preserve_protection: bool,
    #[command(flatten)]
    writing: WriteArgs,
}

impl RunArgs {
    pub(super) fn run(self) -> Result<Exit> {
        let function = match self.exec {
            Some(program) => {
                Function::Program { words: [vec![program], self.words].concat(), config_file: self.fn_config }
            }
            None => Function::BuiltIn(self.words),
        };
        let intent = if self.preserve_protection { FlagIntent::Preserve } else { FlagIntent::Computed };
        self.writing.run(OnWithheld::Succeed, |repo, transaction| {
            commands::run(transaction, &repo.path_of(&self.dir)?, &function, intent)
        })
    }
}
