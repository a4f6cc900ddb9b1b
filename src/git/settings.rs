//! Reads and writes the repository's Git configuration, and its files under `info/`.

use std::io::Write;

use anyhow::{Context, Result};

use super::repo::Repo;

/// The name and the value in a record of `git config -z`. A name without a value means `true`.
fn name_and_value(record: &str) -> (&str, &str) {
    record.split_once('\n').unwrap_or((record, "true"))
}

impl Repo {
    /// The last value of a setting, such as `user.name`.
    pub fn config(&self, key: &str) -> Option<String> {
        self.git().args(["config", "--get", key]).text().ok()
    }

    /// Every value of a setting that names files, with `~` expanded.
    pub fn config_paths(&self, key: &str) -> Vec<String> {
        self.git().args(["config", "-z", "--type=path", "--get-all", key]).records().unwrap_or_default()
    }

    /// The names and values of the settings whose names match a regular expression, in the order that Git reads them.
    pub fn config_matching(&self, pattern: &str) -> Vec<(String, String)> {
        let records = self.git().args(["config", "-z", "--get-regexp", pattern]).records().unwrap_or_default();
        let settings = records.iter().map(|record| name_and_value(record));
        settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
    }

    /// Sets a value in the repository's own configuration.
    pub fn set_config(&self, key: &str, value: &str) -> Result<()> {
        self.git().args(["config", "--local", "--replace-all", key, value]).run()
    }

    /// The value that the repository's own configuration has for a setting.
    pub fn local_config(&self, key: &str) -> Option<String> {
        self.git().args(["config", "--local", "--get", key]).text().ok()
    }

    /// Removes a setting from the repository's own configuration. It is an error if it is not there.
    pub fn unset_config(&self, key: &str) -> Result<()> {
        self.git().args(["config", "--local", "--unset-all", key]).run()
    }

    /// Removes a section from the repository's own configuration, and says whether it was there.
    pub fn remove_config_section(&self, section: &str) -> Result<bool> {
        Ok(self.git().args(["config", "--local", "--remove-section", section]).output()?.status.success())
    }

    /// Whether Git's settings ask for colour, given whether the output is a terminal.
    pub fn wants_color(&self, terminal: bool) -> bool {
        let query = ["config", "--get-colorbool", "color.config-blame", if terminal { "true" } else { "false" }];
        self.color_choices.get(&terminal, || self.git().args(query).text().is_ok_and(|answer| answer == "true"))
    }

    /// The shell command that pages Git's output, if one does.
    pub fn pager(&self) -> Option<String> {
        self.git().args(["var", "GIT_PAGER"]).text().ok().filter(|pager| !pager.is_empty() && pager != "cat")
    }

    /// Makes sure that a file under `info/`, such as `exclude`, has this line.
    pub fn add_info_line(&self, name: &str, line: &str) -> Result<()> {
        let file = self.common_dir.join("info").join(name);
        let text = std::fs::read(&file).unwrap_or_default();
        if String::from_utf8_lossy(&text).lines().any(|existing| existing == line) {
            return Ok(());
        }
        let missing_line_end = if text.last().is_none_or(|&byte| byte == b'\n') { "" } else { "\n" };
        std::fs::create_dir_all(self.common_dir.join("info"))?;
        let mut out = std::fs::File::options()
            .create(true)
            .append(true)
            .open(&file)
            .with_context(|| file.display().to_string())?;
        Ok(out.write_all(format!("{missing_line_end}{line}\n").as_bytes())?)
    }
}
