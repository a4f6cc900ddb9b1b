//! Finds the revision of a directory that a copy is most like, by the share of fields that the two have in common.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::{Blob, Oid, Progress, UnitPath, below};
use crate::blame::{FileHistory, FileVersion};
use crate::format::{self, Format, FormatRegistry, ParsedVersion};
use crate::git::{Repo, StoredVersion};
use crate::resource::{ParsedFile, Resource, Snapshot, resources_of};
use crate::tree::Value;
use crate::unit::{Rewrite, is_own_file, rewrite_snapshot};

/// How many fields something has, and how many of them the copy has too. A line of a text file counts as a field.
#[derive(Clone, Copy, Default)]
struct FieldCount {
    all: usize,
    shared: usize,
}

impl std::iter::Sum for FieldCount {
    fn sum<I: Iterator<Item = FieldCount>>(counts: I) -> FieldCount {
        counts.fold(FieldCount::default(), |a, b| FieldCount { all: a.all + b.all, shared: a.shared + b.shared })
    }
}

/// The hash of a path, with the digest of the value at that path.
type Feature = (u64, u128);

/// Measures how much other versions of a directory are like one copy of it.
pub struct Likeness<'a> {
    features: FxHashSet<Feature>,
    field_count: usize,
    /// The formats of the copy's files.
    formats: FormatRegistry<'a>,
    /// What upstream's revisions go through before they are compared.
    rewrites: &'a [Rewrite],
}

/// The two hashes that a resource's paths start from.
struct RootHashes {
    /// The hash of its kind and name.
    named: u64,
    /// The hash of its kind alone, which still matches after a rename.
    nameless: u64,
}

fn root_hashes(resource: &Resource) -> RootHashes {
    let (kind, name) = resource.resource_ref.name.as_ref().map_or(("", ""), |name| (&name.kind, &name.name));
    let of_kind = xxh3_64_with_seed(kind.as_bytes(), 0);
    RootHashes { named: xxh3_64_with_seed(name.as_bytes(), of_kind), nameless: of_kind }
}

/// The values directly inside a map or a list, each with the hash of its path. A list item goes by its `name`.
fn children(value: &Value, path_hash: u64) -> impl Iterator<Item = (&Value, u64)> {
    let items = value.items().iter().map(|item| (item.text_at(&["name"]).unwrap_or(""), item));
    let named = value.entries().iter().map(|(key, child)| (&**key, child)).chain(items);
    named.map(move |(name, child)| (child, xxh3_64_with_seed(name.as_bytes(), path_hash)))
}

/// Parses the files again without reading the configuration inside strings, because history is read that way here.
fn without_embedded(snapshot: &Snapshot) -> Snapshot {
    snapshot
        .files
        .values()
        .map(|file| ParsedFile::parse_closed(file.format, &file.path, file.blob.clone()).into())
        .collect()
}

/// One feature for each line of a text file that is not blank.
fn line_features(bytes: &[u8]) -> impl Iterator<Item = Feature> {
    let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.map(|line| (xxh3_64_with_seed(line, 0), 1))
}

