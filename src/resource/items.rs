//! The identity of list items: what each is called, and which item of another version it is.

use std::hash::Hash;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use similar::{Algorithm, DiffOp};

use super::Schema;
use super::similarity::{Features, candidates, clear_best, item_likeness};
use crate::tree::{Key, NameGlob, Step, Value, ValueData};

/// Fields that name an item where no schema says which does.
const INFERRED_KEYS: &[&str] = &["name", "id", "alert", "record", "job_name", "uid", "Name", "Id", "Sid"];
/// How alike items must be that stand in the same place, and that do not.
const IN_PLACE: f32 = 0.5;
const MOVED: f32 = 0.75;
/// How alike the rest of two items must be for a new key to count as a rename.
const RENAMED: f32 = 0.6;

/// A one-to-one match between some of the things in two versions.
#[derive(Clone, Default)]
pub struct Pairing {
    pub new_of: Vec<Option<usize>>,
    pub old_of: Vec<Option<usize>>,
}

impl Pairing {
    pub fn new(olds: usize, news: usize) -> Pairing {
        Pairing { new_of: vec![None; olds], old_of: vec![None; news] }
    }

    /// Does nothing if either is taken.
    pub fn link(&mut self, old: usize, new: usize) {
        if let (Some(forth @ None), Some(back @ None)) = (self.new_of.get_mut(old), self.old_of.get_mut(new)) {
            (*forth, *back) = (Some(new), Some(old));
        }
    }

    pub fn unlink(&mut self, old: usize) {
        if let Some(new) = self.new_of[old].take() {
            self.old_of[new] = None;
        }
    }

    pub fn free_old(&self) -> Vec<usize> {
        self.new_of.iter().positions(Option::is_none).collect()
    }

    pub fn free_new(&self) -> Vec<usize> {
        self.old_of.iter().positions(Option::is_none).collect()
    }

    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.new_of.iter().enumerate().filter_map(|(old, new)| Some((old, (*new)?)))
    }

    /// Links the free things whose key is that of exactly one free thing on each side.
    pub fn link_unique<K: Hash + Eq>(
        &mut self,
        old_key: impl Fn(usize) -> Option<K>,
        new_key: impl Fn(usize) -> Option<K>,
    ) {
        let index = |free: Vec<usize>, key: &dyn Fn(usize) -> Option<K>| {
            let mut index = FxHashMap::default();
            for (key, at) in free.into_iter().filter_map(|at| Some((key(at)?, at))) {
                index.entry(key).and_modify(|sole| *sole = None).or_insert(Some(at));
            }
            index
        };
        let news = index(self.free_new(), &new_key);
        for (key, old) in index(self.free_old(), &old_key) {
            if let (Some(old), Some(Some(new))) = (old, news.get(&key)) {
                self.link(old, *new);
            }
        }
    }
}

#[derive(Clone)]
pub struct ItemName {
    /// For people: the item's key, or else its index.
    pub shown: Step,
    /// For storage: a key, or content that tells the item from its siblings wherever it moves.
    pub stable: Step,
    /// The stable name is a key or a flag, which stays when the item's content changes.
    pub is_key: bool,
}

/// The item's key with the schema's defaults filled in, or with `written`, as the item spells it.
fn key_of(item: &Value, schema: &Schema, written: bool) -> Option<Step> {
    item.as_map()?;
    let declared =
        schema.keys().iter().filter(|key| !written || key.default.is_none() || item.get(&key.field).is_some());
    let declared = declared.map(|key| {
        let text = item.text_at(&[&key.field]).map(Key::from).or(key.default.clone())?;
        Some((key.field.clone(), NameGlob::Exact(text)))
    });
    let declared = declared.collect::<Option<Vec<_>>>().filter(|fields| !fields.is_empty());
    declared.map(|fields| Step::Select(fields.into())).or_else(|| inferred_key(item))
}

fn inferred_key(item: &Value) -> Option<Step> {
    if let Some(name) = super::ObjectName::of(item) {
        return Some(Step::select("name", &name.identity().join("/")));
    }
    INFERRED_KEYS.iter().find_map(|key| Some(Step::select(key, item.text_at(&[key])?)))
}

fn flag_name(item: &Value) -> Option<&str> {
    let name = item.text()?.split('=').next()?;
    let word = name.strip_prefix("--").or(name.strip_prefix('-'))?;
    let plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c));
    (plain && word.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(name)
}

/// Whether the list under this key is a command line.
pub fn is_command(field: &str) -> bool {
    let field = field.to_ascii_lowercase();
    ["args", "command", "flags", "arguments", "opts", "options"].iter().any(|end| field.ends_with(end))
}

