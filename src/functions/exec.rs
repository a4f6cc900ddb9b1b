//! Runs a KRM function: a program that reads a ResourceList and prints one.

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::{Context, Result};
use itertools::Itertools;
use wait_timeout::ChildExt;

use super::{resource_list, results};
use crate::base::problem;
use crate::format::yaml::Yaml;
use crate::format::{FormatRegistry, MAX_FILE_BYTES, ParsedText};
use crate::git::Repo;
use crate::resource::{Masking, Snapshot};
use crate::tree::Value;
use crate::unit::Unit;
use crate::unit::built_in::EditableResources;

/// How much is shown of each stream that a program prints to.
const MAX_SHOWN_BYTES: usize = 4000;

/// A program, and how it is to be run.
pub struct Call<'a> {
    /// The first word is the program. Those of the form `key=value` make its configuration, and the others its arguments.
    pub words: &'a [String],
    /// Its `functionConfig`, if that comes from a file.
    pub config: Option<Value>,
    /// Where it runs. Without one, it runs in the current directory.
    pub dir: Option<&'a Path>,
}

/// How a program that ran to its end answered.
pub enum Answer {
    Success {
        /// The ResourceList that it printed, if it printed one.
        output: Option<Value>,
        /// All else that it said, as messages for the user.
        warnings: Vec<String>,
    },
    /// It exited with an error, or listed one in its results. This is the message for the user.
    Failure(String),
}

/// The words of a call as they are shown, recorded and allowed. The file of its configuration is a part of them.
pub fn with_config_flag(words: &[String], config_file: Option<&str>) -> Vec<String> {
    let flag = config_file.into_iter().flat_map(|file| ["--fn-config", file]);
    words.iter().cloned().chain(flag.map(str::to_owned)).collect()
}

/// Reads a `functionConfig` from the bytes of a YAML or JSON file. Errors name it by `path`.
pub fn read_config(path: &str, bytes: &[u8]) -> Result<Value> {
    let hint = "a function's configuration is one object, in YAML or JSON";
    let parsed = ParsedText::parse(&Yaml, path, bytes).map_err(|why| problem(format!("{path}:{why}"), hint))?;
    match parsed.documents() {
        [object] if object.as_map().is_some() => Ok(object.clone()),
        _ => Err(problem(format!("{path} does not hold exactly one object"), hint)),
    }
}

/// The unit's resources after the program, and the program's warnings.
pub fn apply<'a>(repo: &Repo, call: &Call, unit: &'a Unit) -> Result<(EditableResources<'a>, Vec<String>)> {
    let mut resources = EditableResources::of(&unit.content);
    let (output, warnings) = match run(repo, call, &resources)? {
        Answer::Success { output, warnings } => (output, warnings),
        Answer::Failure(message) => return Err(problem(message, "nothing was changed")),
    };
    let formats = FormatRegistry::of_dir(repo, &unit.dir);
    resource_list::take_output(&mut resources, output.as_ref(), &call.words[0], formats)?;
    Ok((resources, warnings))
}

/// Runs a program to check the content. Its items are not read.
pub fn validate(repo: &Repo, call: &Call, content: &Snapshot) -> Result<Answer> {
    run(repo, call, &EditableResources::of(content))
}

fn run(repo: &Repo, call: &Call, resources: &EditableResources) -> Result<Answer> {
    let Call { words, config, dir } = call;
    let (program, words) = words.split_first().context("no program is named")?;
    let (settings, arguments): (Vec<_>, Vec<_>) = words.iter().partition(|word| is_setting(word));
    if config.is_some() && !settings.is_empty() {
        let cause = format!("{program} has both a file of configuration and arguments of the form KEY=VALUE");
        return Err(problem(cause, "a function has one functionConfig, so move those values into the file"));
    }
    let config = config.clone().unwrap_or_else(|| resource_list::config_map(&settings));

    // These are files and not pipes, so a child that lingers or never reads cannot block us.
    let [mut stdin, stdout, stderr] = [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
    stdin.write_all(resource_list::input(resources, config).as_bytes())?;
    stdin.rewind()?;
    let mut command = Command::new(match dir {
        Some(dir) if program.contains('/') => dir.join(program),
        _ => PathBuf::from(program),
    });
    command.args(arguments).current_dir(dir.unwrap_or(Path::new(".")));
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let status = run_with_timeout(repo, program, &mut command)?;

    Ok(answer(program, status, &read_start(stdout, MAX_FILE_BYTES + 1)?, &read_start(stderr, MAX_SHOWN_BYTES + 1)?))
}

fn answer(program: &str, status: ExitStatus, stdout: &[u8], stderr: &[u8]) -> Answer {
    let document = only_document(stdout);
    let has_error = document.as_ref().is_some_and(results::has_error);
    let mut messages = document.as_ref().map(results::messages).unwrap_or_default();
    let output = document.filter(|list| list.text_at(&["kind"]) == Some("ResourceList"));
    // A validator may explain itself in plain text. A ResourceList is not shown even in part, since it holds Secrets.
    let is_list = output.is_some() || memchr::memmem::find(stdout, b"kind: ResourceList").is_some();
    if messages.is_empty() && !is_list {
        messages.extend(shown_text(stdout));
    }
    messages.extend(shown_text(stderr));

    let mut masked = messages.iter().map(|message| Masking::Full.text(message));
    if status.success() && !has_error {
        return Answer::Success { output, warnings: masked.map(|message| format!("{program}: {message}")).collect() };
    }
    let status = if status.success() { String::new() } else { format!(" ({status})") };
    let details = if messages.is_empty() { "it gave no reason".to_owned() } else { masked.join("\n") };
    Answer::Failure(format!("{program} failed{status}: {details}"))
}

/// The start of what a program printed, unless that is blank.
fn shown_text(printed: &[u8]) -> Option<String> {
    let start = String::from_utf8_lossy(&printed[..printed.len().min(MAX_SHOWN_BYTES)]);
    let ellipsis = if printed.len() > MAX_SHOWN_BYTES { "…" } else { "" };
    let text = start.trim();
    (!text.is_empty()).then(|| format!("{text}{ellipsis}"))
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
