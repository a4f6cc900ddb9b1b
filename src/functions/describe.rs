//! How a call of a function is shown and recorded.

use itertools::Itertools;

use crate::merge::Change;
use crate::resource::{MASK, Snapshot};
use crate::tree::Side;
use crate::unit::Effects;

/// A call as it is shown and recorded, such as `set-replicas 3`. Arguments that may hold a Secret's value are masked.
pub fn describe_call(words: &[String], effects: &Effects, content: &Snapshot) -> String {
    let name = words.first().map_or("", String::as_str);
    // The function's name is never secret, and neither is an address.
    let public_words = if matches!(name, "set" | "set-json") { 2 } else { 1 };
    let is_masked = may_hold_secret(name, effects, content);
    let spell = |(index, word): (usize, &String)| {
        if is_masked && index >= public_words {
            MASK.to_owned()
        } else if word.is_empty() || word.contains(char::is_whitespace) {
            format!("{word:?}")
        } else {
            word.clone()
        }
    };
    words.iter().enumerate().map(spell).join(" ")
}

/// Whether the call wrote a Secret's value. A call that changed nothing may repeat a value that a Secret already has.
fn may_hold_secret(name: &str, effects: &Effects, content: &Snapshot) -> bool {
    if !effects.made.is_empty() {
        return effects.made.iter().any(|made| writes_secret(&made.change));
    }
    let can_write_any_field = name == "set-json" || !name.starts_with("set-");
    can_write_any_field && content.resources().any(|(_, resource)| resource.resource_ref.is_secret())
}

fn writes_secret(change: &Change) -> bool {
    change.masked(Side::Theirs) != change.values.theirs
}
