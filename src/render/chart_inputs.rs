//! Finds the files that `helm template` reads.
//!
//! Helm looks for dependencies only in a chart's `charts/`, which `helm dependency build` fills and few people commit.
//! Where a revision lacks one there, it gets what that command would have fetched, if we can be sure of that.

use std::sync::LazyLock;

use anyhow::Result;
use regex::bytes::Regex;
use rustc_hash::FxHashSet;

use super::collector::{Collector, Destination};
use super::failure::{FailureKind, RenderFailure};
use super::files::{Entry, parse_yaml};
use super::target::CHART_FILE;
use crate::base::{Blob, FileMode, RepoPath, below, join, shown};
use crate::tree::Value;

/// The files that list dependencies, and those that lock their versions. The second of each is from Helm 2.
const DEPENDENCY_FILES: [&str; 2] = [CHART_FILE, "requirements.yaml"];
const LOCK_FILES: [&str; 2] = ["Chart.lock", "requirements.lock"];
const SCHEMA_FILE: &str = "values.schema.json";

/// An item under `dependencies`.
#[derive(PartialEq)]
struct Dependency {
    name: String,
    /// A version, or a range of them.
    version: String,
    repository: String,
}

/// Adds the chart in `dir` and its values files.
pub fn add_release(collector: &mut Collector, dir: &str, values: &[RepoPath]) -> Result<()> {
    match collector.follow("the command line", "", dir)? {
        Destination::Dir(dir) if collector.files.file(&join(&dir, CHART_FILE))?.is_some() => {
            add_chart(collector, &dir)?
        }
        _ => {
            collector.look_for(dir);
            collector.refuse_as_missing(dir, "has no Chart.yaml");
        }
    }
    for file in values {
        let is_present = match collector.follow("--values", "", file)? {
            Destination::Missing(path) => collector.add_ignored(&path)?,
            destination => matches!(destination, Destination::File(..)),
        };
        if !is_present {
            let cause = format!("there is no values file {}", shown(file));
            collector.refuse(RenderFailure::new(FailureKind::BuildFailed, cause, "check the path after --values"));
        }
    }
    Ok(())
}

/// Adds a chart's directory and its dependencies.
pub fn add_chart(collector: &mut Collector, dir: &str) -> Result<()> {
    add_chart_below(collector, dir, &mut Vec::new())
}

/// `dependents` are the charts through which we came to this one.
fn add_chart_below(collector: &mut Collector, dir: &str, dependents: &mut Vec<String>) -> Result<()> {
    if dependents.iter().any(|dependent| dependent == dir) {
        let cause = format!("the chart {} depends on itself", shown(dir));
        collector.refuse(RenderFailure::new(FailureKind::BuildFailed, cause, "remove one of its dependencies"));
        return Ok(());
    }
    if !collector.charts.insert(dir.to_owned()) {
        return Ok(());
    }
    collector.add_whole_dir(dir)?;
    add_remote_schemas(collector, dir)?;
    let (Destination::Dir(subcharts) | Destination::Missing(subcharts)) = collector.route(dir, "charts")?.destination
    else {
        return Ok(());
    };
    let committed = collector.files.names_in(&subcharts)?;
    dependents.push(dir.to_owned());
    for dependency in listed_dependencies(collector, dir, DEPENDENCY_FILES)? {
        if committed.iter().any(|name| dependency.version_in(name).is_some()) {
            continue;
        }
        match collector.route(&subcharts, &dependency.name)?.destination {
            Destination::Dir(subchart) => add_chart_below(collector, &subchart, dependents)?,
            Destination::Missing(_) if committed.contains(&dependency.name) => {}
            Destination::Missing(subchart) if let Some(path) = dependency.repository.strip_prefix("file://") => {
                if let Destination::Dir(source) = collector.follow(&join(dir, CHART_FILE), dir, path)? {
                    link_subchart(collector, &subchart, &source)?;
                    add_chart_below(collector, &source, dependents)?;
                }
            }
            Destination::Missing(_) => add_fetched_archive(collector, dir, &subcharts, &dependency)?,
            _ => {}
        }
    }
    dependents.pop();
    Ok(())
}

/// Helm fetches the URLs that a chart's schema refers to, but for those that the schema defines and the standard's own.
fn add_remote_schemas(collector: &mut Collector, dir: &str) -> Result<()> {
    static URL_FIELD: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r##"(?-u)"\$(id|ref|schema)"\s*:\s*"(https?://[^"#]*)"##).ok());
    let Destination::File(path, file) = collector.route(dir, SCHEMA_FILE)?.destination else { return Ok(()) };
    if collector.options.helm_arguments.iter().any(|argument| argument == "--skip-schema-validation") {
        return Ok(());
    }
    let schema = collector.files.bytes(&path, &file)?;
    let fields = URL_FIELD.iter().flat_map(|pattern| pattern.captures_iter(&schema));
    let (defined, referred): (Vec<_>, Vec<_>) = fields.partition(|field| &field[1] == b"id");
    let defined: FxHashSet<&[u8]> = defined.iter().map(|field| &field[2]).collect();
    for field in referred {
        let url = String::from_utf8_lossy(&field[2]);
        if !defined.contains(&field[2]) && url.split('/').nth(2) != Some("json-schema.org") {
            collector.add_remote(RenderFailure::remote_schema(&path, &url));
        }
    }
    Ok(())
}

