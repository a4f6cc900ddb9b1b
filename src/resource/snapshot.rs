//! One version of a set of files, parsed.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::identity::Resource;
use super::known_renames::KnownRenames;
use super::matching::match_resources;
use super::pairing::Pairing;
use super::parse_cache;
use super::parsed_file::ParsedFile;
use crate::base::{Blob, UnitPath, below};
use crate::format::FormatRegistry;
use crate::kinds::SchemaCatalog;

/// Files by path.
pub type Files = BTreeMap<String, Blob>;

/// The files that lie under a directory. The time that it takes depends on their number, and hardly on that of the others.
pub fn files_under(files: &Files, dir: &str) -> Files {
    let first = if dir.is_empty() { String::new() } else { format!("{dir}/") };
    let under = files.range(first..).take_while(|(path, _)| below(dir, path).is_some());
    under.map(|(path, blob)| (path.clone(), blob.clone())).collect()
}

/// One version of a set of files, each parsed.
#[derive(Clone, Default)]
pub struct Snapshot {
    pub files: BTreeMap<UnitPath, Arc<ParsedFile>>,
}

impl Snapshot {
    /// Parses each file in the format that `formats` chooses for its path.
    pub fn parse(files: Files, formats: FormatRegistry) -> Snapshot {
        Snapshot::parse_reusing(files, formats, &[])
    }

    /// As [`Snapshot::parse`], but a file that one of the `known` snapshots has is not parsed again. Any
    /// other shares what it can with the first of them that has its path.
    pub fn parse_reusing(files: Files, formats: FormatRegistry, known: &[&Snapshot]) -> Snapshot {
        Snapshot::parse_with(files, |path, blob| {
            let format = formats.of(path);
            let mut versions = known.iter().filter_map(|snapshot| snapshot.files.get(path));
            match versions.clone().find(|file| file.is_parse_of(&blob, format)) {
                Some(file) => file.clone(),
                None => parse_cache::parse(format, path, blob, versions.next().map(Arc::as_ref)),
            }
        })
    }

    /// Parses the files on every core, each with `parse`.
    pub fn parse_with(files: Files, parse: impl Fn(&str, Blob) -> Arc<ParsedFile> + Sync) -> Snapshot {
        let files = Vec::from_iter(files).into_par_iter().with_max_len(1);
        files.map(|(path, blob)| parse(&path, blob)).collect::<Vec<_>>().into_iter().collect()
    }

    /// Its files, unparsed.
    pub fn blobs(&self) -> Files {
        self.files.values().map(|file| (file.path.to_string(), file.blob.clone())).collect()
    }

    /// Every resource with its file, in the order of the paths and then as written.
    pub fn resources(&self) -> impl Iterator<Item = (&ParsedFile, &Resource)> {
        self.files.values().flat_map(|file| file.resources.iter().map(move |resource| (&**file, resource)))
    }

    /// Matches the positions in [`Snapshot::resources`] of an older version to those of this one.
    pub fn match_from(&self, old: &Snapshot) -> Pairing {
        self.match_knowing(old, &KnownRenames::default())
    }

    /// As [`Snapshot::match_from`], where some resources are known to be one however unlike they are.
    pub fn match_knowing(&self, old: &Snapshot, renames: &KnownRenames) -> Pairing {
        let [old, new] = [old, self].map(|snapshot| snapshot.resources().map(|(_, resource)| resource).collect_vec());
        renames.complete(match_resources(&old, &new), &old, &new)
    }

    /// The schemas of its CRDs.
    pub fn catalog(&self) -> SchemaCatalog {
        let mut catalog = SchemaCatalog::default();
        for (_, resource) in self.resources() {
            catalog.learn(&resource.value);
        }
        catalog
    }
}

impl FromIterator<Arc<ParsedFile>> for Snapshot {
    fn from_iter<I: IntoIterator<Item = Arc<ParsedFile>>>(files: I) -> Snapshot {
        Snapshot { files: files.into_iter().map(|file| (file.path.clone(), file)).collect() }
    }
}
