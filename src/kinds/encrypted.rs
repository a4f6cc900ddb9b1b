//! Recognizes files that a tool encrypts and signs as a whole.

use crate::tree::Value;

/// Where SOPS keeps its signature: nested in YAML, JSON and INI, and flat in a `.env` file.
const SIGNATURES: &[&[&str]] = &[&["sops", "mac"], &["sops_mac"]];

/// Whether no part of the file that has this document can change alone.
pub fn is_encrypted_as_a_whole(document: &Value) -> bool {
    SIGNATURES.iter().any(|keys| document.at(keys).is_some())
}
