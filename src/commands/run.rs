//! `git unit run`.

use anyhow::Result;

use super::update::changes_with_flags;
use crate::base::{RepoPath, shown};
use crate::functions::{Caller, built_in, describe_call, exec};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::unit::{Effects, FlagIntent, MutationSource, Record};

/// Its name, then its arguments.
pub enum Function {
    BuiltIn(Vec<String>),
    Program(Vec<String>),
}

pub fn run(transaction: Transaction, dir: &RepoPath, function: &Function, intent: FlagIntent) -> Result<Outcome> {
    let (repo, unit) = (transaction.repo, transaction.unit(dir)?);
    transaction.refuse_inside_unit(&unit)?;
    let (words, data) = match function {
        Function::BuiltIn(words) => (words, built_in::apply(repo, &unit, words, Caller::User)?),
        Function::Program(words) => (words, exec::apply(repo, None, &unit, words)?),
    };
    let content = data.written()?;
    let mut effects = Effects::between(&unit.content, &content, |_| true);
    let (call, mut next) = (describe_call(words, &effects, &content), unit.clone());
    if content.blobs() != unit.content.blobs() {
        let record = Record { detail: Some(call.clone()), ..transaction.record(MutationSource::Function, &unit) };
        next = unit.mutated(content, record, intent)?;
    }
    if intent == FlagIntent::Preserve {
        effects = changes_with_flags(&unit.content, &next);
    }
    transaction.finish_with_triggers(WritePlan::of(&unit, &next, format!("Run {call} in {}", shown(dir)), effects)?)
}
