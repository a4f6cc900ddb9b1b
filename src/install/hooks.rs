//! Puts our hooks beside those that are there, and takes them out again.
//!
//! A shell script gets our lines after its first. Any other hook moves to a directory beside the hooks' own, and ours calls
//! it there. Many hooks depend on their name, their depth or the files next to them, so there it keeps all three.

use std::ffi::OsStr;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::block::{block, without_block};
use crate::base::{below, replace_atomically, shown};
use crate::git::{Repo, is_executable};

/// One of our hooks.
pub struct Hook {
    /// Git's name for it.
    pub name: &'static str,
    /// The command of `git unit` that it runs.
    pub command: &'static str,
    script: &'static str,
}

macro_rules! hook {
    ($name:literal, $command:literal) => {
        Hook { name: $name, command: $command, script: include_str!(concat!("../../hooks/", $name)) }
    };
}

pub const HOOKS: &[Hook] = &[
    hook!("pre-commit", "check"),
    hook!("pre-merge-commit", "check"),
    hook!("post-commit", "rebuild"),
    hook!("post-merge", "rebuild"),
    hook!("post-checkout", "rebuild"),
    hook!("post-rewrite", "rebuild"),
];

const SHEBANG: &str = "#!/bin/sh\n";
/// The directory of moved hooks has the name of the hooks' directory, with this after it.
const MOVED_SUFFIX: &str = ".before-git-unit";
/// Marks a file that we made, so that it goes when our lines do.
const MADE_BY_US: &str = "# `git unit uninstall` removes this file.\n";
/// The lines that call the hook which we moved.
const CALL_MOVED: &str = r#"earlier=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd -P).before-git-unit/$(basename -- "$0" .legacy)
if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi
"#;

impl Hook {
    /// Whether a script runs this hook's command, in our lines or in someone's own.
    pub fn is_called_in(&self, script: &str) -> bool {
        let calls = [format!("git-unit {}", self.command), format!("git unit {}", self.command)];
        let mut commands = script.lines().filter(|line| !line.trim_start().starts_with('#'));
        commands.any(|line| calls.iter().any(|call| line.contains(call)))
    }

    /// Whether Git runs this hook's command, if its hooks are in `dir`.
    pub fn is_installed(&self, dir: &Path) -> bool {
        let file = dir.join(self.name);
        let calls_us = |file: &Path| std::fs::read_to_string(file).is_ok_and(|script| self.is_called_in(&script));
        let is_runnable = file.metadata().is_ok_and(|metadata| is_executable(&metadata));
        is_runnable && (calls_us(&file) || calls_us(&legacy_file(&file)))
    }

    /// Adds our lines to the hook in `file`, or makes that file.
    pub fn install(&self, file: &Path) -> Result<()> {
        let lines = self.script.strip_prefix(SHEBANG).unwrap_or(self.script);
        if let Some(script) = read_shell_script(file)
            && let Some((shebang, rest)) = script.split_once('\n')
        {
            return Ok(replace_atomically(file, format!("{shebang}\n{}{rest}", block(lines)).as_bytes())?);
        }
        let mut lines = [MADE_BY_US, lines].concat();
        if file.symlink_metadata().is_ok() {
            move_aside(file)?;
            lines += CALL_MOVED;
        }
        create_executable(file, &[SHEBANG, &block(&lines)].concat())
            .with_context(|| format!("cannot write {}", file.display()))
    }

    /// Takes our lines out of the hook in `dir`, and says whether it had any.
    pub fn uninstall(&self, dir: &Path) -> Result<bool> {
        let file = dir.join(self.name);
        let was_in_file = remove_our_lines(&file)?;
        Ok(remove_our_lines(&legacy_file(&file))? || was_in_file)
    }
}

/// The pre-commit framework moves the hook that it finds to this file, and runs it before its own.
pub fn legacy_file(file: &Path) -> PathBuf {
    file.with_extension("legacy")
}

