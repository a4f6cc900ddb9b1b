//! One file, parsed into its resources.

use super::identity::{Resource, resources_of};
use super::item_names::inferred_key;
use super::yaml_strings::open_documents;
use crate::base::{Blob, UnitPath};
use crate::format::{Format, Node, ParsedText, Unreadable, check_expanded_size, decode};
use crate::kinds::{is_ciphertext, is_signed};
use crate::tree::{Step, Value};

/// What came of parsing a file.
pub enum FileContent {
    Data(Box<ParsedText>),
    /// Its documents were read, but not where their values are written. See [`ParsedFile::parse_data_alone`].
    DataAlone,
    /// It has a format, but does not parse.
    Unreadable(Unreadable),
    /// It has no format that we read, or it is locked.
    Other,
}

/// A file of a snapshot, with its data if it has any.
pub struct ParsedFile {
    pub path: UnitPath,
    pub blob: Blob,
    pub format: Option<&'static dyn Format>,
    /// Its strings that hold configuration are opened: in `documents` and `resources`, they are maps and lists.
    pub is_open: bool,
    pub content: FileContent,
    pub documents: Vec<Value>,
    pub resources: Vec<Resource>,
}

impl ParsedFile {
    /// Parses a file in the format that its bare name calls for.
    #[cfg(test)]
    pub fn parse(path: &str, blob: Blob) -> ParsedFile {
        ParsedFile::parse_as(crate::format::FormatRegistry::NAMES_ONLY.of(path), path, blob)
    }

    /// Parses a file, and the configuration in its strings. Without a format, it is not read as data.
    pub fn parse_as(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> ParsedFile {
        ParsedFile::parse_beside(format, path, blob, None)
    }

    /// As [`ParsedFile::parse_as`], but shares what it can with a `similar` file, such as another version of this one.
    pub fn parse_beside(
        format: Option<&'static dyn Format>,
        path: &str,
        blob: Blob,
        similar: Option<&ParsedFile>,
    ) -> ParsedFile {
        let is_open = format.is_some_and(Format::holds_embedded);
        ParsedFile::read(format, path, blob, is_open, similar.and_then(ParsedFile::parsed))
    }

    /// Parses a file, but leaves a string that holds configuration as one field.
    pub fn parse_closed(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> ParsedFile {
        ParsedFile::read(format, path, blob, false, None)
    }

    /// As [`ParsedFile::parse_closed`], but where that is quicker, the fields get no lines and the file cannot be merged.
    pub fn parse_data_alone(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> ParsedFile {
        let text = if is_readable(&blob) { decode(blob.bytes.to_vec()).ok() } else { None };
        let documents = format.zip(text).and_then(|(format, text)| format.read_data(&text));
        match documents {
            Some(documents) if check_expanded_size(&documents, blob.bytes.len(), item_name_bytes).is_ok() => {
                let path = UnitPath::new(path);
                let resources = resources_of(&path, &documents);
                ParsedFile { path, blob, format, is_open: false, content: FileContent::DataAlone, documents, resources }
            }
            _ => ParsedFile::parse_closed(format, path, blob),
        }
    }

    fn read(
        format: Option<&'static dyn Format>,
        path: &str,
        blob: Blob,
        is_open: bool,
        similar: Option<&ParsedText>,
    ) -> ParsedFile {
        let parse = |format: &'static dyn Format| -> Result<(ParsedText, Vec<Value>), Unreadable> {
            let parsed = ParsedText::parse_beside(format, path, &blob.bytes, similar)?;
            let documents = if is_open { open_documents(&parsed) } else { parsed.documents().to_vec() };
            check_expanded_size(&documents, blob.bytes.len(), item_name_bytes)?;
            Ok((parsed, documents))
        };
        let (content, documents) = match format.filter(|_| is_readable(&blob)).map(parse) {
            Some(Ok((parsed, documents))) => (FileContent::Data(parsed.into()), documents),
            Some(Err(why)) if !blob.is_locked => (FileContent::Unreadable(why), Vec::new()),
            _ => (FileContent::Other, Vec::new()),
        };
        let path = UnitPath::new(path);
        let resources = match content {
            FileContent::Data(_) => resources_of(&path, &documents),
            _ => Vec::new(),
        };
        ParsedFile { path, blob, format, is_open, content, documents, resources }
    }

    /// Whether it is this blob, read in this format.
    pub(super) fn is_parse_of(&self, blob: &Blob, format: Option<&'static dyn Format>) -> bool {
        self.blob == *blob
            && self.blob.is_stored_like(blob)
            && self.format.map(Format::name) == format.map(Format::name)
    }

    /// Its text and its tree, if it is read as data.
    pub fn parsed(&self) -> Option<&ParsedText> {
        match &self.content {
            FileContent::Data(parsed) => Some(parsed),
            _ => None,
        }
    }

    /// Why the file does not parse, if it should. A template never has fields, so it has no fault.
    pub fn fault(&self) -> Option<&Unreadable> {
        match &self.content {
            FileContent::Unreadable(why) if why.is_fault() => Some(why),
            _ => None,
        }
    }

    /// The resources of one document. A `kind: List` is followed by its items.
    pub fn resources_in(&self, document: usize) -> &[Resource] {
        let start = self.resources.partition_point(|resource| resource.document < document);
        let end = self.resources.partition_point(|resource| resource.document <= document);
        &self.resources[start..end]
    }

    /// Where one of this file's resources is written.
    pub fn node(&self, resource: &Resource) -> Option<&Node> {
        let document = &self.parsed()?.root.entries().get(resource.document)?.node;
        match resource.item {
            Some(item) => Some(document.get("items")?.entries().get(item)?.node.resolved()),
            None => Some(document),
        }
    }

    /// Whether a tool such as SOPS has encrypted and signed it as a whole, so that no part of it can change alone.
    pub fn is_sealed(&self) -> bool {
        is_ciphertext(&self.blob.bytes) || self.parsed().is_some_and(|parsed| parsed.documents().iter().any(is_signed))
    }
}

fn is_readable(blob: &Blob) -> bool {
    blob.mode.is_regular() && !blob.is_opaque()
}

/// The length of the name that a list's item has by convention, which the path of each of its fields repeats.
fn item_name_bytes(item: &Value) -> usize {
    match inferred_key(item) {
        Some(Step::Select(fields)) => fields.iter().map(|(_, name)| name.text().len()).sum(),
        _ => 0,
    }
}
