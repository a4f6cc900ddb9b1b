//! How a call of a function is shown and recorded.

use itertools::Itertools;

use crate::merge::Change;
use crate::resource::{MASK, Masking, Snapshot};
use crate::tree::Side;
use crate::unit::addresses::without_secrets;
use crate::unit::{Effects, Unit};

/// A call as it is shown and recorded, such as `set-replicas 3`. Arguments that may hold a secret are masked.
///
/// `unit` is as it was before the call.
pub fn describe_call(words: &[String], effects: &Effects, unit: &Unit) -> String {
    let name = words.first().map_or("", String::as_str);
    let address = match (name, words.get(1).map(|word| word.parse())) {
        ("set" | "set-json" | "delete", Some(Ok(address))) => Some(without_secrets(&unit.provenance(), &address)),
        _ => None,
    };
    // The function's name and the address that it works on say what happened, so they are kept.
    let public_words = if address.is_some() { 2 } else { 1 };
    let is_masked = may_hold_secret(name, effects, &unit.content);
    let spell = |(index, word): (usize, &String)| {
        let is_operand_of_secret_flag = index > 0 && is_secret_flag(&words[index - 1]);
        if is_masked && index >= public_words || is_operand_of_secret_flag {
            return MASK.to_owned();
        }
        let word = match &address {
            Some(address) if index == 1 => address.to_string(),
            _ => Masking::Full.text(word).into_owned(),
        };
        if word.is_empty() || word.contains(char::is_whitespace) { format!("{word:?}") } else { word }
    };
    words.iter().enumerate().map(spell).join(" ")
}

/// Whether a word is a flag such as `--password`, whose value is the next word.
fn is_secret_flag(word: &str) -> bool {
    word.starts_with("--") && !word.contains('=') && Masking::Full.text(&format!("{word} value")).ends_with(MASK)
}

/// Whether the call wrote a secret. A call that changed nothing may repeat one that the unit already has.
fn may_hold_secret(name: &str, effects: &Effects, content: &Snapshot) -> bool {
    if !effects.made.is_empty() {
        return effects.made.iter().any(|made| writes_secret(&made.change));
    }
    let can_write_secret = matches!(name, "set-json" | "set-env") || !name.starts_with("set-");
    can_write_secret && content.resources().any(|(_, resource)| Masking::Full.hides_part_of(resource))
}

fn writes_secret(change: &Change) -> bool {
    change.masked(Side::Theirs, Masking::Full) != change.values.theirs
}
