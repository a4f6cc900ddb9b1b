//! `.unitconfig`, the optional file at a repository's root in which it adjusts our rules. `docs/settings.md` describes it.
//!
//! A command reads the file once, when it starts. After that, any code can ask [`current`].
//!
//! To add a section, give its type a file in this folder, and [`Settings`] a field.

mod check;
mod file;
mod lists;
mod secrets;
mod text_value;

use std::sync::OnceLock;

use anyhow::Result;
use serde::Deserialize;

use self::check::CheckSettings;
pub use self::lists::{ListSetting, ListShape};
pub use self::secrets::{Places, SecretSettings};
use crate::git::Repo;

/// The sections of `.unitconfig`. Each may be left out.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map of sections")]
pub struct Settings {
    pub check: CheckSettings,
    pub secrets: SecretSettings,
    pub lists: Vec<ListSetting>,
}

static CURRENT: OnceLock<Settings> = OnceLock::new();

/// The settings that this process has loaded, or the defaults if it has loaded none.
pub fn current() -> &'static Settings {
    CURRENT.get_or_init(Settings::default)
}

/// Loads a repository's settings from its work tree, or from HEAD if it is bare.
pub fn load(repo: &Repo) -> Result<()> {
    set_current(file::read_in_repo(repo)?)
}

/// Loads the settings of the work tree around the current directory, if there is one. It starts no process, so the merge
/// driver can afford it.
pub fn load_without_git() -> Result<()> {
    set_current(file::read_around_current_dir()?)
}

fn set_current(bytes: Option<Vec<u8>>) -> Result<()> {
    let Some(bytes) = bytes else { return Ok(()) };
    let settings = file::parse(&bytes)?;
    CURRENT.set(settings).map_err(|_| anyhow::anyhow!("the settings were used before they were loaded"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn error_of(text: &str) -> String {
        file::parse::<Settings>(text.as_bytes()).unwrap_err().to_string()
    }

    #[test]
    fn a_file_or_a_section_may_be_empty() {
        for text in ["", "# Nothing yet.\n", "secrets:\n", "\u{feff}secrets:\r\n  hide:\r\n"] {
            assert!(file::parse::<Settings>(text.as_bytes()).unwrap().secrets.hide.keys.is_empty(), "{text:?}");
        }
    }

    #[test]
    fn a_mistake_is_reported_at_its_line() {
        for (text, start) in [
            ("# Ours.\nsecret: {}\n", ".unitconfig:2:1: unknown field `secret`"),
            ("secrets:\n  hide:\n    keys: dsn\n", ".unitconfig:3:11: secrets.hide.keys: invalid type"),
            ("secrets:\n  hide:\n    addresses:\n    - a.yaml:b\n    - a.yaml:b[\n", ".unitconfig:5:7: "),
            ("lists:\n- at: a.yaml:b\n  is: sorted\n", ".unitconfig:3:7: lists[0].is: unknown variant `sorted`"),
            ("secrets:\n  hide: [\n", ".unitconfig:2:"),
        ] {
            assert!(error_of(text).starts_with(start), "{}", error_of(text));
        }
    }
}
