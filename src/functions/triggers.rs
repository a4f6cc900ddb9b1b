//! The functions and rules that a Unitfile attaches to every change.

use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::describe::describe_call;
use super::{Caller, built_in, exec};
use crate::base::{Finding, join, problem, shown};
use crate::git::Repo;
use crate::unit::{CelRule, Effects, FlagIntent, MutationSource, Record, UNITFILE, Unit};

const ALLOWED: &str = "unit.allowExec";

/// Where a program that the Unitfile names runs, if the user has allowed those very words.
fn permit(repo: &Repo, unit: &Unit, words: &[String]) -> Result<PathBuf> {
    let quote = |word: &str| format!("'{}'", word.replace('\'', r"'\''"));
    let line = words
        .iter()
        .map(|word| if word.is_empty() || word.contains([' ', '\'']) { quote(word) } else { word.clone() })
        .join(" ");
    if !repo.config_matching(&format!("^{}$", ALLOWED.to_lowercase())).iter().any(|(_, allowed)| *allowed == line) {
        let cause = format!("{} names the program `{line}`, which you have not allowed", join(&unit.dir, UNITFILE));
        return Err(problem(cause, format!("if you trust it, run: git config --add {ALLOWED} {}", quote(&line))));
    }
    let root = repo.work_tree()?;
    Ok(Some(root.join(&unit.dir)).filter(|dir| dir.is_dir()).unwrap_or_else(|| root.to_owned()))
}

/// What the unit's validating triggers have against it.
pub fn violations(repo: &Repo, unit: &Unit) -> Result<Vec<Finding>> {
    let mut found = Vec::new();
    for trigger in &unit.unitfile.triggers {
        let mut report = |file: &str, line: usize, cause: String| {
            let message = trigger.message.as_ref().map_or(cause.clone(), |message| format!("{message}: {cause}"));
            found.push(Finding { file: join(&unit.dir, file), line, column: 1, rule: "trigger", message, hint: None });
        };
        if let Some(text) = &trigger.rule {
            let rule = CelRule::compile(text)?;
            for (file, resource) in unit.content.resources().filter(|(_, it)| it.value.as_map().is_some()) {
                let line =
                    file.parsed().zip(file.node(resource)).map_or(1, |(source, node)| source.line_of(node.span.start));
                match rule.holds(&resource.resource_ref, &resource.value) {
                    Ok(true) => {}
                    Ok(false) => {
                        report(&file.path, line, format!("{} breaks the rule `{text}`", resource.resource_ref))
                    }
                    Err(error) => report(
                        &file.path,
                        line,
                        format!("the rule `{text}` fails on {}: {error}", resource.resource_ref),
                    ),
                }
            }
        } else if !trigger.validate.is_empty() {
            let refusal =
                exec::validate(repo, &permit(repo, unit, &trigger.validate)?, &unit.content, &trigger.validate)?;
            refusal.into_iter().for_each(|exec::ProgramFailure(cause)| report(UNITFILE, 1, cause));
        }
    }
    Ok(found)
}

/// The unit after its triggers that change data have run, and what they changed.
pub fn apply_triggers(repo: &Repo, mut unit: Unit) -> Result<(Unit, Effects)> {
    let mut effects = Effects::default();
    for trigger in unit.unitfile.triggers.clone().iter().filter(|it| !it.run.is_empty() || !it.exec.is_empty()) {
        let (words, mut own) = (if trigger.run.is_empty() { &trigger.exec } else { &trigger.run }, Effects::default());
        let data = match trigger.run.is_empty() {
            true => exec::apply(repo, Some(&permit(repo, &unit, words)?), &unit, words),
            false => built_in::apply(repo, &unit, words, Caller::Trigger),
        };
        let content = data.and_then(|data| data.written_around(&unit.hand_edits(), &mut own));
        let content = content.with_context(|| format!("the trigger {} of {} fails", words[0], shown(&unit.dir)))?;
        if content.blobs() != unit.content.blobs() {
            let record = Record {
                detail: Some(describe_call(words, &own, &content)),
                ..Record::new(MutationSource::Trigger, &unit.records)
            };
            unit = unit.mutated(content, record, FlagIntent::Own)?;
        }
        own.made.iter_mut().for_each(|made| made.protected = true);
        effects.absorb(own, "");
    }
    Ok((unit, effects))
}
