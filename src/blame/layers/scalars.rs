//! Unquoted text as Helm reads it: by the rules of YAML 1.1 as Go's reader has them, and then through JSON.

use crate::tree::{Key, ScalarKind, Value};

/// What an unquoted scalar stands for.
enum Plain {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    Text,
}

fn read_plain(text: &str) -> Plain {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Plain::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => Plain::Bool(true),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => Plain::Bool(false),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => Plain::Float(f64::INFINITY),
        "-.inf" | "-.Inf" | "-.INF" => Plain::Float(f64::NEG_INFINITY),
        ".nan" | ".NaN" | ".NAN" => Plain::Float(f64::NAN),
        _ if text.starts_with('.') => read_float(text),
        _ if text.starts_with(|c: char| c.is_ascii_digit() || c == '+' || c == '-') => {
            let digits = text.replace('_', "");
            read_integer(&digits).map_or_else(|| read_float(&digits), Plain::Integer)
        }
        _ => Plain::Text,
    }
}

/// An integer of 64 bits. One that starts with a zero is octal, unless a letter after that names another base.
fn read_integer(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text).to_ascii_lowercase();
    let mut bases = [("0x", 16), ("0o", 8), ("0b", 2), ("0", 8), ("", 10)].into_iter();
    let (digits, radix) = bases.find_map(|(prefix, radix)| {
        let digits = unsigned.strip_prefix(prefix).filter(|digits| !digits.is_empty())?;
        Some((digits, radix))
    })?;
    if digits.starts_with('+') {
        return None;
    }
    let size = i128::from(u64::from_str_radix(digits, radix).ok()?);
    Some(if text.starts_with('-') { -size } else { size })
}

fn read_float(text: &str) -> Plain {
    text.parse().ok().filter(|number: &f64| number.is_finite()).map_or(Plain::Text, Plain::Float)
}

/// The value of an unquoted scalar. It is `None` for infinity and NaN, which JSON lacks and Helm therefore refuses.
pub fn plain_value(text: &str) -> Option<Value> {
    let number = match read_plain(text) {
        Plain::Null => return Some(Value::scalar(ScalarKind::Null, "")),
        Plain::Bool(flag) => return Some(Value::scalar(ScalarKind::Bool, flag.to_string())),
        Plain::Text => return Some(Value::string(text)),
        // Helm keeps every number as a float, so a very large integer loses its last digits.
        Plain::Integer(integer) => integer as f64,
        Plain::Float(float) => float,
    };
    let needs_exponent = number != 0.0 && !(1e-6..1e21).contains(&number.abs());
    let spelling = if needs_exponent { format!("{number:e}") } else { number.to_string() };
    number.is_finite().then(|| Value::scalar(ScalarKind::Number, spelling))
}

/// The text that an unquoted key becomes, such as `true` for `yes`. It is `None` for null, which Helm refuses.
pub fn plain_key(text: &str) -> Option<Key> {
    Some(match read_plain(text) {
        Plain::Null => return None,
        Plain::Bool(flag) => flag.to_string().into(),
        Plain::Integer(integer) => integer.to_string().into(),
        Plain::Float(float) if float.is_finite() => float_key(float as f32).into(),
        Plain::Float(_) | Plain::Text => text.into(),
    })
}

/// A float as Go's `%g` prints it.
fn float_key(float: f32) -> String {
    let scientific = format!("{float:e}");
    let parts = scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?)));
    match parts {
        Some((digits, exponent)) if !(-4..6).contains(&exponent) => format!("{digits}e{exponent:+03}"),
        _ => float.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_are_those_that_helm_gives_to_templates() {
        let cases = [
            ("yes", "true"),
            ("n", "false"),
            ("0", "0"),
            ("0644", "420"),
            ("089", "89"),
            ("-0X1f", "-31"),
            ("1_000", "1000"),
            ("1.10", "1.1"),
            ("1e3", "1000"),
            ("9007199254740993", "9007199254740992"),
            ("22:30", r#""22:30""#),
            ("2024-01-31", r#""2024-01-31""#),
            ("1e999", r#""1e999""#),
            ("-inf", r#""-inf""#),
            ("0x", r#""0x""#),
        ];
        for (text, json) in cases {
            assert_eq!(format!("{:?}", plain_value(text).unwrap()), json, "{text}");
        }
        assert_eq!(plain_value(".inf"), None);
    }

    #[test]
    fn keys_become_text() {
        for (text, key) in [("on", "true"), ("0x10", "16"), ("1.10", "1.1"), ("0.00001", "1e-05"), ("web", "web")] {
            assert_eq!(plain_key(text).as_deref(), Some(key));
        }
        assert_eq!(plain_key("~"), None);
    }
}
