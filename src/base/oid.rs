//! Object ids.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A SHA-1 or SHA-256 object id.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Oid {
    bytes: [u8; 32],
    len: u8,
}

impl Oid {
    /// Stands for work that is not committed yet, as in `git blame`.
    pub const UNCOMMITTED: Oid = Oid { bytes: [0; 32], len: 20 };

    /// Reads an id of 20 or 32 bytes.
    pub fn from_bytes(raw: &[u8]) -> Option<Oid> {
        if !matches!(raw.len(), 20 | 32) {
            return None;
        }
        let mut bytes = [0; 32];
        bytes[..raw.len()].copy_from_slice(raw);
        Some(Oid { bytes, len: raw.len() as u8 })
    }

    /// Reads a full id in hexadecimal. An abbreviated one gives `None`.
    pub fn from_hex(hex: &str) -> Option<Oid> {
        let mut bytes = [0; 32];
        let raw = bytes.get_mut(..hex.len() / 2)?;
        hex::decode_to_slice(hex, raw).ok()?;
        Oid::from_bytes(raw)
    }

    /// Its 20 or 32 bytes.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len).min(32)]
    }

    /// Whether it is all zeros, as [`Oid::UNCOMMITTED`] is.
    pub fn is_zero(&self) -> bool {
        self.bytes == [0; 32]
    }

    /// Its first seven hexadecimal digits.
    pub fn short(&self) -> String {
        let [a, b, c, d, ..] = self.bytes;
        format!("{:07x}", u32::from_be_bytes([a, b, c, d]) >> 4)
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.as_bytes()))
    }
}

impl fmt::Debug for Oid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
