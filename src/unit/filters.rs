//! Git's filters and a unit's stored files.
//!
//! `.mutations/.gitattributes` switches every conversion off. A stored file that must go through a filter has that
//! filter in its name, and one more line there switches it on for all such names.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::base::BASE_DIR;
use super::own_files::{MUTATIONS, relative_to};
use crate::base::{Blob, FilterName, RepoPath, below, join};
use crate::git::Repo;
use crate::resource::{Files, Snapshot};

/// The attributes of a unit's stored files, from the unit's directory.
pub const STORED_ATTRIBUTES: &str = ".mutations/.gitattributes";
/// These attributes keep Git from converting the stored bytes, and make review tools fold the base away.
pub const NO_CONVERSIONS: &str =
    "* -text -ident -filter -working-tree-encoding\nbase/** linguist-generated gitlab-generated\n";

/// A filter as the name of a stored file has it, such as `@git-crypt`. No character is special in a pattern.
pub fn filter_label(filter: &FilterName) -> String {
    let escape = |byte: u8| match byte {
        b'-' | b'_' | b'0'..=b'9' | b'a'..=b'z' => char::from(byte).to_string(),
        _ => format!("%{byte:02X}"),
    };
    format!("@{}", filter.bytes().map(escape).collect::<String>())
}

/// The directory within the base for the files that have this filter. No upstream's path is stored under such a name.
pub fn base_dir_for(filter: &FilterName) -> String {
    format!("{BASE_DIR}%{}/", filter_label(filter))
}

/// The unit's [`STORED_ATTRIBUTES`], with a line for each filter that its stored files have. `files` go by their paths
/// from the root.
pub fn stored_attributes(dir: &RepoPath, files: &Files) -> Blob {
    let folder = join(dir, MUTATIONS);
    let mut lines = BTreeSet::new();
    for (path, blob) in files {
        let (Some(name), Some(filter)) = (below(&folder, path), &blob.filter) else { continue };
        let label = filter_label(filter);
        let pattern = if name.starts_with("base/") {
            format!("/base/%{label}/**")
        } else if name.contains(&label) {
            format!("/*{label}-????????????????")
        } else {
            // One of the user's own patterns has reached this record.
            format!("/{name}")
        };
        // `git-crypt status` warns of a file that lacks its diff driver.
        let diff = if filter.is_known() && !filter.is_lfs() { format!(" diff={filter}") } else { String::new() };
        lines.insert(format!("{pattern} filter={filter}{diff}"));
    }
    let old = files.get(&join(dir, STORED_ATTRIBUTES));
    let mut text = old.map_or(NO_CONVERSIONS.into(), |blob| String::from_utf8_lossy(&blob.bytes)).into_owned();
    for line in lines {
        if !text.lines().any(|known| known == line) {
            text = format!("{}\n{line}\n", text.trim_end());
        }
    }
    Blob::file(text)
}

/// An upstream's files as they would be read after `git add` in `dir`. So they compare with the unit's content, and
/// the base gets the filters that the content has.
pub fn incoming_files(repo: &Repo, dir: &RepoPath, files: Files) -> Result<Files> {
    let mut from_root: Files = files.iter().map(|(path, blob)| (join(dir, path), blob.clone())).collect();
    if !repo.may_convert(&from_root) {
        return Ok(files);
    }
    let head = repo.head()?;
    // The attributes that come with the files count, unless the unit has its own version of them.
    let mut new_attributes = BTreeMap::new();
    for (path, blob) in from_root.iter().filter(|(path, _)| path.ends_with(".gitattributes")) {
        if head.map(|head| repo.entry(head, path)).transpose()?.flatten().is_none() {
            new_attributes.insert(path.clone(), Some(blob.clone()));
        }
    }
    repo.normalize(head, &new_attributes, &mut from_root)?;
    Ok(relative_to(dir, from_root))
}

/// As [`incoming_files`], for generated input. A file of it is also encrypted if it has a resource that the unit has
/// moved to an encrypted file.
pub fn external_files(repo: &Repo, dir: &RepoPath, input: &Snapshot, content: &Snapshot) -> Result<Files> {
    let mut files = incoming_files(repo, dir, input.blobs())?;
    if !content.files.values().any(|file| file.blob.is_encrypted()) {
        return Ok(files);
    }
    let ours: Vec<&Blob> = content.resources().map(|(file, _)| &file.blob).collect();
    for ((file, _), position) in input.resources().zip(input.match_from(content).old_of) {
        if let Some(ours) = position.map(|position| ours[position]).filter(|blob| blob.is_encrypted())
            && let Some(blob) = files.get_mut(&*file.path).filter(|blob| !blob.is_encrypted())
        {
            blob.filter.clone_from(&ours.filter);
        }
    }
    Ok(files)
}
