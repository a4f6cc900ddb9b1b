//! Follows resources from one version to another. A false match is worse than a missed one.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use super::items::Pairing;
use super::similarity::{Features, candidates, clear_best};
use super::{Resource, ResourceRef};

/// How alike the contents must be where the name is kept, and where it is not.
const SAME_NAME: f32 = 0.4;
const NEW_NAME: f32 = 0.6;

const NAMING_FIELDS: &[&[&str]] = &[&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

pub fn match_resources(old: &[&Resource], new: &[&Resource]) -> Pairing {
    let mut matcher = Matcher { old, new, pairing: Pairing::new(old.len(), new.len()) };
    // Each round sees what the ones before it left.
    matcher.round(|it| Some((&it.resource_ref.file, it.resource_ref.identity())), same_file);
    matcher.round(|it| it.resource_ref.identity(), same_identity);
    matcher.round(|it| Some(it.value.digest()), by_file_name);
    matcher.round(
        |it| it.resource_ref.name.as_ref().map(|name| (&name.kind, &name.name)),
        |old, new| by_content(old, new, SAME_NAME),
    );
    matcher.round(
        |it| Some(it.resource_ref.name.as_ref().map(|name| (name.group(), &name.kind))),
        |old, new| by_content(old, new, NEW_NAME),
    );
    matcher.pairing
}

struct Matcher<'a> {
    old: &'a [&'a Resource],
    new: &'a [&'a Resource],
    pairing: Pairing,
}

type Pairs = Vec<(usize, usize)>;

impl<'a> Matcher<'a> {
    /// Groups the unmatched resources by key, and lets `pair` choose within each group.
    fn round<K: Hash + Eq>(
        &mut self,
        key: impl Fn(&'a Resource) -> Option<K>,
        pair: impl Fn(&[&Resource], &[&Resource]) -> Pairs,
    ) {
        let mut groups = FxHashMap::<K, (Vec<usize>, Vec<usize>)>::default();
        for at in self.pairing.free_old() {
            if let Some(key) = key(self.old[at]) {
                groups.entry(key).or_default().0.push(at);
            }
        }
        for at in self.pairing.free_new() {
            if let Some(group) = key(self.new[at]).and_then(|key| groups.get_mut(&key)) {
                group.1.push(at);
            }
        }
        for (olds, news) in groups.values().filter(|group| !group.1.is_empty()) {
            let pick = |all: &[&'a Resource], group: &[usize]| group.iter().map(|&at| all[at]).collect::<Vec<_>>();
            for (a, b) in pair(&pick(self.old, olds), &pick(self.new, news)) {
                self.pairing.link(olds[a], news[b]);
            }
        }
    }
}

/// Several documents of a file may have no name, or the same one. They align as list items do.
fn same_file(old: &[&Resource], new: &[&Resource]) -> Pairs {
    if let ([_], [_]) = (old, new) {
        return vec![(0, 0)];
    }
    let values = |side: &[&Resource]| side.iter().map(|it| it.value.clone()).collect::<Vec<_>>();
    let mut pairing = super::pair_items(&values(old), &values(new), &Default::default(), "");
    if old.len() == new.len() {
        pairing.free_old().into_iter().for_each(|at| pairing.link(at, at));
    }
    pairing.pairs().collect()
}

fn same_identity(old: &[&Resource], new: &[&Resource]) -> Pairs {
    if let ([_], [_]) = (old, new) {
        return vec![(0, 0)];
    }
    let features = |side: &[&Resource]| side.iter().map(|it| content(it, false)).collect::<Vec<_>>();
    let (olds, news) = (features(old), features(new));
    let score = |(a, b): (usize, usize)| {
        (olds[a].likeness(&news[b]) + shared_tail(&old[a].resource_ref, &new[b].resource_ref), a, b)
    };
    clear_best(candidates(&olds, &news).into_iter().map(score).collect())
}

/// Equal contents in different files: the files' names break ties.
fn by_file_name(old: &[&Resource], new: &[&Resource]) -> Pairs {
    let features = |side: &[&Resource]| {
        side.iter().map(|it| Features::of_lines(it.resource_ref.file.replace('/', "\n").as_bytes())).collect::<Vec<_>>()
    };
    let pairs = candidates(&features(old), &features(new));
    clear_best(
        pairs.into_iter().map(|(a, b)| (shared_tail(&old[a].resource_ref, &new[b].resource_ref), a, b)).collect(),
    )
}

/// A small bonus for each part, from the end, that the two files' paths share.
fn shared_tail(a: &ResourceRef, b: &ResourceRef) -> f32 {
    0.1 * a.file.rsplit('/').zip(b.file.rsplit('/')).take_while(|(a, b)| a == b).count().min(4) as f32
}

/// With `nameless`, the resource's own name is blanked wherever it occurs, as in labels and selectors.
fn content(resource: &Resource, nameless: bool) -> Features {
    let name = resource.resource_ref.name.as_ref().map(|name| &*name.name).filter(|_| nameless);
    Features::of(&resource.value, NAMING_FIELDS, &|line| name.filter(|name| line == *name).map(|_| String::new()))
}

fn by_content(old: &[&Resource], new: &[&Resource], least: f32) -> Pairs {
    let features = |side: &[&Resource]| side.iter().map(|it| content(it, false)).collect::<Vec<_>>();
    let (olds, news) = (features(old), features(new));
    let score = |(a, b): (usize, usize)| {
        let (from, to) = (&old[a].resource_ref, &new[b].resource_ref);
        let names = from.name.as_ref().zip(to.name.as_ref()).map(|(from, to)| (&*from.name, &*to.name));
        let related = names.is_some_and(|(from, to)| from.contains(to) || to.contains(from));
        let mut likeness = olds[a].likeness(&news[b]);
        if old.len() == 1 && new.len() == 1 && from.file == to.file && names.is_some_and(|(from, to)| from == to) {
            // The one object of this kind and name in its file has another namespace or group.
            likeness = likeness.max(least);
        } else if olds[a].is_empty() || news[b].is_empty() {
            // A resource that is only a name has nothing else to be known by.
            let in_place =
                old.len() == 1 && new.len() == 1 && from.file == to.file && old[a].document == new[b].document;
            likeness = if related || in_place && olds[a].is_empty() == news[b].is_empty() { least } else { 0.0 };
        } else if related && likeness < least {
            likeness = content(old[a], true).likeness(&content(new[b], true));
        }
        let bonus =
            if from.file == to.file { 0.1 } else { shared_tail(from, to) / 2.0 } + if related { 0.05 } else { 0.0 };
        (likeness >= least).then_some((likeness + bonus, a, b))
    };
    clear_best(candidates(&olds, &news).into_iter().filter_map(score).collect())
}
