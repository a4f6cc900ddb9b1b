//! Tells a value that a program changed from one that its YAML library only printed in another way.

use crate::resource::pair_items;
use crate::tree::{ScalarKind, Value};
use crate::unit::built_in::is_canonical_json;

/// The prefixes of integers in YAML 1.1 and 1.2, with the radix of each.
const RADIX_PREFIXES: [(&str, u32); 4] = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8)];

/// `new`, but with each scalar of `old` that it only spells differently: `0644` stays although `420` came back.
pub fn with_old_spelling(old: &Value, new: &Value) -> Value {
    if old == new || is_respelled(old, new) {
        return old.clone();
    }
    let pairing = pair_items(old.items(), new.items(), &Default::default(), "");
    let is_same_length = old.items().len() == new.items().len();
    // This has an entry for each item of a list, and none for a map.
    let mut old_items = pairing.old_of.into_iter().enumerate().map(|(index, paired)| {
        let old_index = paired.or(is_same_length.then_some(index))?;
        old.items().get(old_index)
    });
    new.map_children(|key, child| match old_items.next().flatten().or(old.get(key)) {
        Some(old_child) => with_old_spelling(old_child, child),
        None => child.clone(),
    })
}

fn is_respelled(old: &Value, new: &Value) -> bool {
    let is_same_text = old.text() == new.text();
    match old.kind() {
        Some(ScalarKind::Number) => {
            let is_same_number = decimal(old).is_some() && decimal(old) == decimal(new);
            // YAML 1.1 reads `1e3` as a string.
            let has_exponent = old.text().is_some_and(|text| text.contains('e'));
            is_same_number || (has_exponent && is_same_text && new.kind() == Some(ScalarKind::String))
        }
        Some(ScalarKind::Unquoted) => {
            normalized_word(old) == normalized_word(new)
                || base_60(old).is_some_and(|number| Some(number.to_string()) == decimal(new))
        }
        // A printer for YAML 1.2 sees no need to quote "no", nor one for 1.1 to quote "1e3". Every one quotes "3".
        Some(ScalarKind::String) => is_same_text && !new.text().is_some_and(is_canonical_json),
        _ => false,
    }
}

/// A number in plain decimal digits, so that `0x10`, `1_6` and `16.0` compare equal.
fn decimal(value: &Value) -> Option<String> {
    if value.kind() != Some(ScalarKind::Number) {
        return None;
    }
    let text = value.text()?.replace('_', "");
    for (prefix, radix) in RADIX_PREFIXES {
        if let Some(digits) = text.strip_prefix(prefix)
            && let Ok(integer) = i64::from_str_radix(digits, radix)
        {
            return Some(integer.to_string());
        }
    }
    match text.parse::<i64>() {
        Ok(integer) => Some(integer.to_string()),
        Err(_) => Some(text.parse::<f64>().ok()?.to_string()),
    }
}

/// One spelling for each of YAML 1.1's booleans and timestamps.
fn normalized_word(value: &Value) -> Option<String> {
    match value.text()?.to_lowercase().as_str() {
        "y" | "yes" | "on" | "true" => Some("true".to_owned()),
        "n" | "no" | "off" | "false" => Some("false".to_owned()),
        other => Some(other.replace("+00:00", "z").replace(' ', "t")),
    }
}

/// The number that YAML 1.1 reads in a text such as `1:30`, which is 90.
fn base_60(value: &Value) -> Option<i64> {
    value.text()?.split(':').try_fold(0i64, |sum, part| sum.checked_mul(60)?.checked_add(part.parse().ok()?))
}
