//! Finds the files that one commit renamed to a path that was in use: in a *chain*, as `a` to `b` and `b` to `c`, or by
//! swapping them. Git sees such a path as edited.
//!
//! A chain counts only if it is whole. It starts at a file that is gone or written anew, and ends at a new path or at its
//! start. So a commit that gives `prod` the values of `staging`, and `staging` the next ones, renames nothing.

use std::hash::Hash;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blob_changes::BlobChange;
use super::moves::CommitPair;
use crate::base::Oid;
use crate::format::FormatRegistry;
use crate::git::StoredVersion;
use crate::resource::{Pairing, Resource, ResourceRef, match_resources, pair_texts};
use crate::tree::Value;

/// The share of a file's fields that must differ for a search to be made. Searching at each small edit would be slow.
const LEAST_SHARE_FOR_SAME_BYTES: f32 = 0.1;
const LEAST_SHARE_FOR_ALIKE: f32 = 0.5;
/// Two values often change together, as a tag and its digest do.
const LEAST_SHARE_OF_TWO_FIELDS: f32 = 0.25;
/// A larger file is followed only if it keeps its bytes. Such files are generated, and often change throughout.
const MOST_FIELDS_FOR_ALIKE: usize = 5000;
const MOST_BYTES_FOR_ALIKE: usize = 128 << 10;

/// Which renames a search finds.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ChainSearch {
    /// Those that keep a file's bytes. No file is read for that.
    SameBytes,
    /// Also those with edits.
    Alike,
}

/// A file that differs between two versions of a repository. Each side has what identifies its bytes, if it has the file.
pub struct ChangedFile<'a, Id> {
    pub path: &'a str,
    pub old: Option<Id>,
    pub new: Option<Id>,
}

/// The old and the new text of a file.
pub type Texts = (Option<Vec<u8>>, Option<Vec<u8>>);

/// The old path of each file in a chain, by its new path.
#[derive(Default)]
pub struct FileChains(FxHashMap<String, String>);

impl ChainSearch {
    /// The search that is worth making for a path that has had these resources, if any is.
    pub fn for_edit(old: &[Resource], new: &[Resource]) -> Option<ChainSearch> {
        if old.is_empty() || new.is_empty() {
            return None;
        }
        // Objects that have other names than before are found by their names.
        let [old_names, new_names] = [old, new].map(|all| all.iter().map(|resource| resource.resource_ref.identity()));
        let has_new_names_only = new_names.collect::<FxHashSet<_>>().is_disjoint(&old_names.collect());
        let [old, new] =
            [old, new].map(|resources| resources.iter().map(|resource| resource.value.clone()).collect_vec());
        let (differences, fields) = (count_differences_in_lists(&old, &new), field_count(&old).max(field_count(&new)));
        let share = differences as f32 / fields as f32;
        let least_share = match differences {
            // Files that exchange a single value are edited, not swapped.
            0 | 1 => return None,
            2 => LEAST_SHARE_OF_TWO_FIELDS,
            _ => LEAST_SHARE_FOR_SAME_BYTES,
        };
        if share < least_share {
            None
        } else if share < LEAST_SHARE_FOR_ALIKE || fields > MOST_FIELDS_FOR_ALIKE || has_new_names_only {
            Some(ChainSearch::SameBytes)
        } else {
            Some(ChainSearch::Alike)
        }
    }

    /// The search for a new path with these resources, among the `changes` of its commit.
    pub fn for_addition(new: &[Resource], changes: &[BlobChange]) -> ChainSearch {
        // An object that left a file which is still there is found by its name.
        let are_objects = new.iter().all(|resource| resource.resource_ref.name.is_some());
        let is_any_deleted = changes.iter().any(|change| change.new.is_none());
        let is_large = new.iter().map(|resource| resource.value.field_count()).sum::<usize>() > MOST_FIELDS_FOR_ALIKE;
        if is_large || are_objects && !is_any_deleted { ChainSearch::SameBytes } else { ChainSearch::Alike }
    }
}

