//! The source values of a chart: its values files, those of its subcharts, and what `Chart.yaml` tells templates.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::scalars::{Scalar, keys_of, scalars_of_yaml};
use super::site::{Batch, Relation, Site, SiteId, Survey};
use super::sources::{Edit, FileId, Sources};
use super::templates::template_files;
use super::text::{respelled, text_of};
use crate::base::{RepoPath, join};
use crate::render::CHART_FILE;
use crate::tree::ScalarKind;

static ACTION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?s)\{\{.*?\}\}").expect("the pattern is valid"));
static DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
    let path = |name: &str| format!(r"\$?\.(?<{name}>(?:Values|Chart)[A-Za-z0-9_.]+)");
    let pattern = format!(r"(?:{} *\| *)?default +{}(?: +{})?", path("piped"), path("fallback"), path("given"));
    Regex::new(&pattern).expect("the pattern is valid")
});
/// Functions whose result depends on more than whether a value is empty.
const COMPARISONS: &[&str] = &[
    "eq",
    "ne",
    "lt",
    "le",
    "gt",
    "ge",
    "has",
    "contains",
    "hasPrefix",
    "hasSuffix",
    "regexMatch",
    "semver",
    "semverCompare",
    "ternary",
    "until",
    "untilStep",
];

pub fn survey(sources: &Sources, chart: &RepoPath, values_files: &[RepoPath]) -> Survey {
    let conditions = Conditions::of_templates(sources);
    let is_chart_file = |path: &str| path.rsplit('/').next() == Some(CHART_FILE);
    let chart_files = sources.iter().filter(|(_, source)| is_chart_file(&source.path)).collect_vec();
    let own_chart_file = join(chart, CHART_FILE);

    // A subchart's defaults rank below those of the chart that holds it.
    let innermost_first = chart_files.iter().map(|(_, source)| &*source.path);
    let innermost_first =
        innermost_first.sorted_by_key(|path| (*path == own_chart_file, std::cmp::Reverse(path.matches('/').count())));
    let defaults = innermost_first.map(|path| format!("{}values.yaml", path.trim_end_matches(CHART_FILE)));
    let layers = defaults.chain(values_files.iter().map(RepoPath::to_string)).filter_map(|path| sources.find(&path));
    let layers: Vec<FileId> = layers.unique().collect();

    let scalars = layers.iter().flat_map(|&file| scalars_of_yaml(sources, file));
    let mut sites = scalars.map(|scalar| conditions.site(scalar)).collect_vec();
    note_overrides(&mut sites);
    for (file, source) in chart_files {
        let is_subchart = *source.path != own_chart_file;
        sites.extend(scalars_of_yaml(sources, file).into_iter().filter_map(|scalar| chart_site(scalar, is_subchart)));
    }
    note_fallbacks(&mut sites, sources, &conditions);
    Survey { sites, copy_removals: Vec::new(), overrides_by_key: true }
}

fn chart_site(scalar: Scalar, is_subchart: bool) -> Option<Site> {
    match keys_of(&scalar.holders)[..] {
        ["version"] => Some(Site { is_version: true, ..Site::new(scalar, Batch::Ordinary) }),
        ["appVersion" | "description" | "home"] | ["annotations", _] => Some(Site::new(scalar, Batch::Ordinary)),
        // A subchart gets its values by its name.
        ["name"] if !is_subchart => Some(Site::new(scalar, Batch::Identity)),
        _ => None,
    }
}

/// Notes which sites may override which. They are in the order of their layers, the lowest first. A value may override
/// one whose path is the end of its own, as `db.port` does `port` in the subchart `db`.
fn note_overrides(sites: &mut [Site]) {
    let mut by_path = FxHashMap::<Vec<String>, Vec<usize>>::default();
    for id in 0..sites.len() {
        let scalar = &sites[id].scalar;
        // A list and a string are replaced as a whole.
        let depth = scalar.holders.iter().take_while(|holder| holder.key.is_some() && !holder.starts_string).count();
        let Some(entry) = scalar.holders[..depth].last() else { continue };
        let (file, removal) = (scalar.file, entry.renamed(scalar.file));
        let path = keys_of(&scalar.holders[..depth]).into_iter().map(str::to_owned).collect_vec();
        for lower in (0..path.len()).filter_map(|start| by_path.get(&path[start..])).flatten() {
            if sites[*lower].scalar.file == file {
                break;
            }
            sites[*lower].may_be_shadow = sites[*lower].scalar.value.kind().is_some();
            sites[id].removal = vec![removal.clone()];
        }
        by_path.entry(path).or_default().push(id);
    }
}

