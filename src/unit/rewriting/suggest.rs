//! Finds the rewrites that would account for the differences between a copy and its upstream.

use std::cmp::Reverse;

use itertools::Itertools;

use super::apply::rewrite_snapshot;
use crate::merge::{self, Change, Subject};
use crate::resource::{Masking, Snapshot, replaced_word};
use crate::tree::{ScalarKind, Side, Value};
use crate::unit::rewrite::Rewrite;

/// How many proposals of each function are tried.
const MOST_TRIED: usize = 4;
/// Of the resources that only one side has, so many are compared by name.
const MOST_UNPAIRED: usize = 50;
/// A shorter word would be replaced inside too many others.
const SHORTEST_WORD: usize = 3;
/// The keys whose values name images.
const IMAGE_KEYS: [&str; 3] = ["image", "repository", "newName"];

/// Gives a rewrite for each difference that it could account for.
type Proposer = fn(&[Change]) -> Vec<Rewrite>;

/// A rewrite that would make the upstream more like the copy.
#[derive(serde::Serialize)]
pub struct SuggestedRewrite {
    pub rewrite: Rewrite,
    /// How many fields would no longer differ, but for the tags of images.
    pub fields: usize,
}

/// Proposes rewrites from the differences, and keeps those that leave fewer when they are tried. Each is tried after
/// those that were kept before it, so they are meant to be used together and in their order.
/// `differences` are those from `base` to `copy`.
pub fn suggest_rewrites(base: &Snapshot, copy: &Snapshot, differences: &[Change]) -> Vec<SuggestedRewrite> {
    let mut base = base.clone();
    let mut differences = differences.to_vec();
    let mut suggestions = Vec::new();
    // A word that was replaced in one place is no pattern. One namespace or one registry is.
    let proposers: [(Proposer, usize); 3] = [(registries, 1), (words, 2), (namespaces, 1)];
    for (propose, fewest_fields) in proposers {
        for rewrite in commonest(propose(&differences)) {
            let Ok(rewritten) = rewrite_snapshot(&base, std::slice::from_ref(&rewrite)) else { continue };
            let left = merge::differences(&rewritten.snapshot, copy);
            let fields = count_changed_fields(&differences).saturating_sub(count_changed_fields(&left));
            if fields >= fewest_fields {
                (base, differences) = (rewritten.snapshot, left);
                suggestions.push(SuggestedRewrite { rewrite, fields });
            }
        }
    }
    suggestions
}

fn commonest(proposals: Vec<Rewrite>) -> Vec<Rewrite> {
    let counts = proposals.into_iter().map(|rewrite| rewrite.words).counts();
    let commonest_first = counts.into_iter().sorted_by_key(|(words, count)| (Reverse(*count), words.clone()));
    commonest_first.take(MOST_TRIED).map(|(words, _)| Rewrite { words }).collect()
}

/// Counts the fields that differ. An image whose tag alone differs does not count, since no rewrite is to freeze that.
fn count_changed_fields(differences: &[Change]) -> usize {
    let is_same_image = |change: &&Change| image_names(change).is_some_and(|(old, new)| old == new);
    let size = |change: &Change| change.values.iter().flatten().map(Value::field_count).max().unwrap_or(0);
    let to_values = differences.iter().filter(|change| change.subject == Subject::Value);
    to_values.filter(|change| !is_same_image(change)).map(size).sum()
}

/// The old and the new string of a change, unless either is secret.
fn strings(change: &Change) -> Option<(&str, &str)> {
    let string = |side: Side| {
        let value = change.values[side].as_ref().filter(|value| value.kind() == Some(ScalarKind::String))?;
        value.text().filter(|_| change.masked(side, Masking::Full).as_ref() == Some(value))
    };
    string(Side::Ours).zip(string(Side::Theirs)).filter(|_| change.subject == Subject::Value)
}

/// The old and the new name of an image, without tag and digest.
fn image_names(change: &Change) -> Option<(&str, &str)> {
    let (old, new) = strings(change).filter(|_| IMAGE_KEYS.contains(&change.field_path.field()))?;
    Some((image_name(old), image_name(new)))
}

fn image_name(image: &str) -> &str {
    let last_part = image.rfind('/').unwrap_or(0);
    image[last_part..].find([':', '@']).map_or(image, |end| &image[..last_part + end])
}

/// A move for each image whose name has kept its end.
fn registries(differences: &[Change]) -> Vec<Rewrite> {
    let mut proposals = Vec::new();
    for (old, new) in differences.iter().filter_map(image_names) {
        let [old, new] = [old, new].map(|name| name.split('/').collect_vec());
        let shared = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
        let [from, to] = [&old, &new].map(|parts| parts[..parts.len() - shared].join("/"));
        if shared == 0 || to.is_empty() {
            continue;
        }
        if !from.is_empty() {
            proposals.push(Rewrite::new(&["set-registry", &from, &to]));
        } else if old[0].contains('.') && old.len() > 1 {
            // The mirror has a folder for each registry.
            proposals.push(Rewrite::new(&["set-registry", old[0], &format!("{to}/{}", old[0])]));
        } else {
            let docker_hub = if old.len() == 1 { "docker.io/library" } else { "docker.io" };
            proposals.push(Rewrite::new(&["set-registry", docker_hub, &to]));
        }
    }
    proposals
}

/// A replacement for each string, and each name of a resource that is not paired, in which one word was replaced.
fn words(differences: &[Change]) -> Vec<Rewrite> {
    let unpaired_names = |side: Side, other: Side| {
        let only_there = differences.iter().filter(|change| change.resource_refs[other].is_none());
        only_there
            .filter_map(|change| change.resource_refs[side].as_ref()?.name.as_ref())
            .take(MOST_UNPAIRED)
            .collect_vec()
    };
    let unpaired = unpaired_names(Side::Ours, Side::Theirs)
        .into_iter()
        .cartesian_product(unpaired_names(Side::Theirs, Side::Ours))
        .filter(|(old, new)| old.kind == new.kind)
        .map(|(old, new)| (&*old.name, &*new.name));
    // A namespace alone is for `set-namespace`.
    let values = differences.iter().filter(|change| !is_namespace(change)).filter_map(strings);
    let is_word = |text: &str| text.len() >= SHORTEST_WORD && text.starts_with(char::is_alphabetic);
    let replaced = values.chain(unpaired).filter_map(|(old, new)| replaced_word(old, new));
    let replaced = replaced.filter(|(from, to)| is_word(from) && !to.is_empty());
    replaced.map(|(from, to)| Rewrite::new(&["search-replace", from, to])).collect()
}

fn is_namespace(change: &Change) -> bool {
    matches!(change.field_path.keys_and_items()[..], ["namespace"] | ["metadata", "namespace"])
}

/// A move to each namespace that only the copy has set.
fn namespaces(differences: &[Change]) -> Vec<Rewrite> {
    let changed = differences.iter().filter(|change| change.subject == Subject::Value && is_namespace(change));
    let namespaces = changed.filter_map(|change| change.values.theirs.as_ref()?.text());
    namespaces.map(|namespace| Rewrite::new(&["set-namespace", namespace])).collect()
}
