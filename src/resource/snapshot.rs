//! One version of a set of files, parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Pairing, Resource, SchemaCatalog, match_resources, parse_cache, resources_of};
use crate::base::{Blob, UnitPath};
use crate::format::{Format, FormatRegistry, Node, ParsedText, Unreadable, embedded};
use crate::tree::Value;

/// Files by path.
pub type Files = BTreeMap<String, Blob>;

pub enum FileContent {
    Data(Box<ParsedText>),
    /// It has a format, but does not parse.
    Unreadable(Unreadable),
    /// It has no format that we read.
    Other,
}

pub struct ParsedFile {
    pub path: UnitPath,
    pub blob: Blob,
    pub format: Option<&'static dyn Format>,
    /// Its resources have the data of the configuration in its strings.
    pub is_open: bool,
    pub content: FileContent,
    pub documents: Vec<Value>,
    pub resources: Vec<Resource>,
}

impl ParsedFile {
    /// Parses a file in the format that its bare name calls for.
    #[cfg(test)]
    pub fn parse(path: &str, blob: Blob) -> ParsedFile {
        ParsedFile::parse_as(FormatRegistry::NAMES_ONLY.of(path), path, blob)
    }

    pub fn parse_as(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> ParsedFile {
        ParsedFile::read(format, path, blob, format.is_some_and(Format::holds_embedded))
    }

    /// A string that holds configuration stays one field.
    pub fn parse_closed(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> ParsedFile {
        ParsedFile::read(format, path, blob, false)
    }

    fn read(format: Option<&'static dyn Format>, path: &str, blob: Blob, is_open: bool) -> ParsedFile {
        let content = match format.filter(|_| blob.mode.is_regular()) {
            Some(format) => ParsedText::parse(format, path, &blob.bytes)
                .map_or_else(FileContent::Unreadable, |it| FileContent::Data(it.into())),
            None => FileContent::Other,
        };
        let mut file = ParsedFile {
            path: UnitPath::new(path),
            blob,
            format,
            is_open,
            content,
            documents: Vec::new(),
            resources: Vec::new(),
        };
        if let Some(source) = file.parsed() {
            file.documents = if is_open { embedded::open_source(source) } else { source.documents().to_vec() };
            file.resources = resources_of(&file.path, &file.documents);
        }
        file
    }

    /// Whether it is this blob, read in this format.
    pub(super) fn is_parse_of(&self, blob: &Blob, format: Option<&'static dyn Format>) -> bool {
        self.blob == *blob && self.format.map(Format::name) == format.map(Format::name)
    }

    pub fn parsed(&self) -> Option<&ParsedText> {
        match &self.content {
            FileContent::Data(source) => Some(source),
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

    /// SOPS signs a file as a whole, so no part of it can change alone.
    pub fn is_sealed(&self) -> bool {
        self.parsed().is_some_and(|source| {
            source.documents().iter().any(|it| it.at(&["sops", "mac"]).or(it.get("sops_mac")).is_some())
        })
    }
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub files: BTreeMap<UnitPath, Arc<ParsedFile>>,
}

impl Snapshot {
    /// Parses each file in the format that `formats` chooses for its path.
    pub fn parse(files: Files, formats: FormatRegistry) -> Snapshot {
        Snapshot::parse_reusing(files, formats, &[])
    }

    /// As [`Snapshot::parse`], but a file that one of the `known` snapshots has is not parsed again.
    pub fn parse_reusing(files: Files, formats: FormatRegistry, known: &[&Snapshot]) -> Snapshot {
        Snapshot::parse_with(files, |path, blob| {
            let format = formats.of(path);
            let mut versions = known.iter().filter_map(|snapshot| snapshot.files.get(path));
            match versions.find(|file| file.is_parse_of(&blob, format)) {
                Some(file) => file.clone(),
                None => parse_cache::parse(format, path, blob),
            }
        })
    }

    pub fn parse_with(files: Files, parse: impl Fn(&str, Blob) -> Arc<ParsedFile> + Sync) -> Snapshot {
        let files = Vec::from_iter(files).into_par_iter().with_max_len(1);
        files.map(|(path, blob)| parse(&path, blob)).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn blobs(&self) -> Files {
        self.files.values().map(|file| (file.path.to_string(), file.blob.clone())).collect()
    }

    pub fn resources(&self) -> impl Iterator<Item = (&ParsedFile, &Resource)> {
        self.files.values().flat_map(|file| file.resources.iter().map(move |resource| (&**file, resource)))
    }

    /// Matches the positions in [`Snapshot::resources`] of an older version to those of this one.
    pub fn match_from(&self, old: &Snapshot) -> Pairing {
        let (old, new) = (old.resources().map(|it| it.1), self.resources().map(|it| it.1));
        match_resources(&old.collect::<Vec<_>>(), &new.collect::<Vec<_>>())
    }

    pub fn catalog(&self) -> SchemaCatalog {
        let mut catalog = SchemaCatalog::default();
        self.resources().for_each(|(_, resource)| catalog.learn(&resource.value));
        catalog
    }
}

impl FromIterator<Arc<ParsedFile>> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Arc<ParsedFile>>>(files: I) -> Snapshot {
        Snapshot { files: files.into_iter().map(|file| (file.path.clone(), file)).collect() }
    }
}
