//! Runs a KRM function: a program that reads a ResourceList and prints one.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use wait_timeout::ChildExt;

use super::resource_list;
use crate::base::problem;
use crate::format::yaml::Yaml;
use crate::format::{Format, FormatRegistry, MAX_FILE_BYTES, ParsedText};
use crate::git::Repo;
use crate::resource::Snapshot;
use crate::tree::Value;
use crate::unit::Unit;
use crate::unit::built_in::EditableResources;

/// How much of a program's standard error is shown.
const MAX_ERROR_BYTES: usize = 4000;

/// How a program that ran to its end answered.
enum Answer {
    /// It succeeded. This is the ResourceList that it printed, if it printed one.
    Success(Option<Value>),
    /// It exited with an error, or listed one in its results. This is the message for the user.
    Failure(String),
}

/// The unit's resources after the program that `words` name. It runs in `dir`, or else in the current directory.
pub fn apply<'a>(repo: &Repo, dir: Option<&Path>, unit: &'a Unit, words: &[String]) -> Result<EditableResources<'a>> {
    let mut resources = EditableResources::of(&unit.content);
    let output = match call(repo, dir, &resources, words)? {
        Answer::Success(output) => output,
        Answer::Failure(message) => return Err(problem(message, "nothing was changed")),
    };
    resource_list::take_output(&mut resources, output.as_ref(), &words[0], FormatRegistry::of_dir(repo, &unit.dir))?;
    Ok(resources)
}

/// Runs a program in `dir` to check the content, and gives its message if it fails. Its items are not read.
pub fn validate(repo: &Repo, dir: &Path, content: &Snapshot, words: &[String]) -> Result<Option<String>> {
    match call(repo, Some(dir), &EditableResources::of(content), words)? {
        Answer::Success(_) => Ok(None),
        Answer::Failure(message) => Ok(Some(message)),
    }
}

/// The first word is the program. Those of the form `key=value` make its configuration, and the others its arguments.
fn call(repo: &Repo, dir: Option<&Path>, resources: &EditableResources, words: &[String]) -> Result<Answer> {
    let (program, words) = words.split_first().context("no program is named")?;
    let (settings, arguments): (Vec<_>, Vec<_>) = words.iter().partition(|word| is_setting(word));

    // These are files and not pipes, so a child that lingers or never reads cannot block us.
    let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(Yaml.print(&[resource_list::input(resources, &settings)]).as_bytes())?;
    stdin.rewind()?;
    let mut command = Command::new(match dir {
        Some(dir) if program.contains('/') => dir.join(program),
        _ => PathBuf::from(program),
    });
    command.args(arguments).current_dir(dir.unwrap_or(Path::new(".")));
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let status = run_with_timeout(repo, program, &mut command)?;

    let output = only_document(&read_start(stdout, MAX_FILE_BYTES + 1)?);
    let errors = output.as_ref().map(resource_list::error_messages).unwrap_or_default();
    if status.success() && errors.is_empty() {
        return Ok(Answer::Success(output.filter(|list| list.text_at(&["kind"]) == Some("ResourceList"))));
    }
    let details = format!("{errors}\n{}", String::from_utf8_lossy(&read_start(stderr, MAX_ERROR_BYTES)?));
    let status = if status.success() { String::new() } else { format!(" ({status})") };
    Ok(Answer::Failure(format!("{program} failed{status}: {}", details.trim())))
}

fn is_setting(word: &str) -> bool {
    !word.starts_with('-') && word.split_once('=').is_some_and(|(key, _)| !key.contains(' '))
}

fn run_with_timeout(repo: &Repo, program: &str, command: &mut Command) -> Result<ExitStatus> {
    let mut child = command.spawn().map_err(|error| {
        problem(format!("cannot run {program}: {error}"), "check its path, and that it is executable")
    })?;
    let timeout = repo.exec_timeout();
    if let Some(status) = child.wait_timeout(timeout)? {
        return Ok(status);
    }
    child.kill()?;
    child.wait()?;
    let hint = "if it needs longer, set unit.execTimeout in your Git config";
    Err(problem(format!("{program} did not end within {} s", timeout.as_secs()), hint))
}

fn read_start(mut file: File, max_bytes: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()?;
    file.take(max_bytes as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn only_document(yaml: &[u8]) -> Option<Value> {
    match ParsedText::parse(&Yaml, "", yaml).ok()?.documents() {
        [document] => Some(document.clone()),
        _ => None,
    }
}
