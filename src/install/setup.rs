//! `git unit install`, `uninstall` and `doctor`.
//!
//! Nothing tracked names the driver, so a teammate without it gets plain Git.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::hooks;
use super::hooks::HOOKS;
use crate::format::{self, FormatRegistry};
use crate::git::{Repo, quoted};
use crate::unit::UNITFILE;

const NAME: &str = "config-blame";
const SECTION: &str = "merge.config-blame";
const DRIVER_KEY: &str = "merge.config-blame.driver";
/// The hooks' directory, in case `core.hooksPath` changes later.
const HOOKS_KEY: &str = "merge.config-blame.hooks";
/// The files and directories that were not there before, one to a line.
const MADE_KEY: &str = "merge.config-blame.made";
/// If our program is missing or dies, the status is above 1 and our file is untouched, so Git's own merge takes over.
const DRIVER: &str = "git-unit merge-file --marker-size %L --path %P -L %X -L %S -L %Y %A %O %B; s=$?; \
    [ $s -le 1 ] && exit $s; git merge-file --marker-size %L -L ours -L base -L theirs %A %O %B || exit 1";

/// One thing that `install` sets up, and whether this clone has it.
pub struct SetupCheck {
    pub what: String,
    pub is_ready: bool,
}

fn attributes_file(repo: &Repo) -> PathBuf {
    repo.common_dir.join("info/attributes")
}

fn extensions() -> impl Iterator<Item = &'static str> {
    format::FORMATS.iter().flat_map(|(_, extensions)| extensions.iter().copied())
}

fn attribute_lines(repo: &Repo) -> Result<String> {
    let any_case = |text: &str| text.chars().map(|c| format!("[{c}{}]", c.to_ascii_uppercase())).join("");
    let patterns = extensions()
        .map(|extension| format!("*.{}", any_case(extension)))
        .chain([format!("{}*", format::ENV_PREFIX), UNITFILE.to_owned()]);
    let ours = patterns.map(|pattern| format!("{pattern} merge={NAME}\n"));
    // This file outranks the tracked ones, so what they choose for a file is said again after our lines.
    let (tracked, formats) = (repo.tracked_files()?, FormatRegistry::of_repo(repo));
    let mut chosen = repo.attribute("merge", tracked.iter().map(String::as_str))?;
    let is_matched = |path: &str| {
        extensions().any(|it| path.to_lowercase().ends_with(&format!(".{it}")))
            || FormatRegistry::NAMES_ONLY.of(path).is_some()
    };
    chosen.retain(|path, _| is_matched(path) || formats.of(path).is_some());
    for path in tracked.iter().filter(|path| is_matched(path) != formats.of(path).is_some()) {
        chosen.entry(path.clone()).or_insert_with(|| if is_matched(path) { "unspecified" } else { NAME }.to_owned());
    }
    let theirs = chosen.into_iter().map(|(path, value)| {
        let literal: String =
            path.chars().flat_map(|c| "*?[\\".contains(c).then_some('\\').into_iter().chain([c])).collect();
        let setting = match &*value {
            "set" => "merge".to_owned(),
            "unset" => "-merge".to_owned(),
            "unspecified" => "!merge".to_owned(),
            value => format!("merge={value}"),
        };
        format!("{} {setting}\n", quoted(&format!("/{literal}")))
    });
    Ok(ours.chain(theirs).collect())
}

/// Lets two branches each add or lift a pin, although the two lines are neighbours.
pub fn unitfile_driver(repo: &Repo) -> Result<()> {
    repo.set_config("merge.unitfile.driver", DRIVER)?;
    repo.add_info_line("attributes", &format!("{UNITFILE} merge=unitfile"))
}

pub fn install(repo: &Repo) -> Result<Vec<SetupCheck>> {
    uninstall(repo)?;
    let (attributes, dir) = (attributes_file(repo), repo.git_path("hooks")?);
    let made = [&attributes, &dir].into_iter().flat_map(|path| path.ancestors().take_while(|path| !path.exists()));
    repo.set_config(MADE_KEY, &made.map(Path::display).join("\n"))?;
    repo.set_config(HOOKS_KEY, &dir.to_string_lossy())?;
    repo.set_config("merge.config-blame.name", "merges configuration by field")?;
    repo.set_config(DRIVER_KEY, DRIVER)?;
    // Ours come first, so that the user's own lines outrank them.
    let text = hooks::block(&attribute_lines(repo)?)
        .into_bytes()
        .into_iter()
        .chain(std::fs::read(&attributes).unwrap_or_default());
    std::fs::create_dir_all(repo.common_dir.join("info"))?;
    std::fs::write(&attributes, text.collect_vec())?;
    std::fs::create_dir_all(&dir).with_context(|| format!("cannot make the hooks' directory {}", dir.display()))?;
    HOOKS.iter().try_for_each(|(name, script)| hooks::install(&dir.join(name), script))?;
    doctor(repo)
}

/// Says whether anything was installed.
pub fn uninstall(repo: &Repo) -> Result<bool> {
    let mut found = false;
    for dir in repo.config(HOOKS_KEY).map(PathBuf::from).into_iter().chain([repo.git_path("hooks")?]).unique() {
        for (name, _) in HOOKS {
            found |= hooks::uninstall(&dir.join(name))?;
        }
    }
    let attributes = attributes_file(repo);
    if let Some(rest) = std::fs::read_to_string(&attributes).ok().and_then(|text| hooks::without_block(&text)) {
        std::fs::write(&attributes, rest)?;
        found = true;
    }
    for made in repo.config(MADE_KEY).unwrap_or_default().lines().map(Path::new) {
        // What someone has filled since is theirs.
        let _ = if made.metadata().is_ok_and(|it| it.is_file() && it.len() == 0) {
            std::fs::remove_file(made)
        } else {
            std::fs::remove_dir(made)
        };
    }
    Ok(repo.remove_config_section(SECTION)? || found)
}

pub fn doctor(repo: &Repo) -> Result<Vec<SetupCheck>> {
    let checkup = |what: String, is_ready| SetupCheck { what, is_ready };
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = |name: &str| {
        std::env::split_paths(&path).any(|dir| dir.join(name).with_extension(std::env::consts::EXE_EXTENSION).is_file())
    };
    let mut all = ["git-unit", "git-config-blame"]
        .map(|name| checkup(format!("{name} on PATH"), on_path(name)))
        .into_iter()
        .collect_vec();
    all.push(checkup(
        format!("merge driver in {DRIVER_KEY}"),
        repo.config(DRIVER_KEY).is_some_and(|it| it.contains("unit merge-file")),
    ));
    let samples = extensions().map(|extension| format!("sample.{extension}")).collect_vec();
    let chosen = repo.attribute("merge", samples.iter().map(String::as_str))?;
    let is_chosen = samples.iter().all(|sample| chosen.get(sample).is_some_and(|value| value == NAME));
    all.push(checkup("merge attribute for configuration files".into(), is_chosen));
    let dir = repo.git_path("hooks")?;
    let shown = repo.root.as_ref().and_then(|root| dir.strip_prefix(root).ok()).unwrap_or(&dir);
    all.extend(HOOKS.iter().map(|(name, _)| {
        checkup(format!("hook {}", shown.join(name).display()), hooks::is_installed(&dir.join(name)))
    }));
    Ok(all)
}
