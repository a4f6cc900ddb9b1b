//! Divides the commands between the two programs.
//!
//! Git starts the merge driver once for each file, and a large program takes longer to start than a small file takes to
//! merge. So the program `git-unit` holds only the driver. For any other command it replaces itself by the
//! `git-config-blame` beside it, which holds everything and acts as `git unit` if it is started under that name.

use std::convert::Infallible;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result};

use super::exit::Exit;
use super::{merge_file, process};
use crate::base::{BLAME_PROGRAM, UNIT_PROGRAM, problem};

/// The entry point of the program `git-unit`.
pub fn merge_driver_or_whole_program() -> ExitCode {
    if std::env::args_os().nth(1).is_some_and(|command| command == "merge-file") {
        return merge_file::run_alone();
    }
    let Err(error) = become_whole_program();
    crate::report::error(&error);
    Exit::Error.into()
}

/// Replaces this process, so it returns only if that fails.
fn become_whole_program() -> Result<Infallible> {
    let own_path =
        std::env::current_exe().and_then(std::fs::canonicalize).context("cannot find this program's file")?;
    let path = own_path.with_file_name(BLAME_PROGRAM);
    let cause = Command::new(&path).arg0(UNIT_PROGRAM).args(std::env::args_os().skip(1)).exec();
    let hint = format!("install `{UNIT_PROGRAM}` and `{BLAME_PROGRAM}` in the same directory");
    Err(problem(format!("cannot run {}: {cause}", path.display()), hint))
}

/// The entry point of the program `git-config-blame`. A command that writes first calls `give_memory_back_at_once`.
pub fn whole_program(give_memory_back_at_once: fn()) -> ExitCode {
    process::set_allocator_hook(give_memory_back_at_once);
    let name = std::env::args_os().next().unwrap_or_default();
    if Path::new(&name).ends_with(UNIT_PROGRAM) { super::unit() } else { super::config_blame() }
}
