//! Finds the overlays and charts of a repository, and tells those that are deployed from their bases.

use std::collections::BTreeSet;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::{CHART_FILE, Inputs, KUSTOMIZATION_NAMES, RenderTarget, Renderer, Tool};
use crate::base::{Blob, RepoPath, below, join, parents, problem, shown};
use crate::format::ParsedText;
use crate::format::yaml::Yaml;
use crate::git::{PathSet, RepoView};
use crate::tree::Value;

/// A target that one state of the repository has.
pub struct FoundTarget {
    pub target: RenderTarget,
    pub inputs: Inputs,
    /// The file that best stands for it: its kustomization, its last values file, or its `Chart.yaml`.
    pub file: RepoPath,
    /// Whether it is only there for others to build on, as a Kustomize base or a subchart is.
    pub is_base: bool,
}

impl FoundTarget {
    /// Whether it is at or under the path, or the path is one of its values files.
    pub fn is_at(&self, path: &str) -> bool {
        below(path, &self.target.dir).is_some() || self.target.values().iter().any(|file| **file == *path)
    }

    /// Whether it reads the file at the path, or a file under it.
    pub fn reads_at(&self, path: &str) -> bool {
        self.inputs.is_touched_by(path) || self.inputs.looked_for().iter().any(|read| below(path, read).is_some())
    }

    /// Whether it reads any of the `changed` files.
    pub fn is_touched(&self, changed: &BTreeSet<String>) -> bool {
        // The other values files beside a chart are among its inputs, but Helm does not read them.
        let is_for_other_target = |path: &str| {
            matches!(&self.target.tool, Tool::Helm { values } if !values.iter().any(|file| **file == *path))
                && below(&self.target.dir, path).is_some_and(is_extra_values_file)
        };
        self.inputs.looked_for().iter().any(|read| {
            let from_here = changed.range(read.to_string()..).take_while(|path| path.starts_with(&**read));
            from_here.filter(|path| below(read, path).is_some()).any(|path| !is_for_other_target(path))
        })
    }
}

impl RenderTarget {
    /// The values files that a chart is rendered with. Other targets have none.
    pub fn values(&self) -> &[RepoPath] {
        match &self.tool {
            Tool::Helm { values } => values,
            _ => &[],
        }
    }

    /// What a list of targets calls it, such as `overlays/prod` or `charts/web + values-prod.yaml`.
    pub fn label(&self) -> String {
        let values = self.values().iter().map(|file| below(&self.dir, file).unwrap_or(file));
        std::iter::once(shown(&self.dir)).chain(values).join(" + ")
    }
}

/// Every target of a view, in the order of their directories. A Component and a library chart are none.
///
/// `named` holds the paths that the user gave. A base among them counts as deployed. They also say which chart `--values`
/// is for, and where `--render-with` runs.
pub fn find_targets(renderer: &Renderer, view: &RepoView, named: &[RepoPath]) -> Result<Vec<FoundTarget>> {
    let options = renderer.options();
    let finder = TargetFinder { renderer, view, named, paths: renderer.repo().path_set(view)? };
    if let Some(line) = &options.command {
        return finder.command_targets(&Tool::Command { line: line.clone(), inputs: options.command_inputs.clone() });
    }
    let is_chart_file = |path: &str| file_name(path) == CHART_FILE;
    let is_wanted = |path: &str| is_chart_file(path) || KUSTOMIZATION_NAMES.contains(&file_name(path));
    let wanted = finder.paths.iter().filter(|path| is_wanted(path) && !finder.is_template(path)).collect_vec();
    if wanted.is_empty() {
        return Ok(Vec::new());
    }
    let files = renderer.repo().files(view, &wanted, is_wanted)?;
    let (charts, kustomizations): (Vec<&str>, Vec<&str>) = files
        .iter()
        .filter(|(path, blob)| renders_alone(path, blob))
        .map(|(path, _)| path.as_str())
        .partition(|path| is_chart_file(path));

    let mut found = finder.overlays(&kustomizations)?;
    found.extend(finder.charts(&charts, &options.values)?);
    found.sort_by(|a, b| a.target.dir.cmp(&b.target.dir));
    Ok(found)
}

/// Refuses `--values` if none of the targets takes them, since the user would think that they had counted.
pub fn refuse_unused_values<'a>(renderer: &Renderer, mut targets: impl Iterator<Item = &'a FoundTarget>) -> Result<()> {
    let values = &renderer.options().values;
    if values.is_empty() || targets.any(|found| found.target.values() == values) {
        return Ok(());
    }
    Err(problem("--values is for a chart, and there is none here", "name the chart's directory, or leave --values out"))
}

struct TargetFinder<'a> {
    renderer: &'a Renderer<'a>,
    view: &'a RepoView,
    named: &'a [RepoPath],
    paths: PathSet,
}