/// The positions of the words that follow a bare flag, and are no flags themselves.
pub fn operands(words: &[Value]) -> impl Iterator<Item = usize> {
    let is_bare = |word: &Value| flag_name(word).is_some_and(|name| Some(name) == word.text());
    (1..words.len())
        .filter(move |&at| is_bare(&words[at - 1]) && words[at].text().is_some() && flag_name(&words[at]).is_none())
}

/// What each item is aligned by. A repeated flag is told from its like by its value.
fn tokens(items: &[Value], field: &str) -> Vec<u128> {
    let mut tokens = items.iter().map(Value::digest).collect_vec();
    if is_command(field) {
        operands(items).for_each(|at| tokens[at - 1] ^= items[at].digest().rotate_left(1));
    }
    tokens
}

/// What an item is about, where that is not its key.
#[derive(PartialEq, Eq, Hash)]
pub enum Topic<'a> {
    /// The name in `NAME=value`, as Compose and Kustomize list variables.
    Variable(&'a str),
    /// The path of a JSON Patch operation.
    Target(&'a str),
    Port(&'a str),
    /// The path of an Ingress, and how it matches.
    Route(&'a str, Option<&'a str>),
    /// What a workflow's step uses, at whatever version.
    Action(&'a str),
}

impl Topic<'_> {
    /// Whether a list may have only one item about it.
    pub fn is_exclusive(&self) -> bool {
        !matches!(self, Topic::Action(_))
    }
}

/// `field` is the key that holds the list.
pub fn topic<'a>(item: &'a Value, field: &str) -> Option<Topic<'a>> {
    if let Some(text) = item.text() {
        let (name, value) = text.split_once('=').filter(|_| !is_command(field))?;
        let is_name = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        return (is_name && !value.starts_with('=')).then_some(Topic::Variable(name));
    }
    match item.text_at(&["op"]).zip(item.text_at(&["path"])) {
        // Any number of these may add to one list, or take from it.
        Some(("add" | "remove", path))
            if path.trim_end_matches(|c: char| c == '-' || c.is_ascii_digit()).ends_with('/') =>
        {
            None
        }
        Some(("add" | "remove" | "replace", path)) => Some(Topic::Target(path)),
        _ => match field {
            "ports" => item.text_at(&["name"]).map(Topic::Port),
            "paths" => item.text_at(&["path"]).map(|path| Topic::Route(path, item.text_at(&["pathType"]))),
            "steps" if inferred_key(item).is_none() => item.text_at(&["uses"])?.split('@').next().map(Topic::Action),
            _ => None,
        },
    }
}

/// Whether two items without a key are about different things, however alike the rest of them is.
fn differ_in_subject(a: &Value, b: &Value) -> bool {
    /// The field that says what an RBAC rule, a toleration, a selector or a patch is about, and one that marks it as such.
    const SUBJECTS: &[(&str, &str)] =
        &[("resources", "verbs"), ("nonResourceURLs", "verbs"), ("key", "operator"), ("key", "effect"), ("path", "op")];
    let is_apart = |subject: &str| a.get(subject).zip(b.get(subject)).is_some_and(|(a, b)| item_likeness(a, b) == 0.0);
    SUBJECTS.iter().any(|(subject, mark)| a.get(mark).is_some() && is_apart(subject))
}

/// Each item's key, shared ones too. In a command line, an item after a bare flag goes by that flag.
fn all_keys(items: &[Value], schema: &Schema, field: &str) -> Vec<Option<Step>> {
    let is_command = is_command(field);
    let key = |(at, item): (usize, &Value)| {
        if !is_command || item.text().is_none() {
            return key_of(item, schema, false);
        }
        let before = at.checked_sub(1).map(|at| &items[at]).filter(|before| flag_name(before) == before.text());
        match flag_name(item) {
            Some(name) => Some(Step::Flag { name: name.into(), operand: false }),
            None => Some(Step::Flag { name: flag_name(before?)?.into(), operand: true }),
        }
    };
    items.iter().enumerate().map(key).collect()
}

/// The text by which a selector knows a value: a scalar's own, or those of a list of scalars.
pub fn selector_text(value: &Value) -> Option<String> {
    match value.data() {
        ValueData::List(items) => {
            items.iter().map(Value::text).collect::<Option<Vec<_>>>().map(|texts| texts.join(" "))
        }
        _ => value.text().map(str::to_owned),
    }
}