impl FileChains {
    /// The chains among the `changes` between two commits.
    pub fn in_commit(pair: CommitPair, changes: &[BlobChange], search: ChainSearch) -> Result<FileChains> {
        let CommitPair { repo, known_blobs, parent, commit } = pair;
        let files = (changes.iter())
            .map(|change| ChangedFile { path: &change.path, old: change.old, new: change.new })
            .filter(|file| FormatRegistry::of_repo(repo).of(file.path).is_some())
            .collect_vec();
        if files.len() < 2 || !files.iter().any(ChangedFile::is_in_both) {
            return Ok(FileChains::default());
        }
        if search == ChainSearch::Alike {
            repo.prefetch(&files.iter().flat_map(|file| [file.old, file.new]).flatten().collect_vec())?;
        }
        FileChains::find(&files, search, |file| {
            let summary = |blob: Option<Oid>| known_blobs.get(blob?, FormatRegistry::of_repo(repo).of(file.path)?);
            if [file.old, file.new].into_iter().filter_map(summary).any(|known| known.size > MOST_BYTES_FOR_ALIKE) {
                return Ok((None, None));
            }
            let read = |commit: Oid, blob: Option<Oid>| match blob {
                Some(blob) => repo.read_version(file.path, StoredVersion { commit, blob }),
                None => Ok(None),
            };
            Ok((read(parent, file.old)?, read(commit, file.new)?))
        })
    }

    /// The chains among any changed files.
    pub fn find<Id: Hash + Eq>(
        files: &[ChangedFile<Id>],
        search: ChainSearch,
        read: impl Fn(&ChangedFile<Id>) -> Result<Texts>,
    ) -> Result<FileChains> {
        let mut renames = pair_same_bytes(files);
        let mut may_start = files.iter().map(|file| file.new.is_none()).collect_vec();
        if search == ChainSearch::Alike {
            for index in pair_alike(files, &mut renames, read)? {
                may_start[index] = true;
            }
        }
        let mut old_paths = FxHashMap::default();
        let mut is_visited = vec![false; files.len()];
        // Every file that is not reached from one without a predecessor is in a cycle.
        for start in renames.free_new().into_iter().chain(0..files.len()) {
            let mut chain = Vec::new();
            let mut end = start;
            while !std::mem::replace(&mut is_visited[end], true)
                && let Some(next) = renames.new_of[end]
            {
                chain.push((end, next));
                end = next;
            }
            let is_whole = end == start || may_start[start] && files[end].old.is_none();
            if is_whole && chain.iter().any(|&(from, _)| files[from].is_in_both()) {
                old_paths.extend(chain.iter().map(|&(from, to)| (files[to].path.into(), files[from].path.into())));
            }
        }
        Ok(FileChains(old_paths))
    }

    /// The path that a file had before, if it is in a chain.
    pub fn old_path(&self, new_path: &str) -> Option<&str> {
        self.0.get(new_path).map(String::as_str)
    }

    /// Whether the file at an old path is in a chain.
    pub fn has_renamed(&self, old_path: &str) -> bool {
        self.0.values().any(|old| old == old_path)
    }
}

impl<Id> ChangedFile<'_, Id> {
    fn is_in_both(&self) -> bool {
        self.old.is_some() && self.new.is_some()
    }
}

/// For each resource of a renamed file, its position among those that the file had under its old name.
pub fn match_in_renamed_file<'a>(old: impl Iterator<Item = &'a Resource>, new: &[Resource]) -> Vec<Option<usize>> {
    let Some(file) = new.first().map(|resource| &resource.resource_ref.file) else { return Vec::new() };
    let renamed = |old: &Resource| Resource {
        resource_ref: ResourceRef { file: file.clone(), ..old.resource_ref.clone() },
        ..old.clone()
    };
    let old = old.map(renamed).collect_vec();
    match_resources(&old.iter().collect_vec(), &new.iter().collect_vec()).old_of
}