impl<'a> Likeness<'a> {
    /// Collects the features of the copy.
    pub fn to(copy: &Snapshot, formats: FormatRegistry<'a>, rewrites: &'a [Rewrite]) -> Likeness<'a> {
        let copy = without_embedded(copy);
        let mut likeness = Likeness { features: FxHashSet::default(), field_count: 0, formats, rewrites };
        let mut to_visit = Vec::new();
        for (_, resource) in copy.resources() {
            likeness.field_count += resource.value.field_count();
            let RootHashes { named, nameless } = root_hashes(resource);
            // This feature says only that the copy has a resource of this name.
            likeness.features.insert((named, 0));
            to_visit.extend([(&resource.value, named), (&resource.value, nameless)]);
        }
        while let Some((value, path_hash)) = to_visit.pop() {
            likeness.features.insert((path_hash, value.digest()));
            to_visit.extend(children(value, path_hash));
        }
        for line in
            copy.files.values().filter(|file| file.parsed().is_none()).flat_map(|file| line_features(&file.blob.bytes))
        {
            likeness.field_count += 1;
            likeness.features.insert(line);
        }
        likeness
    }

    /// Counts the fields of a value. `known` has the counts of the maps and lists that were seen before.
    fn count_value(&self, value: &Value, path_hash: u64, known: &mut FxHashMap<Feature, FieldCount>) -> FieldCount {
        let feature = (path_hash, value.digest());
        if self.features.contains(&feature) {
            return FieldCount { all: value.field_count(), shared: value.field_count() };
        }
        if value.is_field() {
            return FieldCount { all: 1, shared: 0 };
        }
        if let Some(count) = known.get(&feature) {
            return *count;
        }
        let count = children(value, path_hash).map(|(child, hash)| self.count_value(child, hash, known)).sum();
        known.insert(feature, count);
        count
    }

    /// Counts the fields of a file, or its lines if it has no `resources` because it cannot be parsed.
    fn count(
        &self,
        resources: Option<&[Resource]>,
        bytes: &[u8],
        known: &mut FxHashMap<Feature, FieldCount>,
    ) -> FieldCount {
        let Some(resources) = resources else {
            return line_features(bytes)
                .map(|line| FieldCount { all: 1, shared: self.features.contains(&line).into() })
                .sum();
        };
        let count = |resource: &Resource| {
            let RootHashes { named, nameless } = root_hashes(resource);
            self.count_value(&resource.value, if self.features.contains(&(named, 0)) { named } else { nameless }, known)
        };
        resources.iter().map(count).sum()
    }

    /// Dice's coefficient: 0 if nothing is shared, and 1 if everything is.
    fn score(&self, count: FieldCount) -> f64 {
        2.0 * count.shared.min(self.field_count) as f64 / (count.all + self.field_count).max(1) as f64
    }

    /// How much a snapshot is like the copy, from 0 to 1.
    pub fn of(&self, other: &Snapshot) -> f32 {
        let count = |file: &ParsedFile| {
            self.count(file.parsed().map(|_| &*file.resources), &file.blob.bytes, &mut FxHashMap::default())
        };
        self.score(without_embedded(other).files.values().map(|file| count(file)).sum()) as f32
    }

    /// The commit at which `dir` is most like the copy, with that likeness. `commits` are positions in `history`, oldest
    /// first. Of equally close commits it is the oldest, because a base that is too new would hide upstream's changes as
    /// our overrides.
    pub fn closest_commit(
        &self,
        repo: &Repo,
        history: &FileHistory,
        commits: &[u32],
        dir: &str,
        progress: &dyn Progress,
    ) -> Result<Option<(Oid, f64)>> {
        let files = history.files().filter(|(path, _)| !is_own_file(path)).collect_vec();
        let count_file = |(path, versions): &(&str, &[FileVersion])| {
            let format = below(dir, path).and_then(|path| self.formats.of(path));
            let stored = |version: &FileVersion| {
                Some(StoredVersion { commit: history.id(version.commit_position), blob: version.blob? })
            };
            let versions = versions.iter().filter_map(stored).unique_by(|version| version.blob).collect_vec();
            self.count_versions(repo, dir, path, format, &versions, progress)
        };
        let counts_of_files: Vec<_> = files.par_iter().map(count_file).collect::<Result<_>>()?;
        let (mut best_commit, mut best_score) = (None, 0.0);
        for &commit in commits {
            let counts = files
                .iter()
                .zip(&counts_of_files)
                .filter_map(|((path, _), count_of_blob)| count_of_blob.get(&history.version_at(commit, path)?.blob?));
            let score = self.score(counts.copied().sum());
            if score > best_score {
                (best_commit, best_score) = (Some(history.id(commit)), score);
            }
        }
        tracing::debug!(?best_commit, best_score, "the closest revision of {dir}");
        Ok(best_commit.map(|commit| (commit, best_score)))
    }

    /// One version of a file after the rewrites, which name it from the unit. If one of them fails on this file alone, it stays as it is.
    fn rewritten(&self, path: &str, format: Option<&'static dyn Format>, bytes: Vec<u8>) -> Vec<u8> {
        if self.rewrites.is_empty() {
            return bytes;
        }
        let file = Snapshot::from_iter([ParsedFile::parse_as(format, path, Blob::file(bytes.clone())).into()]);
        let rewritten = rewrite_snapshot(&file, self.rewrites).map(|rewritten| rewritten.snapshot).unwrap_or(file);
        rewritten.files.get(path).map_or(bytes, |file| file.blob.bytes.to_vec())
    }

    /// Counts the fields of each version of one file under `dir`, by its blob.
    fn count_versions(
        &self,
        repo: &Repo,
        dir: &str,
        path: &str,
        format: Option<&'static dyn Format>,
        versions: &[StoredVersion],
        progress: &dyn Progress,
    ) -> Result<FxHashMap<Oid, FieldCount>> {
        let blobs = versions.iter().map(|version| version.blob).collect_vec();
        let mut counts = FxHashMap::default();
        let mut known = FxHashMap::default();
        let mut parsed: Option<ParsedVersion> = None;
        progress.expect(blobs.len());
        repo.prefetch(&blobs)?;
        repo.each_version(path, versions, |position, bytes| {
            let bytes = self.rewritten(below(dir, path).unwrap_or(path), format, bytes.unwrap_or_default());
            // Parsing reuses what this version shares with the previous one.
            parsed = format
                .and_then(|format| format.read_version(format::decode(bytes.clone()).ok()?, parsed.as_ref()).ok());
            let resources = parsed.as_ref().map(|version| resources_of(&UnitPath::new(path), &version.documents));
            counts.insert(blobs[position], self.count(resources.as_deref(), &bytes, &mut known));
            progress.step();
            Ok(())
        })?;
        Ok(counts)
    }
}
