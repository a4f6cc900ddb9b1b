//! Finds the files that a kustomization lists, but that are not there. Kustomize refuses to build such a directory.

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use crate::base::{Blob, Finding, parents};
use crate::format::{FormatRegistry, Node};
use crate::git::{PathSet, Repo};
use crate::resource::{Files, ParsedFile};
use crate::tree::ScalarKind;

/// The fields of a kustomization that name files or directories. A list on the way stands for each of its items.
const PATH_FIELDS: &[&[&str]] = &[
    &["resources"],
    &["bases"],
    &["components"],
    &["crds"],
    &["configurations"],
    &["generators"],
    &["transformers"],
    &["validators"],
    &["patches"],
    &["patches", "path"],
    &["patchesJson6902", "path"],
    &["patchesStrategicMerge"],
    &["replacements", "path"],
    &["openapi", "path"],
    &["helmCharts", "valuesFile"],
    &["helmCharts", "additionalValuesFiles"],
    &["configMapGenerator", "env"],
    &["configMapGenerator", "envs"],
    &["configMapGenerator", "files"],
    &["secretGenerator", "env"],
    &["secretGenerator", "envs"],
    &["secretGenerator", "files"],
];

/// A finding for each entry of the `kustomizations` that names nothing among the `present` paths.
///
/// A file that Git ignores is not missing, since it is meant to be generated or to stay secret.
pub fn missing_listed_files(repo: &Repo, kustomizations: Files, present: &PathSet) -> Result<Vec<Finding>> {
    let missing: Vec<MissingFile> =
        kustomizations.into_par_iter().flat_map_iter(|(path, blob)| missing_in(&path, blob, present)).collect();
    let ignored = repo.ignored_among(missing.iter().map(|file| file.path.as_str()))?;
    Ok(missing.into_iter().filter(|file| !ignored.contains(&file.path)).map(|file| file.finding).collect())
}

struct MissingFile {
    /// Where it should be, from the root.
    path: String,
    finding: Finding,
}

fn missing_in(kustomization: &str, blob: Blob, present: &PathSet) -> Vec<MissingFile> {
    // It is YAML even if its name has no extension.
    let file = ParsedFile::parse_closed(FormatRegistry::NAMES_ONLY.of("kustomization.yaml"), kustomization, blob);
    let Some(parsed) = file.parsed() else { return Vec::new() };
    let Some(document) = parsed.root.entries().first() else { return Vec::new() };
    let dir = parents(kustomization).next().unwrap_or("");

    let mut missing = Vec::new();
    for keys in PATH_FIELDS {
        for node in nodes_at(&document.node, keys) {
            let Some(mut entry) = node.value.text().filter(|_| node.value.kind() != Some(ScalarKind::Null)) else {
                continue;
            };
            // A generator may give a file another key, as in `app.conf=prod.conf`.
            if keys.ends_with(&["files"]) {
                entry = entry.split_once('=').map_or(entry, |(_, path)| path);
            }
            let Some(path) = local_path(dir, entry).filter(|path| !present.may_have(path)) else { continue };
            let finding = Finding {
                file: kustomization.to_owned(),
                line: parsed.line_of(node.span.start()),
                column: parsed.column_of(node.span.start()),
                rule: "missing-file",
                message: format!("`{}` lists {entry}, which is missing", keys[0]),
                hint: Some("add the file, or take it off the kustomization's list".into()),
            };
            missing.push(MissingFile { path, finding });
        }
    }
    missing
}

/// The nodes that the keys lead to, through every item of each list on the way.
fn nodes_at<'a>(node: &'a Node, keys: &[&str]) -> Vec<&'a Node> {
    let node = node.resolved();
    if node.value.as_list().is_some() {
        return node.entries().iter().flat_map(|item| nodes_at(&item.node, keys)).collect();
    }
    match keys.split_first() {
        Some((key, rest)) => node.get(key).map_or(Vec::new(), |child| nodes_at(child, rest)),
        None => vec![node],
    }
}

/// The path from the root that an entry of the kustomization in `dir` names. It is `None` for a URL, for configuration
/// that is written inline, for a placeholder, and for a place outside the repository.
fn local_path(dir: &str, entry: &str) -> Option<String> {
    let is_remote = entry.contains([':', '?']) || entry.contains("//") || entry.starts_with("github.com/");
    let is_inline_or_placeholder = entry.contains(['\n', '{', '$', '<']);
    if is_remote || is_inline_or_placeholder || entry.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(entry.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.into_iter().join("/"))
}
