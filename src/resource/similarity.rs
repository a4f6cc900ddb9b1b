//! How alike two things are, from 0 to 1, and which pairs are alike beyond doubt.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::tree::{Value, ValueData};

/// Up to this many pairs are all compared. Beyond it, only those are that share a rare feature.
const MOST_PAIRS_COMPARED: usize = 2500;
/// A feature is rare if no more than this many things have it.
const MOST_HOLDERS_OF_RARE_FEATURE: usize = 4;
/// How far a pair's score must be ahead of every other that one of its two things is in.
const LEAST_LEAD: f32 = 0.02;
/// Two texts are one that was renamed if they share this much of their lines, as in Git.
const LEAST_LIKENESS_OF_TEXTS: f32 = 0.5;

/// The hashes of what something consists of, sorted. A feature of a value is a field with its keys, and list positions
/// do not count. A text of several lines has a feature for each.
#[derive(Default)]
pub struct Features(Vec<u64>);

struct FeatureCollector<'c> {
    /// The hashes of the paths that are left out.
    skipped_paths: Vec<u64>,
    /// A text that counts as empty wherever it is a whole line.
    blanked: Option<&'c str>,
    hashes: Vec<u64>,
}

fn hash_of_child(parent_hash: u64, key: &str) -> u64 {
    xxh3_64_with_seed(key.as_bytes(), parent_hash)
}

impl FeatureCollector<'_> {
    fn collect(&mut self, value: &Value, path_hash: u64) {
        if self.skipped_paths.contains(&path_hash) {
            return;
        }
        match value.data() {
            ValueData::Scalar(_, text) => {
                for line in text.split('\n').filter(|line| text.is_empty() || !line.is_empty()) {
                    self.hashes.push(hash_of_child(path_hash, if self.blanked == Some(line) { "" } else { line }));
                }
            }
            ValueData::List(items) => {
                for item in items {
                    self.collect(item, path_hash);
                }
            }
            ValueData::Map(map) => {
                for (key, child) in map.entries() {
                    self.collect(child, hash_of_child(path_hash, key));
                }
            }
        }
    }
}

impl Features {
    pub fn of(value: &Value) -> Features {
        Features::of_all_but(value, &[], None)
    }

    /// The features of a value without those at the `skipped` paths, and with the text `blanked` counted as empty.
    pub fn of_all_but(value: &Value, skipped: &[&[&str]], blanked: Option<&str>) -> Features {
        let skipped_paths =
            skipped.iter().map(|keys| keys.iter().fold(0, |hash, key| hash_of_child(hash, key))).collect();
        let mut collector = FeatureCollector { skipped_paths, blanked, hashes: Vec::new() };
        collector.collect(value, 0);
        Features::sorted(collector.hashes)
    }

    /// A feature for each line that is not blank, whatever its indentation.
    pub fn of_lines(text: &[u8]) -> Features {
        let lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
        Features::sorted(lines.filter(|line| !line.is_empty()).map(xxh3_64).collect())
    }

