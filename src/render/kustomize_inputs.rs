//! Finds the files that `kustomize build` reads.
//!
//! The fields that are known to hold paths are followed, and refused if they are remote or lead out of the repository.
//! Any other string that names a file makes that file an input too, which covers plugins and fields that we don't know.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use rustc_hash::FxHashSet;

use super::chart_inputs::add_chart;
use super::collector::{Collector, Destination};
use super::failure::{FailureKind, RenderFailure};
use super::files::{Entry, parse_yaml};
use super::target::KUSTOMIZATION_NAMES;
use crate::base::{join, shown};
use crate::tree::Value;

/// Kustomize reads field names without regard to case, so these are in lower case. List positions are left out.
const RESOURCE_FIELDS: &[&str] = &["resources", "bases", "components"];
const PLUGIN_FIELDS: &[&str] = &["generators", "transformers", "validators"];
const FILE_FIELDS: &[&str] = &[
    "configmapgenerator.env",
    "configmapgenerator.envs",
    "configmapgenerator.files",
    "configurations",
    "crds",
    "helmchartinflationgenerator.values",
    "helmcharts.additionalvaluesfiles",
    "helmcharts.valuesfile",
    "openapi.path",
    "patches",
    "patches.path",
    "patchesjson6902.path",
    "patchesstrategicmerge",
    "replacements.path",
    "secretgenerator.env",
    "secretgenerator.envs",
    "secretgenerator.files",
];
/// The fields that hold paths in the configuration of a built-in generator or transformer.
const BUILT_IN_FILE_FIELDS: &[&str] = &[
    "additionalvaluesfiles",
    "env",
    "envs",
    "files",
    "path",
    "paths",
    "replacements.path",
    "targetfilepath",
    "valuesfile",
];
const DEFAULT_CHART_HOME: &str = "charts";

/// A kustomization or a plugin's configuration, as the place from which paths are named.
#[derive(Clone, Copy)]
struct Referrer<'a> {
    file: &'a str,
    dir: &'a str,
}

/// A directory whose kustomization is read.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Base {
    dir: String,
    /// If its resources configure plugins, the directory of the kustomization that runs them. Their paths start there.
    plugins_run_in: Option<String>,
}

struct Search<'c, 'a> {
    collector: &'c mut Collector<'a>,
    seen: FxHashSet<Base>,
    to_read: Vec<Base>,
}

/// Adds the kustomization in `dir`, and all that it refers to.
pub fn add_overlay(collector: &mut Collector, dir: &str) -> Result<()> {
    let (Destination::Dir(dir) | Destination::Missing(dir)) = collector.follow("the command line", "", dir)? else {
        collector.refuse_as_missing(dir, "is no directory");
        return Ok(());
    };
    let mut search = Search { collector, seen: FxHashSet::default(), to_read: Vec::new() };
    if !search.read_base(&Base { dir: dir.clone(), plugins_run_in: None })? {
        search.collector.refuse_as_missing(&dir, "has no kustomization");
    }
    while let Some(base) = search.to_read.pop() {
        if search.seen.insert(base.clone()) && !search.read_base(&base)? {
            let cause = format!("{} is a base of {}, but has no kustomization", shown(&base.dir), shown(&dir));
            let hint = "add a kustomization.yaml there, or list its files one by one";
            search.collector.refuse(RenderFailure::new(FailureKind::BuildFailed, cause, hint));
        }
    }
    Ok(())
}

impl Search<'_, '_> {
    /// Reads the directory's kustomization, and says whether it has one.
    fn read_base(&mut self, base: &Base) -> Result<bool> {
        let mut has_kustomization = false;
        for name in KUSTOMIZATION_NAMES {
            if let Destination::File(file, entry) = self.collector.follow(shown(&base.dir), &base.dir, name)? {
                has_kustomization = true;
                for document in self.collector.files.documents(&file, &entry)?.iter() {
                    let referrer = Referrer { file: &file, dir: &base.dir };
                    self.read_kustomization(referrer, document, base.plugins_run_in.as_deref())?;
                }
            }
        }
        Ok(has_kustomization)
    }

