//! Aligns the files of three snapshots, through renames.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::join::{BasePairings, join};
use crate::base::UnitPath;
use crate::format::Format;
use crate::resource::{Pairing, ParsedFile, Resource, Snapshot, match_resources, pair_texts};
use crate::tree::{Side, Sides};

/// One file, as each side has it.
pub type FileVersions<'a> = Sides<Option<&'a Arc<ParsedFile>>>;

pub fn align_files(snapshots: Sides<&Snapshot>) -> Vec<FileVersions<'_>> {
    let files = Sides::from_fn(|side| snapshots[side].files.values().collect_vec());
    let mut pairings = BasePairings::new(|side| pair_files(&files.base, &files[side]));
    split_unusable_renames(&files, &mut pairings);
    let positions = join(&pairings.ours, &pairings.theirs, |ours, theirs| {
        let mut added = Pairing::new(ours.len(), theirs.len());
        added.link_unique(|at| Some(&files.ours[ours[at]].path), |at| Some(&files.theirs[theirs[at]].path));
        added
    });
    positions.iter().map(|position| Sides::from_fn(|side| position[side].map(|at| files[side][at]))).collect()
}

/// The new path of each file that has another in `new` than in `old`.
pub fn moved_files(old: &Snapshot, new: &Snapshot) -> BTreeMap<UnitPath, UnitPath> {
    if old.files.keys().all(|path| new.files.contains_key(path)) {
        return BTreeMap::new();
    }
    let [old, new] = [old, new].map(|snapshot| snapshot.files.values().collect_vec());
    let pairing = pair_files(&old, &new);
    let paths = pairing.pairs().map(|(from, to)| (old[from].path.clone(), new[to].path.clone()));
    paths.filter(|(from, to)| from != to).collect()
}

/// A file's documents, each as one resource even if it is a `kind: List`.
pub fn whole_documents(file: &ParsedFile) -> impl Iterator<Item = Resource> {
    file.resources.iter().filter(|resource| resource.item.is_none()).filter_map(|resource| {
        let value = file.parsed()?.documents().get(resource.document)?.clone();
        Some(Resource { value, ..resource.clone() })
    })
}

/// A rename to another format, or to a path that the other side uses for something else, counts as a deletion and an
/// addition.
fn split_unusable_renames(files: &Sides<Vec<&Arc<ParsedFile>>>, pairings: &mut BasePairings) {
    for (side, other_side) in [(Side::Ours, Side::Theirs), (Side::Theirs, Side::Ours)] {
        let (own, other) = pairings.own_and_other(side);
        for (old, new) in own.pairs().collect_vec() {
            let (old_file, new_file) = (files.base[old], files[side][new]);
            let is_converted = old_file.path != new_file.path
                && old_file.format.map(Format::name) != new_file.format.map(Format::name);
            let at_same_path = files[other_side].binary_search_by(|file| file.path.cmp(&new_file.path));
            let is_path_taken = at_same_path.is_ok_and(|position| other.old_of[position] != Some(old));
            if is_converted || is_path_taken {
                tracing::debug!(from = %old_file.path, to = %new_file.path, is_converted, "a rename is not followed");
                own.unlink(old);
            }
        }
    }
}

/// Pairs files by path, then by bytes, then by the documents that they hold, then by their lines.
fn pair_files(old: &[&Arc<ParsedFile>], new: &[&Arc<ParsedFile>]) -> Pairing {
    fn bytes_unless_empty(file: &ParsedFile) -> Option<&[u8]> {
        if file.blob.bytes.is_empty() { None } else { Some(&file.blob.bytes) }
    }
    let mut pairing = Pairing::new(old.len(), new.len());
    pairing.link_unique(|at| Some(&old[at].path), |at| Some(&new[at].path));
    pairing.link_unique(|at| bytes_unless_empty(old[at]), |at| bytes_unless_empty(new[at]));
    pair_by_documents(old, new, &mut pairing);
    pair_by_lines(old, new, &mut pairing);
    pairing
}

/// A file was renamed if most of its documents make up most of a new file.
fn pair_by_documents(old: &[&Arc<ParsedFile>], new: &[&Arc<ParsedFile>], pairing: &mut Pairing) {
    let documents_in = |files: &[&Arc<ParsedFile>], positions: Vec<usize>| -> (Vec<usize>, Vec<Resource>) {
        positions
            .into_iter()
            .flat_map(|file| whole_documents(files[file]).map(move |document| (file, document)))
            .unzip()
    };
    let (old_homes, old_documents) = documents_in(old, pairing.free_old());
    let (new_homes, new_documents) = documents_in(new, pairing.free_new());
    let moves = match_resources(&old_documents.iter().collect_vec(), &new_documents.iter().collect_vec());
    for ((from, to), moved) in moves.pairs().map(|(old, new)| (old_homes[old], new_homes[new])).counts() {
        if moved * 2 > whole_documents(old[from]).count().max(whole_documents(new[to]).count()) {
            tracing::debug!(from = %old[from].path, to = %new[to].path, "a file was renamed, by its documents");
            pairing.link(from, to);
        }
    }
}

/// A text that is not read as data was renamed if a new one has most of its lines.
fn pair_by_lines(old: &[&Arc<ParsedFile>], new: &[&Arc<ParsedFile>], pairing: &mut Pairing) {
    let is_plain_text = |file: &ParsedFile| file.resources.is_empty() && file.blob.is_text();
    let gone = pairing.free_old().into_iter().filter(|&at| is_plain_text(old[at])).collect_vec();
    let added = pairing.free_new().into_iter().filter(|&at| is_plain_text(new[at])).collect_vec();
    let gone_texts = gone.iter().map(|&at| &*old[at].blob.bytes).collect_vec();
    let added_texts = added.iter().map(|&at| &*new[at].blob.bytes).collect_vec();
    for (from, to) in pair_texts(&gone_texts, &added_texts) {
        tracing::debug!(from = %old[gone[from]].path, to = %new[added[to]].path, "a file was renamed, by its lines");
        pairing.link(gone[from], added[to]);
    }
}
