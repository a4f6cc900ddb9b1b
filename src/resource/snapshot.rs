//! One version of a set of files, parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Catalog, Pairing, Resource, match_resources, resources_of, shelf};
use crate::format::{self, Format, Formats, Node, Source, Unreadable, embedded};
use crate::git::{Blob, join};
use crate::tree::Value;

/// Files by path.
pub type Files = BTreeMap<String, Blob>;

pub enum Content {
    Data(Box<Source>),
    /// It has a format, but does not parse.
    Unreadable(Unreadable),
    /// It has no format that we read.
    Other,
}

pub struct File {
    pub path: Arc<str>,
    pub blob: Blob,
    pub format: Option<&'static dyn Format>,
    /// Its resources have the data of the configuration in its strings.
    pub is_open: bool,
    pub content: Content,
    pub documents: Vec<Value>,
    pub resources: Vec<Resource>,
}

impl File {
    pub fn parse(path: &str, blob: Blob) -> File {
        File::parse_as(format::of(path), path, blob)
    }

    pub fn parse_as(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> File {
        File::read(format, path, blob, format.is_some_and(Format::holds_embedded))
    }

    /// A string that holds configuration stays one field.
    pub fn parse_closed(format: Option<&'static dyn Format>, path: &str, blob: Blob) -> File {
        File::read(format, path, blob, false)
    }

    fn read(format: Option<&'static dyn Format>, path: &str, blob: Blob, is_open: bool) -> File {
        let content = match format.filter(|_| blob.mode.is_regular()) {
            Some(format) => {
                Source::parse(format, path, &blob.bytes).map_or_else(Content::Unreadable, |it| Content::Data(it.into()))
            }
            None => Content::Other,
        };
        let mut file =
            File { path: path.into(), blob, format, is_open, content, documents: Vec::new(), resources: Vec::new() };
        if let Some(source) = file.source() {
            file.documents = if is_open { embedded::open_source(source) } else { source.documents().to_vec() };
            file.resources = resources_of(&file.path, &file.documents);
        }
        file
    }

    pub fn source(&self) -> Option<&Source> {
        match &self.content {
            Content::Data(source) => Some(source),
            _ => None,
        }
    }

    /// Where one of this file's resources is written.
    pub fn node(&self, resource: &Resource) -> Option<&Node> {
        let document = &self.source()?.root.entries().get(resource.document)?.node;
        match resource.item {
            Some(item) => Some(document.get("items")?.entries().get(item)?.node.resolved()),
            None => Some(document),
        }
    }

    /// SOPS signs a file as a whole, so no part of it can change alone.
    pub fn is_sealed(&self) -> bool {
        self.source().is_some_and(|source| {
            source.documents().iter().any(|it| it.at(&["sops", "mac"]).or(it.get("sops_mac")).is_some())
        })
    }
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub files: BTreeMap<Arc<str>, Arc<File>>,
}

impl Snapshot {
    /// Another version of the `known` snapshots. Its files have their formats, and those that they have are not parsed again.
    pub fn parse(files: Files, known: &[&Snapshot]) -> Snapshot {
        Snapshot::parse_with(files, |path, blob| {
            let mut versions = known.iter().filter_map(|known| known.files.get(path));
            let format = versions.clone().next().map_or_else(|| format::of(path), |file| file.format);
            versions.find(|file| file.blob == blob).cloned().unwrap_or_else(|| shelf::parse(format, path, blob))
        })
    }

    /// The files are named from `dir`.
    pub fn read(files: Files, formats: Formats, dir: &str) -> Snapshot {
        Snapshot::parse_with(files, |path, blob| shelf::parse(formats.of(&join(dir, path)), path, blob))
    }

    pub fn parse_with(files: Files, parse: impl Fn(&str, Blob) -> Arc<File> + Sync) -> Snapshot {
        let files = Vec::from_iter(files).into_par_iter().with_max_len(1);
        files.map(|(path, blob)| parse(&path, blob)).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn blobs(&self) -> Files {
        self.files.values().map(|file| (file.path.to_string(), file.blob.clone())).collect()
    }

    pub fn resources(&self) -> impl Iterator<Item = (&File, &Resource)> {
        self.files.values().flat_map(|file| file.resources.iter().map(move |resource| (&**file, resource)))
    }

    /// Matches the positions in [`Snapshot::resources`] of an older version to those of this one.
    pub fn match_from(&self, old: &Snapshot) -> Pairing {
        let (old, new) = (old.resources().map(|it| it.1), self.resources().map(|it| it.1));
        match_resources(&old.collect::<Vec<_>>(), &new.collect::<Vec<_>>())
    }

    pub fn catalog(&self) -> Catalog {
        let mut catalog = Catalog::default();
        self.resources().for_each(|(_, resource)| catalog.learn(&resource.value));
        catalog
    }
}

impl FromIterator<Arc<File>> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Arc<File>>>(files: I) -> Snapshot {
        Snapshot { files: files.into_iter().map(|file| (file.path.clone(), file)).collect() }
    }
}
