//! Spellings under which a source value and a rendered one compare as equal.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::Engine;
use regex::Regex;

use crate::tree::{Value, ValueData};

/// The hash that Kustomize appends to a generated name. It changes with every marker in the generated data.
static NAME_HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"-[245-9bcdfghkmt]{10}(?-u:\b)").expect("the pattern is valid"));

/// The text of a field, with a spelling for null and for empty collections.
pub fn text_of(value: &Value) -> &str {
    match value.data() {
        ValueData::Map(_) => "{}",
        ValueData::List(_) => "[]",
        ValueData::Scalar(..) => value.text().unwrap_or("null"),
    }
}

pub fn without_name_hash(text: &str) -> Cow<'_, str> {
    NAME_HASH.replace_all(text, "")
}

/// The text that this spells in base64, unless that is binary.
pub fn decoded(text: &str) -> Option<String> {
    let is_base64 = |byte: u8| byte.is_ascii_alphanumeric() || b"+/=\n".contains(&byte);
    if text.is_empty() || !text.bytes().all(is_base64) || text.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let bytes = base64::engine::general_purpose::STANDARD.decode(text.replace('\n', "")).ok()?;
    String::from_utf8(bytes).ok().filter(|text| !text.contains(|c: char| c.is_control() && !c.is_whitespace()))
}

/// One spelling for all that mean the same number or boolean, since renderers print `0644` as `420` and `yes` as `true`.
pub fn respelled(text: &str) -> Cow<'_, str> {
    let is_one_of = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_one_of(["true", "yes", "on"]) {
        return "true".into();
    }
    if is_one_of(["false", "no", "off"]) {
        return "false".into();
    }
    if !text.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '.') {
        return text.into();
    }
    let mut bases = [("0x", 16), ("0o", 8), ("0", 8), ("", 10)].into_iter();
    let integer = bases.find_map(|(prefix, radix)| i128::from_str_radix(text.strip_prefix(prefix)?, radix).ok());
    let float = || text.parse::<f64>().ok().filter(|float| float.is_finite()).map(|float| float.to_string());
    integer.map(|integer| integer.to_string()).or_else(float).map_or(text.into(), Cow::from)
}

/// The form in which texts without markers are compared.
pub fn comparable(text: &str) -> String {
    let text = without_name_hash(text);
    let plain = decoded(&text);
    respelled(plain.as_deref().unwrap_or(&text)).into_owned()
}

/// The runs of digits in a text, as numbers.
pub fn numbers_in(text: &str) -> impl Iterator<Item = u32> {
    text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok())
}
