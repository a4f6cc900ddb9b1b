//! File modes and file contents.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// The kinds of entry that a Git tree has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileMode {
    #[default]
    File,
    Executable,
    Symlink,
    Submodule,
    Directory,
}

impl FileMode {
    /// Reads a mode as Git writes it, such as `100644`.
    pub fn from_octal(octal: &str) -> Option<FileMode> {
        let bits = u32::from_str_radix(octal, 8).ok()?;
        Some(match bits >> 12 {
            0o10 if bits & 0o100 != 0 => FileMode::Executable,
            0o10 => FileMode::File,
            0o12 => FileMode::Symlink,
            0o16 => FileMode::Submodule,
            0o04 => FileMode::Directory,
            _ => return None,
        })
    }

    /// The mode as Git writes it.
    pub fn octal(self) -> &'static str {
        match self {
            FileMode::File => "100644",
            FileMode::Executable => "100755",
            FileMode::Symlink => "120000",
            FileMode::Submodule => "160000",
            FileMode::Directory => "040000",
        }
    }

    /// Whether it is an ordinary file, executable or not.
    pub fn is_regular(self) -> bool {
        matches!(self, FileMode::File | FileMode::Executable)
    }
}

/// A file as Git stores it. A symlink's bytes are its target, and a submodule's are its commit in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub mode: FileMode,
    pub bytes: Arc<[u8]>,
}

impl Blob {
    /// An ordinary file that is not executable.
    pub fn file(bytes: impl Into<Vec<u8>>) -> Blob {
        Blob { mode: FileMode::File, bytes: bytes.into().into() }
    }

    /// Whether it is an ordinary file without a zero byte near its start, which is Git's own test for text.
    pub fn is_text(&self) -> bool {
        self.mode.is_regular() && !self.bytes[..self.bytes.len().min(8000)].contains(&0)
    }
}
