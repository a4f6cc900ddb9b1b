//! How every version of one file is read, so that its marks fit what the tip has.

use crate::base::UnitPath;
use crate::format::{self, Format, FormatRegistry, ParsedVersion, embedded};
use crate::resource::{ParsedFile, Resource, resources_of};
use crate::tree::Value;

#[derive(Clone, Copy)]
pub struct VersionReader {
    format: &'static dyn Format,
    /// Paths go on inside strings that hold configuration.
    opens: bool,
}

/// One version of a file.
pub struct ReadVersion {
    revision: ParsedVersion,
    /// A list of its documents, as they are written and as they are blamed.
    raw: Value,
    opened: Value,
}

impl VersionReader {
    pub fn of(file: &ParsedFile) -> Option<VersionReader> {
        let format = file.format?;
        Some(VersionReader { format, opens: file.is_open || !format.holds_embedded() })
    }

    pub fn open_for(format: &'static dyn Format) -> VersionReader {
        VersionReader { format, opens: true }
    }

    /// For a file from which a resource came.
    pub fn for_file(self, formats: FormatRegistry, path: &str) -> VersionReader {
        VersionReader { format: formats.of(path).unwrap_or(self.format), ..self }
    }

    /// What tells its results from another's.
    pub fn key(self) -> (&'static str, bool) {
        (self.format.name(), self.opens)
    }

    /// None if it does not parse.
    pub fn read(self, bytes: Vec<u8>, earlier: Option<&ReadVersion>) -> Option<ReadVersion> {
        let revision = self.format.revise(format::decode(bytes).ok()?, earlier.map(|it| &it.revision)).ok()?;
        let raw = Value::list(revision.documents.clone(), None);
        Some(ReadVersion { opened: self.open(&raw, earlier.map(|it| (&it.raw, &it.opened))), raw, revision })
    }

    pub fn open(self, value: &Value, earlier: Option<embedded::Opened>) -> Value {
        if self.opens && self.format.holds_embedded() { embedded::open(value, earlier) } else { value.clone() }
    }
}

impl ReadVersion {
    pub fn resources(&self, file: &UnitPath) -> Vec<Resource> {
        resources_of(file, self.opened.items())
    }
}
