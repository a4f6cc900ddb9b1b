//! Lists of branches and tags, as `git ls-remote` and `git show-ref` print them.

use anyhow::Result;

use super::repo::Repo;
use crate::base::Oid;

/// A branch, a tag or the `HEAD` of a repository.
pub(super) struct ListedRef {
    /// The full name, such as `refs/heads/main`.
    pub name: String,
    pub oid: Oid,
    /// What an annotated tag points at. For any other ref it is `oid`.
    pub commit: Oid,
}

/// A tag, annotated or not.
#[derive(Clone, Debug)]
pub struct Tag {
    /// Its name, without `refs/tags/`.
    pub name: String,
    pub commit: Oid,
}

impl ListedRef {
    /// Parses lines of an id and a name. An annotated tag has a second line, whose name ends with `^{}`.
    pub fn parse_all(listing: &str) -> Vec<ListedRef> {
        let mut refs = Vec::<ListedRef>::new();
        for (oid, name) in listing.lines().filter_map(|line| line.split_once(['\t', ' '])) {
            let Some(oid) = Oid::from_hex(oid) else { continue };
            match (name.strip_suffix("^{}"), refs.last_mut()) {
                (Some(name), Some(tag)) if tag.name == name => tag.commit = oid,
                (Some(_), _) => {}
                (None, _) => refs.push(ListedRef { name: name.to_owned(), oid, commit: oid }),
            }
        }
        refs
    }

    pub fn as_tag(&self) -> Option<Tag> {
        Some(Tag { name: self.name.strip_prefix("refs/tags/")?.to_owned(), commit: self.commit })
    }
}

impl Repo {
    /// This repository's own tags.
    pub fn tags(&self) -> Result<Vec<Tag>> {
        // Git exits with 1 if there are none.
        let output = self.git().args(["show-ref", "--tags", "--dereference"]).output()?;
        Ok(ListedRef::parse_all(&String::from_utf8_lossy(&output.stdout))
            .iter()
            .filter_map(ListedRef::as_tag)
            .collect())
    }
}
