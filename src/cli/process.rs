//! Sets up the process for a command, runs it, and turns its result into an exit code.

use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Result, anyhow};

use super::exit::Exit;
use super::logging;
use crate::base::{Problem, ProblemKind};
use crate::git::{Repo, take_warnings};
use crate::{report, resource, settings};

/// What [`give_memory_back_at_once`] calls. Only the program knows its allocator.
static ALLOCATOR_HOOK: OnceLock<fn()> = OnceLock::new();

/// The code recurses through nested values, and through a file's earlier names.
const STACK_BYTES: usize = 16 << 20;

/// How many threads a command gets.
#[derive(Clone, Copy, PartialEq)]
pub enum Threads {
    /// For a command so short that starting threads would cost more than they save.
    One,
    OnePerCore,
}

/// Runs a command. If it fails, this prints the error and exits with `on_error`, or with 1 for a refusal.
pub fn run(threads: Threads, on_error: Exit, command: impl FnOnce() -> Result<Exit> + Send + 'static) -> ExitCode {
    logging::start();
    let result = run_on(threads, command);
    for warning in take_warnings() {
        report::warning(&format!("git: {warning}"));
    }
    let exit = result.unwrap_or_else(|error| {
        report::error(&error);
        let is_refusal = error.downcast_ref::<Problem>().is_some_and(|problem| problem.kind == ProblemKind::Refusal);
        if is_refusal { Exit::Failed } else { on_error }
    });
    exit.into()
}

/// Prints what is wrong with the flags, and exits with `on_error`. `--help` and `--version` end here too, and succeed.
pub fn print_usage(error: &clap::Error, on_error: Exit) -> ExitCode {
    let _ = error.print();
    if error.use_stderr() { on_error.into() } else { Exit::Done.into() }
}

fn run_on(threads: Threads, command: impl FnOnce() -> Result<Exit> + Send + 'static) -> Result<Exit> {
    let pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES);
    if threads == Threads::One {
        pool.num_threads(1).use_current_thread().build_global()?;
        return command();
    }
    pool.build_global()?;
    let main = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(command)?;
    main.join().unwrap_or_else(|_panic| Err(anyhow!("this is a fault in git-config-blame; please report it")))
}

/// Makes the allocator give memory back at once, and not after a second. A write parses a file several times in turn, so
/// that lowers its peak by a sixth.
pub fn give_memory_back_at_once() {
    if let Some(hook) = ALLOCATOR_HOOK.get() {
        hook();
    }
}

/// Says how the program's allocator does what [`give_memory_back_at_once`] asks for.
pub fn set_allocator_hook(hook: fn()) {
    ALLOCATOR_HOOK.get_or_init(|| hook);
}

/// Finds the repository around the current directory, and reads its settings.
pub fn open_repo() -> Result<Repo> {
    let repo = Repo::discover()?;
    load_settings(&repo)?;
    Ok(repo)
}

/// Makes a repository's rules, such as those for secrets, the ones of this process.
pub fn load_settings(repo: &Repo) -> Result<()> {
    resource::find_generator_files_in(repo);
    settings::load(repo)
}
