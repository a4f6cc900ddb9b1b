//! The functions and rules that a Unitfile attaches to every change.

use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::built_in::apply_built_in;
use super::describe::describe_call;
use super::exec::{self, Answer, Call};
use crate::base::{Finding, join, problem, shown};
use crate::git::Repo;
use crate::tree::Value;
use crate::unit::built_in::Caller;
use crate::unit::{CelRule, Effects, FlagIntent, MutationSource, Record, Trigger, UNITFILE, Unit};

/// Runs the unit's triggers that change data, in order. It gives the unit after them, and what they changed.
pub fn apply_triggers(repo: &Repo, mut unit: Unit) -> Result<(Unit, Effects)> {
    let mut all_effects = Effects::default();
    for trigger in unit.unitfile.triggers.clone() {
        let (words, applied) = if !trigger.run.is_empty() {
            let resources = apply_built_in(repo, &unit, &trigger.run, Caller::Trigger);
            (trigger.run.clone(), resources.map(|resources| (resources, Vec::new())))
        } else if !trigger.exec.is_empty() {
            let words = exec::with_config_flag(&trigger.exec, trigger.fn_config.as_deref());
            require_allowed(repo, &unit, &words)?;
            let dir = working_dir(repo, &unit)?;
            let call = Call { words: &trigger.exec, config: config_of(&unit, &trigger)?, dir: Some(&dir) };
            (words, exec::apply(repo, &call, &unit))
        } else {
            continue;
        };
        let mut effects = Effects::default();
        let content = applied
            .and_then(|(resources, warnings)| {
                effects.warnings = resources.warnings(&format!("the trigger {}", words[0]), &unit.dir);
                let unitfile = join(&unit.dir, UNITFILE);
                effects.warnings.extend(warnings.iter().map(|warning| format!("{unitfile}: {warning}")));
                resources.written_around(&unit.hand_edits(), &mut effects)
            })
            .with_context(|| format!("the trigger {} of {} fails", words[0], shown(&unit.dir)))?;
        if content.blobs() != unit.content.blobs() {
            let detail = Some(describe_call(&words, &effects, &unit));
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

/// What a unit's rules and validating programs say of it.
#[derive(Default)]
pub struct Validation {
    /// What they object to. Any of these stops a change.
    pub problems: Vec<Finding>,
    /// What a program said although it passed.
    pub warnings: Vec<Finding>,
}

/// Applies the unit's rules, and runs its validating programs.
pub fn validate(repo: &Repo, unit: &Unit) -> Result<Validation> {
    let mut validation = Validation::default();
    for trigger in &unit.unitfile.triggers {
        let mut found = Vec::new();
        if let Some(rule) = &trigger.rule {
            found = rule_violations(unit, rule)?;
        } else if !trigger.validate.is_empty() {
            require_allowed(repo, unit, &exec::with_config_flag(&trigger.validate, trigger.fn_config.as_deref()))?;
            let dir = working_dir(repo, unit)?;
            let call = Call { words: &trigger.validate, config: config_of(unit, trigger)?, dir: Some(&dir) };
            let at_unitfile = |message| finding(unit, UNITFILE, 1, message);
            match exec::validate(repo, &call, &unit.content)? {
                Answer::Success { warnings, .. } => validation.warnings.extend(warnings.into_iter().map(at_unitfile)),
                Answer::Failure(message) => found.push(at_unitfile(message)),
            }
        }
        if let Some(prefix) = &trigger.message {
            for finding in &mut found {
                finding.message = format!("{prefix}: {}", finding.message);
            }
        }
        validation.problems.append(&mut found);
    }
    Ok(validation)
}

/// The object in the trigger's `fn_config`. It comes from the content, so an upgrade that changes it uses the new one.
fn config_of(unit: &Unit, trigger: &Trigger) -> Result<Option<Value>> {
    let Some(name) = &trigger.fn_config else { return Ok(None) };
    let Some(file) = unit.content.files.get(name.trim_start_matches("./")) else {
        let cause = format!("{}: the fn_config `{name}` is no file of the unit", join(&unit.dir, UNITFILE));
        return Err(problem(cause, "give its path from the unit's directory, and commit it"));
    };
    exec::read_config(&join(&unit.dir, &file.path), &file.blob.bytes).map(Some)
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
        let line = file.parsed().zip(file.node(resource)).map_or(1, |(parsed, node)| parsed.line_of(node.span.start()));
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
