//! One version of a set of files, parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Catalog, Pairing, Resource, match_resources, resources_of};
use crate::format::{self, Node, Source, Unreadable};
use crate::git::{Blob, Mode};

/// Files by path.
pub type Files = BTreeMap<String, Blob>;

pub enum Content {
    Data(Source),
    /// It has a format, but does not parse.
    Unreadable(Unreadable),
    /// It has no format that we read.
    Other,
}

pub struct File {
    pub path: Arc<str>,
    pub blob: Blob,
    pub content: Content,
    pub resources: Vec<Resource>,
}

impl File {
    pub fn parse(path: &str, blob: Blob) -> File {
        File::parse_as(format::of(path), path, blob)
    }

    pub fn parse_as(format: Option<&'static dyn format::Format>, path: &str, blob: Blob) -> File {
        let content = match format.filter(|_| matches!(blob.mode, Mode::File | Mode::Executable)) {
            Some(format) => Source::parse(format, path, &blob.bytes).map_or_else(Content::Unreadable, Content::Data),
            None => Content::Other,
        };
        let mut file = File { path: path.into(), blob, content, resources: Vec::new() };
        file.resources = file.source().map(|source| resources_of(&file.path, source.documents())).unwrap_or_default();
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
        self.source().is_some_and(|source| source.documents().iter().any(|it| it.at(&["sops", "mac"]).is_some()))
    }
}

#[derive(Clone, Default)]
pub struct Snapshot {
    pub files: BTreeMap<Arc<str>, Arc<File>>,
}

impl Snapshot {
    /// Parses the files, but for those that one of the `known` snapshots has already.
    pub fn parse(files: Files, known: &[&Snapshot]) -> Snapshot {
        let parse = |(path, blob): (String, Blob)| {
            let mut same = known.iter().filter_map(|known| known.files.get(&*path)).filter(|file| file.blob == blob);
            same.next().cloned().unwrap_or_else(|| Arc::new(File::parse(&path, blob.clone())))
        };
        Vec::from_iter(files).into_par_iter().with_max_len(1).map(parse).collect::<Vec<_>>().into_iter().collect()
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
