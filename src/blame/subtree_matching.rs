//! Finds the subtrees of a resource that have another path than in its parent version, because a key was renamed or
//! they were moved. A false match is worse than a missed one.
//!
//! The subtrees that the new version has *gained* are matched with those that the old one has *lost*, from the top down.
//! A gained subtree that has no match is split into its children, and a match is searched for further moves inside it.

use std::cell::OnceCell;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::mark::{ChildMarks, Mark};
use super::marker::{ParentValue, children_of, has_comparable_children, pair_sorted_keys};
use crate::resource::{
    Features, FieldPath, Schema, ScoredPair, candidate_pairs, clear_best_pairs, name_items, pair_items,
};
use crate::tree::{ScalarKind, Value};

/// How alike a subtree must stay if it is edited in the commit that moves it.
const LEAST_LIKENESS: f32 = 0.6;
/// Switches and empty values are equal by chance. A subtree that has nothing else needs so many of them.
const FEWEST_FIELDS_WITHOUT_TEXT: usize = 3;
/// Of more equal subtrees than this, none is followed. Each would have to be weighed against every other.
const MOST_EQUAL_SUBTREES: usize = 64;
/// What is added to a pair's score for equal values, for equal keys, and for each step that their paths start with.
const EQUAL_VALUE_BONUS: f32 = 1.0;
const SAME_KEY_BONUS: f32 = 0.05;
const SHARED_STEP_BONUS: f32 = 0.03;

/// A subtree as the old version has it, and as the new one does.
pub struct MovedSubtree<'a> {
    pub old: OldSubtree,
    pub new: NewSubtree<'a>,
}

/// A value in the old version.
#[derive(Clone)]
pub struct OldSubtree {
    pub value: Value,
    pub mark: Mark,
    pub path: FieldPath,
}

/// A value in the new version.
#[derive(Clone)]
pub struct NewSubtree<'a> {
    pub value: &'a Value,
    /// The way to it from the root, by positions in the order of [`ChildMarks::children`].
    pub positions: Vec<usize>,
    pub schema: Schema,
    /// The key whose value it is, or the empty string.
    pub key: &'a str,
}

/// How a lost or a gained subtree is held.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Entry,
    /// An item of a list moves only whole and unchanged. Items of one list have much in common, and `pair_items` has
    /// found that this one is none of the others.
    Item,
    /// All the entries that a map has lost, as one map. They may have been put under a new key.
    LostEntries,
}

struct Lost {
    subtree: OldSubtree,
    form: Form,
    /// The positions of the nearest map or list above it that the new version still has.
    near: Vec<usize>,
    /// The index of the lost subtree that it is a part of.
    container: Option<usize>,
    is_matched: bool,
}

struct Gained<'a> {
    subtree: NewSubtree<'a>,
    form: Form,
    /// Whether it is a part of a gained subtree that has no match.
    is_part: bool,
}

struct SubtreeMatcher<'a> {
    old_root: Value,
    lost: Vec<Lost>,
    /// The features of `lost`, as far as a round has needed them.
    lost_features: Vec<Features>,
    /// The subtrees that the next round is to match.
    gained: Vec<Gained<'a>>,
    /// The entries that stand beside those in both versions. A gained subtree may be a copy of one of them.
    neighbours: Vec<&'a Value>,
    /// How often the old version has each subtree, by its digest.
    old_counts: OnceCell<FxHashMap<u128, usize>>,
}

/// The subtrees that have moved between two versions of a resource. Each comes before those that moved within it.
pub fn moved_subtrees<'a>(parent: ParentValue, value: &'a Value, schema: &Schema) -> Vec<MovedSubtree<'a>> {
    let mut matcher = SubtreeMatcher {
        old_root: parent.value.clone(),
        lost: Vec::new(),
        lost_features: Vec::new(),
        gained: Vec::new(),
        neighbours: Vec::new(),
        old_counts: OnceCell::new(),
    };
    let old =
        OldSubtree { value: parent.value.clone(), mark: parent.mark.clone(), path: FieldPath::root(schema.clone()) };
    matcher.compare(&old, &NewSubtree { value, positions: Vec::new(), schema: schema.clone(), key: "" });
    let mut moved = Vec::new();
    while !matcher.gained.is_empty() && !matcher.lost.is_empty() {
        moved.extend(matcher.round());
    }
    moved
}

