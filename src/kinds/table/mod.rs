//! The table of kinds. To add a kind, write a file like these and list it here.

mod conventions;
mod kubernetes;

pub use conventions::NAMING_KEYS;

use super::kind::Kind;

/// Every kind. Where two have an identity for one list, the later one's counts.
pub const KINDS: &[&Kind] = &[&conventions::CONVENTIONS, &kubernetes::OBJECT_FIELDS, &kubernetes::NETWORK_POLICY];
