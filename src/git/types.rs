//! Object ids, file modes and file contents.

use std::fmt;
use std::sync::Arc;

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

    pub fn from_bytes(raw: &[u8]) -> Option<Oid> {
        let mut bytes = [0; 32];
        bytes.get_mut(..raw.len()).filter(|_| matches!(raw.len(), 20 | 32))?.copy_from_slice(raw);
        Some(Oid { bytes, len: raw.len() as u8 })
    }

    pub fn from_hex(hex: &str) -> Option<Oid> {
        let mut bytes = [0; 32];
        let raw = bytes.get_mut(..hex.len() / 2)?;
        hex::decode_to_slice(hex, raw).ok()?;
        Oid::from_bytes(raw)
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.len).min(32)]
    }

    pub fn is_zero(&self) -> bool {
        self.bytes == [0; 32]
    }

    pub fn short(&self) -> String {
        let mut short = hex::encode(&self.bytes[..4]);
        short.pop();
        short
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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    File,
    Executable,
    Symlink,
    Submodule,
    Directory,
}

impl Mode {
    pub fn from_octal(octal: &str) -> Option<Mode> {
        let bits = u32::from_str_radix(octal, 8).ok()?;
        Some(match bits >> 12 {
            0o10 if bits & 0o100 != 0 => Mode::Executable,
            0o10 => Mode::File,
            0o12 => Mode::Symlink,
            0o16 => Mode::Submodule,
            0o04 => Mode::Directory,
            _ => return None,
        })
    }

    pub fn octal(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Submodule => "160000",
            Mode::Directory => "040000",
        }
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Mode::File | Mode::Executable)
    }
}

/// A file as Git stores it. A symlink's bytes are its target, and a submodule's are its commit in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub mode: Mode,
    pub bytes: Arc<[u8]>,
}

impl Blob {
    pub fn file(bytes: impl Into<Vec<u8>>) -> Blob {
        Blob { mode: Mode::File, bytes: bytes.into().into() }
    }

    /// Git's own test: a zero byte near the start makes a file binary.
    pub fn is_text(&self) -> bool {
        self.mode.is_regular() && !self.bytes[..self.bytes.len().min(8000)].contains(&0)
    }
}
