//! Puts our hooks beside those that are there, and takes them out again.
//!
//! A shell script gets our lines after its first. Any other hook is renamed, and ours calls it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::merge_file::replace;

macro_rules! hooks {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("../../hooks/", $name)))),*] };
}

/// Each hook's name and script.
pub const HOOKS: &[(&str, &str)] =
    hooks!("pre-commit", "pre-merge-commit", "post-commit", "post-merge", "post-checkout", "post-rewrite");

const OPEN: &str = "# >>> git unit install >>>\n";
const CLOSE: &str = "# <<< git unit install <<<\n";
const SHEBANG: &str = "#!/bin/sh\n";
const MOVED: &str = ".before-git-unit";
/// Marks a file that we made, so that it goes when our lines do.
const MADE: &str = "# `git unit uninstall` removes this file.\n";
const CHAIN: &str = "if [ -x \"$0.before-git-unit\" ]; then exec \"$0.before-git-unit\" \"$@\"; fi\n";

/// Our lines, marked so that they can be found again.
pub fn block(lines: &str) -> String {
    format!("{OPEN}{lines}{CLOSE}")
}

/// The text without our lines, if it has them.
pub fn without_block(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(OPEN)?;
    Some([before, rest.split_once(CLOSE)?.1].concat())
}

fn moved(hook: &Path) -> PathBuf {
    let mut name = hook.as_os_str().to_owned();
    name.push(MOVED);
    name.into()
}

pub fn is_installed(hook: &Path) -> bool {
    let has_block = |file: &Path| std::fs::read_to_string(file).is_ok_and(|text| text.contains(OPEN));
    // The pre-commit framework moves a hook aside, and goes on running it.
    hook.metadata().is_ok_and(|file| crate::git::is_executable(&file))
        && (has_block(hook) || has_block(&hook.with_extension("legacy")))
}

pub fn install(hook: &Path, script: &str) -> Result<()> {
    uninstall(hook)?;
    let lines = script.strip_prefix(SHEBANG).unwrap_or(script);
    let own = hook.symlink_metadata().ok();
    let runnable = own
        .as_ref()
        .filter(|file| file.is_file() && crate::git::is_executable(file))
        .and_then(|_| std::fs::read_to_string(hook).ok());
    let is_shell = |line: &str| {
        line.starts_with("#!")
            && line.split([' ', '/']).any(|word| matches!(word, "sh" | "bash" | "dash" | "ksh" | "zsh"))
    };
    if let Some((first, rest)) =
        runnable.as_ref().and_then(|text| text.split_once('\n')).filter(|(first, _)| is_shell(first))
    {
        return replace(hook, format!("{first}\n{}{rest}", block(lines)).as_bytes());
    }
    if own.is_some() {
        anyhow::ensure!(moved(hook).symlink_metadata().is_err(), "{} is in the way", moved(hook).display());
        std::fs::rename(hook, moved(hook))?;
    }
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o755);
    let mut file =
        options.write(true).create_new(true).open(hook).with_context(|| format!("cannot write {}", hook.display()))?;
    let text = format!("{SHEBANG}{}", block(&[MADE, lines, if own.is_some() { CHAIN } else { "" }].concat()));
    Ok(std::io::Write::write_all(&mut file, text.as_bytes())?)
}

/// Says whether there was anything of ours.
pub fn uninstall(hook: &Path) -> Result<bool> {
    let mut found = false;
    for hook in [hook.to_owned(), hook.with_extension("legacy")] {
        let text = std::fs::read_to_string(&hook).unwrap_or_default();
        let Some(rest) = without_block(&text) else { continue };
        found = true;
        if !text.contains(MADE) || rest != SHEBANG {
            replace(&hook, [&*rest, if text.contains(CHAIN) { CHAIN } else { "" }].concat().as_bytes())?;
        } else if std::fs::rename(moved(&hook), &hook).is_err() {
            std::fs::remove_file(&hook)?;
        }
    }
    Ok(found)
}
