//! The findings of `git unit check` and `git unit doctor`.

use std::io;

use itertools::Itertools;
use serde_json::json;

use super::screen::{BAD, BOLD, DIM, GOOD, PLAIN, ScreenCell};
use super::{Detail, JSON_VERSION, Screen, count};
use crate::base::Finding;
use crate::check::CheckResult;
use crate::git::Repo;
use crate::install::SetupCheck;

/// In brief, a check that finds nothing prints nothing.
pub fn checked(screen: &mut Screen, repo: &Repo, checked: &CheckResult, detail: Detail) -> io::Result<()> {
    for Finding { file, line, column, message, .. } in &checked.findings {
        let place = format!("{}:{line}:{column}: ", repo.typed(file));
        screen.row(&[ScreenCell(&place, BOLD, None), ScreenCell(&message.lines().join(" "), PLAIN, None)])?;
    }
    let mut hints = checked.findings.iter().filter_map(|finding| finding.hint.as_ref()).unique();
    hints.try_for_each(|hint| screen.line(&format!("hint: {hint}"), DIM))?;
    match checked.findings.len() {
        0 if detail == Detail::Brief => Ok(()),
        0 => screen.line(&format!("Checked {}: nothing is amiss.", count(checked.files, "file")), GOOD),
        found => screen.line(&format!("Checked {}: {}.", count(checked.files, "file"), count(found, "problem")), BAD),
    }
}

/// In brief, a check that finds nothing prints nothing.
pub fn checked_json(screen: &mut Screen, checked: &CheckResult) -> io::Result<()> {
    screen.json(&json!({"version": JSON_VERSION, "files": checked.files, "findings": checked.findings}))
}

/// Workflow commands, which GitHub shows beside the lines of a pull request.
/// In brief, a check that finds nothing prints nothing.
pub fn checked_github(screen: &mut Screen, checked: &CheckResult) -> io::Result<()> {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    for Finding { file, line, column, rule, message, hint } in &checked.findings {
        let file = data(file).replace(':', "%3A").replace(',', "%2C");
        let text = data(&[message].into_iter().chain(hint).join("\nhint: "));
        screen.line(
            &format!("::error file={file},line={line},col={column},title=git unit check ({rule})::{text}"),
            PLAIN,
        )?;
    }
    Ok(())
}

pub fn checkups(screen: &mut Screen, checkups: &[SetupCheck]) -> io::Result<()> {
    for SetupCheck { what, is_ready } in checkups {
        let (word, style) = if *is_ready { ("ok", GOOD) } else { ("missing", BAD) };
        screen.row(&[ScreenCell(word, style, Some(9)), ScreenCell(what, PLAIN, None)])?;
    }
    if checkups.iter().all(|it| it.is_ready) {
        return Ok(());
    }
    screen.line("hint: both programs must be on PATH, and `git unit install` sets up the rest", DIM)
}
