//! Joins the changes that several targets have alike, so that each is listed once.

use std::cmp::Reverse;
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use indexmap::IndexMap;
use itertools::Itertools;
use regex::Regex;

use super::comparison::RenderedSide;
use super::outcome::SharedChange;
use crate::base::UnitPath;
use crate::format::ParsedText;
use crate::format::yaml::Yaml;
use crate::merge::{Change, Subject};
use crate::render::{KUSTOMIZATION_NAMES, Renderer, Tool};
use crate::resource::{ObjectName, ResourceRef};
use crate::tree::{Key, Path, Side, Sides, Value};

/// What Kustomize appends to the name of a generated ConfigMap or Secret.
static NAME_HASH: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("-[bcdfghkmt2456789]{10}$").expect("the pattern is valid"));

/// What an overlay and its bases put before and after the names of their resources.
#[derive(Default)]
pub struct NameAffixes {
    prefixes: Vec<String>,
    suffixes: Vec<String>,
}

impl NameAffixes {
    pub fn of(renderer: &Renderer, side: &RenderedSide) -> Result<NameAffixes> {
        let mut affixes = NameAffixes::default();
        if side.target.tool != Tool::Kustomize || side.output.is_err() {
            return Ok(affixes);
        }
        for (path, blob) in renderer.read(&side.inputs)? {
            if path.rsplit('/').next().is_some_and(|name| KUSTOMIZATION_NAMES.contains(&name))
                && let Ok(parsed) = ParsedText::parse(&Yaml, &path, &blob.bytes)
                && let Some(kustomization) = parsed.documents().first()
            {
                let text_at = |key| kustomization.text_at(&[key]).filter(|text| !text.is_empty()).map(str::to_owned);
                affixes.prefixes.extend(text_at("namePrefix"));
                affixes.suffixes.extend(text_at("nameSuffix"));
            }
        }
        Ok(affixes)
    }

    /// A name without these affixes, and without a hash.
    fn bare_name(&self, name: &str) -> String {
        let without_hash = NAME_HASH.replace(name, "");
        let mut name = &*without_hash;
        while let Some(rest) = self.prefixes.iter().find_map(|prefix| name.strip_prefix(prefix.as_str())) {
            name = rest;
        }
        while let Some(rest) = self.suffixes.iter().find_map(|suffix| name.strip_suffix(suffix.as_str())) {
            name = rest;
        }
        name.to_owned()
    }
}

/// What the changes of two targets must have in common to be listed as one.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Likeness {
    /// The resource's kind and its bare name.
    object: Option<(Key, String)>,
    path: Path,
    subject: Subject,
    /// The digest and the size of the old and the new value. A whole resource's labels and namespace may differ.
    values: [Option<(u128, usize)>; 2],
}

impl Likeness {
    fn of(change: &Change, affixes: &NameAffixes) -> Likeness {
        let digest = |value: &Value| match change.field_path.depth() {
            0 => (value.without(&["metadata"]).digest(), value.field_count()),
            _ => (value.digest(), value.field_count()),
        };
        Likeness {
            object: reported_resource(change).name.map(|name| (name.kind, affixes.bare_name(&name.name))),
            path: change.field_path.path(),
            subject: change.subject,
            values: [&change.values.ours, &change.values.theirs].map(|value| value.as_ref().map(digest)),
        }
    }
}

/// Joins the changes of all targets. Those with the same targets stand together, and those of the most targets come first.
pub fn share<'a>(targets: impl Iterator<Item = (&'a [Change], &'a NameAffixes)>) -> Vec<SharedChange> {
    // A target may have one change several times, as in two namespaces. The key therefore counts its occurrences.
    let mut shared = IndexMap::<(Likeness, usize), SharedChange>::new();
    for (target, (changes, affixes)) in targets.enumerate() {
        let mut occurrences = IndexMap::<Likeness, usize>::new();
        for change in changes {
            let likeness = Likeness::of(change, affixes);
            let occurrence = occurrences.entry(likeness.clone()).or_default();
            *occurrence += 1;
            let first = || SharedChange { change: change.clone(), targets: Vec::new() };
            shared
                .entry((likeness, *occurrence))
                .or_insert_with(first)
                .targets
                .push((target, reported_resource(change)));
        }
    }
    let mut shared = shared.into_values().map(with_common_name).collect_vec();
    shared.sort_by_cached_key(|own| (Reverse(own.targets.len()), own.targets.iter().map(|(at, _)| *at).collect_vec()));
    shared
}

/// The resource by its new name, where it has one.
fn reported_resource(change: &Change) -> ResourceRef {
    change.resource_refs.theirs.clone().unwrap_or_else(|| change.resource_ref())
}

/// Names the resource so that the name fits every target. An object is in no file.
fn with_common_name(SharedChange { change, targets }: SharedChange) -> SharedChange {
    let names = targets.iter().filter_map(|(_, resource)| resource.name.as_ref()).collect_vec();
    let Some(&first) = names.first() else { return SharedChange { change, targets } };
    let common = ObjectName {
        namespace: first.namespace.clone().filter(|_| names.iter().all(|name| name.namespace == first.namespace)),
        name: pattern_of(&names.iter().map(|name| &*name.name).collect_vec()).into(),
        ..first.clone()
    };
    // A resource may be a Secret on one side alone. Each side keeps its kind, so that it is masked.
    let on_side = |side: Side| {
        let kind = change.resource_refs[side].as_ref()?.name.as_ref().map(|name| name.kind.clone());
        let name = ObjectName { kind: kind.unwrap_or_else(|| common.kind.clone()), ..common.clone() };
        Some(ResourceRef { file: UnitPath::default(), name: Some(name), ordinal: 0 })
    };
    let resource_refs = Arc::new(Sides::from_fn(on_side));
    SharedChange { change: Change { resource_refs, ..change }, targets }
}

/// The name that all have, or else the words that all have with a `*` for the others: `*web` for `dev-web` and `prod-web`.
fn pattern_of(names: &[&str]) -> String {
    let Some(first) = names.first() else { return String::new() };
    if names.iter().all_equal() {
        return (*first).to_owned();
    }
    let words = first.split('-').collect_vec();
    let runs = (1..=words.len()).rev().flat_map(|length| words.windows(length)).map(|run| run.join("-"));
    let Some(common) = runs.into_iter().find(|run| names.iter().all(|name| name.contains(run.as_str()))) else {
        return "*".to_owned();
    };
    let before = if names.iter().all(|name| name.starts_with(&common)) { "" } else { "*" };
    let after = if names.iter().all(|name| name.ends_with(&common)) { "" } else { "*" };
    format!("{before}{common}{after}")
}
