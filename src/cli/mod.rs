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

use crate::git::Repo;
use crate::ops;
use crate::problem::Problem;

const HELP: &str = "Examples:
  git unit clone base prod
  git unit upgrade prod
  git unit status --all

Exit status: 0 when done, 1 for a conflict or a failed check, 2 for an error.";

/// Makes, upgrades and merges variants of configuration, field by field.
#[derive(Parser)]
#[command(name = "git-unit", bin_name = "git unit", version)]
#[command(after_help = HELP)]
struct Unit {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Clone(clone::Args),
    Init(init::Args),
    Upgrade(upgrade::Args),
    Status(status::Args),
    Diff(diff::Args),
    Report(report::Args),
    Take(settle::Take),
    Dismiss(settle::Dismiss),
    SetProtection(set_protection::Args),
    Update(update::Args),
    Run(run::Args),
    Link(Box<link::Link>),
    Resolve(link::Resolve),
    Import(import::Args),
    Promote(promote::Args),
    Restore(restore::Args),
    Merge(merge::Args),
    MergeFile(merge_file::Args),
    Check(check::Args),
    Live(live::Args),
    /// Set up the merge driver and the hooks in this clone
    #[command(after_help = "Example:\n  git unit install")]
    Install,
    /// Undo what `install` did
    #[command(after_help = "Example:\n  git unit uninstall")]
    Uninstall,
    /// Say what this clone lacks of what `install` sets up
    #[command(after_help = "Example:\n  git unit doctor")]
    Doctor,
    Rebuild(rebuild::Args),
    Man(manual::Man),
    Completions(manual::Completions),
}

/// Git starts the merge driver once for each file. For most files, defining the other commands or starting threads would
/// cost more than the merge.
#[derive(Parser)]
#[command(bin_name = "git unit")]
enum Driver {
    MergeFile(merge_file::Args),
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
    let args = blame::Args::parse();
    run(false, Exit::Error, || args.run())
}

/// Runs `git unit`.
pub fn unit() -> ExitCode {
    let word = std::env::args_os().nth(1).unwrap_or_default();
    // It undoes a write whose process was killed. It is not for users, so help and completions must not know it.
    if word == "watchdog" {
        return run(true, Exit::Error, || ops::watch(&Repo::discover()?).map(|()| Exit::Done));
    }
    // The exit codes of `live` are kpt's, for which 1 is invalid input.
    let for_error = if word == "live" { Exit::Failed } else { Exit::Error };
    let parsed = match word == "merge-file" {
        true => Driver::try_parse().map(|Driver::MergeFile(args)| Command::MergeFile(args)),
        false => Unit::try_parse().map(|it| it.command),
    };
    let command = match parsed {
        Ok(command) => command,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { for_error } else { Exit::Done } as u8);
        }
    };
    run(matches!(command, Command::MergeFile(_)), for_error, || match command {
        Command::Clone(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Upgrade(args) => args.run(),
        Command::Status(args) => args.run(),
        Command::Diff(args) => args.run(),
        Command::Report(args) => args.run(),
        Command::Take(args) => args.run(),
        Command::Dismiss(args) => args.run(),
        Command::SetProtection(args) => args.run(),
        Command::Update(args) => args.run(),
        Command::Run(args) => args.run(),
        Command::Link(args) => args.run(),
        Command::Resolve(args) => args.run(),
        Command::Import(args) => args.run(),
        Command::Promote(args) => args.run(),
        Command::Restore(args) => args.run(),
        Command::Merge(args) => args.run(),
        Command::MergeFile(args) => args.run(),
        Command::Check(args) => args.run(),
        Command::Live(args) => args.run(),
        Command::Install => install::install(),
        Command::Uninstall => install::uninstall(),
        Command::Doctor => install::doctor(),
        Command::Rebuild(args) => args.run(),
        Command::Man(args) => args.run(),
        Command::Completions(args) => args.run(),
    })
}

/// Parsing allocates a great many small values, on every core.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The code recurses through nested values, and through a file's earlier names.
const STACK: usize = 16 << 20;

fn run(on_one_core: bool, for_error: Exit, command: impl FnOnce() -> Result<Exit> + Send + 'static) -> ExitCode {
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
        if error.downcast_ref::<Problem>().is_some_and(|it| it.is_refusal) { Exit::Failed } else { for_error }
    });
    ExitCode::from(exit as u8)
}
