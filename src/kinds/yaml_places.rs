//! Finds the places in an object at which a string holds YAML.

use std::sync::LazyLock;

use itertools::Itertools;

use super::kind::{Fact, Kind, Rule, Sign};
use super::lookup::has_sign;
use super::path_pattern::{self, ITEM};
use super::table::KINDS;
use crate::tree::{Path, Step, Value};

/// The kinds that have such places. Blame asks about every version of every object, so the others are not tried.
static KINDS_WITH_YAML: LazyLock<Vec<&'static Kind>> =
    LazyLock::new(|| KINDS.iter().copied().filter(|kind| patterns_of(kind).next().is_some()).collect());

fn patterns_of(kind: &'static Kind) -> impl Iterator<Item = &'static str> {
    let holds_yaml = |rule: &&Rule| matches!(rule.fact, Fact::HoldsYaml);
    kind.rules.iter().filter(holds_yaml).map(|rule| rule.at)
}

/// The paths, by keys and indices, of the object's values that are to be strings with YAML in them.
pub fn yaml_places(object: &Value) -> Vec<Path> {
    let is_shown = |sign: &Sign| !matches!(sign, Sign::File(_)) && has_sign(sign, "", object);
    let kinds = KINDS_WITH_YAML.iter().copied().filter(|kind| kind.signs.iter().any(is_shown));
    let patterns = kinds.flat_map(patterns_of).collect_vec();
    let mut places = Vec::new();
    if !patterns.is_empty() {
        collect_places(object, &patterns, &mut Vec::new(), &mut places);
    }
    places
}

/// Whether a path leads into such a string in an object of some kind.
pub fn may_lead_into_yaml(path: &Path) -> bool {
    let patterns = KINDS_WITH_YAML.iter().copied().flat_map(patterns_of).collect_vec();
    (1..path.0.len()).any(|depth| is_named(&patterns, &path.0[..depth]))
}

fn collect_places(value: &Value, patterns: &[&str], steps: &mut Vec<Step>, places: &mut Vec<Path>) {
    let entries = value.entries().iter().map(|(key, child)| (Step::Key(key.clone()), child));
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, child) in entries.chain(items) {
        steps.push(step);
        let words = words_of(steps);
        if patterns.iter().any(|pattern| path_pattern::matches(pattern, &words)) {
            places.push(Path(steps.clone()));
        } else if !child.is_field() && patterns.iter().any(|pattern| path_pattern::may_match_below(pattern, &words)) {
            collect_places(child, patterns, steps, places);
        }
        steps.pop();
    }
}

fn words_of(steps: &[Step]) -> Vec<&str> {
    steps.iter().map(|step| if let Step::Key(key) = step { &**key } else { ITEM }).collect()
}

fn is_named(patterns: &[&str], steps: &[Step]) -> bool {
    let words = words_of(steps);
    patterns.iter().any(|pattern| path_pattern::matches(pattern, &words))
}