fn remove_our_lines(file: &Path) -> Result<bool> {
    let script = std::fs::read_to_string(file).unwrap_or_default();
    let Some(mut rest) = without_block(&script) else { return Ok(false) };
    if script.contains(MADE_BY_US) && rest == SHEBANG {
        move_back(file)?;
        return Ok(true);
    }
    // Someone has lines of their own here, so the file stays, and goes on calling the hook that it replaced.
    if script.contains(CALL_MOVED) {
        rest += CALL_MOVED;
    }
    replace_atomically(file, rest.as_bytes())?;
    Ok(true)
}

/// The file's text, if it is an executable script for a shell like `sh`, and no symlink.
fn read_shell_script(file: &Path) -> Option<String> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || !is_executable(&metadata) {
        return None;
    }
    let script = std::fs::read_to_string(file).ok()?;
    let interpreter = script.split('\n').next()?.strip_prefix("#!")?;
    let is_shell = interpreter.split([' ', '/']).any(|word| matches!(word, "sh" | "bash" | "dash" | "ksh" | "zsh"));
    is_shell.then_some(script)
}

fn create_executable(file: &Path, text: &str) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    options.write(true).create_new(true).open(file)?.write_all(text.as_bytes())
}

/// The directory that a hook is in, and the one that it moves to.
fn hooks_dir_and_moved_dir(file: &Path) -> Result<(PathBuf, PathBuf)> {
    let hooks_dir = file.parent().unwrap_or(file).canonicalize()?;
    let mut moved_dir = hooks_dir.clone().into_os_string();
    moved_dir.push(MOVED_SUFFIX);
    Ok((hooks_dir, moved_dir.into()))
}

fn is_name_of_our_hook(name: &OsStr) -> bool {
    HOOKS.iter().any(|hook| name == hook.name)
}

/// Moves a hook to the directory of moved hooks, and links the files that were next to it from there.
fn move_aside(file: &Path) -> Result<()> {
    let (hooks_dir, moved_dir) = hooks_dir_and_moved_dir(file)?;
    let moved = moved_dir.join(file.file_stem().unwrap_or_default());
    ensure!(moved.symlink_metadata().is_err(), "{} is in the way", moved.display());
    std::fs::create_dir_all(&moved_dir).with_context(|| format!("cannot make {}", moved_dir.display()))?;
    for entry in hooks_dir.read_dir()? {
        let name = entry?.file_name();
        if !is_name_of_our_hook(&name) && moved_dir.join(&name).symlink_metadata().is_err() {
            let target = Path::new("..").join(hooks_dir.file_name().unwrap_or_default()).join(&name);
            #[cfg(unix)]
            std::os::unix::fs::symlink(target, moved_dir.join(&name))?;
        }
    }
    Ok(std::fs::rename(file, moved)?)
}

/// Removes our file, and puts the hook that was moved aside, if any, in its place.
fn move_back(file: &Path) -> Result<()> {
    let (_, moved_dir) = hooks_dir_and_moved_dir(file)?;
    if std::fs::rename(moved_dir.join(file.file_stem().unwrap_or_default()), file).is_err() {
        return Ok(std::fs::remove_file(file)?);
    }
    let remaining = moved_dir.read_dir()?.collect::<Result<Vec<_>, _>>()?;
    let has_only_our_links =
        remaining.iter().all(|entry| entry.path().is_symlink() && !is_name_of_our_hook(&entry.file_name()));
    if has_only_our_links {
        std::fs::remove_dir_all(moved_dir)?;
    }
    Ok(())
}

/// The path from the root of the hooks' directory, if it is in the work tree and has tracked files.
pub fn tracked_dir(repo: &Repo, dir: &Path) -> Result<Option<String>> {
    let (Some(root), Ok(dir)) = (&repo.root, dir.canonicalize()) else { return Ok(None) };
    let Some(dir) = dir.strip_prefix(root.canonicalize()?).ok().and_then(Path::to_str) else { return Ok(None) };
    let has_tracked_file = repo.tracked_files()?.iter().any(|path| below(dir, path).is_some());
    Ok(has_tracked_file.then(|| shown(dir).to_owned()))
}
