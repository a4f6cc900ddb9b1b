//! Turns files into objects of the repository.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::objects::TreeEntry;
use super::repo::Repo;
use crate::base::{Blob, FileMode, Oid};

/// An import of more bytes than this stays in its pack, because unpacking would compress everything a second time.
const LARGE_IMPORT: usize = 1 << 20;

impl Repo {
    /// Stores the files of `edits`, which are about to be applied to the tree `onto`, and gives the entry that each
    /// path is to have. A path whose edit is `None` is removed, and gets no entry. Files go through the filters
    /// that their paths will have.
    pub(super) fn store_edits(
        &self,
        edits: &BTreeMap<String, Option<Blob>>,
        onto: Oid,
    ) -> Result<BTreeMap<String, TreeEntry>> {
        let filtered = self.apply_filters(Some(onto), edits)?;
        let mut files = Vec::new();
        for (path, blob) in edits {
            if let Some(blob) = blob {
                files.push((path, blob.mode, &**filtered.get(path).unwrap_or(&blob.bytes)));
            }
        }
        let contents = files.iter().filter(|(_, mode, _)| *mode != FileMode::Submodule).map(|(_, _, bytes)| *bytes);
        let oids = self.store_bytes(contents)?;
        let mut entries = BTreeMap::new();
        for (path, mode, bytes) in files {
            let oid = match mode {
                FileMode::Submodule => Oid::from_hex(&String::from_utf8_lossy(bytes)),
                _ => oids.get(bytes).copied(),
            };
            let oid = oid.with_context(|| format!("Git did not store {path}"))?;
            entries.insert(path.clone(), TreeEntry { mode, oid });
        }
        Ok(entries)
    }

    /// Stores each content as a blob, exactly as it is, with one `git fast-import` for all.
    fn store_bytes<'a>(&self, contents: impl Iterator<Item = &'a [u8]>) -> Result<FxHashMap<&'a [u8], Oid>> {
        let contents = contents.unique().collect_vec();
        let mut script = Vec::new();
        for bytes in &contents {
            script.extend_from_slice(format!("blob\nmark :1\ndata {}\n", bytes.len()).as_bytes());
            script.extend_from_slice(bytes);
            script.extend_from_slice(b"\nget-mark :1\n");
        }
        let mut git = self.git();
        if script.len() > LARGE_IMPORT {
            git = git.args(["-c", "fastimport.unpackLimit=0", "-c", "pack.compression=1"]);
        }
        let oids = git.args(["fast-import", "--quiet", "--depth=0"]).input(script).text()?;
        Ok(contents.into_iter().zip(oids.lines().filter_map(Oid::from_hex)).collect())
    }
}
