//! The functions and rules that a Unitfile attaches to every change.

use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::built_in::apply_built_in;
use super::describe::describe_call;
use super::exec;
use crate::base::{Finding, join, shown};
use crate::git::Repo;
use crate::unit::built_in::Caller;
use crate::unit::{CelRule, Effects, FlagIntent, MutationSource, Record, UNITFILE, Unit};

/// Runs the unit's triggers that change data, in order. It gives the unit after them, and what they changed.
pub fn apply_triggers(repo: &Repo, mut unit: Unit) -> Result<(Unit, Effects)> {
    let mut all_effects = Effects::default();
    for trigger in unit.unitfile.triggers.clone() {
        let (words, resources) = if !trigger.run.is_empty() {
            (&trigger.run, apply_built_in(repo, &unit, &trigger.run, Caller::Trigger))
        } else if !trigger.exec.is_empty() {
            require_allowed(repo, &unit, &trigger.exec)?;
            (&trigger.exec, exec::apply(repo, Some(&working_dir(repo, &unit)?), &unit, &trigger.exec))
        } else {
            continue;
        };
        let mut effects = Effects::default();
        let content = resources
            .and_then(|resources| {
                effects.warnings = resources.warnings(&format!("the trigger {}", words[0]), &unit.dir);
                resources.written_around(&unit.hand_edits(), &mut effects)
            })
            .with_context(|| format!("the trigger {} of {} fails", words[0], shown(&unit.dir)))?;
        if content.blobs() != unit.content.blobs() {
            let detail = Some(describe_call(words, &effects, &unit));
            let record = Record { detail, ..Record::new(MutationSource::Trigger, &unit.records) };
            unit = unit.with_mutation(content, record, FlagIntent::Computed)?;
        }
        for made in &mut effects.made {
            made.protected = true;
        }
        all_effects.absorb(effects, "");
    }
    Ok((unit, all_effects))
}

/// What the unit's rules and validating programs find wrong with it.
pub fn violations(repo: &Repo, unit: &Unit) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for trigger in &unit.unitfile.triggers {
        let mut found = Vec::new();
        if let Some(rule) = &trigger.rule {
            found = rule_violations(unit, rule)?;
        } else if !trigger.validate.is_empty() {
            require_allowed(repo, unit, &trigger.validate)?;
            let failure = exec::validate(repo, &working_dir(repo, unit)?, &unit.content, &trigger.validate)?;
            found.extend(failure.map(|message| finding(unit, UNITFILE, 1, message)));
        }
        if let Some(prefix) = &trigger.message {
            for finding in &mut found {
                finding.message = format!("{prefix}: {}", finding.message);
            }
        }
        findings.append(&mut found);
    }
    Ok(findings)
}

/// A finding for each resource of which the CEL expression is not true.
fn rule_violations(unit: &Unit, expression: &str) -> Result<Vec<Finding>> {
    let rule = CelRule::compile(expression)?;
    let mut findings = Vec::new();
    for (file, resource) in unit.content.resources().filter(|(_, resource)| resource.value.as_map().is_some()) {
        let message = match rule.holds(&resource.resource_ref, &resource.value) {
            Ok(true) => continue,
            Ok(false) => format!("{} breaks the rule `{expression}`", resource.resource_ref),
            Err(error) => format!("the rule `{expression}` fails on {}: {error}", resource.resource_ref),
        };
        let line = file.parsed().zip(file.node(resource)).map_or(1, |(parsed, node)| parsed.line_of(node.span.start));
        findings.push(finding(unit, &file.path, line, message));
    }
    Ok(findings)
}

fn finding(unit: &Unit, file: &str, line: usize, message: String) -> Finding {
    Finding { file: join(&unit.dir, file), line, column: 1, rule: "trigger", message, hint: None }
}

/// A Unitfile is not trusted, so its program runs only if the user's Git config lists that exact command line.
fn require_allowed(repo: &Repo, unit: &Unit, words: &[String]) -> Result<()> {
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let quote_if_needed =
        |word: &String| if word.is_empty() || word.contains([' ', '\'']) { quote(word) } else { word.clone() };
    let line = words.iter().map(quote_if_needed).join(" ");
    repo.require_allowed(&join(&unit.dir, UNITFILE), &line)
}

/// Where a unit's programs run: in its directory, or at the root while a clone has not made that yet.
fn working_dir(repo: &Repo, unit: &Unit) -> Result<PathBuf> {
    let root = repo.work_tree()?;
    let dir = root.join(&unit.dir);
    Ok(if dir.is_dir() { dir } else { root.to_owned() })
}
