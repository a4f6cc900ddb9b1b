//! Samples: a few digests by which a resource or a file is found again after a rename or a move.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::field_path::FieldPath;
use super::fields::fields;
use super::identity::Resource;
use super::parsed_file::ParsedFile;
use crate::base::short_hash;
use crate::kinds::Schema;

/// How many fields or lines a sample has at most.
const SAMPLE_SIZE: usize = 16;
/// The share of a sample that a resource with another name must have, in percent.
const LEAST_LIKENESS: usize = 60;
/// These fields name a resource, and say nothing of its content.
const NAMING_FIELDS: [&str; 4] = ["apiVersion", "kind", "metadata.name", "metadata.namespace"];

/// The digests of a resource's fields, or of a file's lines.
pub struct ContentDigests(FxHashSet<String>);

impl ContentDigests {
    pub fn of_resource(resource: &Resource) -> ContentDigests {
        let kind = resource.resource_ref.name.as_ref().map_or("", |name| &*name.kind);
        let mut digests = FxHashSet::default();
        for field in fields(Some((&resource.value, None)), None, FieldPath::root(Schema::default())) {
            let path = field.field_path.storage_path().to_string();
            if let Some(value) = field.value.filter(|_| !NAMING_FIELDS.contains(&&*path)) {
                digests.insert(sample_digest(&[kind.as_bytes(), path.as_bytes(), value.fingerprint().as_bytes()]));
            }
        }
        ContentDigests(digests)
    }

    pub fn of_lines(file: &ParsedFile) -> ContentDigests {
        let lines = file.blob.bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        ContentDigests(lines.filter(|line| !line.is_empty()).map(|line| sample_digest(&[line])).collect())
    }

    /// Whether it has enough of a sample to be what that was taken from.
    pub fn has_most_of(&self, sample: &[&str]) -> bool {
        let shared = sample.iter().filter(|digest| self.0.contains(**digest)).count();
        !sample.is_empty() && shared * 100 >= sample.len() * LEAST_LIKENESS
    }
}

/// A sample of each of `all`. None has a digest that another has too, so it never leads to what was there beside it.
pub fn samples_of<'a>(all: impl Iterator<Item = &'a ContentDigests> + Clone) -> Vec<Vec<&'a str>> {
    let counts = all.clone().flat_map(|digests| &digests.0).counts();
    let sample_of = |digests: &'a ContentDigests| {
        let telling = digests.0.iter().filter(|digest| counts[digest] == 1);
        telling.map(String::as_str).sorted().take(SAMPLE_SIZE).collect()
    };
    all.map(sample_of).collect()
}

/// A digest as a sample has it.
pub fn sample_digest(parts: &[&[u8]]) -> String {
    short_hash(parts)[..8].to_owned()
}