impl<'a> SubtreeMatcher<'a> {
    /// Collects what was lost and gained between two versions of one value.
    fn compare(&mut self, old: &OldSubtree, new: &NewSubtree<'a>) {
        if old.value == *new.value || !has_comparable_children(&old.value, new.value) {
            return;
        }
        let (old_children, new_children) = (children_of(&old.value), children_of(new.value));
        let old_positions = match old.value.as_list() {
            Some(items) => pair_items(items, new.value.items(), &new.schema, new.key).old_of,
            None => pair_sorted_keys(&old_children, &new_children),
        };
        let old_subtrees = OnceCell::new();
        let old_subtree = |position: usize| &old_subtrees.get_or_init(|| old.children())[position];
        let mut is_kept = vec![false; old_children.len()];
        let (mut kept_subtrees, mut has_gained) = (Vec::new(), false);
        for (position, (child, old_position)) in new_children.iter().zip(old_positions).enumerate() {
            if let Some(old_position) = old_position {
                is_kept[old_position] = true;
            }
            match old_position.filter(|&old| has_comparable_children(old_children[old].value, child.value)) {
                Some(old_position) => {
                    kept_subtrees.push(child.value);
                    if old_children[old_position].value != child.value {
                        self.compare(old_subtree(old_position), &new.child(position, child.key, child.value));
                    }
                }
                None if child.value.is_field() => {}
                None => {
                    let subtree = new.child(position, child.key, child.value);
                    self.gained.push(Gained { subtree, form: form_of_children(new.value), is_part: false });
                    has_gained = true;
                }
            }
        }
        if has_gained && new.value.as_map().is_some() {
            self.neighbours.extend(kept_subtrees);
        }
        let lost_positions = is_kept.iter().positions(|is_kept| !is_kept).collect_vec();
        let together = old.with_entries(&lost_positions).filter(|entries| entries.value.field_count() > 1);
        let container = together.map(|entries| self.add_lost(entries, Form::LostEntries, &new.positions, None));
        for position in lost_positions.into_iter().filter(|&position| !old_children[position].value.is_field()) {
            self.add_lost(old_subtree(position).clone(), form_of_children(&old.value), &new.positions, container);
        }
    }

    /// Adds a lost subtree and those inside it, and returns its index.
    fn add_lost(&mut self, subtree: OldSubtree, form: Form, near: &[usize], container: Option<usize>) -> usize {
        let index = self.lost.len();
        let children = if form == Form::Entry && subtree.value.depth() > 1 { subtree.children() } else { Vec::new() };
        let child_form = form_of_children(&subtree.value);
        self.lost.push(Lost { subtree, form, near: near.to_vec(), container, is_matched: false });
        for child in children.into_iter().filter(|child| !child.value.is_field()) {
            self.add_lost(child, child_form, near, Some(index));
        }
        index
    }

    /// Matches the gained subtrees, and leaves for the next round what is inside them.
    fn round(&mut self) -> Vec<MovedSubtree<'a>> {
        let gained = std::mem::take(&mut self.gained);
        let matches = self.clear_matches(&gained);
        let mut moved = Vec::new();
        for (gained, matched) in gained.into_iter().zip(matches) {
            if let Some(index) = matched {
                self.lost[index].is_matched = true;
                let old = self.lost[index].subtree.clone();
                self.compare(&old, &gained.subtree);
                moved.push(MovedSubtree { old, new: gained.subtree });
            } else if gained.form == Form::Entry {
                let form = form_of_children(gained.subtree.value);
                for (position, child) in children_of(gained.subtree.value).into_iter().enumerate() {
                    if !child.value.is_field() {
                        let subtree = gained.subtree.child(position, child.key, child.value);
                        self.gained.push(Gained { subtree, form, is_part: true });
                    }
                }
            }
        }
        moved
    }

    /// For each gained subtree, the index of the lost one that it matches beyond doubt.
    fn clear_matches(&mut self, gained: &[Gained]) -> Vec<Option<usize>> {
        let without_features = &self.lost[self.lost_features.len()..];
        self.lost_features.extend(without_features.iter().map(|lost| features_of(&lost.subtree.value, lost.form)));
        let features = gained.iter().map(|gained| features_of(gained.subtree.value, gained.form)).collect_vec();
        let alike = candidate_pairs(&self.lost_features, &features).into_iter();
        let alike = alike.filter(|&(old, new)| self.lost[old].subtree.value != *gained[new].subtree.value);
        let scored = self.equal_pairs(gained).into_iter().chain(alike).filter_map(|(old, new)| {
            Some(ScoredPair { score: self.score(old, &gained[new], &features[new])?, old, new })
        });
        let mut matches = vec![None; gained.len()];
        let mut has_edited_match = false;
        for (old, new) in clear_best_pairs(scored.collect()) {
            matches[new] = Some(old);
            has_edited_match |= self.lost[old].subtree.value != *gained[new].subtree.value;
        }

        // One service that replaces another shares with it what all services have. That is no move.
        let neighbours = std::mem::take(&mut self.neighbours);
        if has_edited_match {
            let neighbour_features = neighbours.into_iter().map(Features::of).collect_vec();
            for (neighbour, new) in candidate_pairs(&neighbour_features, &features) {
                if let Some(old) = matches[new]
                    && self.lost[old].subtree.value != *gained[new].subtree.value
                    && neighbour_features[neighbour].likeness(&features[new])
                        >= self.lost_features[old].likeness(&features[new])
                {
                    matches[new] = None;
                }
            }
        }
        matches
    }

    /// The indices of each lost and each gained subtree that are equal.
    fn equal_pairs(&self, gained: &[Gained]) -> Vec<(usize, usize)> {
        let lost_by_digest = (0..self.lost.len()).into_group_map_by(|&old| self.lost[old].subtree.value.digest());
        let mut pairs = Vec::new();
        for (new, gained) in gained.iter().enumerate() {
            let equal = lost_by_digest.get(&gained.subtree.value.digest());
            let equal = equal.filter(|equal| equal.len() <= MOST_EQUAL_SUBTREES);
            pairs.extend(equal.into_iter().flatten().map(|&old| (old, new)));
        }
        pairs
    }

    /// How well the lost subtree at an index matches a gained one. None if they cannot be versions of each other.
    fn score(&self, index: usize, gained: &Gained, gained_features: &Features) -> Option<f32> {
        let lost = &self.lost[index];
        let (old, new) = (&lost.subtree.value, gained.subtree.value);
        let mut with_containers = std::iter::successors(Some(lost), |lost| Some(&self.lost[lost.container?]));
        if with_containers.any(|lost| lost.is_matched) || !has_comparable_children(old, new) {
            return None;
        }
        // A block that was deleted and another that was added may both hold the same boilerplate.
        let is_part = lost.container.is_some_and(|container| self.lost[container].form == Form::Entry);
        let are_parts = is_part && gained.is_part;
        let likeness = if old == new {
            if are_parts && self.is_repeated(old) {
                return None;
            }
            1.0 + EQUAL_VALUE_BONUS
        } else if are_parts || lost.form == Form::Item || gained.form == Form::Item {
            return None;
        } else if old.field_count().min(new.field_count()) > 1 {
            self.lost_features[index].likeness(gained_features)
        } else {
            return None;
        };
        if likeness < LEAST_LIKENESS || !is_distinctive(old) || !is_distinctive(new) {
            return None;
        }
        let has_same_key = lost.form == Form::Entry && lost.subtree.path.field() == gained.subtree.key;
        let shared_steps = lost.near.iter().zip(&gained.subtree.positions).take_while(|(old, new)| old == new).count();
        Some(likeness + if has_same_key { SAME_KEY_BONUS } else { 0.0 } + SHARED_STEP_BONUS * shared_steps as f32)
    }

    /// Whether the old version has this subtree in several places.
    fn is_repeated(&self, subtree: &Value) -> bool {
        let counts = self.old_counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            let mut to_visit = vec![&self.old_root];
            while let Some(value) = to_visit.pop() {
                *counts.entry(value.digest()).or_default() += 1;
                to_visit.extend(child_values(value).filter(|child| !child.is_field()));
            }
            counts
        });
        counts.get(&subtree.digest()).is_some_and(|&count| count > 1)
    }
}

