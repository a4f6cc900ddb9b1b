//! Undoes the filters of stored files.
//!
//! Most repositories have no filter, and must not pay for a process. So attributes are looked up only for a file whose
//! bytes show that it went through Git LFS or git-crypt, or where some other filter is in use.

use std::collections::BTreeMap;
use std::sync::PoisonError;
use std::sync::atomic::Ordering;

use anyhow::Result;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_128;

use super::attributes::{AttributeSource, Attributes, may_encrypt};
use super::lfs::pointer_id;
use super::settings::FilterKind;
use crate::base::{Blob, Bytes, FilterName, GIT_CRYPT_SIGNATURE, Oid};
use crate::git::repo::Repo;

/// How many versions of a file go through a filter at once.
const VERSIONS_AT_ONCE: usize = 64;

/// One version of a file: its blob, and a commit that has it, whose attributes say how it was stored.
#[derive(Clone, Copy)]
pub struct StoredVersion {
    pub commit: Oid,
    pub blob: Oid,
}

/// Whether the bytes are a pointer of Git LFS, or encrypted by git-crypt.
fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(GIT_CRYPT_SIGNATURE) || pointer_id(bytes).is_some()
}

/// A stored file, with its attributes.
struct StoredFile<'a> {
    path: &'a str,
    attributes: Attributes,
    blob: &'a mut Blob,
}

impl Repo {
    /// Whether some file of the work tree has a filter other than Git LFS.
    pub fn uses_encryption(&self) -> bool {
        self.conversions.has_written_filter.load(Ordering::Relaxed)
            || self.filters_in_use().iter().any(|filter| !filter.is_lfs())
    }

    /// Undoes the filters of files that were stored under the attributes of `source`.
    pub(in crate::git) fn undo_filters(
        &self,
        source: AttributeSource,
        files: &mut BTreeMap<String, Blob>,
    ) -> Result<()> {
        let regular = files.iter().filter(|(_, blob)| blob.mode.is_regular() && !self.is_stand_in(blob));
        let all_paths = regular.clone().map(|(path, _)| path.as_str()).collect_vec();
        let attribute_files = self.attribute_files(source, &all_paths)?;
        let asks_for_all = may_encrypt(&attribute_files) || self.uses_encryption();
        let paths = regular.filter(|(_, blob)| asks_for_all || has_signature(&blob.bytes));
        let paths = paths.map(|(path, _)| path.clone()).collect_vec();
        let mut attributes = self.attributes_under(attribute_files, &paths.iter().map(String::as_str).collect_vec())?;
        let stored = files
            .iter_mut()
            .filter_map(|(path, blob)| Some(StoredFile { path, attributes: attributes.remove(path.as_str())?, blob }));
        self.undo_each_filter(stored.collect())
    }

    /// Undoes the filters of files of a commit. Where no filter is in use today, it starts no process.
    pub fn undo_filters_of_commit(&self, commit: Oid, files: &mut BTreeMap<String, Blob>) -> Result<()> {
        if self.may_filter_without_signature() || files.values().any(|blob| has_signature(&blob.bytes)) {
            self.undo_filters(AttributeSource::Tree(commit), files)?;
        }
        Ok(())
    }

    /// Whether [`Repo::undo_filters`] can change any of these files of the work tree or of HEAD. It starts no process.
    pub(in crate::git) fn may_have_filters(&self, files: &BTreeMap<String, Blob>) -> bool {
        self.root.is_none() || self.uses_encryption() || files.values().any(|blob| has_signature(&blob.bytes))
    }

    /// Calls `take` with the position and the content of each version of one file, in order. The content is `None` if
    /// that version [is opaque](Blob::is_opaque).
    pub fn each_version(
        &self,
        path: &str,
        versions: &[StoredVersion],
        mut take: impl FnMut(usize, Option<Vec<u8>>) -> Result<()>,
    ) -> Result<()> {
        let asks_for_all = self.may_filter_without_signature();
        let mut waiting = Vec::new();
        let oids = versions.iter().map(|version| version.blob).collect_vec();
        self.each_blob(&oids, |position, bytes| {
            let may_be_filtered = asks_for_all || has_signature(&bytes);
            if !may_be_filtered && waiting.is_empty() {
                return take(position, Some(bytes));
            }
            waiting.push((position, Blob::file(bytes)));
            if waiting.len() < VERSIONS_AT_ONCE && position + 1 < versions.len() {
                return Ok(());
            }
            let mut stored = Vec::new();
            for (position, blob) in &mut waiting {
                let source = AttributeSource::Tree(versions[*position].commit);
                stored.push(StoredFile { path, attributes: self.attributes_of(source, path)?, blob });
            }
            self.undo_each_filter(stored)?;
            for (position, blob) in waiting.drain(..) {
                self.conversions.has_read_locked_version.fetch_or(blob.is_locked, Ordering::Relaxed);
                take(position, (!blob.is_opaque()).then(|| blob.bytes.to_vec()))?;
            }
            Ok(())
        })
    }

