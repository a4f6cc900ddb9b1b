//! Follows a kustomization's references, to learn what each file is read as.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::scalars::{Scalar, keys_of, scalars_of_content, scalars_of_variables, scalars_of_yaml};
use super::sources::{FileId, Sources};
use crate::base::join;
use crate::render::KUSTOMIZATION_NAMES;

/// What Kustomize reads a file as.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// A kustomization, a file of replacements, or the settings of a transformer or a generator.
    Settings,
    Resource,
    Patch,
    /// A generator's `envs`.
    Variables,
    /// A generator's `files`, or the values of a chart.
    Content,
}

/// The values of all files that the kustomization in `dir` reads, with the roles of those files.
pub fn scalars_by_role(sources: &Sources, dir: &str) -> Vec<(Role, Scalar)> {
    let mut reader = Reader { sources, visited: FxHashSet::default(), scalars: Vec::new() };
    reader.follow(dir, ".", Role::Resource);
    reader.scalars
}

struct Reader<'s> {
    sources: &'s Sources,
    visited: FxHashSet<FileId>,
    scalars: Vec<(Role, Scalar)>,
}

impl Reader<'_> {
    /// Reads a file or a directory that the kustomization in `dir` names.
    fn follow(&mut self, dir: &str, reference: &str, role: Role) {
        let (key, reference) =
            reference.split_once('=').filter(|_| role == Role::Content).unwrap_or((reference, reference));
        let path = resolve(dir, reference);
        let kustomization = KUSTOMIZATION_NAMES.iter().find_map(|name| self.sources.find(&join(&path, name)));
        let (file, dir, role) = match (kustomization, self.sources.find(&path)) {
            (Some(file), _) => (file, &*path, Role::Settings),
            (None, Some(file)) => (file, dir, role),
            (None, None) => return,
        };
        if !self.visited.insert(file) {
            return;
        }
        let scalars = match role {
            Role::Variables => scalars_of_variables(self.sources, file),
            Role::Content => scalars_of_content(self.sources, file, key.rsplit('/').next().unwrap_or(key)),
            _ => scalars_of_yaml(self.sources, file),
        };
        for scalar in scalars {
            let document = scalar.holders.first().map(|holder| &holder.collection);
            let is_built_in = document.is_some_and(|document| document.text_at(&["apiVersion"]) == Some("builtin"));
            let role = if role == Role::Resource && is_built_in { Role::Settings } else { role };
            if let Some(role_of_named) = role_of_named_file(&scalar).filter(|_| role == Role::Settings) {
                self.follow(dir, scalar.text(), role_of_named);
            } else {
                self.scalars.push((role, scalar));
            }
        }
    }
}

/// If a setting names a file, what that is read as.
fn role_of_named_file(setting: &Scalar) -> Option<Role> {
    if setting.string_line.is_some() {
        return None;
    }
    Some(match keys_of(&setting.holders)[..] {
        ["resources" | "bases" | "components"] => Role::Resource,
        ["transformers" | "generators"] | ["replacements", "path"] => Role::Settings,
        ["patchesStrategicMerge" | "path" | "paths"] | ["patches" | "patchesJson6902", "path"] => Role::Patch,
        ["envs"] | ["configMapGenerator" | "secretGenerator", "envs" | "env"] => Role::Variables,
        ["files"] | ["configMapGenerator" | "secretGenerator", "files"] => Role::Content,
        ["helmCharts", "valuesFile" | "additionalValuesFiles"] => Role::Content,
        _ => return None,
    })
}

/// The path from the repository's root for one that starts in `dir`.
fn resolve(dir: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.iter().join("/")
}