/// Pairs old files with new ones that have the same bytes. Both sides of the result are indices into `files`.
///
/// Where several files have the same bytes, plain renames come first, and then paths that end in the most equal parts.
fn pair_same_bytes<Id: Hash + Eq>(files: &[ChangedFile<Id>]) -> Pairing {
    let mut renames = Pairing::new(files.len(), files.len());
    let old_ids: FxHashSet<&Id> = files.iter().flat_map(|file| &file.old).collect();
    if !files.iter().flat_map(|file| &file.new).any(|id| old_ids.contains(id)) {
        return renames;
    }
    for (takes_paths_in_use, equal_parts) in itertools::iproduct!([false, true], [3, 2, 1, 0]) {
        let path_end = |index: usize| {
            let file = &files[index];
            (takes_paths_in_use || !file.is_in_both()).then(|| file.path.rsplit('/').take(equal_parts).collect_vec())
        };
        renames.link_unique(
            |index| Some((files[index].old.as_ref()?, path_end(index)?)),
            |index| Some((files[index].new.as_ref()?, path_end(index)?)),
        );
    }
    renames
}

/// Pairs by their lines the files that are deleted, added or written anew, and returns the indices of those.
fn pair_alike<Id>(
    files: &[ChangedFile<Id>],
    renames: &mut Pairing,
    read: impl Fn(&ChangedFile<Id>) -> Result<Texts>,
) -> Result<Vec<usize>> {
    let (mut replaced, mut old_texts, mut new_texts) = (Vec::new(), Vec::new(), Vec::new());
    for (index, file) in files.iter().enumerate() {
        let is_old_free = file.old.is_some() && renames.new_of[index].is_none();
        let is_new_free = file.new.is_some() && renames.old_of[index].is_none();
        if !is_old_free && !is_new_free {
            continue;
        }
        let (old, new) = read(file)?;
        if old.iter().chain(&new).any(|text| text.len() > MOST_BYTES_FOR_ALIKE) {
            continue;
        }
        let is_edited = match (&old, &new) {
            (Some(old), Some(new)) => !pair_texts(&[old], &[new]).is_empty(),
            _ => file.is_in_both(),
        };
        if is_edited {
            continue;
        }
        replaced.push(index);
        old_texts.extend(old.filter(|_| is_old_free).map(|text| (index, text)));
        new_texts.extend(new.filter(|_| is_new_free).map(|text| (index, text)));
    }
    let [old, new] = [&old_texts, &new_texts].map(|texts| texts.iter().map(|(_, text)| &text[..]).collect_vec());
    for (old, new) in pair_texts(&old, &new) {
        renames.link(old_texts[old].0, new_texts[new].0);
    }
    Ok(replaced)
}

fn field_count(values: &[Value]) -> usize {
    values.iter().map(Value::field_count).sum()
}

/// Roughly how many fields differ between two values. It takes time only for what has changed.
fn count_differences(old: &Value, new: &Value) -> usize {
    if old == new {
        return 0;
    }
    if !old.same_collection(new) {
        return old.field_count().max(new.field_count());
    }
    let (Some(old), Some(new)) = (old.as_map(), new.as_map()) else {
        return count_differences_in_lists(old.items(), new.items());
    };
    let entries = old.sorted().merge_join_by(new.sorted(), |(old, _), (new, _)| old.cmp(new));
    let differences = entries.map(|entry| match entry.left_and_right() {
        (Some((_, old)), Some((_, new))) => count_differences(old, new),
        (old, new) => old.or(new).map_or(0, |(_, only)| only.field_count()),
    });
    differences.sum()
}

/// The same for two lists. The items that only one of them has are compared in their order.
fn count_differences_in_lists(old: &[Value], new: &[Value]) -> usize {
    let [old_digests, new_digests] = [old, new].map(|items| items.iter().map(Value::digest).collect::<FxHashSet<_>>());
    let only_old = old.iter().filter(|item| !new_digests.contains(&item.digest()));
    let only_new = new.iter().filter(|item| !old_digests.contains(&item.digest()));
    let differences = only_old.zip_longest(only_new).map(|pair| match pair.left_and_right() {
        (Some(old), Some(new)) => count_differences(old, new),
        (old, new) => old.or(new).map_or(0, Value::field_count),
    });
    differences.sum()
}