impl TargetFinder<'_> {
    fn found(&self, dir: &str, tool: Tool, file: &str) -> Result<FoundTarget> {
        let target = RenderTarget { dir: RepoPath::new(dir), tool };
        let inputs = self.renderer.inputs(&target, self.view)?;
        Ok(FoundTarget { target, inputs, file: RepoPath::new(file), is_base: false })
    }

    /// Whether a file is among a chart's templates.
    fn is_template(&self, path: &str) -> bool {
        parents(path).any(|dir| file_name(dir) == "templates" && self.paths.has_file(&join(dir_of(dir), CHART_FILE)))
    }

    /// The command runs in each directory that the user named, or else in the current one.
    fn command_targets(&self, tool: &Tool) -> Result<Vec<FoundTarget>> {
        let current = [self.renderer.repo().path_of(".")?];
        let paths = if self.named.is_empty() { &current[..] } else { self.named };
        let dirs = paths.iter().map(|path| if self.paths.has_file(path) { dir_of(path) } else { &**path });
        dirs.filter(|dir| self.paths.has(dir)).unique().map(|dir| self.found(dir, tool.clone(), dir)).collect()
    }

    /// A kustomization that another one uses is a base, unless it builds on a third. In that case it may be deployed too,
    /// as staging is when production builds on it, and only a directory named `base` or `bases` says that it is not.
    fn overlays(&self, kustomizations: &[&str]) -> Result<Vec<FoundTarget>> {
        let files = kustomizations.iter().copied().unique_by(|file| dir_of(file)).collect_vec();
        let mut overlays: Vec<FoundTarget> =
            files.par_iter().map(|file| self.found(dir_of(file), Tool::Kustomize, file)).collect::<Result<_>>()?;
        let all: BTreeSet<&str> = files.into_iter().collect();
        let others_read_by = |overlay: &FoundTarget| {
            let others = overlay.inputs.looked_for().iter().filter(|path| **path != overlay.file);
            others.filter_map(|path| all.get(&**path).copied()).collect_vec()
        };
        let used: BTreeSet<&str> = overlays.iter().flat_map(others_read_by).collect();
        for overlay in &mut overlays {
            let is_called_base = overlay.target.dir.split('/').any(|name| matches!(name, "base" | "bases"));
            overlay.is_base = used.contains(&*overlay.file)
                && (is_called_base || others_read_by(overlay).is_empty())
                && !self.named.contains(&overlay.target.dir);
        }
        Ok(overlays)
    }

    /// Each chart with the `values` if they are meant for it. Else it comes with its defaults, and with each values file
    /// beside it.
    fn charts(&self, chart_files: &[&str], values: &[RepoPath]) -> Result<Vec<FoundTarget>> {
        let with_defaults = |file: &&str| self.found(dir_of(file), Tool::Helm { values: Vec::new() }, file);
        let mut charts: Vec<FoundTarget> = chart_files.par_iter().map(with_defaults).collect::<Result<_>>()?;
        let is_dependency = |chart: &FoundTarget| charts.iter().any(|other| depends_on(other, chart));
        let are_bases =
            charts.iter().map(|chart| is_dependency(chart) && !self.named.contains(&chart.target.dir)).collect_vec();
        for (chart, is_base) in charts.iter_mut().zip(are_bases) {
            chart.is_base = is_base;
        }

        let dir_with_values = self.chart_for(values, &charts)?;
        let mut found = Vec::new();
        for chart in charts {
            let dir = chart.target.dir.clone();
            if let Some(last) = values.last().filter(|_| dir_with_values.as_ref() == Some(&dir)) {
                found.push(self.found(&dir, Tool::Helm { values: values.to_vec() }, last)?);
                continue;
            }
            let is_base = chart.is_base;
            found.push(chart);
            let is_beside = |path: &&str| !is_base && below(&dir, path).is_some_and(is_extra_values_file);
            for file in self.paths.iter().filter(is_beside) {
                found.push(self.found(&dir, Tool::Helm { values: vec![RepoPath::new(file)] }, file)?);
            }
        }
        Ok(found)
    }

    /// The chart that `--values` is meant for: the only one, or the only one that holds one of the files.
    fn chart_for(&self, values: &[RepoPath], charts: &[FoundTarget]) -> Result<Option<RepoPath>> {
        let is_named = |chart: &&FoundTarget| self.named.is_empty() || self.named.iter().any(|path| chart.is_at(path));
        let dirs = charts.iter().filter(|chart| !chart.is_base).filter(is_named).map(|chart| &chart.target.dir);
        let mut dirs = dirs.collect_vec();
        if values.is_empty() || dirs.is_empty() {
            return Ok(None);
        }
        if dirs.len() > 1 {
            dirs.retain(|dir| values.iter().any(|file| below(dir, file).is_some()));
        }
        match dirs[..] {
            [dir] => Ok(Some(dir.clone())),
            _ => Err(problem("--values could be meant for several charts", "name the chart's directory")),
        }
    }
}

/// Whether `chart` has the `other` in its `charts` directory, or reads it from elsewhere as a `file://` dependency.
fn depends_on(chart: &FoundTarget, other: &FoundTarget) -> bool {
    match below(&chart.target.dir, &other.target.dir) {
        Some(inner) => inner.starts_with("charts/"),
        None => chart.inputs.is_touched_by(&other.file),
    }
}

/// Whether the renderer takes the directory of this kustomization or `Chart.yaml` as its target. One that does not parse
/// counts, so that the renderer can say what is wrong with it.
fn renders_alone(path: &str, blob: &Blob) -> bool {
    let Ok(parsed) = ParsedText::parse(&Yaml, path, &blob.bytes) else { return true };
    let text_at = |key: &str| parsed.documents().first().and_then(|document: &Value| document.text_at(&[key]));
    // Flux has a resource of the kind Kustomization too, and people often keep it in a file of this name.
    let is_for_flux = text_at("apiVersion").is_some_and(|version| version.starts_with("kustomize.toolkit.fluxcd.io/"));
    text_at("kind") != Some("Component") && text_at("type") != Some("library") && !is_for_flux
}

/// Whether a path from a chart's directory is like `values-prod.yaml`, `values.prod.yml` or `prod-values.yaml`.
fn is_extra_values_file(path: &str) -> bool {
    let Some(stem) = path.strip_suffix(".yaml").or(path.strip_suffix(".yml")) else { return false };
    let words = stem.split(['-', '.', '_']).collect_vec();
    let has_values_at_an_end = matches!(words[..], ["values", _, ..] | [_, .., "values"]);
    has_values_at_an_end && !path.contains('/') && !words.contains(&"schema")
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn dir_of(path: &str) -> &str {
    parents(path).next().unwrap_or("")
}
