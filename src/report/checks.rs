//! The findings of `git unit check` and `git unit doctor`.

use std::io;

use itertools::Itertools;
use serde_json::json;

use super::json::JSON_VERSION;
use super::options::Detail;
use super::screen::{BAD, BOLD, Cell, DIM, GOOD, PLAIN, Screen};
use super::words::count;
use crate::base::Finding;
use crate::check::CheckResult;
use crate::git::Repo;
use crate::install::SetupCheck;

/// Prints each finding, their hints and a total. With [`Detail::Brief`], a check that finds nothing prints nothing.
pub fn findings(screen: &mut Screen, repo: &Repo, result: &CheckResult, detail: Detail) -> io::Result<()> {
    for Finding { file, line, column, message, .. } in &result.findings {
        let place = format!("{}:{line}:{column}: ", repo.relative_path(file));
        screen.row(&[Cell::new(&place, BOLD), Cell::plain(&message.lines().join(" "))])?;
    }
    for hint in result.findings.iter().filter_map(|finding| finding.hint.as_ref()).unique() {
        screen.line(&format!("hint: {hint}"), DIM)?;
    }
    let files = count(result.files, "file");
    match result.findings.len() {
        0 if detail == Detail::Brief => Ok(()),
        0 => screen.line(&format!("Checked {files}: nothing is amiss."), GOOD),
        problems => screen.line(&format!("Checked {files}: {}.", count(problems, "problem")), BAD),
    }
}

/// Prints the findings as JSON.
pub fn findings_json(screen: &mut Screen, result: &CheckResult) -> io::Result<()> {
    screen.json(&json!({"version": JSON_VERSION, "files": result.files, "findings": result.findings}))
}

/// Prints the findings as workflow commands, which GitHub shows beside the lines of a pull request.
pub fn findings_github(screen: &mut Screen, result: &CheckResult) -> io::Result<()> {
    let escape = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    for Finding { file, line, column, rule, message, hint } in &result.findings {
        let file = escape(file).replace(':', "%3A").replace(',', "%2C");
        let text = escape(&[message].into_iter().chain(hint).join("\nhint: "));
        let command = format!("::error file={file},line={line},col={column},title=git unit check ({rule})::{text}");
        screen.line(&command, PLAIN)?;
    }
    Ok(())
}

/// Prints which parts of the set-up this clone has, and which it lacks.
pub fn setup_checks(screen: &mut Screen, checks: &[SetupCheck]) -> io::Result<()> {
    for SetupCheck { what, is_ready } in checks {
        let state = if *is_ready { Cell::new("ok", GOOD) } else { Cell::new("missing", BAD) };
        screen.row(&[state.width(9), Cell::plain(what)])?;
    }
    if checks.iter().all(|check| check.is_ready) {
        return Ok(());
    }
    screen.line("hint: both programs must be on PATH, and `git unit install` sets up the rest", DIM)
}