pub fn name_items(items: &[Value], schema: &Schema, field: &str) -> Vec<ItemName> {
    const LONGEST: usize = 120;
    let keys = all_keys(items, schema, field);
    let key_counts = keys.iter().flatten().counts();
    let unique = |at: usize| keys[at].as_ref().filter(|key| key_counts[key] == 1);
    let contents = |item: &Value| -> Vec<Step> {
        let own = item.text().map(|text| (Key::from(""), text.to_owned()));
        let fields = item.entries().iter().filter_map(|(key, child)| Some((key.clone(), selector_text(child)?)));
        own.into_iter()
            .chain(fields)
            .filter(|(_, text)| text.len() <= LONGEST)
            .map(|(key, text)| Step::select(&key, &text))
            .collect()
    };
    let mut content_counts = None;
    let name = |(at, item): (usize, &Value)| match unique(at) {
        Some(flag @ Step::Flag { .. }) => ItemName { shown: Step::Index(at), stable: flag.clone(), is_key: true },
        Some(key) if super::ObjectName::of(item).is_none() => {
            let written =
                key_of(item, schema, true).filter(|written| written == key || !shares_prefix(written, &keys, at));
            ItemName { shown: written.unwrap_or_else(|| key.clone()), stable: key.clone(), is_key: true }
        }
        Some(key) => ItemName { shown: Step::Index(at), stable: key.clone(), is_key: true },
        None => {
            let counts = content_counts.get_or_insert_with(|| items.iter().flat_map(contents).counts());
            let stable = contents(item).into_iter().filter(|step| counts[step] == 1).min_by_key(selected_field);
            ItemName { shown: Step::Index(at), stable: stable.unwrap_or(Step::Index(at)), is_key: false }
        }
    };
    items.iter().enumerate().map(name).collect()
}

/// Orders selectors so that the choice among them does not depend on the order of an item's keys.
fn selected_field(step: &Step) -> Option<Key> {
    match step {
        Step::Select(fields) => fields.first().map(|(field, _)| field.clone()),
        _ => None,
    }
}

/// Whether a key without its defaults would select another item too, as `[port=53]` does for TCP and UDP.
fn shares_prefix(written: &Step, keys: &[Option<Step>], own: usize) -> bool {
    let Step::Select(fields) = written else { return false };
    let selects =
        |key: &Option<Step>| matches!(key, Some(Step::Select(other)) if fields.iter().all(|it| other.contains(it)));
    keys.len() > 1000 || keys.iter().enumerate().any(|(at, key)| at != own && selects(key))
}

/// Matches by key, then by content in sequence, then by likeness. `field` is the key that holds the list.
pub fn pair_items(old: &[Value], new: &[Value], schema: &Schema, field: &str) -> Pairing {
    let mut pairing = Pairing::new(old.len(), new.len());
    let (old_keys, new_keys) = (all_keys(old, schema, field), all_keys(new, schema, field));
    pairing.link_unique(|at| old_keys[at].as_ref(), |at| new_keys[at].as_ref());
    if pairing.pairs().count() == old.len().min(new.len()) {
        return pairing;
    }
    if !schema.keys().is_empty() {
        pairing.link_unique(|at| inferred_key(&old[at]), |at| inferred_key(&new[at]));
    }
    pairing.link_unique(|at| topic(&old[at], field), |at| topic(&new[at], field));

    let (old_own, new_own) = (tokens(old, field), tokens(new, field));
    let old_tokens = (0..old.len()).map(|at| pairing.new_of[at].map_or(old_own[at], |_| at as u128)).collect_vec();
    let new_tokens = (0..new.len()).map(|at| pairing.old_of[at].map_or(new_own[at], |old| old as u128)).collect_vec();
    let steps = similar::capture_diff_slices(Algorithm::Myers, &old_tokens, &new_tokens);
    for step in steps.iter().filter(|step| matches!(step, DiffOp::Equal { .. })) {
        step.old_range().zip(step.new_range()).for_each(|(a, b)| pairing.link(a, b));
    }
    pairing.link_unique(|at| Some(old[at].digest()), |at| Some(new[at].digest()));

    let lists = Lists { old, new, old_keys: &old_keys, new_keys: &new_keys, field };
    let replaced = steps.iter().filter(|step| matches!(step, DiffOp::Replace { .. }));
    let free = |pairing: &Pairing, step: &DiffOp| {
        let olds = step.old_range().filter(|&at| pairing.new_of[at].is_none()).collect_vec();
        (olds, step.new_range().filter(|&at| pairing.old_of[at].is_none()).collect_vec())
    };
    for step in replaced.clone() {
        let (olds, news) = free(&pairing, step);
        lists.link_alike(&mut pairing, &olds, &news, IN_PLACE);
    }
    let (olds, news) = (pairing.free_old(), pairing.free_new());
    lists.link_alike(&mut pairing, &olds, &news, MOVED);
    for step in replaced {
        let (olds, news) = free(&pairing, step);
        lists.link_by_position(&mut pairing, &olds, &news);
    }
    pairing
}

struct Lists<'a> {
    old: &'a [Value],
    new: &'a [Value],
    old_keys: &'a [Option<Step>],
    new_keys: &'a [Option<Step>],
    field: &'a str,
}

