//! How every version of one file is read, so that its marks fit what the tip has.

use std::sync::Arc;

use crate::format::{self, Format, Revision, embedded};
use crate::resource::{File, Resource, resources_of};
use crate::tree::Value;

#[derive(Clone, Copy)]
pub struct Reader {
    format: &'static dyn Format,
    /// Paths go on inside strings that hold configuration.
    opens: bool,
}

/// One version of a file.
pub struct Read {
    revision: Revision,
    /// A list of its documents, as they are written and as they are blamed.
    raw: Value,
    opened: Value,
}

impl Reader {
    pub fn of(file: &File) -> Option<Reader> {
        let format = file.format?;
        Some(Reader { format, opens: file.is_open || !format.holds_embedded() })
    }

    pub fn open_for(format: &'static dyn Format) -> Reader {
        Reader { format, opens: true }
    }

    /// For a file from which a resource came.
    pub fn for_file(self, path: &str) -> Reader {
        Reader { format: format::of(path).unwrap_or(self.format), ..self }
    }

    /// What tells its results from another's.
    pub fn key(self) -> (&'static str, bool) {
        (self.format.name(), self.opens)
    }

    /// None if it does not parse.
    pub fn read(self, bytes: Vec<u8>, earlier: Option<&Read>) -> Option<Read> {
        let revision = self.format.revise(format::decode(bytes).ok()?, earlier.map(|it| &it.revision)).ok()?;
        let raw = Value::list(revision.documents.clone(), None);
        Some(Read { opened: self.open(&raw, earlier.map(|it| (&it.raw, &it.opened))), raw, revision })
    }

    pub fn open(self, value: &Value, earlier: Option<embedded::Opened>) -> Value {
        if self.opens && self.format.holds_embedded() { embedded::open(value, earlier) } else { value.clone() }
    }
}

impl Read {
    pub fn resources(&self, file: &Arc<str>) -> Vec<Resource> {
        resources_of(file, self.opened.items())
    }
}
