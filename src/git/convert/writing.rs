//! Converts files on their way into the repository, as `git add` does.
//!
//! That takes two steps. [`Repo::normalize`] makes a file what reading it back will give, so that commands compare like
//! with like. [`Repo::apply_filters`] then gives the bytes to store.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering;

use anyhow::Result;
use itertools::Itertools;
use memchr::memmem;

use super::attributes::{AttributeSource, Attributes, is_attributes_file};
use super::settings::FilterKind;
use super::state::is_safe_path;
use crate::base::{Blob, Bytes, FilterName, Oid, problem};
use crate::git::repo::Repo;

type Files = BTreeMap<String, Blob>;
/// Files by their paths from the root. `None` removes one.
type Edits = BTreeMap<String, Option<Blob>>;

/// Whether the rules for line ends or for `ident` could change these bytes.
fn may_be_rewritten(blob: &Blob) -> bool {
    memchr::memchr(b'\r', &blob.bytes).is_some() || memmem::find(&blob.bytes, b"$Id:").is_some()
}

/// Whether the bytes are in the encoding in which Git stores text, and not in that of a work tree.
fn is_utf8_text(blob: &Blob) -> bool {
    blob.is_text() && str::from_utf8(&blob.bytes).is_ok()
}

impl Repo {
    /// Whether writing these files may involve any conversion. It asks Git for nothing but its settings, once.
    pub fn may_convert<'a>(&self, files: impl IntoIterator<Item = (&'a String, &'a Blob)>) -> bool {
        let is_affected = |(path, blob): (&String, &Blob)| {
            blob.filter.is_some()
                || blob.is_locked
                || may_be_rewritten(blob)
                || ["filter", "working-tree-encoding"].iter().any(|name| {
                    is_attributes_file(path) && memmem::find(&blob.bytes, format!("{name}=").as_bytes()).is_some()
                        || self.may_have_attribute(name, path)
                })
        };
        self.uses_filter_or_encoding() || files.into_iter().any(is_affected) || self.has_global_attributes()
    }

    /// The attributes that the paths have once the edits are applied to `tree`, or without one, to the work tree.
    fn attributes_after<'p>(
        &self,
        tree: Option<Oid>,
        edits: &Edits,
        paths: &[&'p str],
    ) -> Result<BTreeMap<&'p str, Attributes>> {
        let mut files = self.attribute_files(tree.map_or(AttributeSource::WorkTree, AttributeSource::Tree), paths)?;
        for (path, text) in &mut files {
            if let Some(edit) = edits.get(path) {
                *text = Some(
                    edit.iter().find(|blob| blob.mode.is_regular()).map(|blob| blob.bytes.clone()).unwrap_or_default(),
                );
            }
        }
        self.attributes_under(files, paths)
    }

    /// Fails if the filter of an edited file depends on an edit to `.gitattributes` that is not committed. `git add`
    /// would go by that edit, and other clones would not.
    pub fn require_committed_filters(&self, head: Option<Oid>, edits: &Edits) -> Result<()> {
        let paths = edits.iter().filter(|(_, blob)| blob.is_some()).map(|(path, _)| path.as_str()).collect_vec();
        let in_work_tree = self.attributes_after(None, edits, &paths)?;
        for (path, committed) in self.attributes_after(head, edits, &paths)? {
            if committed.filter_name() != in_work_tree[path].filter_name() {
                let cause = format!(
                    "the filter of {} depends on an uncommitted edit to .gitattributes",
                    self.relative_path(path)
                );
                return Err(problem(cause, "commit that edit first"));
            }
        }
        Ok(())
    }

    /// Makes each file what reading it back will give, once it and the edits are committed onto `head`, and marks it
    /// with its path's filter.
    ///
    /// It gives the paths that lack a filter which their file needs, because it is encrypted where it comes from or
    /// is locked. Such a file keeps its mark.
    pub fn normalize(&self, head: Option<Oid>, edits: &Edits, files: &mut Files) -> Result<Vec<String>> {
        let paths = files.iter().filter(|(path, blob)| blob.mode.is_regular() && is_safe_path(path));
        let paths = paths.map(|(path, _)| path.clone()).collect_vec();
        let mut groups = BTreeMap::<Attributes, Vec<&str>>::new();
        let mut lacking_filter = Vec::new();
        for (path, attributes) in self.attributes_after(head, edits, &paths.iter().map(String::as_str).collect_vec())? {
            let Some(blob) = files.get_mut(path) else { continue };
            if !self.mark_with_filter(&attributes, blob) {
                lacking_filter.push(path.to_owned());
            }
            if let Some(attributes) = self.conversion_for(head, path, attributes, blob)? {
                groups.entry(attributes).or_default().push(path);
            }
        }
        for (attributes, paths) in groups {
            let inputs = paths.iter().map(|path| (*path, &*files[*path].bytes)).collect_vec();
            for (path, bytes) in paths.iter().zip(self.read_back(&attributes, &inputs)?) {
                if let (Some(blob), Some(bytes)) = (files.get_mut(*path), bytes) {
                    blob.bytes = bytes.into();
                }
            }
        }
        Ok(lacking_filter)
    }

    /// Marks a file with the filter that the attributes name, and says whether that filter suits it.
    fn mark_with_filter(&self, attributes: &Attributes, blob: &mut Blob) -> bool {
        let kind_of = |filter: &FilterName| self.conversion_settings().kind_of(filter);
        if blob.is_locked {
            // Its bytes can only be stored as they are, and a checkout must not then hand them to another filter.
            let filter = attributes.filter_name();
            if blob.filter.is_none() && filter.as_ref().is_some_and(|filter| kind_of(filter) == FilterKind::Missing) {
                blob.filter.clone_from(&filter);
            }
            return blob.filter == filter;
        }
        let filter = attributes.filter_name().filter(|filter| match kind_of(filter) {
            FilterKind::Reversible => true,
            FilterKind::Missing => !filter.is_lfs(),
            FilterKind::CleanOnly => false,
        });
        let is_meant_to_be_clear = attributes.filter.as_deref() == Some("unset");
        if blob.is_encrypted() && filter.as_ref().is_none_or(FilterName::is_lfs) && !is_meant_to_be_clear {
            return false;
        }
        blob.filter = filter;
        true
    }

    /// The attributes under which Git must convert a file to normalize it, or `None` if that would change nothing.
    fn conversion_for(
        &self,
        head: Option<Oid>,
        path: &str,
        mut attributes: Attributes,
        blob: &Blob,
    ) -> Result<Option<Attributes>> {
        let (filter, settings) = (attributes.filter_name(), self.conversion_settings());
        let is_kept_as_it_is =
            |filter: &FilterName| filter.is_known() || settings.kind_of(filter) == FilterKind::Missing;
        if blob.is_locked || filter.as_ref().is_some_and(is_kept_as_it_is) {
            return Ok(None);
        }
        if filter.is_none() && attributes.has_encoding() && is_utf8_text(blob) {
            self.check_encodable(path, &attributes, blob)?;
            attributes.encoding = None;
        }
        if filter.is_some() || attributes.has_encoding() {
            return Ok(Some(attributes));
        }
        if !may_be_rewritten(blob) || !attributes.rewrites_text() && settings.autocrlf.is_none() {
            return Ok(None);
        }
        // Where Git guesses what is text, it leaves alone the line ends of a file that was committed with CRLF.
        if attributes.guesses_text() && self.is_committed_with_crlf(head, path)? {
            attributes = Attributes { ident: attributes.ident, ..Attributes::binary() };
        }
        Ok(Some(attributes))
    }

    fn is_committed_with_crlf(&self, head: Option<Oid>, path: &str) -> Result<bool> {
        let entry = head.map(|head| self.entry(head, path)).transpose()?.flatten();
        let Some(entry) = entry.filter(|entry| entry.mode.is_regular()) else { return Ok(false) };
        Ok(memmem::find(&self.object(entry.oid)?, b"\r\n").is_some())
    }

    /// Git checks out text that its encoding cannot hold as UTF-8, and then takes that for an edit.
    fn check_encodable(&self, path: &str, attributes: &Attributes, blob: &Blob) -> Result<()> {
        if blob.bytes.is_ascii() {
            return Ok(());
        }
        let only_encoding = Attributes { encoding: attributes.encoding.clone(), ..Attributes::binary() };
        let encoded = self.smudge(&only_encoding, &[(path, &blob.bytes)])?.pop().flatten().unwrap_or_default();
        if self.clean(&only_encoding, &[(path, &encoded)]).is_ok_and(|decoded| decoded == [&*blob.bytes]) {
            return Ok(());
        }
        let encoding = attributes.encoding.as_deref().unwrap_or_default();
        let cause = format!("{} would hold characters that {encoding} does not have", self.relative_path(path));
        Err(problem(cause, "change its working-tree-encoding in .gitattributes, and commit"))
    }

    /// What is read after storing each file. It is `None` where the filter cannot undo its own work, as with a public key.
    fn read_back(&self, attributes: &Attributes, files: &[(&str, &[u8])]) -> Result<Vec<Option<Vec<u8>>>> {
        let stored = self.clean(attributes, files)?;
        let kind = attributes.filter_name().map(|filter| self.conversion_settings().kind_of(&filter));
        if kind != Some(FilterKind::Reversible) {
            return Ok(stored.into_iter().map(Some).collect());
        }
        let Attributes { filter, encoding, .. } = attributes.clone();
        let stored = files.iter().zip(&stored).map(|((path, _), bytes)| (*path, &bytes[..])).collect_vec();
        self.smudge(&Attributes { filter, encoding, ..Attributes::binary() }, &stored)
    }

    /// The bytes to store for those of the edits to `tree` that go through a filter. They must be normalized.
    pub(in crate::git) fn apply_filters(&self, tree: Option<Oid>, edits: &Edits) -> Result<BTreeMap<String, Bytes>> {
        let marked = edits.iter().filter_map(|(path, blob)| Some((path.as_str(), blob.as_ref()?)));
        let marked: BTreeMap<&str, &Blob> =
            marked.filter(|(_, blob)| blob.filter.is_some() && blob.mode.is_regular()).collect();
        if marked.is_empty() {
            return Ok(BTreeMap::new());
        }
        self.conversions.has_written_filter.store(true, Ordering::Relaxed);
        let paths = marked.iter().filter(|(_, blob)| !blob.is_locked).map(|(path, _)| *path).collect_vec();
        let mut groups = BTreeMap::<Attributes, Vec<(&str, &[u8])>>::new();
        for (path, attributes) in self.attributes_after(tree, edits, &paths)? {
            let Some(filter) = attributes.filter_name() else { continue };
            self.require_filter(path, &filter)?;
            groups.entry(attributes).or_default().push((path, &marked[path].bytes));
        }
        let mut stored = BTreeMap::new();
        for (attributes, files) in groups {
            let cleaned = self.clean(&attributes, &files)?;
            stored.extend(files.iter().zip(cleaned).map(|((path, _), bytes)| ((*path).to_owned(), bytes.into())));
        }
        Ok(stored)
    }

    /// An error if the filter is not set up here, because Git would then store the file in the clear.
    pub fn require_filter(&self, path: &str, filter: &FilterName) -> Result<()> {
        if filter.is_lfs() || self.conversion_settings().kind_of(filter) != FilterKind::Missing {
            return Ok(());
        }
        let cause =
            format!("{} must go through the filter `{filter}`, which is not set up here", self.relative_path(path));
        let hint =
            format!("unlock this clone; if the filter hides nothing, run `git config filter.{filter}.clean cat`");
        Err(problem(cause, hint))
    }

    /// The bytes that a merge driver must leave for Git to store at `path`, whose filter was undone to merge them.
    pub fn apply_filter_at(&self, path: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        let attributes = self.attributes_of(AttributeSource::WorkTree, path)?;
        if let Some(filter) = attributes.filter_name() {
            self.require_filter(path, &filter)?;
        }
        Ok(self.clean(&attributes, &[(path, bytes)])?.concat())
    }
}