impl OldSubtree {
    /// Its children, in the order of [`ChildMarks::children`].
    pub fn children(&self) -> Vec<OldSubtree> {
        let child = |position: usize, value: &Value, path: FieldPath| OldSubtree {
            value: value.clone(),
            mark: self.mark.child(position).clone(),
            path,
        };
        if let Some(map) = self.value.as_map() {
            let entries = map.sorted().enumerate();
            return entries
                .map(|(position, (key, value))| child(position, value, self.path.key_in(key, [&self.value])))
                .collect();
        }
        let names = name_items(self.value.items(), self.path.schema(), self.path.field());
        let items = self.value.items().iter().zip(&names).enumerate();
        items.map(|(index, (item, name))| child(index, item, self.path.item(Some((index, name, item)), &[]))).collect()
    }

    /// This map with only the entries at some ascending positions. None if it is no map, or if there are no positions.
    fn with_entries(&self, positions: &[usize]) -> Option<OldSubtree> {
        let entries = self.value.as_map().filter(|_| !positions.is_empty())?.sorted().collect_vec();
        let value = Value::map(positions.iter().map(|&position| entries[position].clone()).collect(), None);
        let children = positions.iter().map(|&position| self.mark.child(position).clone()).collect();
        let mark = Mark::ByChild(Arc::new(ChildMarks { own_change: None, children, deleted: Vec::new() }));
        Some(OldSubtree { value, mark, path: self.path.clone() })
    }
}

impl<'a> NewSubtree<'a> {
    fn child(&self, position: usize, key: &'a str, value: &'a Value) -> NewSubtree<'a> {
        let schema = if self.value.as_map().is_some() { self.schema.field(key) } else { self.schema.clone() };
        NewSubtree { value, positions: [&self.positions[..], &[position]].concat(), schema, key }
    }
}

/// An item needs no features, because it matches only an equal value.
fn features_of(value: &Value, form: Form) -> Features {
    if form == Form::Item { Features::default() } else { Features::of(value) }
}

fn form_of_children(collection: &Value) -> Form {
    if collection.as_list().is_some() { Form::Item } else { Form::Entry }
}

fn child_values(value: &Value) -> impl Iterator<Item = &Value> {
    value.entries().iter().map(|(_, child)| child).chain(value.items())
}

/// Whether a subtree is unlikely to equal an unrelated one, as `{enabled: true}` would.
fn is_distinctive(value: &Value) -> bool {
    let has_text = value.kind() != Some(ScalarKind::Bool) && value.text().is_some_and(|text| !text.is_empty());
    has_text || value.field_count() >= FEWEST_FIELDS_WITHOUT_TEXT || child_values(value).any(is_distinctive)
}