    fn read_kustomization(&mut self, referrer: Referrer, document: &Value, plugins_run_in: Option<&str>) -> Result<()> {
        for (field, text) in strings_by_field(document) {
            if RESOURCE_FIELDS.contains(&field.as_str()) {
                self.add_resource(referrer, text, plugins_run_in)?;
            } else if PLUGIN_FIELDS.contains(&field.as_str()) && is_inline(text) {
                parse_yaml(text.as_bytes()).iter().try_for_each(|plugin| self.read_plugin(referrer, plugin))?;
            } else if PLUGIN_FIELDS.contains(&field.as_str()) {
                self.add_resource(referrer, text, Some(referrer.dir))?;
            } else {
                self.add_string(referrer, &field, text, FILE_FIELDS)?;
            }
        }
        let home = document.text_at(&["helmGlobals", "chartHome"]);
        for chart in document.get("helmCharts").map_or(&[][..], Value::items) {
            self.add_helm_chart(referrer, home, chart)?;
        }
        Ok(())
    }

    fn add_resource(&mut self, referrer: Referrer, reference: &str, plugins_run_in: Option<&str>) -> Result<()> {
        match (self.follow(referrer, reference)?, plugins_run_in) {
            (Some(Destination::Dir(dir)), _) => {
                self.to_read.push(Base { dir, plugins_run_in: plugins_run_in.map(str::to_owned) });
            }
            (Some(Destination::File(file, entry)), Some(dir)) => {
                self.read_plugins(Referrer { file: &file, dir }, &entry)?
            }
            _ => {}
        }
        Ok(())
    }

    fn read_plugins(&mut self, referrer: Referrer, file: &Entry) -> Result<()> {
        let plugins = self.collector.files.documents(referrer.file, file)?;
        plugins.iter().try_for_each(|plugin| self.read_plugin(referrer, plugin))
    }

    fn read_plugin(&mut self, referrer: Referrer, plugin: &Value) -> Result<()> {
        let is_built_in = plugin.text_at(&["apiVersion"]) == Some("builtin");
        for (field, text) in strings_by_field(plugin) {
            self.add_string(referrer, &field, text, if is_built_in { BUILT_IN_FILE_FIELDS } else { &[] })?;
            // An annotation names the program of a function, in YAML of its own.
            if field.ends_with("config.kubernetes.io/function") {
                for function in parse_yaml(text.as_bytes()).iter() {
                    self.add_if_file(referrer, function.text_at(&["exec", "path"]).unwrap_or_default())?;
                }
            }
        }
        if plugin.text_at(&["kind"]) == Some("HelmChartInflationGenerator") {
            self.add_helm_chart(referrer, plugin.text_at(&["chartHome"]), plugin)?;
        }
        Ok(())
    }

    fn add_string(&mut self, referrer: Referrer, field: &str, text: &str, file_fields: &[&str]) -> Result<()> {
        if !file_fields.contains(&field) || is_inline(text) {
            return self.add_if_file(referrer, text);
        }
        // A generator's file may be given as `key=path`.
        let path = match text.split_once('=') {
            Some((key, path)) if field.ends_with("files") && !is_remote(key) => path,
            _ => text,
        };
        self.follow(referrer, path).map(drop)
    }

    fn add_if_file(&mut self, referrer: Referrer, text: &str) -> Result<()> {
        if text.contains('\n') {
            return Ok(());
        }
        let route = self.collector.route(referrer.dir, text.split_once('=').map_or(text, |(_, path)| path))?;
        if matches!(route.destination, Destination::File(..)) {
            self.collector.take(route);
        }
        Ok(())
    }

