//! The section `check:`, which switches rules of `git unit check` off for some paths.

use std::collections::BTreeMap;
use std::str::FromStr;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

use super::text_value::parsed_list;

/// The name of each rule, as its findings give it.
const RULES: &[&str] = &[
    "syntax",
    "conflict-marker",
    "duplicate-key",
    "duplicate-resource",
    "missing-file",
    "render",
    "unitfile",
    "damage",
    "trigger",
    "placeholder",
    "apply-time",
    "pin",
    "back-merge",
];
/// What stands for every rule.
const ALL_RULES: &str = "all";

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a map with `skip`")]
pub struct CheckSettings {
    skip: BTreeMap<RuleName, PathPatterns>,
}

impl CheckSettings {
    /// Whether any rule is switched off anywhere.
    pub fn skips_any(&self) -> bool {
        !self.skip.is_empty()
    }

    /// Whether a rule is switched off for a path from the root.
    pub fn skips(&self, rule: &str, path: &str) -> bool {
        self.skip
            .iter()
            .any(|(RuleName(name), paths)| [rule, ALL_RULES].contains(&name.as_str()) && paths.matches(path))
    }
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct RuleName(String);

impl TryFrom<String> for RuleName {
    type Error = String;

    fn try_from(name: String) -> Result<RuleName, String> {
        if name == ALL_RULES || RULES.contains(&name.as_str()) {
            return Ok(RuleName(name));
        }
        Err(format!("unknown rule `{name}`, expected `{ALL_RULES}` or one of {}", RULES.join(", ")))
    }
}

/// Patterns as in `.gitignore`. The last that matches a path decides, and one with a `!` before it takes the path out.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
struct PathPatterns(#[serde(deserialize_with = "parsed_list")] Vec<PathPattern>);

impl PathPatterns {
    fn matches(&self, path: &str) -> bool {
        let mut answers = self.0.iter().map(|PathPattern(pattern)| pattern.matched_path_or_any_parents(path, false));
        answers.rfind(|answer| !answer.is_none()).is_some_and(|answer| answer.is_ignore())
    }
}

#[derive(Debug)]
struct PathPattern(Gitignore);

impl FromStr for PathPattern {
    type Err = ignore::Error;

    fn from_str(line: &str) -> Result<PathPattern, ignore::Error> {
        Ok(PathPattern(GitignoreBuilder::new(".").add_line(None, line)?.build()?))
    }
}
