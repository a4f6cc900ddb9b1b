//! File modes and file contents.

use serde::{Deserialize, Serialize};

use super::bytes::Bytes;
use super::text_type::text_type;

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

/// How a file that git-crypt has encrypted starts.
pub const GIT_CRYPT_SIGNATURE: &[u8] = b"\0GITCRYPT\0";
/// How a pointer of Git LFS starts.
pub const LFS_SIGNATURE: &[u8] = b"version https://git-lfs.github.com/spec/v1\n";

text_type! {
    /// The value of the Git attribute `filter`, such as `git-crypt` or `lfs`.
    FilterName
}

impl FilterName {
    /// Whether it is Git LFS. Any other filter whose work a checkout undoes is taken to encrypt.
    pub fn is_lfs(&self) -> bool {
        &**self == "lfs"
    }

    /// Whether it is Git LFS or git-crypt. Both give back the very same bytes, and all that they store has a signature.
    pub fn is_known(&self) -> bool {
        self.is_lfs() || self.starts_with("git-crypt")
    }
}

/// A file as Git stores it, but with its filter undone. A symlink's bytes are its target, and a submodule's are its
/// commit in hexadecimal.
#[derive(Clone, Debug, Eq)]
pub struct Blob {
    pub mode: FileMode,
    pub bytes: Bytes,
    /// The filter through which it is stored, unless that only tidies it.
    pub filter: Option<FilterName>,
    /// Whether the bytes are still as a filter left them: ciphertext without its key, or a pointer of Git LFS whose
    /// content is not fetched. If `filter` is `None` then, the filter was another repository's.
    pub is_locked: bool,
}

/// Files are equal if their content is, however each is stored.
impl PartialEq for Blob {
    fn eq(&self, other: &Blob) -> bool {
        self.mode == other.mode && self.bytes == other.bytes
    }
}

impl Blob {
    /// A file that has no filter.
    pub fn new(mode: FileMode, bytes: impl Into<Bytes>) -> Blob {
        Blob { mode, bytes: bytes.into(), filter: None, is_locked: false }
    }

    /// An ordinary file that is not executable.
    pub fn file(bytes: impl Into<Vec<u8>>) -> Blob {
        Blob::new(FileMode::File, Into::<Vec<u8>>::into(bytes))
    }

    /// Whether the repository keeps it encrypted, so that nothing of it may be committed in the clear.
    pub fn is_encrypted(&self) -> bool {
        self.filter.as_ref().is_some_and(|filter| !filter.is_lfs())
    }

    /// Whether both have the same filter, and both or neither are locked.
    pub fn is_stored_like(&self, other: &Blob) -> bool {
        self.filter == other.filter && self.is_locked == other.is_locked
    }

    /// Whether it is locked, and its bytes are no configuration. Some filters leave a file readable, as when they only
    /// expand keywords. Its text then has a `:`, or a `=` that is no padding of base64.
    pub fn is_opaque(&self) -> bool {
        let has_signature =
            || [GIT_CRYPT_SIGNATURE, LFS_SIGNATURE, b"-----BEGIN "].iter().any(|start| self.bytes.starts_with(start));
        let is_separator = |pair: &[u8]| pair[0] == b':' || pair[0] == b'=' && !b"=\r\n".contains(&pair[1]);
        self.is_locked && (has_signature() || !self.bytes.windows(2).any(is_separator))
    }

    /// Whether it is an ordinary file without a zero byte near its start, which is Git's own test for text.
    /// A locked file is never text.
    pub fn is_text(&self) -> bool {
        self.mode.is_regular() && !self.is_locked && !self.bytes[..self.bytes.len().min(8000)].contains(&0)
    }
}
