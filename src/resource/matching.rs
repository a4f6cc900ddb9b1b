//! Follows resources from one version to another. A false match is worse than a missed one.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::identity::{Resource, ResourceRef};
use super::item_pairing::pair_items;
use super::pairing::Pairing;
use super::similarity::{Features, ScoredPair, candidate_pairs, clear_best_pairs, replaced_word};
use crate::kinds::{Certainty, Kinds, Schema, Topic};
use crate::tree::Value;

/// How alike the contents of two resources must be if they have one kind and name, and if they have only one kind.
const LEAST_LIKENESS_WITH_SAME_NAME: f32 = 0.4;
const LEAST_LIKENESS_WITH_NEW_NAME: f32 = 0.6;

/// How much likeness a few edits may cost.
const ROOM_FOR_EDITS: f32 = 0.15;

/// What is added to the likeness of two resources that are in one file, and of two whose names are related.
const SAME_FILE_BONUS: f32 = 0.1;
const RELATED_NAME_BONUS: f32 = 0.05;

/// These fields name a resource, and do not count towards the likeness of contents.
const NAMING_FIELDS: &[&[&str]] = &[&["apiVersion"], &["kind"], &["metadata", "name"], &["metadata", "namespace"]];

/// Pairs the resources of two versions, in rounds from the surest evidence to the weakest.
pub fn match_resources<'a>(old: &'a [&'a Resource], new: &'a [&'a Resource]) -> Pairing {
    let mut matcher = ResourceMatcher { old, new, pairing: Pairing::new(old.len(), new.len()) };
    // A document without a name may still say what it is for, as by its Spring profile.
    let place_in_file = |resource: &'a Resource| {
        let ResourceRef { file, name, .. } = &resource.resource_ref;
        Some((file, resource.resource_ref.identity(), if name.is_none() { topic_of(resource) } else { None }))
    };
    matcher.round(None, place_in_file, pair_in_one_file);
    matcher.round(Some("identity"), |resource| resource.resource_ref.identity(), pair_of_one_identity);
    matcher.round(Some("equal content"), |resource| Some(resource.value.digest()), pair_by_file_name);
    matcher.round(Some("a name without its hash, or a generated name"), lasting_name, pair_of_one_identity);
    matcher.round(
        Some("kind, name and likeness"),
        |resource| resource.resource_ref.name.as_ref().map(|name| (&name.kind, &name.name)),
        |old, new| pair_by_content(old, new, LEAST_LIKENESS_WITH_SAME_NAME),
    );
    matcher.round(
        Some("kind and likeness"),
        |resource| Some(resource.resource_ref.name.as_ref().map(|name| (name.group(), &name.kind))),
        |old, new| pair_by_content(old, new, LEAST_LIKENESS_WITH_NEW_NAME),
    );
    matcher.round(Some("file name and likeness"), file_name_if_nameless, pair_of_one_file_name);
    matcher.pairing
}

/// Whether two versions of a resource are so alike that they would be matched after a rename and a few more edits.
pub fn survives_rename(old: &Value, new: &Value) -> bool {
    let [old, new] = [old, new].map(|value| Features::of_all_but(value, NAMING_FIELDS, None));
    old.likeness(&new) >= LEAST_LIKENESS_WITH_NEW_NAME + ROOM_FOR_EDITS
}

struct ResourceMatcher<'a> {
    old: &'a [&'a Resource],
    new: &'a [&'a Resource],
    pairing: Pairing,
}

/// Positions among the old and the new resources of one group.
type Pairs = Vec<(usize, usize)>;

