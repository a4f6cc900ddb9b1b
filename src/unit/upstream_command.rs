//! The command whose output is the upstream of a generated unit.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::resource::{MASK, Masking};

/// A line for the shell, such as `helm template app ./chart`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct UpstreamCommand(pub String);

impl UpstreamCommand {
    /// The line as it may be printed.
    pub fn shown(&self) -> &str {
        if self.has_credential() { MASK } else { &self.0 }
    }

    /// Whether it spells out a password or a token, rather than naming a variable or a command that gives one.
    pub fn has_credential(&self) -> bool {
        static SUBSTITUTION: LazyLock<Option<Regex>> =
            LazyLock::new(|| Regex::new(r"\$\(([^()]*)\)|\$\w+|\$\{\w+(?::?\?[^}]*)?\}").ok());
        let Some(substitution) = &*SUBSTITUTION else { return true };
        let mut inner_commands = substitution.captures_iter(&self.0).filter_map(|found| found.get(1));
        inner_commands.any(|inner| spells_credential(inner.as_str()))
            || spells_credential(&substitution.replace_all(&self.0, regex::NoExpand("$VARIABLE")))
    }
}

/// Whether a line has a credential. Each variable in it is written as `$VARIABLE`.
fn spells_credential(line: &str) -> bool {
    /// The forms that only command lines have: a header, curl's login, and tokens that show who issued them.
    static FORMS: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let header = r"(?i:authorization: *(?:\w+ +)?[^\s$]+$)";
        let login = r"^(?:-u ?|--user[ =])[^\s:]*:[^\s$]*[^\s$0-9]";
        let token = r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|hvs\.)[\w-]{16}";
        Regex::new(&[header, login, token].join("|")).ok()
    });
    let words = shlex::split(line).unwrap_or_else(|| line.split_whitespace().map(str::to_owned).collect());
    let flags = words.iter().tuple_windows().filter(|(flag, _)| flag.starts_with('-') && !flag.contains('='));
    let flags_with_values = flags.map(|(flag, value)| format!("{flag} {value}"));
    // Helm's `--set` takes several assignments, with commas between them.
    let is_secret = |text: &str| text.split(',').any(|part| Masking::Full.text(part) != part);
    let has_form = |text: &str| FORMS.as_ref().is_none_or(|forms| forms.is_match(text));
    words.iter().cloned().chain(flags_with_values).any(|text| is_secret(&text) || has_form(&text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_that_is_spelled_out_is_found() {
        for line in [
            "helm template a b --password hunter2",
            "helm template a b --set 'replicas=2,auth.adminPassword=hunter2'",
            "helm template a --repo https://me:hunter2@example.com/charts",
            "API_TOKEN=abc ./render",
            "curl -H 'Authorization: Bearer abc' https://example.com",
            "curl -H 'PRIVATE-TOKEN: abc' https://example.com",
            "curl -u me:hunter2 https://example.com",
            "./render ghp_0123456789abcdefghij",
            "./render \"$(login --token abc)\"",
        ] {
            assert_eq!(UpstreamCommand(line.to_owned()).shown(), MASK, "{line}");
        }
    }

    #[test]
    fn a_reference_to_one_is_none() {
        for line in [
            "helm template a oci://example.com/b --version 1.2.3 -f values.yaml --set auth.existingSecret=db",
            "helm template a b --password \"$PW2\" --set \"auth.password=${PW:?},replicas=2\"",
            "helm template a b --password \"$(cat ~/.pw)\" | grep -v '^#'",
            "curl -H \"Authorization: Bearer $TOKEN\" -u \"me:$PW\" https://me:$PW@example.com/a",
            "API_TOKEN=$TOKEN docker run -u 1000:1000 render:1",
        ] {
            assert_eq!(UpstreamCommand(line.to_owned()).shown(), line);
        }
    }
}
