//! Runs `git`, and turns its failures into errors that quote it.

use std::ffi::OsStr;
use std::io::Write;
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use super::warnings;
use crate::base::scrub_urls;

/// A `git` command that is being put together. Its output is captured.
pub struct Git {
    pub command: Command,
    input: Option<Vec<u8>>,
}

const NOT_STARTED: &str = "cannot run `git`; is it installed and on PATH?";

impl Git {
    /// A command that finds its repository as Git does. [`Repo::git`](super::Repo::git) makes one for a given
    /// repository.
    pub fn new() -> Git {
        let mut command = Command::new("git");
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // These would change what our pathspecs mean.
        for name in ["GIT_LITERAL_PATHSPECS", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"] {
            command.env_remove(name);
        }
        Git { command, input: None }
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Git {
        self.command.args(args);
        self
    }

    /// Adds one argument.
    pub fn arg(self, arg: impl AsRef<OsStr>) -> Git {
        self.args([arg])
    }

    /// Sets an environment variable.
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Git {
        self.command.env(name, value);
        self
    }

    /// Limits the command to these files and directories, taken literally.
    pub fn paths<'a>(self, paths: impl IntoIterator<Item = &'a str>) -> Git {
        self.arg("--").args(paths.into_iter().map(pathspec))
    }

    /// Gives the command these bytes on its standard input.
    pub fn input(mut self, bytes: impl Into<Vec<u8>>) -> Git {
        self.command.stdin(Stdio::piped());
        self.input = Some(bytes.into());
        self
    }

    /// Starts the command. Every `git` that we run starts here, and so is in the log.
    pub fn spawn(&mut self) -> Result<Child> {
        tracing::debug!("git {}", self.command.get_args().map(|arg| scrub_urls(&arg.to_string_lossy())).join(" "));
        self.command.spawn().context(NOT_STARTED)
    }

    /// Runs the command to its end. It is an error only if Git cannot be started, whatever its exit status.
    pub fn output(mut self) -> Result<Output> {
        let mut child = self.spawn()?;
        std::thread::scope(|scope| {
            if let Some((mut stdin, input)) = child.stdin.take().zip(self.input) {
                // If Git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(&input));
            }
            Ok(child.wait_with_output()?)
        })
    }

    /// Runs the command for its effect. A failure is an error.
    pub fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// Runs the command and gives its output. A failure is an error that quotes Git, and warnings are kept.
    pub fn bytes(self) -> Result<Vec<u8>> {
        let output = self.output()?;
        if !output.status.success() {
            return Err(failure(&output));
        }
        let messages = String::from_utf8_lossy(&output.stderr);
        messages.lines().filter(|line| line.starts_with("warning: ")).for_each(warnings::keep);
        Ok(output.stdout)
    }

    /// Runs the command and gives its output as text, without the last line end.
    pub fn text(self) -> Result<String> {
        let mut text = String::from_utf8_lossy(&self.bytes()?).into_owned();
        if text.ends_with('\n') {
            text.pop();
        }
        Ok(text)
    }

    /// Runs a command with `-z`, and gives the parts of its output, each of which ends with a zero byte.
    pub fn records(self) -> Result<Vec<String>> {
        Ok(String::from_utf8_lossy(&self.bytes()?).split_terminator('\0').map(str::to_owned).collect())
    }
}

/// The pathspec that matches exactly this path from the root, and everything under it.
pub fn pathspec(path: &str) -> String {
    if path.is_empty() { ":/".into() } else { format!(":(top,literal){path}") }
}

/// The error for a command that has failed, in Git's own words, but without credentials.
pub fn failure(output: &Output) -> anyhow::Error {
    let printed = String::from_utf8_lossy(if output.stderr.is_empty() { &output.stdout } else { &output.stderr });
    let lines = printed.lines().map(|line| line.trim_start_matches("fatal: ").trim_start_matches("error: "));
    let message = scrub_urls(&lines.filter(|line| !line.is_empty()).join("\n"));
    if message.is_empty() { anyhow!("git failed ({})", output.status) } else { anyhow!(message) }
}
