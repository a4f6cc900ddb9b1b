//! Recognizes encoded and encrypted values, in which letters that spell a word are no word.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::tree::Value;

/// The keys under which Kubernetes and Sealed Secrets keep nothing but base64.
const ENCODED_KEYS: [&str; 3] = ["binaryData", "caBundle", "encryptedData"];

/// A PEM block, a value of SOPS or of Ansible Vault, or a long run of the characters of base64.
static ENCODED_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let marked = r"-----BEGIN .*?-----END [A-Z0-9 ]*-----|ENC\[[^\]]*\]|\$ANSIBLE_VAULT;[^\n]*";
    Regex::new(&format!(r"(?s){marked}|(?<run>[A-Za-z0-9+/][A-Za-z0-9+/_-]{{31,}})")).expect("the pattern is valid")
});

/// Whether all of `child`, which stands under `key` in `parent`, is encoded.
pub fn is_encoded_child(parent: &Value, key: &str, child: &Value) -> bool {
    ENCODED_KEYS.contains(&key)
        || key == "data" && parent.text_at(&["kind"]) == Some("Secret")
        || child.tag().is_some_and(|tag| tag.ends_with("binary"))
}

/// The parts of a text that are encoded, in their order.
pub fn encoded_parts(text: &str) -> Vec<Range<usize>> {
    let found = ENCODED_TEXT.captures_iter(text);
    let encoded = found.filter(|found| found.name("run").is_none_or(|run| has_case_of_base64(run.as_str())));
    encoded.filter_map(|found| Some(found.get(0)?.range())).collect()
}

/// In base64, two characters in five are capitals, and one in six is a capital after a small letter. Paths and names
/// have far fewer of the one or of the other.
fn has_case_of_base64(run: &str) -> bool {
    let capitals = run.bytes().filter(u8::is_ascii_uppercase).count();
    let is_step_up = |pair: &&[u8]| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase();
    capitals * 4 >= run.len() && run.as_bytes().windows(2).filter(is_step_up).count() * 12 >= run.len()
}