impl<'a> ResourceMatcher<'a> {
    /// Groups the free resources by `group_key`, and lets `pair` choose within each group. Its matches are logged with
    /// the `evidence`, if that is worth telling.
    fn round<K: Hash + Eq>(
        &mut self,
        evidence: Option<&str>,
        group_key: impl Fn(&'a Resource) -> Option<K>,
        pair: impl Fn(&[&Resource], &[&Resource]) -> Pairs,
    ) {
        if !self.pairing.new_of.contains(&None) || !self.pairing.old_of.contains(&None) {
            return;
        }
        let mut groups = FxHashMap::<K, (Vec<usize>, Vec<usize>)>::default();
        for position in self.pairing.free_old() {
            if let Some(key) = group_key(self.old[position]) {
                groups.entry(key).or_default().0.push(position);
            }
        }
        for position in self.pairing.free_new() {
            if let Some((_, news)) = group_key(self.new[position]).and_then(|key| groups.get_mut(&key)) {
                news.push(position);
            }
        }
        for (olds, news) in groups.values().filter(|(_, news)| !news.is_empty()) {
            let old_group = olds.iter().map(|&position| self.old[position]).collect_vec();
            let new_group = news.iter().map(|&position| self.new[position]).collect_vec();
            for (old, new) in pair(&old_group, &new_group) {
                if let Some(evidence) = evidence {
                    let (from, to) = (&old_group[old].resource_ref, &new_group[new].resource_ref);
                    tracing::debug!(%from, from_file = %from.file, %to, to_file = %to.file, evidence, "matched a resource");
                }
                self.pairing.link(olds[old], news[new]);
            }
        }
    }
}

/// Several documents of a file may have no name, or the same one. They are paired as the items of a list are.
fn pair_in_one_file(old: &[&Resource], new: &[&Resource]) -> Pairs {
    if let ([_], [_]) = (old, new) {
        return vec![(0, 0)];
    }
    let [old_values, new_values] =
        [old, new].map(|group| group.iter().map(|resource| resource.value.clone()).collect_vec());
    let mut pairing = pair_items(&old_values, &new_values, &Schema::default(), "");
    if old.len() == new.len() {
        for position in pairing.free_old() {
            pairing.link(position, position);
        }
    }
    pairing.pairs().collect()
}

/// Overlays patch one object in several files. Content and the files' names tell which patch went where.
fn pair_of_one_identity(old: &[&Resource], new: &[&Resource]) -> Pairs {
    if let ([_], [_]) = (old, new) {
        return vec![(0, 0)];
    }
    let (old_features, new_features) = (content_features(old), content_features(new));
    best_pairs(&old_features, &new_features, |from, to| {
        Some(old_features[from].likeness(&new_features[to]) + path_bonus(old[from], new[to]))
    })
}

/// A document without a name goes by that of its file, if the file has only moved into directories or out of them.
/// `dev/values.yaml` and `qa/values.yaml` are not one document for that reason.
fn pair_of_one_file_name(old: &[&Resource], new: &[&Resource]) -> Pairs {
    let ([from], [to]) = (old, new) else { return Vec::new() };
    let has_all_parts = |longer: &Resource, shorter: &Resource| {
        let mut parts = longer.resource_ref.file.split('/');
        shorter.resource_ref.file.split('/').all(|part| parts.contains(&part))
    };
    let has_moved = from.resource_ref.file != to.resource_ref.file;
    if has_moved && (has_all_parts(from, to) || has_all_parts(to, from)) {
        pair_by_content(old, new, LEAST_LIKENESS_WITH_SAME_NAME)
    } else {
        Vec::new()
    }
}

fn file_name_if_nameless(resource: &Resource) -> Option<&str> {
    resource.resource_ref.file.rsplit('/').next().filter(|_| resource.resource_ref.name.is_none())
}

/// Resources with equal contents are told apart by the names of their files.
fn pair_by_file_name(old: &[&Resource], new: &[&Resource]) -> Pairs {
    let path_features =
        |resource: &&Resource| Features::of_lines(resource.resource_ref.file.replace('/', "\n").as_bytes());
    let [old_features, new_features] = [old, new].map(|group| group.iter().map(path_features).collect_vec());
    best_pairs(&old_features, &new_features, |from, to| Some(path_bonus(old[from], new[to])))
}

/// Pairs resources whose contents are at least so alike. Their places and names decide between close candidates.
fn pair_by_content(old: &[&Resource], new: &[&Resource], least_likeness: f32) -> Pairs {
    let (old_features, new_features) = (content_features(old), content_features(new));
    let topic_if_nameless = |resource: &&Resource| if own_name(resource).is_none() { topic_of(resource) } else { None };
    let [old_topics, new_topics] = [old, new].map(|group| group.iter().map(topic_if_nameless).collect_vec());
    best_pairs(&old_features, &new_features, |from, to| {
        if !may_be_one_document(old_topics[from].as_ref(), new_topics[to].as_ref()) {
            return None;
        }
        let candidate = Candidate {
            old: old[from],
            new: new[to],
            old_content: &old_features[from],
            new_content: &new_features[to],
            is_the_only_one: old.len() == 1 && new.len() == 1,
        };
        let likeness = candidate.likeness(least_likeness);
        (likeness >= least_likeness).then(|| likeness + candidate.bonus())
    })
}

/// An old and a new resource that may be versions of each other.
struct Candidate<'a> {
    old: &'a Resource,
    new: &'a Resource,
    old_content: &'a Features,
    new_content: &'a Features,
    /// Neither resource could be paired with any other.
    is_the_only_one: bool,
}

