//! A running `git cat-file --batch`, which reads one object after another.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use anyhow::{Context, Result, bail};
use itertools::Itertools;

use super::command::Git;
use crate::base::{Oid, problem};

/// How many requests may be unanswered. They must fit a pipe's buffer, or both ends could block.
pub const MAX_PENDING: usize = 48;

/// The process, with the pipe on which it answers.
pub struct ObjectReader {
    child: Child,
    output: BufReader<ChildStdout>,
}

/// A blob, a tree or a commit, as Git stores it.
pub struct Object {
    pub oid: Oid,
    pub bytes: Vec<u8>,
}

impl ObjectReader {
    /// Starts the process. `git` says in which repository.
    pub fn start(git: Git) -> Result<ObjectReader> {
        // Several readers may run at once, and Git's default gives each 96 MB.
        let mut git = git.args(["-c", "core.deltaBaseCacheLimit=32m", "cat-file", "--batch"]);
        // Otherwise glibc gives each large blob's memory back, and the next blob faults it in again.
        git = git.env("MALLOC_MMAP_THRESHOLD_", "16777216").env("MALLOC_TRIM_THRESHOLD_", "33554432");
        git.command.stdin(Stdio::piped()).stderr(Stdio::null());
        let mut child = git.spawn()?;
        let pipe = child.stdout.take().context("the output of `git` cannot be read")?;
        // With room for a large file in the pipe, Git unpacks the next one while we parse.
        #[cfg(target_os = "linux")]
        let _ = rustix::pipe::fcntl_setpipe_size(&pipe, 1 << 20);
        Ok(ObjectReader { child, output: BufReader::with_capacity(1 << 16, pipe) })
    }

    /// Asks for objects by name. Their answers come in the same order.
    pub fn request(&mut self, names: impl Iterator<Item = String>) -> Result<()> {
        let lines: String = names.map(|name| name + "\n").collect();
        let input = self.child.stdin.as_mut().context("git cat-file has no input")?;
        input.write_all(lines.as_bytes()).context("git cat-file stopped")
    }

    /// Reads the next answer. An object of more than `limit` bytes is skipped, and gives `limit + 1` zeros.
    pub fn next_object(&mut self, limit: usize) -> Result<Object> {
        let mut header = String::new();
        self.output.read_line(&mut header)?;
        let Some((oid, size)) = parse_header(&header) else {
            let hint = "`git fsck` finds damage; a partial clone needs its remote to be reachable";
            return Err(problem(format!("Git cannot read an object: {}", header.trim()), hint));
        };
        let mut body_and_line_end = (&mut self.output).take(size as u64 + 1);
        if size > limit {
            tracing::debug!(%oid, size, "the object is too large to read");
            std::io::copy(&mut body_and_line_end, &mut std::io::sink())?;
            return Ok(Object { oid, bytes: vec![0; limit + 1] });
        }
        let mut bytes = Vec::with_capacity(size + 2);
        body_and_line_end.read_to_end(&mut bytes)?;
        if bytes.pop().is_none() || bytes.len() != size {
            bail!("git cat-file stopped within {oid}");
        }
        Ok(Object { oid, bytes })
    }
}

/// The id and the size in a line such as `3b18e5… blob 12`.
fn parse_header(header: &str) -> Option<(Oid, usize)> {
    let (oid, _kind, size) = header.split_whitespace().collect_tuple()?;
    Some((Oid::from_hex(oid)?, size.parse().ok()?))
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        // The process only reads, and may be blocked on an answer that nobody wants any more.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
