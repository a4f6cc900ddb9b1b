//! The command line. Each command has a file that defines its flags, calls the code that does the work, and hands the
//! result to `report`. The doc comments on the `clap` types are the help texts.

mod blame;
mod blame_filters;
mod blame_target;
mod check;
mod clone;
mod dates;
mod diff;
mod diff_inputs;
mod diff_sides;
mod entry_points;
mod exit;
mod external_diff;
mod help;
mod import;
mod init;
mod install;
mod layers_target;
mod link;
mod live;
mod log;
mod logging;
mod manual;
mod merge;
mod merge_file;
mod process;
mod promote;
mod rebuild;
mod render_args;
mod report;
mod restore;
mod run;
mod set_protection;
mod settle;
mod status;
mod update;
mod upgrade;
mod writing;

use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

pub use self::entry_points::{merge_driver_or_whole_program, whole_program};
use self::exit::Exit;
use self::process::Threads;
use crate::git::Repo;

const HELP: &str = "Examples:
  git unit clone base prod
  git unit upgrade prod
  git unit status --all
  git unit help upgrade

Exit status: 0 when done, 1 for a conflict or a failed check, 2 for an error.";

/// Makes, upgrades and merges variants of configuration, field by field.
#[derive(Parser)]
#[command(name = crate::base::UNIT_PROGRAM, bin_name = "git unit", version)]
#[command(after_help = HELP)]
struct UnitCli {
    #[command(subcommand)]
    command: UnitCommand,
}

#[derive(Subcommand)]
enum UnitCommand {
    Clone(clone::CloneArgs),
    Init(init::InitArgs),
    Upgrade(upgrade::UpgradeArgs),
    Status(status::StatusArgs),
    Diff(diff::DiffArgs),
    Log(log::LogArgs),
    Report(report::ReportArgs),
    Take(settle::TakeArgs),
    Dismiss(settle::DismissArgs),
    SetProtection(set_protection::SetProtectionArgs),
    Update(update::UpdateArgs),
    Run(run::RunArgs),
    Link(Box<link::LinkArgs>),
    Resolve(link::ResolveArgs),
    Import(import::ImportArgs),
    Promote(promote::PromoteArgs),
    Restore(restore::RestoreArgs),
    Merge(merge::MergeArgs),
    MergeFile(merge_file::MergeFileArgs),
    Check(check::CheckArgs),
    Live(live::LiveArgs),
    Install(install::InstallArgs),
    /// Undo what `install` did
    #[command(after_help = "Example:\n  git unit uninstall")]
    Uninstall,
    /// Say what this clone lacks of what `install` sets up
    #[command(after_help = "Example:\n  git unit doctor")]
    Doctor,
    Rebuild(rebuild::RebuildArgs),
    Man(manual::ManArgs),
    Completions(manual::CompletionsArgs),
}

/// Runs `git config-blame`.
pub fn config_blame() -> ExitCode {
    let args = blame::BlameArgs::parse();
    process::run(Threads::OnePerCore, Exit::Error, || args.run())
}

/// Runs `git unit`.
pub fn unit() -> ExitCode {
    let name = std::env::args_os().nth(1).unwrap_or_default();
    // The watchdog undoes a write whose process was killed. It is not for users, so `clap` must not list it.
    if name == "watchdog" {
        return process::run(Threads::One, Exit::Error, run_watchdog);
    }
    if name == "merge-file" {
        return merge_file::run_alone();
    }
    if let Some(error) = help::mistaken_command(&name) {
        crate::report::error(&error);
        return Exit::Error.into();
    }
    // The exit codes of `live` are kpt's, for which 1 is invalid input.
    let on_error = if name == "live" { Exit::Failed } else { Exit::Error };
    let parsed = if name == "diff" {
        UnitCli::try_parse_from(external_diff::with_gits_words_flagged(std::env::args_os().collect()))
            .map(|cli| cli.command)
    } else if name.is_empty() || name == "help" {
        // `-h` keeps the commands in one list, which scripts read.
        let matches = help::with_grouped_commands(UnitCli::command()).try_get_matches();
        matches.and_then(|matches| UnitCli::from_arg_matches(&matches)).map(|cli| cli.command)
    } else {
        UnitCli::try_parse().map(|cli| cli.command)
    };
    match parsed {
        Ok(command) => process::run(Threads::OnePerCore, on_error, || dispatch(command)),
        Err(error) => process::print_usage(&error, on_error),
    }
}

fn run_watchdog() -> Result<Exit> {
    crate::transaction::run_watchdog(&Repo::discover()?)?;
    Ok(Exit::Done)
}

/// The definitions of both programs, from which the manual and the completions are made.
fn programs() -> [clap::Command; 2] {
    [blame::BlameArgs::command(), UnitCli::command()]
}

fn dispatch(command: UnitCommand) -> Result<Exit> {
    match command {
        UnitCommand::Clone(args) => args.run(),
        UnitCommand::Init(args) => args.run(),
        UnitCommand::Upgrade(args) => args.run(),
        UnitCommand::Status(args) => args.run(),
        UnitCommand::Diff(args) => args.run(),
        UnitCommand::Log(args) => args.run(),
        UnitCommand::Report(args) => args.run(),
        UnitCommand::Take(args) => args.run(),
        UnitCommand::Dismiss(args) => args.run(),
        UnitCommand::SetProtection(args) => args.run(),
        UnitCommand::Update(args) => args.run(),
        UnitCommand::Run(args) => args.run(),
        UnitCommand::Link(args) => args.run(),
        UnitCommand::Resolve(args) => args.run(),
        UnitCommand::Import(args) => args.run(),
        UnitCommand::Promote(args) => args.run(),
        UnitCommand::Restore(args) => args.run(),
        UnitCommand::Merge(args) => args.run(),
        UnitCommand::MergeFile(args) => args.run(),
        UnitCommand::Check(args) => args.run(),
        UnitCommand::Live(args) => args.run(),
        UnitCommand::Install(args) => args.run(),
        UnitCommand::Uninstall => install::uninstall(),
        UnitCommand::Doctor => install::doctor(),
        UnitCommand::Rebuild(args) => args.run(),
        UnitCommand::Man(args) => args.run(programs()),
        UnitCommand::Completions(args) => args.run(programs()),
    }
}
