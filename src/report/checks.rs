//! The findings of `git unit check`.

use std::io;

use itertools::Itertools;
use serde_json::json;

use super::json::JSON_VERSION;
use super::messages;
use super::options::Detail;
use super::screen::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, Screen};
use super::words::{count, first_few};
use crate::base::Finding;
use crate::check::CheckResult;
use crate::git::Repo;
use crate::settings;

/// The rules whose findings are hardly ever right as they are. They can be switched off, but we do not suggest it.
const NEVER_SUGGESTED: [&str; 6] = ["conflict-marker", "unitfile", "damage", "pin", "back-merge", "trigger"];

/// Prints each finding, their hints and a total. With [`Detail::Brief`], a check that finds nothing prints nothing.
pub fn findings(screen: &mut Screen, repo: &Repo, result: &CheckResult, detail: Detail) -> io::Result<()> {
    if detail == Detail::Brief && result.findings.is_empty() && result.warnings.is_empty() {
        return Ok(());
    }
    for (label, findings) in [("warning: ", &result.warnings), ("", &result.findings)] {
        for Finding { file, line, column, message, .. } in findings {
            let place = format!("{label}{}:{line}:{column}: ", repo.relative_path(file));
            screen.row(&[Cell::new(&place, BOLD), Cell::plain(&message.lines().join(" "))])?;
        }
    }
    if !result.edited_since_staged.is_empty() {
        let files = first_few(&result.edited_since_staged, |file| repo.relative_path(file));
        screen.line(
            &format!("hint: what is staged was checked, and your later edits were not; `git add` {files}"),
            DIM,
        )?;
    }
    let hints = result.findings.iter().filter_map(|finding| finding.hint.clone()).unique();
    let how_to_skip = result.findings.iter().chain(&result.warnings).find_map(skip_hint);
    for hint in hints.chain(how_to_skip) {
        screen.line(&format!("hint: {hint}"), DIM)?;
    }
    screen.line(&total(result), if result.findings.is_empty() { GOOD } else { BAD })
}

/// Prints findings and their hints on standard error, as warnings.
pub fn findings_as_warnings(repo: &Repo, findings: &[Finding]) {
    for Finding { file, line, column, message, .. } in findings {
        messages::warning(&format!("{}:{line}:{column}: {message}", repo.relative_path(file)));
    }
    for hint in findings.iter().filter_map(|finding| finding.hint.as_ref()).unique() {
        messages::hint(hint);
    }
}

/// Such as `Checked 3 files: 1 problem, 2 warnings.`
fn total(result: &CheckResult) -> String {
    let mut parts = Vec::new();
    for (number, noun) in [(result.findings.len(), "problem"), (result.warnings.len(), "warning")] {
        if number > 0 {
            parts.push(count(number, noun));
        }
    }
    if parts.is_empty() {
        parts.push(if result.earlier_problems == 0 { "nothing is amiss" } else { "nothing new is amiss" }.to_owned());
    }
    let built = result.targets.map_or(String::new(), |targets| format!(" and built {}", count(targets, "target")));
    let mut total = format!("Checked {}{built}: {}.", count(result.files, "file"), parts.join(", "));
    if result.earlier_problems > 0 {
        let command = if result.targets.is_some() { "git unit check --rendered" } else { "git unit check" };
        total += &format!(" `{command}` lists {} from before.", count(result.earlier_problems, "problem"));
    }
    total
}

/// Says how to switch the finding's rule off for its file.
fn skip_hint(finding: &Finding) -> Option<String> {
    if NEVER_SUGGESTED.contains(&finding.rule) {
        return None;
    }
    let mut pattern = String::from("/");
    for character in finding.file.chars() {
        if "*?[]{}\\".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    // A string of JSON is one of YAML too.
    let (rule, pattern) = (finding.rule, json!(pattern));
    let advice = if settings::current().check.skips_any() {
        format!("add {pattern} to the list check.skip.{rule} in .unitconfig")
    } else {
        format!("put this in .unitconfig: check: {{skip: {{{rule}: [{pattern}]}}}}")
    };
    Some(format!("if the file is right as it is, {advice}"))
}

/// Prints the findings as JSON.
pub fn findings_json(screen: &mut Screen, result: &CheckResult) -> io::Result<()> {
    let mut object = json!({
        "version": JSON_VERSION,
        "files": result.files,
        "findings": result.findings,
        "warnings": result.warnings,
        "earlier_problems": result.earlier_problems,
    });
    if let Some(targets) = result.targets {
        object["targets"] = targets.into();
    }
    screen.json(&object)
}

/// Prints the findings as workflow commands, which GitHub shows beside the lines of a pull request.
pub fn findings_github(screen: &mut Screen, result: &CheckResult) -> io::Result<()> {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    for (level, findings) in [("error", &result.findings), ("warning", &result.warnings)] {
        for finding in findings {
            let Finding { file, line, column, rule, message, hint } = finding;
            let file = escape(file).replace(':', "%3A").replace(',', "%2C");
            let text = escape(&[message].into_iter().chain(hint).chain(&skip_hint(finding)).join("\nhint: "));
            let place = format!("file={file},line={line},col={column}");
            screen.line(&format!("::{level} {place},title=git unit check ({rule})::{text}"), PLAIN)?;
        }
    }
    Ok(())
}
