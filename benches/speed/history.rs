//! Makes a GitOps history: many small files, most commits a one-line bump, and a directory renamed now and then.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

const FILES_PER_DIR: usize = 10;
/// So many renames are spread over the history, however long it is.
const RENAMES: usize = 30;

#[derive(Clone, Copy)]
pub struct Size {
    pub commits: usize,
    pub files: usize,
    /// Environment variables in each file.
    pub variables: usize,
}

pub fn deployment(name: &str, tag: usize, replicas: usize, variables: usize) -> String {
    let env: String =
        (0..variables).map(|n| format!("            - name: SETTING_{n}\n              value: {name}-{n}\n")).collect();
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: {name}\nspec:\n  replicas: {replicas}\n  template:\n    \
         spec:\n      containers:\n        - name: app\n          image: example.com/{name}:1.{tag}\n          env:\n{env}"
    )
}

/// How commits reach the branch.
#[derive(Clone, Copy, PartialEq)]
pub enum Workflow {
    Direct,
    /// Every second commit is a merge, which brings the commit before it from a branch.
    PullRequests,
}

/// The time of a commit, by its number. There is one every ten minutes.
pub fn time_of(commit: usize) -> usize {
    1_600_000_000 + commit * 600
}

/// The files are under `apps`.
pub fn generate(repo: &Path, size: Size) -> Result<()> {
    generate_with(repo, size, Workflow::Direct)
}

pub fn generate_with(repo: &Path, size: Size, workflow: Workflow) -> Result<()> {
    let git = |args: &[&str]| {
        let mut command = Command::new("git");
        command.arg("-C").arg(repo).args(args);
        command
    };
    std::fs::create_dir_all(repo)?;
    ensure!(git(&["init", "-q", "-b", "main"]).status()?.success());
    let mut import = git(&["fast-import", "--quiet"]).stdin(Stdio::piped()).spawn()?;
    let mut out = BufWriter::new(import.stdin.take().context("no input")?);
    let mut dirs: Vec<String> = (0..size.files.div_ceil(FILES_PER_DIR)).map(|n| format!("apps/team-{n}")).collect();
    let mut replicas = vec![1; size.files];
    let mut tags = vec![0; size.files];
    let has_merges = workflow == Workflow::PullRequests;
    let header = |branch: &str, number: usize| {
        let time = time_of(number);
        format!("commit refs/heads/{branch}\ncommitter Generator <generator@example.com> {time} +0000\ndata 5\nBump\n")
    };
    for commit in (0..size.commits).step_by(if has_merges { 2 } else { 1 }) {
        let dice = xxhash_rust::xxh3::xxh3_64(&(commit as u64).to_le_bytes()) as usize;
        let file = dice % size.files;
        let mut edits = String::new();
        let changed = match commit {
            0 => 0..size.files,
            _ if commit.is_multiple_of(size.commits / RENAMES) => {
                let new = format!("apps/team-{}-{commit}", file / FILES_PER_DIR);
                edits += &format!("R {} {new}\n", std::mem::replace(&mut dirs[file / FILES_PER_DIR], new.clone()));
                0..0
            }
            _ => {
                *if (dice >> 32).is_multiple_of(20) { &mut replicas[file] } else { &mut tags[file] } += 1;
                file..file + 1
            }
        };
        for file in changed {
            let text = deployment(&format!("app-{file}"), tags[file], replicas[file], size.variables);
            let dir = &dirs[file / FILES_PER_DIR];
            edits += &format!("M 100644 inline {dir}/app-{file}.yaml\ndata {}\n{text}\n", text.len());
        }
        if has_merges && commit > 0 {
            write!(out, "{}from refs/heads/main\n{edits}", header("topic", commit))?;
            write!(out, "{}merge refs/heads/topic\n{edits}", header("main", commit + 1))?;
        } else {
            write!(out, "{}{edits}", header("main", commit))?;
        }
    }
    drop(out);
    ensure!(
        import.wait()?.success()
            && git(&["repack", "-adfq"]).status()?.success()
            && git(&["checkout", "-qf"]).status()?.success()
    );
    Ok(())
}
