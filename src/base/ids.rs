//! The ids and digests that a unit's files store.

use sha2::{Digest, Sha256};

use super::text_type::text_type;

text_type! {
    /// The id of a resource, which it keeps through renames and in every variant. It is empty for a file that is not data.
    ResourceId
}

text_type! {
    /// The digest of a value as data, whatever its layout.
    Fingerprint
}

text_type! {
    /// The digest of bytes, such as those of a file of the base.
    ContentDigest
}

text_type! {
    /// The name of a record's file in `.mutations`, such as `0002-upgrade-f2c208efb1b54a19`.
    RecordName
}

impl ContentDigest {
    /// The digest of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> ContentDigest {
        ContentDigest::new(short_hash([bytes]))
    }
}

/// The first 16 hexadecimal digits of the SHA-256 of the parts, each ended by a zero byte.
pub fn short_hash(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update(part);
        hasher.update([0]);
    }
    hex::encode(&hasher.finalize()[..8])
}
