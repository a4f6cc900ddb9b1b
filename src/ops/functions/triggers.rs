//! The functions and rules that a Unitfile attaches to every change.

use std::path::PathBuf;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::{built_in, exec, run};
use crate::git::{Repo, below, join, parents, shown};
use crate::ops::transaction::{Plan, edits};
use crate::ops::{Effects, Finding, Transaction};
use crate::problem::{problem, refusal};
use crate::unit::{Intent, Record, Rule, Source, UNITFILE, Unit, Unitfile};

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
            let rule = Rule::compile(text)?;
            for (file, resource) in unit.content.resources().filter(|(_, it)| it.value.as_map().is_some()) {
                let line =
                    file.source().zip(file.node(resource)).map_or(1, |(source, node)| source.line_of(node.span.start));
                match rule.holds(&resource.label, &resource.value) {
                    Ok(true) => {}
                    Ok(false) => report(&file.path, line, format!("{} breaks the rule `{text}`", resource.label)),
                    Err(error) => {
                        report(&file.path, line, format!("the rule `{text}` fails on {}: {error}", resource.label))
                    }
                }
            }
        } else if !trigger.validate.is_empty() {
            let refusal =
                exec::validate(repo, &permit(repo, unit, &trigger.validate)?, &unit.content, &trigger.validate)?;
            refusal.into_iter().for_each(|exec::Refusal(cause)| report(UNITFILE, 1, cause));
        }
    }
    Ok(found)
}

/// Adds to the plan what the triggers of its units change, and stops it if one of them objects.
pub fn run_triggers(transaction: &Transaction, plan: &mut Plan) -> Result<()> {
    let (repo, view, changes) = (transaction.repo, transaction.committed(), edits(&plan.before, &plan.after));
    let touched = changes.keys().flat_map(|path| parents(path)).filter(|dir| below(&plan.dir, dir).is_some());
    for dir in touched.chain([&*plan.dir.clone()]).sorted().dedup().collect_vec().into_iter().rev() {
        let name = join(dir, UNITFILE);
        if plan
            .after
            .get(&name)
            .map(|blob| Unitfile::read(&name, &blob.bytes))
            .transpose()?
            .is_none_or(|it| it.triggers.is_empty())
        {
            continue;
        }
        for (path, blob) in repo.files(&view, &[dir], |path| !plan.before.contains_key(path))? {
            plan.before.insert(path.clone(), blob.clone());
            plan.after.insert(path, blob);
        }
        let mut unit = Unit::from_files(repo, &view, dir, plan.after.clone())?;
        let mut effects = Effects::default();
        for trigger in unit.unitfile.triggers.clone().iter().filter(|it| !it.run.is_empty() || !it.exec.is_empty()) {
            let (words, mut own) =
                (if trigger.run.is_empty() { &trigger.exec } else { &trigger.run }, Effects::default());
            let data = match trigger.run.is_empty() {
                true => exec::apply(repo, Some(&permit(repo, &unit, words)?), &unit.content, words),
                false => built_in::apply(repo, &unit, words, true),
            };
            let content = data.and_then(|data| data.written_around(&unit.hand_edits(), &mut own));
            let content = content.with_context(|| format!("the trigger {} of {} fails", words[0], shown(dir)))?;
            if content.blobs() != unit.content.blobs() {
                let record = Record {
                    detail: Some(run::describe(words, &own, &content)),
                    ..Record::new(Source::Trigger, &unit.records)
                };
                unit = unit.mutated(content, record, Intent::Own)?;
            }
            own.made.iter_mut().for_each(|made| made.protected = true);
            effects.absorb(own, "");
        }
        let findings = violations(repo, &unit)?;
        if !findings.is_empty() {
            let lines =
                findings.iter().map(|it| format!("\n{}:{}: {}", repo.typed(&it.file), it.line, it.message)).join("");
            return Err(refusal(
                format!("a trigger of {} stops the change:{lines}", shown(dir)),
                "nothing was changed",
            ));
        }
        plan.after.retain(|path, _| below(dir, path).is_none());
        plan.after.extend(unit.files()?);
        let earlier = plan.effects.made.len();
        plan.effects.absorb(effects, below(&plan.dir, dir).unwrap_or(""));
        warn_of_overwritten(plan, earlier);
    }
    Ok(())
}

/// Triggers are meant to overwrite what an upstream brings, but not the user's own change. Theirs start at `first`.
fn warn_of_overwritten(plan: &mut Plan, first: usize) {
    let (own, by_triggers) = plan.effects.made.split_at(first);
    let own = own.iter().filter(|it| it.protected || !plan.adopted.is_empty());
    let own: FxHashSet<_> = own.map(|it| it.change.address()).collect();
    let overwritten = by_triggers.iter().map(|it| it.change.address()).filter(|address| own.contains(address));
    let warning =
        |address| format!("a trigger has replaced the value that you gave {address}; pin it, or change the trigger");
    plan.effects.warnings.extend(overwritten.map(warning));
}
