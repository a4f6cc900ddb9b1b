//! `git unit run`.

use anyhow::Result;
use itertools::Itertools;

use super::data::is_secret;
use super::{built_in, exec};
use crate::git::shown;
use crate::ops::transaction::Plan;
use crate::ops::update::flagged_changes;
use crate::ops::{Effects, Outcome, Transaction};
use crate::resource::{MASK, Snapshot};
use crate::unit::{Intent, Record, Source};

/// Its name, then its arguments.
pub enum Function {
    BuiltIn(Vec<String>),
    Program(Vec<String>),
}

/// A call as it is shown and recorded. If it wrote a Secret's value, or may have done so earlier, that may be any of its
/// arguments.
pub fn describe(words: &[String], effects: &Effects, content: &Snapshot) -> String {
    let can_write_any = words.first().is_some_and(|name| name == "set-json" || !name.starts_with("set-"));
    let hides = match &effects.made[..] {
        [] => can_write_any && content.resources().any(|(_, it)| it.label.is_secret()),
        made => made.iter().any(|made| is_secret(&made.change)),
    };
    let shown = if words.first().is_some_and(|name| matches!(&**name, "set" | "set-json")) { 2 } else { 1 };
    let spell = |(at, word): (usize, &String)| match word.is_empty() || word.contains(char::is_whitespace) {
        _ if hides && at >= shown => MASK.to_owned(),
        true => format!("{word:?}"),
        false => word.clone(),
    };
    words.iter().enumerate().map(spell).join(" ")
}

pub fn run(transaction: Transaction, dir: &str, function: &Function, preserve: bool) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    transaction.refuse_inside_unit(&unit)?;
    let (words, data) = match function {
        Function::BuiltIn(words) => (words, built_in::apply(repo, &unit, words, false)?),
        Function::Program(words) => (words, exec::apply(repo, None, &unit.content, words)?),
    };
    let content = data.written()?;
    let mut effects = Effects::between(&unit.content, &content, |_| true);
    let (call, mut next) = (describe(words, &effects, &content), unit.clone());
    if content.blobs() != unit.content.blobs() {
        let record = Record { detail: Some(call.clone()), ..transaction.record(Source::Function, &unit) };
        next = unit.mutated(content, record, if preserve { Intent::Preserve } else { Intent::Own })?;
    }
    if preserve {
        effects = flagged_changes(&unit.content, &next);
    }
    transaction.finish_with_triggers(Plan::of(&unit, &next, format!("Run {call} in {}", shown(dir)), effects)?)
}
