//! Puts our hooks beside those that are there, and takes them out again.
//!
//! A shell script gets our lines after its first. Any other hook moves to a directory beside its own, and ours calls it.
//! Many hooks go by their name, their depth or their neighbours, so there it keeps all three.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::base::replace_atomically;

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
const CHAIN: &str = r#"earlier=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd -P).before-git-unit/$(basename -- "$0" .legacy)
if [ -x "$earlier" ]; then exec "$earlier" "$@"; fi
"#;

/// Our lines, marked so that they can be found again.
pub fn block(lines: &str) -> String {
    format!("{OPEN}{lines}{CLOSE}")
}

/// The text without our lines, if it has them.
pub fn without_block(text: &str) -> Option<String> {
    let (before, rest) = text.split_once(OPEN)?;
    Some([before, rest.split_once(CLOSE)?.1].concat())
}

/// The directory that a hook is in, and the one that it moves to.
fn directories(hook: &Path) -> Result<(PathBuf, PathBuf)> {
    let home = hook.parent().unwrap_or(hook).canonicalize()?;
    let mut aside = home.clone().into_os_string();
    aside.push(MOVED);
    Ok((home, aside.into()))
}

fn is_ours(name: &OsStr) -> bool {
    HOOKS.iter().any(|(own, _)| name == *own)
}

fn move_aside(hook: &Path) -> Result<()> {
    let (home, aside) = directories(hook)?;
    let moved = aside.join(hook.file_name().unwrap_or_default());
    anyhow::ensure!(moved.symlink_metadata().is_err(), "{} is in the way", moved.display());
    std::fs::create_dir_all(&aside).with_context(|| format!("cannot make {}", aside.display()))?;
    for entry in home.read_dir()? {
        let name = entry?.file_name();
        if !is_ours(&name) && aside.join(&name).symlink_metadata().is_err() {
            let target = Path::new("..").join(home.file_name().unwrap_or_default()).join(&name);
            #[cfg(unix)]
            std::os::unix::fs::symlink(target, aside.join(&name))?;
        }
    }
    Ok(std::fs::rename(hook, moved)?)
}

/// Puts the hook that was moved aside, if any, in the place of ours.
fn move_back(hook: &Path) -> Result<()> {
    let (_, aside) = directories(hook)?;
    if std::fs::rename(aside.join(hook.file_stem().unwrap_or_default()), hook).is_err() {
        return Ok(std::fs::remove_file(hook)?);
    }
    let left = aside.read_dir()?.collect::<Result<Vec<_>, _>>()?;
    if left.iter().all(|it| it.path().is_symlink() && !is_ours(&it.file_name())) {
        std::fs::remove_dir_all(aside)?;
    }
    Ok(())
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
        return Ok(replace_atomically(hook, format!("{first}\n{}{rest}", block(lines)).as_bytes())?);
    }
    if own.is_some() {
        move_aside(hook)?;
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
            replace_atomically(&hook, [&*rest, if text.contains(CHAIN) { CHAIN } else { "" }].concat().as_bytes())?;
        } else {
            move_back(&hook)?;
        }
    }
    Ok(found)
}
