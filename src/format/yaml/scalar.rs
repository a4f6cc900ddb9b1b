//! The type of an unquoted scalar.
//!
//! Kubernetes and Helm read YAML 1.1, and other tools 1.2. Wherever either reads a plain scalar as
//! something other than a string, putting quotes around it is a change.

use crate::tree::ScalarKind;

/// The type that a scalar has when it is written without quotes.
pub fn kind_of(plain: &str) -> ScalarKind {
    match plain {
        "" | "~" | "null" | "Null" | "NULL" => ScalarKind::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => ScalarKind::Bool,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => ScalarKind::Unquoted,
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => ScalarKind::Unquoted,
        _ if !plain.starts_with(|c: char| c.is_ascii_digit() || matches!(c, '+' | '-' | '.')) => ScalarKind::String,
        _ if is_number(plain.strip_prefix(['+', '-']).unwrap_or(plain)) => ScalarKind::Number,
        _ if is_date(plain) || is_base_60(plain) => ScalarKind::Unquoted,
        _ => ScalarKind::String,
    }
}

fn is_digits(text: &str, radix: u32) -> bool {
    !text.is_empty() && text.chars().all(|c| c == '_' || c.is_digit(radix))
}

/// Whether the text, which has no sign, is an integer or a float in either version of YAML.
fn is_number(text: &str) -> bool {
    let radix = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find(|(prefix, _)| text.starts_with(prefix));
    match radix {
        Some((prefix, radix)) => is_digits(&text[prefix.len()..], radix),
        None if [".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"].contains(&text) => true,
        None => {
            text.starts_with(|c: char| c.is_ascii_digit() || c == '.') && text.replace('_', "").parse::<f64>().is_ok()
        }
    }
}

/// Whether the text is a timestamp of YAML 1.1, such as `2024-01-31` or `2024-01-31T10:00:00Z`.
fn is_date(text: &str) -> bool {
    let (date, time) = text.split_once(['T', 't', ' ']).map_or((text, None), |(date, time)| (date, Some(time)));
    let parts: Vec<&str> = date.split('-').collect();
    matches!(parts[..], [year, month, day] if year.len() == 4 && month.len() <= 2 && day.len() <= 2)
        && parts.iter().all(|part| is_digits(part, 10))
        && time.is_none_or(|time| time.matches(':').count() >= 2)
}

/// Whether YAML 1.1 reads the text as a number in base 60, as it does `22:30`.
fn is_base_60(text: &str) -> bool {
    let Some((first, rest)) = text.split_once(':') else { return false };
    let is_base_60_digit = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok_and(|number| number < 60);
    is_digits(first, 10) && !first.starts_with('0') && rest.split(':').all(is_base_60_digit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_scalars_get_their_kinds() {
        for (kind, texts) in [
            (ScalarKind::Number, &["1", "-1.10", "1e9", "0644", "0xFF", "1_000", ".5", "-.inf"][..]),
            (ScalarKind::Unquoted, &["NO", "on", "22:30", "2024-01-31", "2024-01-31T10:00:00Z"]),
            (
                ScalarKind::String,
                &["1.2.3", "500m", "-", ".", "8080:80", "--port", "0.0.0.0", "-inf", "nan", "2024-01-31-x"],
            ),
        ] {
            texts.iter().for_each(|text| assert_eq!(kind_of(text), kind, "{text}"));
        }
    }
}
