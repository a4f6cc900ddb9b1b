//! Runs a renderer under limits of time and output, and leaves none of its processes behind.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use wait_timeout::ChildExt;

use crate::format::MAX_FILE_BYTES;

/// The proxy that keeps renderers off the network. Its port cannot exist, so its name is not even looked up.
const UNUSABLE_PROXY: &str = "http://network-is-off.invalid:99999";
/// What Go programs, other programs and Git say when they are kept off the network.
const NO_NETWORK_MESSAGES: [&str; 3] = ["address 99999: invalid port", "network-is-off.invalid", "fatal: transport '"];
/// How much of the end of a renderer's standard error is shown.
const MAX_ERROR_BYTES: u64 = 4000;
const SIZE_CHECK_INTERVAL: Duration = Duration::from_millis(50);

/// How a renderer ended.
pub enum Ending {
    /// It succeeded, and printed this.
    Output(Vec<u8>),
    Failed {
        status: ExitStatus,
        message: String,
    },
    TimedOut,
    TooLarge,
}

/// A shell that leads the renderer's process group, and kills that group when its own input ends. Its input also ends
/// if we are interrupted or killed, and it then removes the scratch directory too.
struct GroupLeader(Child);

impl GroupLeader {
    fn start(scratch: &Path) -> io::Result<GroupLeader> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", r#"read -r done || rm -rf -- "$0"; kill -s KILL 0"#]).arg(scratch).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(GroupLeader)
    }
}

impl Drop for GroupLeader {
    fn drop(&mut self) {
        if let Some(mut input) = self.0.stdin.take() {
            let _ = input.write_all(b"\n");
        }
        let _ = self.0.wait();
    }
}

/// Runs the command, which works in the directory `scratch`.
pub fn run(command: &mut Command, scratch: &Path, time_limit: Duration) -> io::Result<Ending> {
    // These are files and not pipes, so a child that lingers cannot block us.
    let [stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?];
    let leader = GroupLeader::start(scratch)?;
    command.stdin(Stdio::null()).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = command.process_group(leader.0.id().cast_signed()).spawn()?;
    let started = Instant::now();
    let ending = loop {
        let status = child.wait_timeout(SIZE_CHECK_INTERVAL)?;
        if stdout.metadata()?.len().max(stderr.metadata()?.len()) > MAX_FILE_BYTES as u64 {
            break Ending::TooLarge;
        }
        match status {
            Some(status) if status.success() => break Ending::Output(read_end(stdout, MAX_FILE_BYTES as u64)?),
            Some(status) => {
                let message = String::from_utf8_lossy(&read_end(stderr, MAX_ERROR_BYTES)?).into_owned();
                break Ending::Failed { status, message };
            }
            None if started.elapsed() > time_limit => break Ending::TimedOut,
            None => {}
        }
    };
    drop(leader);
    // The child may have left its group.
    child.kill()?;
    child.wait()?;
    Ok(ending)
}

/// Makes the requests of Git fail, and those of any program that honours the variables for a proxy.
pub fn keep_off_the_network(command: &mut Command) {
    for name in ["http_proxy", "https_proxy", "all_proxy"] {
        command.env(name, UNUSABLE_PROXY).env(name.to_uppercase(), UNUSABLE_PROXY);
    }
    command.env_remove("no_proxy").env_remove("NO_PROXY").env("GIT_ALLOW_PROTOCOL", "none");
}

/// Whether a program's message shows that it failed because of [`keep_off_the_network`].
pub fn wanted_the_network(message: &str) -> bool {
    NO_NETWORK_MESSAGES.iter().any(|words| message.contains(words))
}

fn read_end(mut file: File, max_bytes: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(io::SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes)))?;
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(bytes)
}
