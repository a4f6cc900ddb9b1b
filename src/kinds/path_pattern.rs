//! The patterns that say where in a document a rule holds.
//!
//! A pattern is a path from the document's root, with dots between its steps: `services.*.volumes`. A step is a key,
//! `[]` for any item of a list, `*` for any step, or `*args` for a key with that ending in any case. `a|b` is either
//! of two steps. A pattern that starts with `**` holds at any depth, and the empty pattern is the root.

use crate::tree::Value;

/// Stands for a list's item among the keys of a path.
pub const ITEM: &str = "[]";

/// Whether the pattern names the path that consists of `steps`.
pub fn matches(pattern: &str, steps: &[&str]) -> bool {
    let mut remaining = steps.iter().rev();
    // An array of one character is searched by a plain loop, which is faster in so short a text.
    for expected in pattern.rsplit_terminator(['.']) {
        if expected == "**" {
            return true;
        }
        if !remaining.next().is_some_and(|step| matches_step(expected, step)) {
            return false;
        }
    }
    remaining.next().is_none()
}

/// Whether the pattern may name a longer path that starts with `steps`.
pub fn may_match_below(pattern: &str, steps: &[&str]) -> bool {
    let mut expected = pattern.split('.');
    pattern.starts_with("**")
        || steps.iter().all(|step| expected.next().is_some_and(|expected| matches_step(expected, step)))
}

/// Whether a value has something at a path that the pattern names. The pattern has no `**`.
pub fn is_found_in(pattern: &str, value: &Value) -> bool {
    if pattern.is_empty() {
        return true;
    }
    let (expected, rest) = pattern.split_once('.').unwrap_or((pattern, ""));
    if expected == ITEM {
        return value.items().iter().any(|item| is_found_in(rest, item));
    }
    // The step is split once, and not for each key, because this runs on every version of a document.
    expected.split('|').any(|choice| {
        value.entries().iter().any(|(key, child)| matches_choice(choice, key) && is_found_in(rest, child))
    })
}

fn matches_step(expected: &str, step: &str) -> bool {
    expected.split(['|']).any(|choice| matches_choice(choice, step))
}

fn matches_choice(choice: &str, step: &str) -> bool {
    match choice.strip_prefix('*') {
        Some(ending) => step
            .len()
            .checked_sub(ending.len())
            .is_some_and(|start| step.as_bytes()[start..].eq_ignore_ascii_case(ending.as_bytes())),
        None => choice == step,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_anchored_unless_it_starts_with_two_stars() {
        assert!(matches("services.*.volumes", &["services", "web", "volumes"]));
        assert!(!matches("services.*.volumes", &["x", "services", "web", "volumes"]));
        assert!(!matches("services.*.volumes", &["web", "volumes"]));
        assert!(matches("**.volumes.[]", &["spec", "volumes", ITEM]));
        assert!(!matches("**.volumes.[]", &["spec", "volumes"]));
        assert!(matches("", &[]) && !matches("", &["a"]));
    }

    #[test]
    fn a_step_may_have_choices_and_endings() {
        assert!(matches("**.command|*args", &["extraArgs"]));
        assert!(!matches("**.command|*args", &["Command"]));
    }
}
