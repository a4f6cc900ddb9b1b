//! `git unit check`: what must not be committed.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::range::{CheckScope, CheckedRange};
use super::{packages, pins};
use crate::base::{Finding, Problem, RepoPath, join, parents};
use crate::format::FormatRegistry;
use crate::functions::{placeholders, violations};
use crate::git::{Repo, RepoView};
use crate::resource::{FileContent, ParsedFile, Snapshot};
use crate::unit::{FieldFilter, MUTATIONS, UNITFILE, Unit, Unitfile, is_own_file, owner_of};

pub struct CheckResult {
    pub files: usize,
    pub findings: Vec<Finding>,
}

/// With `unfilled`, placeholders are faults too: those that its pattern matches, or without one the usual ones.
pub fn check(
    repo: &Repo,
    scope: &CheckScope,
    upstream: Option<&str>,
    unfilled: Option<Option<&Regex>>,
) -> Result<CheckResult> {
    let upstream = upstream.map(|rev| repo.commit(rev)).transpose()?;
    let range = CheckedRange::of(repo, scope, upstream)?;
    let formats = FormatRegistry::of_repo(repo);
    formats.check()?;
    let is_checked = |path: &str| formats.of(path).is_some() || is_own_file(path);
    let paths = match scope {
        CheckScope::All => vec![""],
        _ => range.changed.iter().map(String::as_str).filter(|path| is_checked(path)).collect(),
    };
    let (own, content) =
        repo.files(&range.after, &paths, is_checked)?.into_iter().partition(|(path, _)| is_own_file(path));
    let content = Snapshot::parse(content, formats);
    let mut findings = content.files.values().flat_map(|file| faults(file)).collect_vec();
    let units: BTreeSet<&str> = own.keys().chain(&range.changed).filter_map(|path| owner_of(path)).collect();
    for dir in units {
        findings.extend(unit_fault(repo, &range.after, &RepoPath::new(dir))?);
    }
    findings.extend(pins::overwritten(repo, &range, &content, upstream)?);
    let touched = content.files.keys().map(|path| &**path).chain(range.changed.iter().map(String::as_str));
    findings.extend(packages::faults(repo, &range.after, touched.clone())?);
    let holders = touched.flat_map(parents);
    let names = holders.unique().map(|dir| join(dir, UNITFILE)).collect_vec();
    for (name, blob) in repo.files(&range.after, &names.iter().map(String::as_str).collect_vec(), |_| true)? {
        let is_active = |it: &Unitfile| {
            it.triggers.iter().any(|it| it.rule.is_some() || !it.validate.is_empty())
                || unfilled.is_some() && !it.links.is_empty()
        };
        let dir = owner_of(&name).filter(|_| Unitfile::read(&name, &blob.bytes).is_ok_and(|it| is_active(&it)));
        // A unit that cannot be read has been reported above, or is not part of this change.
        let Some(unit) = dir.and_then(|dir| Unit::load(repo, &range.after, &RepoPath::new(dir)).ok()) else { continue };
        findings.extend(violations(repo, &unit)?);
        let tokens = unit
            .unitfile
            .links
            .iter()
            .flat_map(|link| &link.substitutions)
            .filter_map(|it| it.token.as_deref())
            .collect_vec();
        findings
            .extend(unfilled.into_iter().flat_map(|pattern| placeholders(&unit.content, &unit.dir, &tokens, pattern)));
    }
    findings.extend(unfilled.into_iter().flat_map(|pattern| placeholders(&content, "", &[], pattern)));

    findings.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    findings.dedup_by(|a, b| a.rule == "placeholder" && (&a.file, a.line, a.rule) == (&b.file, b.line, b.rule));
    Ok(CheckResult { files: content.files.len() + own.len(), findings })
}

fn conflict_marker(path: &str, bytes: &[u8]) -> Option<Finding> {
    let is_marker = |line: &[u8]| {
        let signs = line.split(u8::is_ascii_whitespace).next().unwrap_or(&[]);
        signs.len() >= 7 && b"<>=|".contains(&signs[0]) && signs.iter().all_equal()
    };
    let line = bytes.split(|&byte| byte == b'\n').position(is_marker)? + 1;
    let (message, hint) = ("leftover conflict marker".into(), Some("keep one side, and remove the markers".into()));
    Some(Finding { file: path.to_owned(), line, column: 1, rule: "conflict-marker", message, hint })
}

fn faults(file: &ParsedFile) -> Vec<Finding> {
    let finding =
        |line, column, rule, message| Finding { file: file.path.to_string(), line, column, rule, message, hint: None };
    match &file.content {
        _ if let Some(marker) = conflict_marker(&file.path, &file.blob.bytes) => vec![marker],
        FileContent::Unreadable(why) if why.is_fault() => {
            vec![finding(why.line, why.column, "syntax", why.message.clone())]
        }
        FileContent::Data(source) => {
            let keys =
                source.duplicates.iter().map(|it| (it.offset, "duplicate-key", format!("duplicate key `{}`", it.key)));
            let repeated =
                file.resources.iter().filter(|it| it.resource_ref.name.is_some() && it.resource_ref.ordinal > 0);
            let resources = repeated.filter_map(|it| {
                let offset = file.node(it)?.entries().first()?.head.start;
                Some((offset, "duplicate-resource", format!("duplicate resource {}", it.resource_ref)))
            });
            keys.chain(resources)
                .map(|(offset, rule, message)| finding(source.line_of(offset), source.column_of(offset), rule, message))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn unit_fault(repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Option<Finding>> {
    let (unitfile, folder) = (join(dir, UNITFILE), join(dir, MUTATIONS));
    let own = repo.files(view, &[&unitfile, &folder], |_| true)?;
    let finding = |file: &str, rule, error: anyhow::Error| {
        let problem = error.downcast_ref::<Problem>();
        let (line, column, message) = match problem.and_then(|problem| problem.file_error.as_deref()) {
            Some(fault) if fault.file == file => (fault.line, fault.column, fault.message.clone()),
            _ => (1, 1, error.to_string()),
        };
        Finding {
            file: file.to_owned(),
            line,
            column,
            rule,
            message,
            hint: problem.map(|problem| problem.hint.clone()),
        }
    };
    if let Some(blob) = own.get(&unitfile) {
        let read = Unitfile::read(&unitfile, &blob.bytes)
            .and_then(|it| it.filter.map(|text| FieldFilter::compile(&text)).transpose());
        if let Err(error) = read {
            return Ok(conflict_marker(&unitfile, &blob.bytes).or(Some(finding(&unitfile, "unitfile", error))));
        }
    }
    Ok(Unit::from_files(repo, view, dir, own).err().map(|error| finding(&folder, "damage", error)))
}
