//! Gives configuration files the `merge` attribute that names our driver, unless anyone says otherwise.
//!
//! `info/attributes` outranks `.gitattributes`, so lines there would hide what a team commits later. The one file that
//! ranks lower is the one that `core.attributesFile` names. We therefore point that setting, in this clone, at a file of
//! ours. Git reads only one such file, so ours ends with a copy of the user's own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::block::{block, split_at_block, without_block};
use super::driver::DRIVER_NAME;
use crate::base::write_atomically;
use crate::format::{ENV_PREFIX, FORMATS, FormatRegistry};
use crate::git::{Repo, quoted};
use crate::unit::UNITFILE;

const FILE_KEY: &str = "core.attributesFile";
/// What the clone's own configuration had for [`FILE_KEY`] before.
const EARLIER_FILE_KEY: &str = "merge.config-blame.attributesFile";
const FILE_NAME: &str = "config-blame-attributes";

/// Why Git does not choose the driver as it should.
pub enum AttributeFault {
    NotInstalled,
    /// The user's own file has changed since we copied it.
    StaleCopy,
    /// Our lines are in `info/attributes`, where earlier releases wrote them, and this tracked file may say otherwise.
    Hides(String),
}

pub fn our_file(repo: &Repo) -> PathBuf {
    repo.common_dir.join("info").join(FILE_NAME)
}

pub fn install(repo: &Repo) -> Result<()> {
    remove_from_info_attributes(repo)?;
    if let Some(earlier) = repo.local_config(FILE_KEY).filter(|file| !is_ours(file)) {
        repo.set_config(EARLIER_FILE_KEY, &earlier)?;
    }
    std::fs::create_dir_all(repo.common_dir.join("info"))?;
    write(repo, &our_lines(repo)?)
}

/// Says whether there was anything of ours.
pub fn uninstall(repo: &Repo) -> Result<bool> {
    if repo.local_config(FILE_KEY).is_some_and(|file| is_ours(&file)) {
        match repo.local_config(EARLIER_FILE_KEY) {
            Some(earlier) => repo.set_config(FILE_KEY, &earlier)?,
            None => repo.unset_config(FILE_KEY)?,
        }
    }
    let had_file = std::fs::remove_file(our_file(repo)).is_ok();
    Ok(remove_from_info_attributes(repo)? || had_file)
}

/// Follows a change to the user's own attributes, and a move of the repository. The hooks do this.
pub fn refresh_attributes(repo: &Repo) -> Result<()> {
    let text = read_lossy(our_file(repo));
    let Some((_, lines, _)) = split_at_block(&text) else { return Ok(()) };
    let is_in_use = repo.local_config(FILE_KEY).is_some_and(|file| is_ours(&file));
    if is_in_use && fault(repo)?.is_some() { write(repo, lines) } else { Ok(()) }
}

pub fn fault(repo: &Repo) -> Result<Option<AttributeFault>> {
    if without_block(&read_lossy(repo.common_dir.join("info/attributes"))).is_some() {
        return Ok(file_that_chooses_drivers(repo)?.map(AttributeFault::Hides));
    }
    let text = read_lossy(our_file(repo));
    let is_named = repo.config(FILE_KEY).is_some_and(|file| our_file(repo) == Path::new(&file));
    Ok(match split_at_block(&text) {
        Some((_, _, copy)) if is_named => (copy != users_lines(repo)).then_some(AttributeFault::StaleCopy),
        _ => Some(AttributeFault::NotInstalled),
    })
}

fn is_ours(file: &str) -> bool {
    file.ends_with(FILE_NAME)
}

fn read_lossy(file: PathBuf) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into_owned()
}

/// Later lines outrank earlier ones, so the user's come last.
fn write(repo: &Repo, our_lines: &str) -> Result<()> {
    let (file, text) = (our_file(repo), block(our_lines) + &users_lines(repo));
    write_atomically(&file, text.as_bytes()).with_context(|| format!("cannot write {}", file.display()))?;
    repo.set_config(FILE_KEY, &file.to_string_lossy())
}

/// The text of the file that Git would read in the place of ours.
fn users_lines(repo: &Repo) -> String {
    let mut named = repo.config_paths(FILE_KEY).into_iter().chain(repo.config_paths(EARLIER_FILE_KEY));
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let file = match named.rfind(|file| !is_ours(file)) {
        Some(file) => Some(repo.root.as_ref().unwrap_or(&repo.git_dir).join(file)),
        None => {
            let config_home = variable("XDG_CONFIG_HOME").or_else(|| Some(variable("HOME")?.join(".config")));
            config_home.map(|dir| dir.join("git/attributes"))
        }
    };
    file.map(read_lossy).unwrap_or_default().trim_start_matches('\u{feff}').to_owned()
}

fn extensions() -> impl Iterator<Item = &'static str> {
    FORMATS.iter().flat_map(|(_, extensions)| extensions.iter().copied())
}

/// A line for each extension that we read, and one for each tracked file of which those say the wrong thing: a lock
/// file, or a file with the attribute `config-format`.
fn our_lines(repo: &Repo) -> Result<String> {
    let in_any_case = |text: &str| text.chars().map(|c| format!("[{c}{}]", c.to_ascii_uppercase())).join("");
    let mut patterns = extensions().map(|extension| format!("*.{}", in_any_case(extension))).collect_vec();
    patterns.extend([format!("{ENV_PREFIX}*"), UNITFILE.to_owned()]);
    let mut lines: String = patterns.iter().map(|pattern| format!("{pattern} merge={DRIVER_NAME}\n")).collect();

    let formats = FormatRegistry::of_repo(repo);
    for path in repo.tracked_files()? {
        match (matches_a_pattern(&path), formats.of(&path)) {
            (true, None) => lines += &format!("{} !merge\n", pattern_for(&path)),
            (false, Some(_)) => lines += &format!("{} merge={DRIVER_NAME}\n", pattern_for(&path)),
            _ => {}
        }
    }
    Ok(lines)
}

fn matches_a_pattern(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_known = |extension: &str| extensions().any(|known| known.eq_ignore_ascii_case(extension));
    name.starts_with(ENV_PREFIX) || name.rsplit_once('.').is_some_and(|(_, extension)| is_known(extension))
}

/// The pattern that matches this path and no other.
fn pattern_for(path: &str) -> String {
    let mut pattern = String::from("/");
    for character in path.chars() {
        if "*?[\\".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    quoted(&pattern)
}

/// Removes our lines from where earlier releases wrote them, and says whether they were there.
fn remove_from_info_attributes(repo: &Repo) -> Result<bool> {
    let file = repo.common_dir.join("info/attributes");
    let Some(rest) = std::fs::read_to_string(&file).ok().and_then(|text| without_block(&text)) else {
        return Ok(false);
    };
    std::fs::write(&file, rest).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(true)
}

/// A tracked `.gitattributes` that sets or unsets `merge`, if there is one.
fn file_that_chooses_drivers(repo: &Repo) -> Result<Option<String>> {
    let Some(root) = &repo.root else { return Ok(None) };
    let is_about_merging = |word: &str| word.starts_with("merge=") || ["merge", "-merge", "binary"].contains(&word);
    let mut files = repo.tracked_files()?.into_iter().filter(|path| path.ends_with(".gitattributes"));
    Ok(files.find(|path| read_lossy(root.join(path)).split_whitespace().any(is_about_merging)))
}
