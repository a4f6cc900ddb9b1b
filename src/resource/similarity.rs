//! How alike two things are, from 0 to 1, and which pairs are alike beyond doubt.

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::tree::{Value, ValueData};

/// Sorted hashes of the things that something consists of.
#[derive(Default)]
pub struct Features(Vec<u64>);

impl Features {
    /// Each field with its keys, list positions aside. A text counts by its lines, and `scrub` may reword a line.
    pub fn of(value: &Value, skip: &[&[&str]], scrub: &dyn Fn(&str) -> Option<String>) -> Features {
        fn collect(value: &Value, seed: u64, skip: &[u64], scrub: &dyn Fn(&str) -> Option<String>, out: &mut Vec<u64>) {
            match value.data() {
                _ if skip.contains(&seed) => {}
                ValueData::Scalar(_, text) => out.extend(
                    text.split('\n')
                        .filter(|line| text.is_empty() || !line.is_empty())
                        .map(|line| xxh3_64_with_seed(scrub(line).as_deref().unwrap_or(line).as_bytes(), seed)),
                ),
                ValueData::List(items) => items.iter().for_each(|item| collect(item, seed, skip, scrub, out)),
                ValueData::Map(map) => {
                    for (key, child) in map.entries() {
                        collect(child, xxh3_64_with_seed(key.as_bytes(), seed), skip, scrub, out);
                    }
                }
            }
        }
        let seed = |keys: &&[&str]| keys.iter().fold(0, |seed, key| xxh3_64_with_seed(key.as_bytes(), seed));
        let mut hashes = Vec::new();
        collect(value, 0, &skip.iter().map(seed).collect::<Vec<_>>(), scrub, &mut hashes);
        Features::new(hashes)
    }

    pub fn of_lines(text: &[u8]) -> Features {
        Features::new(
            text.split(|&byte| byte == b'\n')
                .map(<[u8]>::trim_ascii)
                .filter(|line| !line.is_empty())
                .map(xxh3_64)
                .collect(),
        )
    }

    fn new(mut hashes: Vec<u64>) -> Features {
        hashes.sort_unstable();
        Features(hashes)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Dice's coefficient.
    pub fn likeness(&self, other: &Features) -> f32 {
        let both = itertools::merge_join_by(&self.0, &other.0, Ord::cmp).filter(|it| it.is_both()).count();
        2.0 * both as f32 / (self.0.len() + other.0.len()).max(1) as f32
    }
}

/// Compares list items. Each key of a map weighs the same, so that one long list does not outvote the rest.
pub fn item_likeness(a: &Value, b: &Value) -> f32 {
    match (a.data(), b.data()) {
        _ if a == b => 1.0,
        (ValueData::Map(left), ValueData::Map(right)) => {
            let shared: f32 =
                left.entries().iter().filter_map(|(key, child)| Some(item_likeness(child, b.get(key)?))).sum();
            2.0 * shared / (left.entries().len() + right.entries().len()).max(1) as f32
        }
        (ValueData::List(_), ValueData::List(_)) => {
            Features::of(a, &[], &|_| None).likeness(&Features::of(b, &[], &|_| None))
        }
        _ => 0.0,
    }
}

/// Up to this many pairs are all compared; beyond it, only those that share a rare feature.
const ALL_PAIRS: usize = 2500;
/// A feature that more than this many things have is not rare.
const RARE: usize = 4;

/// The pairs worth comparing. Their number grows in step with the input.
pub fn candidates(old: &[Features], new: &[Features]) -> Vec<(usize, usize)> {
    if old.len() * new.len() <= ALL_PAIRS {
        return itertools::iproduct!(0..old.len(), 0..new.len()).collect();
    }
    let mut holders = FxHashMap::<u64, Vec<usize>>::default();
    for (position, features) in old.iter().enumerate() {
        features.0.chunk_by(u64::eq).for_each(|run| holders.entry(run[0]).or_default().push(position));
    }
    let mut pairs = Vec::new();
    for (position, features) in new.iter().enumerate() {
        let rare = features.0.iter().filter_map(|hash| holders.get(hash)).filter(|holders| holders.len() <= RARE);
        let votes = itertools::Itertools::counts(rare.flatten().copied());
        let mut votes: Vec<_> = votes.into_iter().collect();
        votes.sort_unstable_by_key(|&(old, count)| (std::cmp::Reverse(count), old));
        pairs.extend(votes.iter().take(2 * RARE).map(|&(old, _)| (old, position)));
    }
    pairs
}

/// How far a pair must be ahead of its rivals.
const MARGIN: f32 = 0.02;

/// Of the scored pairs, those in which each is clearly the other's best among what is still free.
pub fn clear_best(mut scored: Vec<(f32, usize, usize)>) -> Vec<(usize, usize)> {
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    let (mut by_old, mut by_new) = (FxHashMap::<usize, Vec<_>>::default(), FxHashMap::<usize, Vec<_>>::default());
    for &(score, old, new) in &scored {
        by_old.entry(old).or_default().push((score, new));
        by_new.entry(new).or_default().push((score, old));
    }
    let (mut used_old, mut used_new) = (rustc_hash::FxHashSet::default(), rustc_hash::FxHashSet::default());
    let mut pairs = Vec::new();
    for (score, old, new) in scored {
        let has_rival = |others: &[(f32, usize)], own: usize, used: &rustc_hash::FxHashSet<usize>| {
            others.iter().take_while(|it| it.0 > score - MARGIN).any(|it| it.1 != own && !used.contains(&it.1))
        };
        if !used_old.contains(&old)
            && !used_new.contains(&new)
            && !has_rival(&by_old[&old], new, &used_new)
            && !has_rival(&by_new[&new], old, &used_old)
        {
            used_old.insert(old);
            used_new.insert(new);
            pairs.push((old, new));
        }
    }
    pairs
}

/// Pairs texts that share at least half of their lines, as Git does to find renamed files.
pub fn text_similarity(old: &[&[u8]], new: &[&[u8]]) -> Vec<(usize, usize)> {
    let features = |texts: &[&[u8]]| texts.iter().map(|text| Features::of_lines(text)).collect::<Vec<_>>();
    let (old, new) = (features(old), features(new));
    let scored = candidates(&old, &new).into_iter().map(|(a, b)| (old[a].likeness(&new[b]), a, b));
    clear_best(scored.filter(|it| it.0 >= 0.5).collect())
}
