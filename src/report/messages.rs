//! Errors and warnings, on standard error.

use std::io::Write;

use crate::base::Problem;
use crate::blame::BlameWarning;
use crate::format::UnreadableKind;
use crate::git::Repo;
use crate::resource::printable;

/// Prints `label: text`, with any further lines indented.
pub fn print(label: &str, text: &str) {
    let lines: Vec<_> = text.lines().map(printable).collect();
    // If even this cannot be written, there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{label}: {}", lines.join("\n  "));
}

/// Prints an error with its causes, and then their hints.
pub fn error(error: &anyhow::Error) {
    print("error", &format!("{error:#}"));
    for problem in error.chain().filter_map(|cause| cause.downcast_ref::<Problem>()) {
        hint(&problem.hint);
    }
}

/// Prints a warning.
pub fn warning(text: &str) {
    print("warning", text);
}

/// Prints a next step for the user, unless it is empty.
pub fn hint(text: &str) {
    if !text.is_empty() {
        print("hint", text);
    }
}

/// Prints the error of one unit in a command on many.
pub fn unit_error(unit: &str, problem: &Problem) {
    print("error", &format!("{unit}: {problem}"));
    hint(&problem.hint);
}

/// Prints the warnings of a blame. All templates share one note, since a chart has many and they are no fault.
pub fn blame_warnings(repo: &Repo, warnings: &[BlameWarning]) {
    let mut templates = Vec::new();
    for blame_warning in warnings {
        match blame_warning {
            BlameWarning::Unparsed { file, why } if why.kind == UnreadableKind::Template => templates.push(file),
            BlameWarning::Unparsed { file, why } if why.kind == UnreadableKind::OtherDialect => {
                print("note", &format!("{}:{why}; this file is left out, and merges by line", repo.relative_path(file)))
            }
            BlameWarning::Unparsed { file, why } => {
                warning(&format!("{}:{why}; this file is left out until that is mended", repo.relative_path(file)))
            }
            BlameWarning::DuplicateKey { file, line, key } => {
                warning(&format!("{}:{line}: duplicate key `{key}`; the last one counts", repo.relative_path(file)))
            }
            BlameWarning::KeyAboveMergeKey { file, line, key } => warning(&format!(
                "{}:{line}: Helm takes `{key}` from the `<<` below it, and not from this line; put the `<<` first",
                repo.relative_path(file)
            )),
            BlameWarning::EmptyLayer { name } => warning(&format!("{name} is empty")),
            BlameWarning::MissingSubchart { name } => warning(&format!(
                "the subchart {name} is not in charts/, so its defaults are left out; `helm dependency build` fetches it"
            )),
            BlameWarning::UnreadSubchart { name, why } => warning(&format!("the subchart {name} is left out: {why}")),
            BlameWarning::Unfollowed { upstream, why } => {
                warning(&format!("cannot follow the upstream {upstream}: {why}"))
            }
            BlameWarning::IgnoredInput { file } => warning(&format!(
                "Git ignores {}, so every revision is rendered with today's, and its changes have no commit",
                repo.relative_path(file)
            )),
            BlameWarning::Unrendered { count: 1, newest, why } => warning(&format!(
                "1 revision does not render, so its changes are blamed on the next that does\n{}: {why}",
                newest.short()
            )),
            BlameWarning::Unrendered { count, newest, why } => warning(&format!(
                "{count} revisions do not render, so their changes are blamed on the next that does\n\
                 the newest is {}: {why}",
                newest.short()
            )),
        }
    }
    if let Some(first) = templates.first() {
        let others = if templates.len() > 1 { format!(" and {} more", templates.len() - 1) } else { String::new() };
        print(
            "note",
            &format!("templates have no fields, so these are left out: {}{others}", repo.relative_path(first)),
        );
    }
}
