//! Recognizes files that a tool encrypts and signs as a whole.

use crate::tree::Value;

/// Where SOPS keeps its signature: nested in YAML, JSON and INI, and flat in a `.env` file.
const SIGNATURES: &[&[&str]] = &[&["sops", "mac"], &["sops_mac"]];

/// How the files of Ansible Vault, age and GnuPG start, which are ciphertext throughout.
const HEADERS: &[&str] = &["$ANSIBLE_VAULT;", "-----BEGIN AGE ENCRYPTED FILE-----", "-----BEGIN PGP MESSAGE-----"];

/// Whether a document is signed, so that no part of its file can change alone.
pub fn is_signed(document: &Value) -> bool {
    SIGNATURES.iter().any(|keys| document.at(keys).is_some())
}

/// Whether a file is one ciphertext, which a conflict marker would make unreadable.
pub fn is_ciphertext(bytes: &[u8]) -> bool {
    HEADERS.iter().any(|header| bytes.starts_with(header.as_bytes()))
}

/// Whether SOPS writes the field at these keys anew whenever it saves a file.
pub fn is_rewritten_on_signing(keys: &[&str]) -> bool {
    matches!(keys, ["sops", "mac" | "lastmodified"] | ["sops_mac" | "sops_lastmodified"])
}
