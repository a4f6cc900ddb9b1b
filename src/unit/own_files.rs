//! Tells a unit's own files from its content.

use anyhow::Result;

use crate::base::{RepoPath, below, join, parents};
use crate::git::{Repo, RepoView};
use crate::resource::Files;

/// The file in which people state a unit's upstream, pins, triggers and links.
pub const UNITFILE: &str = "Unitfile";
/// The folder that holds a unit's base and its records.
pub const MUTATIONS: &str = ".mutations";
/// The untracked index of a unit's blame.
pub const SIDECAR: &str = "MutationSources";
/// Where the base's digests are. A unit that has this file has a base.
pub const DIGESTS: &str = ".mutations/digests";

/// The directory of the unit whose own file this is: `prod` for `prod/.mutations/digests`. It is `None` for content.
pub fn owner_of(path: &str) -> Option<&str> {
    let outermost_folder = parents(path).filter(|dir| last_part(dir) == MUTATIONS).last();
    let own_entry = match outermost_folder {
        Some(folder) => folder,
        None if [UNITFILE, SIDECAR].contains(&last_part(path)) => path,
        None => return None,
    };
    parents(own_entry).next()
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether a file is a Unitfile, a sidecar, or in `.mutations`.
pub fn is_own_file(path: &str) -> bool {
    (path.contains(MUTATIONS) || path.ends_with(UNITFILE) || path.ends_with(SIDECAR)) && owner_of(path).is_some()
}

/// Whether a file is some unit's Unitfile.
pub fn is_unitfile(path: &str) -> bool {
    owner_of(path).is_some_and(|dir| join(dir, UNITFILE) == path)
}

/// The files under `dir`, by their paths from there.
pub fn relative_to(dir: &RepoPath, files: Files) -> Files {
    let mut relative = Files::new();
    for (path, blob) in files {
        if let Some(rest) = below(dir, &path).filter(|rest| !rest.is_empty()) {
            relative.insert(rest.to_owned(), blob);
        }
    }
    relative
}

/// The files that a variant of `dir` would get, by their paths from `dir`.
pub fn content_of(repo: &Repo, view: &RepoView, dir: &RepoPath) -> Result<Files> {
    Ok(relative_to(dir, repo.files(view, &[dir], |path| !is_own_file(path))?))
}

/// The directory that people mean by a path from the root, such as `./prod/` or `.`.
pub fn written_dir(written: &str) -> RepoPath {
    RepoPath::new(if written == "." { "" } else { written.trim_start_matches("./").trim_matches('/') })
}
