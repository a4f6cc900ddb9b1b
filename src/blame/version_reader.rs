//! Parses every version of a file in the same way as the newest, so that their marks fit each other.

use crate::base::UnitPath;
use crate::format::{self, Format, FormatRegistry, ParsedVersion, embedded};
use crate::resource::{ParsedFile, Resource, open_document, open_yaml_strings, resources_of};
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
    /// The same list with embedded configuration opened, if the reader does that, but for YAML strings. Which strings
    /// those are depends on the whole object, so a later version cannot reuse parts of an object that has them opened.
    partly_opened: Value,
    /// The documents as they are blamed.
    opened_documents: Vec<Value>,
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

    /// The format in which it parses.
    pub fn format(self) -> &'static dyn Format {
        self.format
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
        if !self.opens_strings() {
            let (partly_opened, opened_documents) = (documents.clone(), parsed.documents.clone());
            return Some(ReadVersion { parsed, documents, partly_opened, opened_documents });
        }
        let partly_opened =
            embedded::open(&documents, similar.map(|version| (&version.documents, &version.partly_opened)));
        let mut opened_documents = Vec::with_capacity(documents.items().len());
        for (position, (written, opened)) in documents.items().iter().zip(partly_opened.items()).enumerate() {
            let earlier = similar.and_then(|version| {
                version.documents.items().get(position).zip(version.opened_documents.get(position))
            });
            opened_documents.push(open_yaml_strings(written, opened, earlier));
        }
        Some(ReadVersion { parsed, documents, partly_opened, opened_documents })
    }

    /// A resource's value with its embedded configuration opened, if this reader does that.
    pub fn open_embedded(self, resource: &Value) -> Value {
        if self.opens_strings() { open_document(resource) } else { resource.clone() }
    }

    /// Whether strings stay whole that the file's format could open.
    pub fn folds_embedded(self) -> bool {
        !self.opens_embedded
    }

    fn opens_strings(self) -> bool {
        self.opens_embedded && self.format.holds_embedded()
    }
}

impl ReadVersion {
    /// The resources of this version, named as those of `file`.
    pub fn resources(&self, file: &UnitPath) -> Vec<Resource> {
        resources_of(file, &self.opened_documents)
    }
}