/// Notes which sites stand on the two sides of a `default`, as in `.Values.image.tag | default .Chart.AppVersion`.
fn note_fallbacks(sites: &mut [Site], sources: &Sources, conditions: &Conditions) {
    let mut by_path = FxHashMap::<String, Vec<SiteId>>::default();
    for (id, site) in sites.iter().enumerate().filter(|(_, site)| site.scalar.value.text().is_some()) {
        let keys = keys_of(&site.scalar.holders);
        if sources.get(site.scalar.file).path.ends_with(CHART_FILE) {
            by_path.entry(format!("Chart.{}", keys.join(".")).to_lowercase()).or_default().push(id);
            continue;
        }
        // In a subchart's templates, the path lacks the subchart's name.
        for start in 0..keys.len().min(2) {
            by_path.entry(format!("Values.{}", keys[start..].join(".")).to_lowercase()).or_default().push(id);
        }
    }
    let sites_at = |path: &str| by_path.get(&path.to_lowercase()).map_or(&[][..], Vec::as_slice);
    for (preferred, fallback) in &conditions.defaults {
        let fallbacks =
            sites_at(fallback).iter().copied().filter(|&id| sites[id].batch != Batch::Identity).collect_vec();
        for &id in sites_at(preferred) {
            let site = &mut sites[id];
            if !fallbacks.is_empty() && site.removal.is_empty() && site.scalar.string_line.is_none() {
                site.removal = vec![Edit::replace(site.scalar.file, site.scalar.span, "\"\"")];
            }
            site.fallbacks.extend(&fallbacks);
        }
    }
}

/// What the templates' actions test. It only decides which values are marked together.
#[derive(Default)]
struct Conditions {
    /// The last one and two keys of the paths in comparisons, and the strings in those, in quotes.
    compared: FxHashSet<String>,
    /// The last keys of the paths in `if`.
    tested: FxHashSet<String>,
    /// For each `default`, the path that it prefers and the one that it falls back on, such as `Chart.AppVersion`.
    defaults: FxHashSet<(String, String)>,
}

impl Conditions {
    fn of_templates(sources: &Sources) -> Conditions {
        let mut conditions = Conditions::default();
        for action in template_files(sources).flat_map(|file| ACTION.find_iter(&sources.get(file).text)) {
            let words = action.as_str().split(|c: char| c.is_whitespace() || "(){}|".contains(c)).collect_vec();
            let paths = words.iter().filter(|word| word.starts_with(['.', '$']));
            let paths = paths.map(|path| path.split('.').skip(1).filter(|key| *key != "Values").collect_vec());
            if words.iter().any(|word| COMPARISONS.contains(word)) {
                let strings = words.iter().filter(|word| word.starts_with('"'));
                conditions.compared.extend(strings.map(|string| string.to_string()));
                conditions.compared.extend(paths.clone().map(|keys| last_keys(&keys, 2)));
            }
            for found in DEFAULT.captures_iter(action.as_str()) {
                let path = |name: &str| found.name(name).map(|path| path.as_str().to_owned());
                conditions.defaults.extend(path("piped").or_else(|| path("given")).zip(path("fallback")));
            }
            if words.contains(&"if") {
                conditions.tested.extend(paths.map(|keys| last_keys(&keys, 1)));
            }
        }
        conditions
    }

    fn site(&self, scalar: Scalar) -> Site {
        let keys = keys_of(&scalar.holders);
        let is_in_string = scalar.string_line.is_some();
        let is_text = scalar.value.kind() == Some(ScalarKind::String);
        let batch = match &*respelled(text_of(&scalar.value)) {
            _ if is_in_string => Batch::Ordinary,
            "" => Batch::Falsy,
            "false" | "0" | "null" | "{}" | "[]" if !is_text => Batch::Falsy,
            _ if [1, 2].iter().any(|&count| self.compared.contains(&last_keys(&keys, count))) => Batch::Compared,
            _ if is_text && self.compared.contains(&format!("\"{}\"", scalar.text())) => Batch::Compared,
            "true" if !is_text => Batch::True,
            _ => Batch::Ordinary,
        };
        // Most switches are never printed, and turning many of them on tends to break the build.
        let is_switch = batch == Batch::Falsy || scalar.value.kind() == Some(ScalarKind::Bool) && !is_in_string;
        let relation = match batch {
            Batch::Falsy if self.tested.contains(scalar.key()) => Relation::KeyAndParent,
            _ if is_switch || scalar.text().is_empty() => Relation::Key,
            _ => Relation::Any,
        };
        Site { relation, ..Site::new(scalar, batch) }
    }
}

fn last_keys(keys: &[&str], count: usize) -> String {
    keys[keys.len().saturating_sub(count)..].join(".")
}
