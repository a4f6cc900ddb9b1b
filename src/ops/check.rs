//! `git unit check`: what must not be committed.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use regex::Regex;

use super::check_pins;
use super::functions::{placeholders, violations};
use crate::format::Formats;
use crate::git::{Oid, Repo, View, join, parents};
use crate::problem::Problem;
use crate::resource::{Content, File, Snapshot};
use crate::unit::{Filter, MUTATIONS, UNITFILE, Unit, Unitfile, is_own_file, owner_of};

pub enum Scope {
    /// Every file of the work tree.
    All,
    Staged,
    /// What has changed since the merge base with this revision.
    Since(String),
}

#[derive(serde::Serialize)]
pub struct Finding {
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub rule: &'static str,
    pub message: String,
    pub hint: Option<String>,
}

pub struct Checked {
    pub files: usize,
    pub findings: Vec<Finding>,
}

/// The two states between which changes are looked at.
pub struct Range {
    pub before: Option<Oid>,
    /// Whose pins hold. After a rebase, they may be newer than `before`.
    pub pinned_in: Option<Oid>,
    pub after: View,
    pub changed: Vec<String>,
}

/// With `unfilled`, placeholders are faults too: those that its pattern matches, or without one the usual ones.
pub fn check(repo: &Repo, scope: &Scope, upstream: Option<&str>, unfilled: Option<Option<&Regex>>) -> Result<Checked> {
    let upstream = upstream.map(|rev| repo.commit(rev)).transpose()?;
    let range = Range::of(repo, scope, upstream.is_some())?;
    let formats = Formats::of_repo(repo);
    formats.check()?;
    let is_checked = |path: &str| formats.of(path).is_some() || is_own_file(path);
    let paths = match scope {
        Scope::All => vec![""],
        _ => range.changed.iter().map(String::as_str).filter(|path| is_checked(path)).collect(),
    };
    let (own, content) =
        repo.files(&range.after, &paths, is_checked)?.into_iter().partition(|(path, _)| is_own_file(path));
    let content = Snapshot::read(content, formats, "");
    let mut findings = content.files.values().flat_map(|file| faults(file)).collect_vec();
    let units: BTreeSet<&str> = own.keys().chain(&range.changed).filter_map(|path| owner_of(path)).collect();
    for dir in units {
        findings.extend(unit_fault(repo, &range.after, dir)?);
    }
    findings.extend(check_pins::overwritten(repo, &range, &content, upstream)?);
    let touched = content.files.keys().map(|path| &**path).chain(range.changed.iter().map(String::as_str));
    findings.extend(super::check_packages::faults(repo, &range.after, touched.clone())?);
    let holders = touched.flat_map(parents);
    let names = holders.unique().map(|dir| join(dir, UNITFILE)).collect_vec();
    for (name, blob) in repo.files(&range.after, &names.iter().map(String::as_str).collect_vec(), |_| true)? {
        let is_active = |it: &Unitfile| {
            it.triggers.iter().any(|it| it.rule.is_some() || !it.validate.is_empty())
                || unfilled.is_some() && !it.links.is_empty()
        };
        let dir = owner_of(&name).filter(|_| Unitfile::read(&name, &blob.bytes).is_ok_and(|it| is_active(&it)));
        // A unit that cannot be read has been reported above, or is not part of this change.
        let Some(unit) = dir.and_then(|dir| Unit::load(repo, &range.after, dir).ok()) else { continue };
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
    Ok(Checked { files: content.files.len() + own.len(), findings })
}

impl Range {
    fn of(repo: &Repo, scope: &Scope, has_upstream: bool) -> Result<Range> {
        let rev = match scope {
            Scope::Staged => {
                let (before, changed) = rayon::join(|| repo.head(), || repo.staged_changes());
                let before = before?;
                return Ok(Range { before, pinned_in: before, after: View::Index, changed: changed? });
            }
            Scope::Since(rev) => Some(repo.commit(rev)?),
            // After a merge is committed, it is that merge which is to be checked.
            Scope::All if has_upstream => repo.try_commit("HEAD^")?,
            Scope::All => None,
        };
        let after = repo.current_view()?;
        let bases = rev.zip(after.commit()).map(|(rev, head)| repo.merge_bases(rev, &[head])).transpose()?;
        // A shallow clone may lack the merge base.
        let before = bases.and_then(|bases| bases.first().copied()).or(rev).or(after.commit());
        let committed = repo.changes(before, after.commit(), "")?.into_iter().map(|change| change.path);
        let changed = committed.chain(after.dirty().iter().cloned()).sorted().dedup().collect();
        Ok(Range { before, pinned_in: rev.or(before), after, changed })
    }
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

fn faults(file: &File) -> Vec<Finding> {
    let finding =
        |line, column, rule, message| Finding { file: file.path.to_string(), line, column, rule, message, hint: None };
    match &file.content {
        _ if let Some(marker) = conflict_marker(&file.path, &file.blob.bytes) => vec![marker],
        Content::Unreadable(why) if !why.template => vec![finding(why.line, why.column, "syntax", why.message.clone())],
        Content::Data(source) => {
            let keys =
                source.duplicates.iter().map(|it| (it.offset, "duplicate-key", format!("duplicate key `{}`", it.key)));
            let repeated = file.resources.iter().filter(|it| it.label.name.is_some() && it.label.ordinal > 0);
            let resources = repeated.filter_map(|it| {
                let offset = file.node(it)?.entries().first()?.head.start;
                Some((offset, "duplicate-resource", format!("duplicate resource {}", it.label)))
            });
            keys.chain(resources)
                .map(|(offset, rule, message)| finding(source.line_of(offset), source.column_of(offset), rule, message))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn unit_fault(repo: &Repo, view: &View, dir: &str) -> Result<Option<Finding>> {
    let (unitfile, folder) = (join(dir, UNITFILE), join(dir, MUTATIONS));
    let own = repo.files(view, &[&unitfile, &folder], |_| true)?;
    let finding = |file: &str, rule, error: anyhow::Error| {
        let hint = error.downcast_ref::<Problem>().map(|problem| problem.hint.clone());
        let text = error.to_string();
        let placed = text.strip_prefix(file).and_then(|rest| rest.splitn(4, ':').skip(1).collect_tuple());
        let placed = placed.and_then(|(line, column, message): (&str, &str, &str)| {
            Some((line.parse().ok()?, column.parse().ok()?, message.trim()))
        });
        let (line, column, message) = placed.unwrap_or((1, 1, &text));
        Finding { file: file.to_owned(), line, column, rule, message: message.to_owned(), hint }
    };
    if let Some(blob) = own.get(&unitfile) {
        let read = Unitfile::read(&unitfile, &blob.bytes)
            .and_then(|it| it.filter.map(|text| Filter::compile(&text)).transpose());
        if let Err(error) = read {
            return Ok(conflict_marker(&unitfile, &blob.bytes).or(Some(finding(&unitfile, "unitfile", error))));
        }
    }
    Ok(Unit::from_files(repo, view, dir, own).err().map(|error| finding(&folder, "damage", error)))
}
