//! Errors and warnings, on standard error.

use std::io::Write;

use crate::base::Problem;
use crate::blame::BlameWarning;
use crate::git::Repo;
use crate::resource::printable;

pub fn say(kind: &str, text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    // If even this cannot be written, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{kind}: {}", lines.join("\n  "));
}

pub fn error(error: &anyhow::Error) {
    say("error", &format!("{error:#}"));
    error.chain().filter_map(|cause| cause.downcast_ref::<Problem>()).for_each(|problem| hint(&problem.hint));
}

pub fn warning(text: &str) {
    say("warning", text);
}

pub fn hint(text: &str) {
    if !text.is_empty() {
        say("hint", text);
    }
}

/// The error of one unit among many.
pub fn failure(unit: &str, problem: &Problem) {
    say("error", &format!("{unit}: {problem}"));
    hint(&problem.hint);
}

pub fn blame_warnings(repo: &Repo, warnings: &[BlameWarning]) {
    let mut templates = Vec::new();
    for item in warnings {
        match item {
            BlameWarning::Unparsed { file, why } if why.template => templates.push(file),
            BlameWarning::Unparsed { file, why } => {
                warning(&format!("{}:{why}; this file is left out until that is mended", repo.typed(file)))
            }
            BlameWarning::DuplicateKey { file, line, key } => {
                warning(&format!("{}:{line}: duplicate key `{key}`; the last one counts", repo.typed(file)))
            }
            BlameWarning::Unfollowed { upstream, why } => {
                warning(&format!("cannot follow the upstream {upstream}: {why}"))
            }
        }
    }
    if let Some(first) = templates.first() {
        let others = if templates.len() > 1 { format!(" and {} more", templates.len() - 1) } else { String::new() };
        say("note", &format!("templates have no fields, so these are left out: {}{others}", repo.typed(first)));
    }
}