    /// Whether a filter may be in use whose work cannot be told from the bytes.
    fn may_filter_without_signature(&self) -> bool {
        if self.root.is_none() {
            return self.conversion_settings().has_unknown_filter();
        }
        self.conversions.has_written_filter.load(Ordering::Relaxed)
            || !self.filters_in_use().iter().all(FilterName::is_known)
    }

    /// The content of one version of a file, or `None` if it is opaque.
    pub fn read_version(&self, path: &str, version: StoredVersion) -> Result<Option<Vec<u8>>> {
        let mut content = None;
        self.each_version(path, &[version], |_, bytes| {
            content = bytes;
            Ok(())
        })?;
        Ok(content)
    }

    /// Whether any version that was read so far was locked, so that history may read differently once it is not.
    pub fn has_read_locked_version(&self) -> bool {
        self.conversions.has_read_locked_version.load(Ordering::Relaxed)
    }

    pub(super) fn attributes_of(&self, source: AttributeSource, path: &str) -> Result<Attributes> {
        let files = self.attribute_files(source, &[path])?;
        Ok(self.attributes_under(files, &[path])?.remove(path).unwrap_or_default())
    }

    /// Undoes the filter that the work tree's attributes give to `path`, in bytes that Git has handed to a merge driver.
    pub fn undo_filter_at(&self, path: &str, blobs: &mut [Blob]) -> Result<()> {
        let is_binary = |blob: &Blob| !blob.is_text() || has_signature(&blob.bytes);
        if !blobs.iter().any(is_binary) && !self.may_have_attribute("filter", path) {
            return Ok(());
        }
        let attributes = self.attributes_of(AttributeSource::WorkTree, path)?;
        let stored = blobs.iter_mut().map(|blob| StoredFile { path, attributes: attributes.clone(), blob });
        self.undo_each_filter(stored.collect())
    }

    fn undo_each_filter(&self, files: Vec<StoredFile>) -> Result<()> {
        let mut to_smudge = BTreeMap::<Attributes, Vec<StoredFile>>::new();
        for file in files {
            if self.undo_without_git(file.attributes.filter_name(), file.blob) {
                continue;
            }
            // Line ends are left as they are stored. The encoding counts, because the filter sees what comes of it.
            let Attributes { filter, encoding, .. } = file.attributes.clone();
            to_smudge.entry(Attributes { filter, encoding, ..Attributes::binary() }).or_default().push(file);
        }
        to_smudge.into_iter().try_for_each(|(attributes, files)| self.smudge_files(&attributes, files))
    }

    /// Marks a blob with its filter, and says whether that is all that it needs.
    fn undo_without_git(&self, filter: Option<FilterName>, blob: &mut Blob) -> bool {
        let Some(filter) = filter else {
            blob.is_locked = has_signature(&blob.bytes);
            return true;
        };
        let was_stored_unfiltered = blob.bytes.is_empty() || filter.is_known() && !has_signature(&blob.bytes);
        let mut is_done = true;
        if filter.is_lfs() {
            match self.lfs_content(&blob.bytes, blob.mode) {
                Some(content) => *blob = content,
                None => blob.is_locked = !was_stored_unfiltered,
            }
        } else {
            match self.conversion_settings().kind_of(&filter) {
                FilterKind::CleanOnly => return true,
                FilterKind::Missing => blob.is_locked = !was_stored_unfiltered,
                FilterKind::Reversible => is_done = was_stored_unfiltered,
            }
        }
        blob.filter = Some(filter);
        is_done
    }

    /// Runs the smudge filter on the files that it has not seen yet. Those that it fails on are locked.
    fn smudge_files(&self, attributes: &Attributes, files: Vec<StoredFile>) -> Result<()> {
        let filter = attributes.filter_name().unwrap_or_default();
        let key = |file: &StoredFile| (filter.clone(), file.path.to_owned(), xxh3_128(&file.blob.bytes));
        let known = || self.conversions.smudged.lock().unwrap_or_else(PoisonError::into_inner);
        let unseen = files.iter().filter(|file| !known().contains_key(&key(file))).collect_vec();
        if !unseen.is_empty() {
            let results =
                self.smudge(attributes, &unseen.iter().map(|file| (file.path, &*file.blob.bytes)).collect_vec())?;
            known().extend(unseen.into_iter().map(key).zip(results.into_iter().map(|bytes| bytes.map(Bytes::from))));
        }
        for file in files {
            match known().get(&key(&file)).cloned().flatten() {
                Some(bytes) if !bytes.starts_with(GIT_CRYPT_SIGNATURE) => file.blob.bytes = bytes,
                _ => file.blob.is_locked = true,
            }
        }
        Ok(())
    }
}
