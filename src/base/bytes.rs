//! The bytes of a file, which are cheap to clone.

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

/// Immutable bytes. Those that are UTF-8 are held as a text, so that a parser needs no copy of its own.
#[derive(Clone, Debug, Eq)]
pub struct Bytes(Content);

#[derive(Clone, Debug, PartialEq, Eq)]
enum Content {
    Text(Arc<str>),
    Binary(Arc<[u8]>),
}

impl Bytes {
    /// Whether one is a clone of the other, and not just equal to it.
    pub fn is_clone_of(&self, other: &Bytes) -> bool {
        std::ptr::eq::<[u8]>(&**self, &**other)
    }

    /// The same bytes as a text, if they are UTF-8.
    pub fn as_text(&self) -> Option<&Arc<str>> {
        match &self.0 {
            Content::Text(text) => Some(text),
            Content::Binary(_) => None,
        }
    }
}

impl Default for Bytes {
    fn default() -> Bytes {
        Bytes(Content::Text(Arc::default()))
    }
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Bytes {
        match str::from_utf8(bytes) {
            Ok(text) => Bytes(Content::Text(text.into())),
            Err(_) => Bytes(Content::Binary(bytes.into())),
        }
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Bytes {
        bytes.as_slice().into()
    }
}

impl From<Arc<[u8]>> for Bytes {
    fn from(bytes: Arc<[u8]>) -> Bytes {
        Bytes::from(&*bytes)
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match &self.0 {
            Content::Text(text) => text.as_bytes(),
            Content::Binary(bytes) => bytes,
        }
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl PartialEq for Bytes {
    fn eq(&self, other: &Bytes) -> bool {
        self.is_clone_of(other) || **self == **other
    }
}

impl Hash for Bytes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (**self).hash(state);
    }
}