    /// Follows a reference, unless it is remote.
    fn follow(&mut self, referrer: Referrer, reference: &str) -> Result<Option<Destination>> {
        if is_remote(reference) {
            self.collector.add_remote(RenderFailure::remote(referrer.file, reference));
            return Ok(None);
        }
        let destination = self.collector.follow(referrer.file, referrer.dir, reference)?;
        if let Destination::Missing(path) = &destination
            && !self.collector.add_ignored(path)?
        {
            let cause = format!("{} names `{reference}`, which does not exist", referrer.file);
            let hint = "add it, or take it out of that file";
            self.collector.refuse(RenderFailure::new(FailureKind::BuildFailed, cause, hint));
        }
        Ok(Some(destination))
    }

    /// Kustomize pulls a chart into `home` unless it is there already. In newer versions, the directory of a chart
    /// from a repository is named for its version.
    fn add_helm_chart(&mut self, referrer: Referrer, home: Option<&str>, chart: &Value) -> Result<()> {
        let home = home.unwrap_or(DEFAULT_CHART_HOME);
        let name = chart.text_at(&["name"]).unwrap_or_default();
        let repository = chart.text_at(&["repo"]);
        let versioned = repository.and(chart.text_at(&["version"])).map(|version| format!("{name}-{version}/{name}"));
        let mut is_present = false;
        for folder in versioned.iter().map(String::as_str).chain([name]) {
            match self.collector.follow(referrer.file, referrer.dir, &join(home, folder))? {
                Destination::Dir(dir) => {
                    add_chart(self.collector, &dir)?;
                    is_present = true;
                }
                // What an earlier build pulled serves only if its path tells its version.
                Destination::Missing(dir) if folder != name => is_present |= self.collector.add_ignored(&dir)?,
                _ => {}
            }
        }
        if let (Some(repository), false) = (repository, is_present) {
            self.collector
                .add_remote(RenderFailure::remote(referrer.file, &join(repository.trim_end_matches('/'), name)));
        }
        Ok(())
    }
}

/// Each string of a document, with the keys that lead to it in lower case, such as `patches.path`.
fn strings_by_field(document: &Value) -> Vec<(String, &str)> {
    fn add_strings<'v>(field: &str, value: &'v Value, strings: &mut Vec<(String, &'v str)>) {
        strings.extend(value.text().map(|text| (field.to_owned(), text)));
        value.items().iter().for_each(|item| add_strings(field, item, strings));
        for (key, child) in value.entries() {
            let separator = if field.is_empty() { "" } else { "." };
            add_strings(&format!("{field}{separator}{}", key.to_lowercase()), child, strings);
        }
    }
    let mut strings = Vec::new();
    add_strings("", document, &mut strings);
    strings
}

/// Whether a string that could be a path is a document instead.
fn is_inline(text: &str) -> bool {
    text.contains('\n') || text.contains(": ") || text.trim_start().starts_with(['{', '['])
}

/// Whether Kustomize takes the reference for a URL or a Git repository.
fn is_remote(reference: &str) -> bool {
    static REMOTE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(r"(?i-u)^(git::|gh:|[a-z][a-z0-9+]*://|github\.com[/:]|[a-z][a-z0-9-]*@[a-z0-9.-]+[:/])").ok()
    });
    // Most references have none of these, and so spare us the making of the pattern.
    let may_be_remote = reference.contains([':', '@']) || reference.to_lowercase().starts_with("github.com");
    may_be_remote && REMOTE.as_ref().is_some_and(|pattern| pattern.is_match(reference))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remote_references_are_told_from_paths() {
        let remote =
            ["https://example.com/a.yaml", "github.com/org/app?ref=v1", "git@example.com:org/app", "git::ssh://x/y"];
        assert!(remote.into_iter().all(is_remote));
        assert!(!["../base", "app@2.yaml", "vendor/github.com/org", "system:auth.yaml"].into_iter().any(is_remote));
    }
}
