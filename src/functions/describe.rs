//! How a call of a function is shown and recorded.

use super::data::is_secret;
use crate::resource::{MASK, Snapshot};
use crate::unit::Effects;
use itertools::Itertools;

/// A call as it is shown and recorded. If it wrote a Secret's value, or may have done so earlier, that may be any of its
/// arguments.
pub fn describe_call(words: &[String], effects: &Effects, content: &Snapshot) -> String {
    let can_write_any = words.first().is_some_and(|name| name == "set-json" || !name.starts_with("set-"));
    let hides = match &effects.made[..] {
        [] => can_write_any && content.resources().any(|(_, it)| it.resource_ref.is_secret()),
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
