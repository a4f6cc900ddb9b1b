//! `git unit run`: changes a unit with a built-in function or a KRM function.

use anyhow::{Context, Result};

use super::update::changes_with_flags;
use crate::base::{RepoPath, UnitPath, shown};
use crate::functions::{apply_built_in, describe_call, exec};
use crate::transaction::{Outcome, Transaction, WritePlan};
use crate::tree::Value;
use crate::unit::built_in::Caller;
use crate::unit::{Effects, FlagIntent, MutationSource, Record};

/// The function to run. Its words are its name, and then its arguments.
pub enum Function {
    /// One of ours, such as `set-image`.
    BuiltIn(Vec<String>),
    /// A program that reads a ResourceList and prints one.
    Program {
        words: Vec<String>,
        /// The file that holds its `functionConfig`, from the current directory.
        config_file: Option<String>,
    },
}

/// Runs the function on the unit at `dir`. `intent` says which flag the values that it writes get.
pub fn run(transaction: Transaction, dir: &RepoPath, function: &Function, intent: FlagIntent) -> Result<Outcome> {
    let repo = transaction.repo;
    let unit = transaction.unit(dir)?;
    transaction.refuse_inside_unit(&unit)?;
    let (words, resources, mut warnings) = match function {
        Function::BuiltIn(words) => (words.clone(), apply_built_in(repo, &unit, words, Caller::User)?, Vec::new()),
        Function::Program { words, config_file } => {
            let config = config_file.as_deref().map(read_config_file).transpose()?;
            let (resources, warnings) = exec::apply(repo, &exec::Call { words, config, dir: None }, &unit)?;
            (exec::with_config_flag(words, config_file.as_deref()), resources, warnings)
        }
    };
    warnings.extend(resources.warnings(words.first().map_or("", String::as_str), dir));
    let content = resources.written()?;
    let mut effects = Effects::between(&unit.content, &content, |_| true);
    let is_encrypted = |file: &UnitPath| unit.content.files.get(file).is_some_and(|file| file.blob.is_encrypted());
    let writes_encrypted = effects.made.iter().any(|made| is_encrypted(&made.change.resource_ref().file));
    // The call is the commit's subject, so its arguments stay out if they go into an encrypted file.
    let call =
        describe_call(if writes_encrypted { words.get(..1).unwrap_or_default() } else { &words }, &effects, &unit);
    let mut next = unit.clone();
    if content.blobs() != unit.content.blobs() {
        let record = Record { detail: Some(call.clone()), ..transaction.record(MutationSource::Function, &unit) };
        next = unit.with_mutation(content, record, intent)?;
    }
    if intent == FlagIntent::Preserve {
        effects = changes_with_flags(&unit.content, &next);
    }
    effects.warnings.extend(warnings);
    transaction.finish_with_triggers(WritePlan::of(&unit, &next, format!("Run {call} in {}", shown(dir)), effects)?)
}

fn read_config_file(path: &str) -> Result<Value> {
    exec::read_config(path, &std::fs::read(path).with_context(|| format!("cannot read {path}"))?)
}
