//! Runs the command whose output is a unit's upstream.

use std::io::{Read, Seek};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

use crate::base::problem;
use crate::format::MAX_FILE_BYTES;
use crate::git::Repo;
use crate::resource::Masking;
use crate::unit::UpstreamCommand;

/// How much of the command's standard error is shown.
const MAX_ERROR_BYTES: u64 = 4000;

/// How a command's run came to its end.
enum Ending {
    Exited { status: ExitStatus, output: Vec<u8> },
    TooSlow,
    TooMuchOutput,
}

/// Fails for a command that must not be stored or shown.
pub fn refuse_credential(command: &UpstreamCommand) -> Result<()> {
    if !command.has_credential() {
        return Ok(());
    }
    let hint = "name a variable in its place, as in --from-command 'helm … --password \"$PASSWORD\"' with the single \
                quotes, or move the command into a script";
    Err(problem("the command seems to have a password or a token in it, which must not be committed", hint))
}

/// Runs the command in the root of the work tree, and gives what it prints. The caller sees to it that it is allowed.
pub fn generate(repo: &Repo, command: &UpstreamCommand) -> Result<Vec<u8>> {
    let (root, timeout, line) = (repo.work_tree()?, repo.exec_timeout(), command.shown());
    let mut errors = tempfile::tempfile()?;
    // Without these options, half of the output could pass for all of it, and the upgrade would delete the rest.
    let mut shell = Command::new("bash");
    shell.args(["-euo", "pipefail", "-c", "--", &command.0]).current_dir(root);
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors.try_clone()?);
    let mut child = shell.spawn().context("cannot run `bash`; is it installed and on PATH?")?;
    let ending = wait_for_output(&mut child, timeout);
    child.kill()?;
    child.wait()?;

    let hint = "nothing was changed; the command runs with Bash, in the root of the repository";
    match ending? {
        Ending::TooSlow => {
            let cause = format!("`{line}` did not end within {} s", timeout.as_secs());
            Err(problem(cause, "if it needs longer, set unit.execTimeout in your Git config"))
        }
        Ending::TooMuchOutput => Err(problem(format!("`{line}` printed more than {} MiB", MAX_FILE_BYTES >> 20), hint)),
        Ending::Exited { status, output } if status.success() && !output.trim_ascii().is_empty() => Ok(output),
        Ending::Exited { status, .. } => {
            let mut message = Vec::new();
            errors.rewind()?;
            errors.take(MAX_ERROR_BYTES).read_to_end(&mut message)?;
            let message = String::from_utf8_lossy(&message);
            let details = format!(": {}", Masking::Full.text(message.trim()));
            let fault = if status.success() { "printed nothing".to_owned() } else { format!("failed ({status})") };
            Err(problem(format!("`{line}` {fault}{}", details.trim_end_matches(": ")), hint))
        }
    }
}

fn wait_for_output(child: &mut Child, timeout: Duration) -> Result<Ending> {
    let started = Instant::now();
    let pipe = child.stdout.take().context("the command's output cannot be read")?;
    let (sender, receiver) = mpsc::channel();
    // Nothing waits for this thread, because a program that the shell has started may keep the pipe open for ever.
    std::thread::spawn(move || {
        let mut output = Vec::new();
        let read = pipe.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut output);
        sender.send(read.map(|_| output)).ok()
    });
    let Ok(output) = receiver.recv_timeout(timeout) else { return Ok(Ending::TooSlow) };
    let output = output?;
    if output.len() > MAX_FILE_BYTES {
        return Ok(Ending::TooMuchOutput);
    }
    let status = child.wait_timeout(timeout.saturating_sub(started.elapsed()))?;
    Ok(status.map_or(Ending::TooSlow, |status| Ending::Exited { status, output }))
}