impl Lists<'_> {
    fn are_two_variables(&self, old: &Value, new: &Value) -> bool {
        matches!([old, new].map(|it| topic(it, self.field)), [Some(Topic::Variable(a)), Some(Topic::Variable(b))] if a != b)
    }

    fn link_alike(&self, pairing: &mut Pairing, olds: &[usize], news: &[usize], least: f32) {
        if olds.is_empty() || news.is_empty() {
            return;
        }
        let features = |items: &[Value], picked: &[usize]| {
            picked.iter().map(|&at| Features::of(&items[at], &[], &|_| None)).collect_vec()
        };
        let pairs = candidates(&features(self.old, olds), &features(self.new, news));
        let scored =
            pairs.into_iter().filter_map(|(a, b)| Some((self.likeness(olds[a], news[b], least)?, olds[a], news[b])));
        clear_best(scored.collect()).into_iter().for_each(|(a, b)| pairing.link(a, b));
    }

    fn likeness(&self, a: usize, b: usize, least: f32) -> Option<f32> {
        let (old, new) = (&self.old[a], &self.new[b]);
        let is_renamed = match (&self.old_keys[a], &self.new_keys[b]) {
            (Some(from), Some(to)) => from != to,
            _ => topic(old, self.field).zip(topic(new, self.field)).is_some_and(|(from, to)| from != to),
        };
        let (likeness, least) = match (&self.old_keys[a], &self.new_keys[b], old.text().zip(new.text())) {
            (Some(Step::Flag { .. }), _, _) | (_, Some(Step::Flag { .. }), _)
                if self.old_keys[a] != self.new_keys[b] =>
            {
                return None;
            }
            (None, None, _) if differ_in_subject(old, new) || self.are_two_variables(old, new) => return None,
            (_, _, Some((old, new))) => (spelling_likeness(old, new), if least == IN_PLACE { least } else { f32::MAX }),
            // Two variables that are both "true" are not one that was renamed: more than one field must agree.
            _ if is_renamed && old.fields().min(new.fields()) < 3 => return None,
            _ if is_renamed => {
                let fields = |item| Features::of(item, &[], &|_| None);
                (fields(old).likeness(&fields(new)), least.max(RENAMED))
            }
            _ => (item_likeness(old, new), least),
        };
        (likeness >= least).then_some(likeness)
    }

    /// What is left of a stretch was changed in place, if it has nothing but its place to be known by.
    fn link_by_position(&self, pairing: &mut Pairing, olds: &[usize], news: &[usize]) {
        let eligible = |picked: &[usize], keys: &[Option<Step>]| {
            picked.iter().copied().filter(|&at| !matches!(keys[at], Some(Step::Flag { .. }))).collect_vec()
        };
        let (olds, news) = (eligible(olds, self.old_keys), eligible(news, self.new_keys));
        for (&a, &b) in olds.iter().zip(&news) {
            let (old, new) = (&self.old[a], &self.new[b]);
            let one_key = |item: &Value| item.entries().iter().exactly_one().ok().map(|(key, _)| key.clone());
            let same_shape = one_key(old).is_some() && one_key(old) == one_key(new) && self.old_keys[a].is_none();
            let alike = self.likeness(a, b, IN_PLACE).is_some() || same_shape;
            let are_scalars = old.kind().is_some() && new.kind().is_some() && !self.are_two_variables(old, new);
            if are_scalars || olds.len() == news.len() && alike {
                pairing.link(a, b);
            }
        }
    }
}

/// The share of the two texts that their common start and end make up.
fn spelling_likeness(a: &str, b: &str) -> f32 {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    2.0 * (start + end).min(a.len().min(b.len())) as f32 / (a.len() + b.len()).max(1) as f32
}

/// Equal as data, but for the order of items that have keys.
pub fn same_but_for_order(a: &Value, b: &Value) -> bool {
    match (a.data(), b.data()) {
        _ if a == b => true,
        _ if a.tag() != b.tag() => false,
        (ValueData::Map(left), ValueData::Map(right)) => {
            left.entries().len() == right.entries().len()
                && left
                    .entries()
                    .iter()
                    .all(|(key, child)| b.get(key).is_some_and(|other| same_but_for_order(child, other)))
        }
        (ValueData::List(left), ValueData::List(right)) if left.len() == right.len() => {
            let mut pairing = Pairing::new(left.len(), right.len());
            pairing.link_unique(|at| inferred_key(&left[at]), |at| inferred_key(&right[at]));
            pairing.free_old().into_iter().zip(pairing.free_new()).for_each(|(a, b)| pairing.link(a, b));
            pairing.pairs().all(|(a, b)| same_but_for_order(&left[a], &right[b]))
        }
        _ => false,
    }
}