impl Candidate<'_> {
    /// How alike the two are. Evidence other than their contents gives just `least_likeness`, which is enough to pair them.
    fn likeness(&self, least_likeness: f32) -> f32 {
        let likeness = self.old_content.likeness(self.new_content);
        let is_alone_in_file = self.is_the_only_one && self.is_in_one_file();
        if is_alone_in_file && own_name(self.old).is_some() && own_name(self.old) == own_name(self.new) {
            // The one object of this kind and name in its file has another namespace or group.
            return likeness.max(least_likeness);
        }
        if self.is_renamed_with_namespace() {
            return likeness.max(least_likeness);
        }
        if self.old_content.is_empty() || self.new_content.is_empty() {
            // A resource that is only a name has nothing but that name and its place to be known by.
            let is_in_place = is_alone_in_file && self.old.document == self.new.document;
            let are_both_empty = self.old_content.is_empty() && self.new_content.is_empty();
            return if self.has_related_names() || is_in_place && are_both_empty { least_likeness } else { 0.0 };
        }
        if self.has_related_names() && likeness < least_likeness {
            // A rename also changes the labels and selectors that repeat the name.
            let without_name =
                |resource: &Resource| Features::of_all_but(&resource.value, NAMING_FIELDS, own_name(resource));
            return without_name(self.old).likeness(&without_name(self.new));
        }
        likeness
    }

    /// What the places and the names add to the likeness.
    fn bonus(&self) -> f32 {
        let place_bonus = if self.is_in_one_file() { SAME_FILE_BONUS } else { path_bonus(self.old, self.new) / 2.0 };
        let name_bonus = if self.has_related_names() { RELATED_NAME_BONUS } else { 0.0 };
        place_bonus + name_bonus
    }

    fn is_in_one_file(&self) -> bool {
        self.old.resource_ref.file == self.new.resource_ref.file
    }

    /// Whether one word was replaced in the namespace and in the name, as when `staging/web-staging` becomes
    /// `prod/web-prod`. The file must be the same, but for that word.
    fn is_renamed_with_namespace(&self) -> bool {
        let (old, new) = (&self.old.resource_ref, &self.new.resource_ref);
        let (Some(old_name), Some(new_name)) = (&old.name, &new.name) else { return false };
        let namespaces = old_name.namespace.as_deref().zip(new_name.namespace.as_deref());
        let Some((from, to)) = namespaces.and_then(|(old, new)| replaced_word(old, new)) else { return false };
        replaced_word(&old_name.name, &new_name.name) == Some((from, to))
            && (self.is_in_one_file() || old.file.replace(from, to) == *new.file)
    }

    /// Whether one name contains the other, as `prod-web` contains `web`.
    fn has_related_names(&self) -> bool {
        own_name(self.old).zip(own_name(self.new)).is_some_and(|(old, new)| old.contains(new) || new.contains(old))
    }
}

/// Scores the pairs that are worth comparing, and keeps those that are best beyond doubt.
fn best_pairs(old: &[Features], new: &[Features], score: impl Fn(usize, usize) -> Option<f32>) -> Pairs {
    let candidates = candidate_pairs(old, new).into_iter();
    clear_best_pairs(
        candidates.filter_map(|(old, new)| Some(ScoredPair { score: score(old, new)?, old, new })).collect(),
    )
}

fn topic_of(resource: &Resource) -> Option<Topic> {
    Kinds::topic_of_document(&resource.resource_ref.file, &resource.value)
}

/// What stays of the name of a Kubernetes object whose name is generated or ends in a hash.
fn lasting_name(resource: &Resource) -> Option<Topic> {
    resource.value.get("kind").and_then(|_| topic_of(resource))
}

/// Documents that say they are for different things are different documents, however alike they are.
fn may_be_one_document(old: Option<&Topic>, new: Option<&Topic>) -> bool {
    match (old, new) {
        (Some(old), Some(new)) if old.certainty == Certainty::Likely => old.is_related_to(new),
        _ => old == new,
    }
}

fn own_name(resource: &Resource) -> Option<&str> {
    resource.resource_ref.name.as_ref().map(|name| &*name.name)
}

fn content_features(resources: &[&Resource]) -> Vec<Features> {
    resources.iter().map(|resource| Features::of_all_but(&resource.value, NAMING_FIELDS, None)).collect()
}

/// A small bonus for each of up to four parts, from the end, that the paths of two resources' files share.
fn path_bonus(old: &Resource, new: &Resource) -> f32 {
    let parts = old.resource_ref.file.rsplit('/').zip(new.resource_ref.file.rsplit('/'));
    0.1 * parts.take_while(|(old, new)| old == new).count().min(4) as f32
}