    fn sorted(mut hashes: Vec<u64>) -> Features {
        hashes.sort_unstable();
        Features(hashes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The share of all features that both have, which is Dice's coefficient.
    pub fn likeness(&self, other: &Features) -> f32 {
        let shared = itertools::merge_join_by(&self.0, &other.0, Ord::cmp).filter(|feature| feature.is_both()).count();
        2.0 * shared as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}

/// Compares list items. Each key of a map weighs the same, so that one long list does not outvote the rest.
pub fn item_likeness(first: &Value, second: &Value) -> f32 {
    match (first.data(), second.data()) {
        _ if first == second => 1.0,
        (ValueData::Map(left), ValueData::Map(right)) => {
            let shared: f32 =
                left.entries().iter().filter_map(|(key, child)| Some(item_likeness(child, second.get(key)?))).sum();
            2.0 * shared / (left.entries().len() + right.entries().len()).max(1) as f32
        }
        (ValueData::List(_), ValueData::List(_)) => Features::of(first).likeness(&Features::of(second)),
        _ => 0.0,
    }
}

/// The share of two texts that their common start and their common end make up.
pub fn spelling_likeness(first: &str, second: &str) -> f32 {
    let start = first.bytes().zip(second.bytes()).take_while(|(a, b)| a == b).count();
    let end = first.bytes().rev().zip(second.bytes().rev()).take_while(|(a, b)| a == b).count();
    2.0 * (start + end).min(first.len().min(second.len())) as f32 / (first.len() + second.len()).max(1) as f32
}

/// The old and new positions of the pairs that are worth comparing. Their number grows in step with the input.
pub fn candidate_pairs(old: &[Features], new: &[Features]) -> Vec<(usize, usize)> {
    if old.len() * new.len() <= MOST_PAIRS_COMPARED {
        return itertools::iproduct!(0..old.len(), 0..new.len()).collect();
    }
    let mut holders = FxHashMap::<u64, Vec<usize>>::default();
    for (position, features) in old.iter().enumerate() {
        for &feature in features.0.iter().dedup() {
            holders.entry(feature).or_default().push(position);
        }
    }
    holders.retain(|_, holders| holders.len() <= MOST_HOLDERS_OF_RARE_FEATURE);
    let mut pairs = Vec::new();
    for (new_position, features) in new.iter().enumerate() {
        let shared_counts = features.0.iter().filter_map(|feature| holders.get(feature)).flatten().counts();
        let best_first = shared_counts.into_iter().sorted_unstable_by_key(|&(old, count)| (Reverse(count), old));
        pairs.extend(best_first.take(2 * MOST_HOLDERS_OF_RARE_FEATURE).map(|(&old, _)| (old, new_position)));
    }
    pairs
}

/// An old and a new thing, by their positions, and how well they match.
#[derive(Clone, Copy)]
pub struct ScoredPair {
    pub score: f32,
    pub old: usize,
    pub new: usize,
}

/// The pairs in which each thing is clearly the other's best match among what is still free.
pub fn clear_best_pairs(mut scored: Vec<ScoredPair>) -> Vec<(usize, usize)> {
    scored.sort_by(|first, second| second.score.total_cmp(&first.score));
    let by_old = scored.iter().into_group_map_by(|pair| pair.old);
    let by_new = scored.iter().into_group_map_by(|pair| pair.new);
    let (mut paired_old, mut paired_new) = (FxHashSet::default(), FxHashSet::default());
    let mut pairs = Vec::new();
    for &ScoredPair { score, old, new } in &scored {
        if paired_old.contains(&old) || paired_new.contains(&new) {
            continue;
        }
        let is_close = |other: &&&ScoredPair| other.score > score - LEAST_LEAD;
        let old_has_other_match =
            by_old[&old].iter().take_while(is_close).any(|other| other.new != new && !paired_new.contains(&other.new));
        let new_has_other_match =
            by_new[&new].iter().take_while(is_close).any(|other| other.old != old && !paired_old.contains(&other.old));
        if !old_has_other_match && !new_has_other_match {
            paired_old.insert(old);
            paired_new.insert(new);
            pairs.push((old, new));
        }
    }
    pairs
}

/// Pairs texts by the lines that they share, as Git does to find renamed files.
pub fn pair_texts(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    let [old_features, new_features] =
        [old, new].map(|texts| texts.iter().map(|text| Features::of_lines(text)).collect_vec());
    let scored = candidate_pairs(&old_features, &new_features).into_iter().map(|(old, new)| ScoredPair {
        score: old_features[old].likeness(&new_features[new]),
        old,
        new,
    });
    clear_best_pairs(scored.filter(|pair| pair.score >= LEAST_LIKENESS_OF_TEXTS).collect())
}

/// The word that was replaced throughout `old` to give `new`, and its replacement. A word is a run of letters and digits.
pub fn replaced_word<'t>(old: &'t str, new: &'t str) -> Option<(&'t str, &'t str)> {
    let words = |text: &'t str| text.split(|c: char| !c.is_alphanumeric());
    let (from, to) = words(old).zip(words(new)).find(|(from, to)| from != to)?;
    (!from.is_empty() && old.replace(from, to) == new).then_some((from, to))
}
