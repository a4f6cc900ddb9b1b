//! The exit codes.

use std::io::{self, ErrorKind};
use std::process::ExitCode;

use anyhow::Result;

/// How a command ends.
#[derive(Clone, Copy)]
pub enum Exit {
    Done = 0,
    /// A conflict, or a failed check.
    Failed = 1,
    Error = 2,
    /// An object did not reach a cluster, or did not leave it.
    Incomplete = 3,
}

impl Exit {
    /// [`Exit::Done`] if the condition holds, and else [`Exit::Failed`].
    pub fn done_if(is_done: bool) -> Exit {
        if is_done { Exit::Done } else { Exit::Failed }
    }

    /// This exit code, unless printing failed. A reader that stops reading, as `head` does, changes nothing.
    pub fn after(self, printed: io::Result<()>) -> Result<Exit> {
        match printed {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(self),
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(exit as u8)
    }
}
