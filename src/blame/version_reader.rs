//! Parses every version of a file in the same way as the newest, so that their marks fit each other.

use crate::base::UnitPath;
use crate::format::{self, Format, FormatRegistry, ParsedVersion, embedded};
use crate::resource::{ParsedFile, Resource, resources_of};
use crate::tree::Value;

/// The way in which the versions of one file are parsed.
#[derive(Clone, Copy)]
pub struct VersionReader {
    format: &'static dyn Format,
    /// Whether a string that holds embedded configuration is parsed into fields of its own.
    opens_embedded: bool,
}

/// One version of a file, as a [`VersionReader`] has read it.
pub struct ReadVersion {
    parsed: ParsedVersion,
    /// The list of its documents, with embedded configuration still in strings.
    documents: Value,
    /// The same list as it is blamed, with embedded configuration opened if the reader does that.
    opened_documents: Value,
}

impl VersionReader {
    /// The reader that parses in the way that `file` was parsed. None if the file has no format.
    pub fn of(file: &ParsedFile) -> Option<VersionReader> {
        let format = file.format?;
        Some(VersionReader { format, opens_embedded: file.is_open || !format.holds_embedded() })
    }

    /// The reader for a format that opens embedded configuration.
    pub fn opening_embedded(format: &'static dyn Format) -> VersionReader {
        VersionReader { format, opens_embedded: true }
    }

    /// The reader for another file, from which a resource moved into this reader's file.
    pub fn for_file(self, formats: FormatRegistry, path: &str) -> VersionReader {
        VersionReader { format: formats.of(path).unwrap_or(self.format), ..self }
    }

    /// Two readers with the same key give the same results.
    pub fn cache_key(self) -> (&'static str, bool) {
        (self.format.name(), self.opens_embedded)
    }

    /// Parses a version, and reuses what it has in common with a `similar` one. None if it does not parse.
    pub fn read(self, bytes: Vec<u8>, similar: Option<&ReadVersion>) -> Option<ReadVersion> {
        let text = format::decode(bytes).ok()?;
        let parsed = self.format.read_version(text, similar.map(|version| &version.parsed)).ok()?;
        let documents = Value::list(parsed.documents.clone(), None);
        let already_opened = similar.map(|version| (&version.documents, &version.opened_documents));
        let opened_documents = self.open_embedded(&documents, already_opened);
        Some(ReadVersion { parsed, documents, opened_documents })
    }

    /// The value with its embedded configuration opened, if this reader does that.
    pub fn open_embedded(self, value: &Value, already_opened: Option<embedded::Opened>) -> Value {
        if self.opens_embedded && self.format.holds_embedded() {
            embedded::open(value, already_opened)
        } else {
            value.clone()
        }
    }
}

impl ReadVersion {
    /// The resources of this version, named as those of `file`.
    pub fn resources(&self, file: &UnitPath) -> Vec<Resource> {
        resources_of(file, self.opened_documents.items())
    }
}
