//! Finds the revision of a directory that a copy is most like, by the share of fields that the two have in common.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::base::{Oid, Progress, UnitPath};
use crate::blame::FileHistory;
use crate::format::{self, FormatRegistry, ParsedVersion};
use crate::git::Repo;
use crate::resource::{ParsedFile, Resource, Snapshot, resources_of};
use crate::tree::Value;
use crate::unit::is_own_file;

/// How many fields something has, and how many of them the copy has too. A line of a text file counts as a field.
#[derive(Clone, Copy, Default)]
struct Count {
    all: usize,
    shared: usize,
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Count>>(counts: I) -> Count {
        counts.fold(Count::default(), |a, b| Count { all: a.all + b.all, shared: a.shared + b.shared })
    }
}

/// Stands for a value at a path of a resource.
type Feature = (u64, u128);

#[derive(Default)]
pub struct Likeness {
    features: FxHashSet<Feature>,
    size: usize,
}

/// Two hashes to start a resource's paths from: of its kind and name, and for when it was renamed, of its kind alone.
fn seeds(resource: &Resource) -> [u64; 2] {
    let (kind, name) = resource.resource_ref.name.as_ref().map_or(("", ""), |name| (&name.kind, &name.name));
    let of_kind = xxh3_64_with_seed(kind.as_bytes(), 0);
    [xxh3_64_with_seed(name.as_bytes(), of_kind), of_kind]
}

fn children(value: &Value, seed: u64) -> impl Iterator<Item = (&Value, u64)> {
    let items = value.items().iter().map(|item| (item.text_at(&["name"]).unwrap_or(""), item));
    let named = value.entries().iter().map(|(key, child)| (&**key, child)).chain(items);
    named.map(move |(name, child)| (child, xxh3_64_with_seed(name.as_bytes(), seed)))
}

/// History is read here without opening strings, so what it is compared with must be too.
fn closed(snapshot: &Snapshot) -> Snapshot {
    snapshot
        .files
        .values()
        .map(|file| ParsedFile::parse_closed(file.format, &file.path, file.blob.clone()).into())
        .collect()
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = Feature> {
    let lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    lines.map(|line| (xxh3_64_with_seed(line, 0), 1))
}

impl Likeness {
    pub fn to(copy: &Snapshot) -> Likeness {
        let copy = closed(copy);
        let mut likeness = Likeness::default();
        let mut open = Vec::new();
        for (_, resource) in copy.resources() {
            likeness.size += resource.value.fields();
            likeness.features.insert((seeds(resource)[0], 0));
            open.extend(seeds(resource).map(|seed| (&resource.value, seed)));
        }
        while let Some((value, seed)) = open.pop() {
            likeness.features.insert((seed, value.digest()));
            open.extend(children(value, seed));
        }
        for line in copy.files.values().filter(|file| file.parsed().is_none()).flat_map(|file| lines(&file.blob.bytes))
        {
            likeness.size += 1;
            likeness.features.insert(line);
        }
        likeness
    }

    fn count_value(&self, value: &Value, seed: u64, known: &mut FxHashMap<Feature, Count>) -> Count {
        let feature = (seed, value.digest());
        match known.get(&feature) {
            _ if self.features.contains(&feature) => Count { all: value.fields(), shared: value.fields() },
            _ if value.is_field() => Count { all: 1, shared: 0 },
            Some(count) => *count,
            None => {
                let count = children(value, seed).map(|(child, seed)| self.count_value(child, seed, known)).sum();
                *known.entry(feature).or_insert(count)
            }
        }
    }

    fn count(&self, resources: Option<&[Resource]>, bytes: &[u8], known: &mut FxHashMap<Feature, Count>) -> Count {
        let Some(resources) = resources else {
            return lines(bytes).map(|line| Count { all: 1, shared: self.features.contains(&line).into() }).sum();
        };
        let count = |resource: &Resource| {
            let [named, nameless] = seeds(resource);
            self.count_value(&resource.value, if self.features.contains(&(named, 0)) { named } else { nameless }, known)
        };
        resources.iter().map(count).sum()
    }

    /// Dice's coefficient.
    fn score(&self, count: Count) -> f64 {
        2.0 * count.shared.min(self.size) as f64 / (count.all + self.size).max(1) as f64
    }

    pub fn of(&self, other: &Snapshot) -> f32 {
        let count = |file: &ParsedFile| {
            self.count(file.parsed().map(|_| &*file.resources), &file.blob.bytes, &mut FxHashMap::default())
        };
        self.score(closed(other).files.values().map(|file| count(file)).sum()) as f32
    }

    /// Of equally close commits the oldest: a base that is too new would hide upstream's changes as our overrides.
    /// `formats` are the copy's.
    pub fn closest(
        &self,
        repo: &Repo,
        tip: Oid,
        dir: &str,
        formats: FormatRegistry,
        progress: &dyn Progress,
    ) -> Result<Option<Oid>> {
        let history = FileHistory::read(repo, tip, dir)?;
        let files = history.files().filter(|(path, _)| !is_own_file(path)).collect_vec();
        let count_versions = |(path, versions): &(&str, &[crate::blame::FileVersion])| {
            let blobs = versions.iter().filter_map(|version| version.blob).unique().collect_vec();
            let (mut counts, mut known, mut last) = (FxHashMap::default(), FxHashMap::default(), None::<ParsedVersion>);
            progress.expect(blobs.len());
            repo.prefetch(&blobs)?;
            repo.each_object(&blobs, |at, bytes| {
                last = crate::base::below(dir, path)
                    .and_then(|path| formats.of(path))
                    .and_then(|format| format.revise(format::decode(bytes.clone()).ok()?, last.as_ref()).ok());
                let resources = last.as_ref().map(|revision| resources_of(&UnitPath::new(*path), &revision.documents));
                counts.insert(blobs[at], self.count(resources.as_deref(), &bytes, &mut known));
                progress.step();
                Ok(())
            })?;
            Ok(counts)
        };
        let counts: Vec<_> = files.par_iter().map(count_versions).collect::<Result<_>>()?;
        let score = |at: u32| {
            let present = files
                .iter()
                .zip(&counts)
                .filter_map(|((path, _), counts)| counts.get(&history.version_at(at, path)?.blob?));
            self.score(present.copied().sum())
        };
        let commits = files.iter().flat_map(|(_, versions)| *versions).map(|version| version.at).sorted().dedup();
        let best = commits
            .map(|at| (at, score(at)))
            .filter(|(_, score)| *score > 0.0)
            .reduce(|best, next| if next.1 > best.1 { next } else { best });
        Ok(best.map(|(at, _)| history.id(at)))
    }
}