/// Makes the chart in `source` appear at `subchart`. Each revision so gets its own version of that chart.
fn link_subchart(collector: &mut Collector, subchart: &str, source: &str) -> Result<()> {
    let Some(way_to_subchart) = below(source, subchart) else {
        add_link(collector, subchart, source);
        return Ok(());
    };
    // A chart's test charts often lie within it. Helm would go round in circles in a link to all of it.
    for name in collector.files.names_in(source)? {
        if below(&name, way_to_subchart).is_none() {
            add_link(collector, &join(subchart, &name), &join(source, &name));
        }
    }
    Ok(())
}

fn add_link(collector: &mut Collector, path: &str, destination: &str) {
    let target = "../".repeat(path.matches('/').count()) + destination;
    let link = Blob::new(FileMode::Symlink, target.into_bytes());
    collector.inputs.entries.insert(RepoPath::new(path), Entry::Loaded(link));
}

fn add_fetched_archive(collector: &mut Collector, dir: &str, subcharts: &str, dependency: &Dependency) -> Result<()> {
    let Some(name) = fetched_archive(collector, dir, dependency)? else { return Ok(()) };
    let path = join(subcharts, &name);
    if let Some(archive) = collector.files.store.work_file(&path)? {
        collector.inputs.entries.insert(RepoPath::new(path), Entry::Loaded(archive));
    }
    Ok(())
}

/// The name of the archive in the work tree's `charts/` that holds the version which this revision asks for.
fn fetched_archive(collector: &Collector, dir: &str, dependency: &Dependency) -> Result<Option<String>> {
    let Some(root) = &collector.files.store.repo.root else { return Ok(None) };
    let listing = std::fs::read_dir(root.join(dir).join("charts")).into_iter().flatten().flatten();
    let names = listing.filter_map(|file| file.file_name().into_string().ok());
    let mut archives: Vec<String> = names.filter(|name| dependency.version_in(name).is_some()).collect();
    let archive_of = |version: &str| {
        let wanted = version.trim_start_matches(['=', 'v']);
        archives.iter().find(|archive| dependency.version_in(archive) == Some(wanted)).cloned()
    };
    if dependency.has_exact_version() {
        return Ok(archive_of(&dependency.version));
    }
    let locks = listed_dependencies(collector, dir, LOCK_FILES)?;
    if let Some(locked) = locks.iter().find(|locked| locked.name == dependency.name) {
        return Ok(archive_of(&locked.version));
    }
    // Nothing says what the range meant at the time. The archive is what the same range means today.
    for name in DEPENDENCY_FILES {
        if let Some(today) = collector.files.store.work_file(&join(dir, name))?
            && dependencies_in(&parse_yaml(&today.bytes)).contains(dependency)
            && archives.len() == 1
        {
            return Ok(archives.pop());
        }
    }
    Ok(None)
}

fn listed_dependencies(collector: &Collector, dir: &str, file_names: [&str; 2]) -> Result<Vec<Dependency>> {
    let mut dependencies = Vec::new();
    for name in file_names {
        if let Destination::File(path, file) = collector.route(dir, name)?.destination {
            dependencies.extend(dependencies_in(&collector.files.documents(&path, &file)?));
        }
    }
    Ok(dependencies)
}

fn dependencies_in(documents: &[Value]) -> Vec<Dependency> {
    let items = documents.iter().filter_map(|document| document.get("dependencies")).flat_map(Value::items);
    let dependencies = items.map(|item| {
        let [name, version, repository] =
            ["name", "version", "repository"].map(|key| item.text_at(&[key]).unwrap_or_default().to_owned());
        Dependency { name, version, repository }
    });
    // Any other name is no chart's, and Helm says so.
    dependencies.filter(|it| !it.name.is_empty() && !it.name.starts_with('.') && !it.name.contains('/')).collect()
}

impl Dependency {
    /// The version in a file's name, if that is an archive of this chart, such as `redis-1.2.3.tgz`.
    fn version_in<'n>(&self, file_name: &'n str) -> Option<&'n str> {
        let version = file_name.strip_prefix(self.name.as_str())?.strip_prefix('-')?.strip_suffix(".tgz")?;
        Some(version.trim_start_matches('v')).filter(|version| is_version(version))
    }

    fn has_exact_version(&self) -> bool {
        is_version(self.version.trim_start_matches(['=', 'v']))
    }
}

/// Whether the text is one version such as `1.2.3-rc.1`, and no range.
fn is_version(text: &str) -> bool {
    let numbers: Vec<&str> = text.split(['-', '+']).next().unwrap_or_default().split('.').collect();
    numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok()) && !text.contains(' ')
}
