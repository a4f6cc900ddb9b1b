//! Converts between paths as the user types them, from the current directory, and paths from the root.

use std::path::{Component, Path};

use anyhow::Result;

use super::repo::Repo;
use crate::base::{RepoPath, below, parents, problem, shown};

impl Repo {
    /// Whether a word that the user typed names a file or a directory. In a bare repository none does.
    pub fn is_on_disk(&self, typed: &str) -> bool {
        self.root.is_some() && Path::new(typed).exists()
    }

    /// Turns a path that the user typed into one from the root.
    pub fn path_of(&self, typed: &str) -> Result<RepoPath> {
        let outside = || problem(format!("`{typed}` is outside the repository"), "give a path inside its work tree");
        let Some(root) = &self.root else { return normalize(Path::new(typed)).ok_or_else(outside) };
        let full = root.join(&self.prefix).join(typed);
        // The part that exists may pass through symlinks.
        let existing = full.ancestors().find(|part| part.is_dir()).unwrap_or(&full);
        let real = existing.canonicalize()?.join(full.strip_prefix(existing)?);
        real.strip_prefix(root.canonicalize()?).ok().and_then(normalize).ok_or_else(outside)
    }

    /// A path as the user would type it from the current directory, such as `../base/web.yaml`.
    pub fn relative_path(&self, path: &str) -> String {
        let current_and_above = std::iter::once(&*self.prefix).chain(parents(&self.prefix));
        for (levels_up, dir) in current_and_above.enumerate() {
            if let Some(rest) = below(dir, path) {
                return shown(&("../".repeat(levels_up) + rest)).to_owned();
            }
        }
        shown(path).to_owned()
    }
}

/// Resolves `.` and `..`. It gives `None` for a path that is absolute, leads above the root, or is not UTF-8.
fn normalize(path: &Path) -> Option<RepoPath> {
    let mut parts = Vec::new();
    for part in path.components() {
        match part {
            Component::Normal(name) => parts.push(name.to_str()?),
            Component::CurDir => {}
            Component::ParentDir => drop(parts.pop()?),
            _ => return None,
        }
    }
    Some(RepoPath::new(parts.join("/")))
}
