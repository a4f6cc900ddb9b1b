//! The files of which a `secretGenerator` makes a Secret, by its `envs` and `files`.
//!
//! Nothing in such a file says that it is secret, so the work tree's kustomizations are read when that is first asked.

use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

use serde::Deserialize;

use crate::base::parents;
use crate::git::{Repo, files_containing};

static WORK_TREE: OnceLock<Option<PathBuf>> = OnceLock::new();

/// Their paths from the repository's root.
static GENERATOR_FILES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let Some(Some(root)) = WORK_TREE.get() else { return Vec::new() };
    let kustomizations = files_containing("secretGenerator", "**/[Kk]ustomization*");
    kustomizations.iter().flat_map(|kustomization| files_named_in(root, kustomization).unwrap_or_default()).collect()
});

/// Says which repository's kustomizations count. Without this call, none do.
pub fn find_generator_files_in(repo: &Repo) {
    WORK_TREE.get_or_init(|| repo.root.clone());
}

/// Reads the kustomizations now, so that a command can do that beside other work.
pub fn load_generator_files() {
    LazyLock::force(&GENERATOR_FILES);
}

/// Whether a generator reads the file. Its path may start from a unit, so any generator's file that ends with it counts.
pub fn is_generator_file(file: &str) -> bool {
    let is_named = |path: &String| path.strip_suffix(file).is_some_and(|dir| dir.is_empty() || dir.ends_with('/'));
    GENERATOR_FILES.iter().any(is_named)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Kustomization {
    secret_generator: Vec<Generator>,
}

#[derive(Deserialize)]
struct Generator {
    env: Option<String>,
    envs: Option<Vec<String>>,
    /// Each is `PATH` or `KEY=PATH`.
    files: Option<Vec<String>>,
}

/// The files that one kustomization's generators read. It is `None` if that cannot be read.
fn files_named_in(root: &Path, kustomization: &str) -> Option<Vec<String>> {
    let text = std::fs::read_to_string(root.join(kustomization)).ok()?;
    let parsed: Kustomization = serde_yaml_ng::from_str(text.trim_start_matches('\u{feff}')).ok()?;
    let dir = parents(kustomization).next().unwrap_or("");
    let mut paths = Vec::new();
    for Generator { env, envs, files } in parsed.secret_generator {
        for source in env.into_iter().chain(envs.into_iter().chain(files).flatten()) {
            paths.push(resolved(dir, source.split_once('=').map_or(&source, |(_, path)| path)));
        }
    }
    Some(paths)
}

/// The path that `relative` leads to from `dir`, without `.` and `..`.
fn resolved(dir: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in dir.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => parts.truncate(parts.len().saturating_sub(1)),
            name => parts.push(name),
        }
    }
    parts.join("/")
}
