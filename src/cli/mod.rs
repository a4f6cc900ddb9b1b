//! One file per command: flags in, outcome out.

mod blame;
mod blame_filters;
mod check;
mod clone;
mod diff;
mod import;
mod init;
mod install;
mod link;
mod live;
mod logging;
mod manual;
mod merge;
mod merge_file;
mod promote;
mod rebuild;
mod report;
mod restore;
mod run;
mod set_protection;
mod settle;
mod status;
mod update;
mod upgrade;
mod writing;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::base::{Problem, ProblemKind};
use crate::git::Repo;

const HELP: &str = "Examples:
  git unit clone base prod
  git unit upgrade prod
  git unit status --all

Exit status: 0 when done, 1 for a conflict or a failed check, 2 for an error.";

/// Makes, upgrades and merges variants of configuration, field by field.
#[derive(Parser)]
#[command(name = "git-unit", bin_name = "git unit", version)]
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
    /// Set up the merge driver and the hooks in this clone
    #[command(after_help = "Example:\n  git unit install")]
    Install,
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

/// Git starts the merge driver once for each file. For most files, defining the other commands or starting threads would
/// cost more than the merge.
#[derive(Parser)]
#[command(bin_name = "git unit")]
enum DriverCli {
    MergeFile(merge_file::MergeFileArgs),
}

/// How a command ends.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    /// A conflict, or a failed check.
    Failed = 1,
    Error = 2,
    /// An object did not reach a cluster or leave it.
    Incomplete = 3,
}

impl Exit {
    fn done_if(is_done: bool) -> Exit {
        if is_done { Exit::Done } else { Exit::Failed }
    }

    /// A reader that stops reading is no error, and must not turn a failure into a success.
    fn after(self, printed: std::io::Result<()>) -> Result<Exit> {
        match printed {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(self),
        }
    }
}

/// Runs `git config-blame`.
pub fn config_blame() -> ExitCode {
    let args = blame::BlameArgs::parse();
    run(false, Exit::Error, || args.run())
}

/// Runs `git unit`.
pub fn unit() -> ExitCode {
    let word = std::env::args_os().nth(1).unwrap_or_default();
    // It undoes a write whose process was killed. It is not for users, so help and completions must not know it.
    if word == "watchdog" {
        return run(true, Exit::Error, || crate::transaction::run_watchdog(&Repo::discover()?).map(|()| Exit::Done));
    }
    // The exit codes of `live` are kpt's, for which 1 is invalid input.
    let for_error = if word == "live" { Exit::Failed } else { Exit::Error };
    let parsed = match word == "merge-file" {
        true => DriverCli::try_parse().map(|DriverCli::MergeFile(args)| UnitCommand::MergeFile(args)),
        false => UnitCli::try_parse().map(|it| it.command),
    };
    let command = match parsed {
        Ok(command) => command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { for_error } else { Exit::Done } as u8);
        }
    };
    run(matches!(command, UnitCommand::MergeFile(_)), for_error, || match command {
        UnitCommand::Clone(args) => args.run(),
        UnitCommand::Init(args) => args.run(),
        UnitCommand::Upgrade(args) => args.run(),
        UnitCommand::Status(args) => args.run(),
        UnitCommand::Diff(args) => args.run(),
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
        UnitCommand::Install => install::install(),
        UnitCommand::Uninstall => install::uninstall(),
        UnitCommand::Doctor => install::doctor(),
        UnitCommand::Rebuild(args) => args.run(),
        UnitCommand::Man(args) => args.run(),
        UnitCommand::Completions(args) => args.run(),
    })
}

/// Parsing allocates a great many small values, on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The code recurses through nested values, and through a file's earlier names.
const STACK: usize = 16 << 20;

fn run(on_one_core: bool, for_error: Exit, command: impl FnOnce() -> Result<Exit> + Send + 'static) -> ExitCode {
    logging::start();
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK);
    let start = || {
        if on_one_core {
            threads.num_threads(1).use_current_thread().build_global()?;
            return command();
        }
        threads.build_global()?;
        let main = std::thread::Builder::new().stack_size(STACK).spawn(command)?;
        main.join().unwrap_or_else(|_| Err(anyhow::anyhow!("this is a fault in git-config-blame; please report it")))
    };
    let exit = start().unwrap_or_else(|error| {
        crate::report::error(&error);
        if error.downcast_ref::<Problem>().is_some_and(|it| it.kind == ProblemKind::Refusal) {
            Exit::Failed
        } else {
            for_error
        }
    });
    ExitCode::from(exit as u8)
}
