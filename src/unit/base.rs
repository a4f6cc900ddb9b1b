//! The base: the upstream files last taken, and the ids of their resources.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::DIGESTS;
use super::filters::{NO_CONVERSIONS, STORED_ATTRIBUTES, base_dir_for};
use super::record::Record;
use super::rewrite::Rewrite;
use super::stored::{self, is_default};
use crate::base::{Blob, ContentDigest, FileMode, FilterName, RepoPath, ResourceId, join, short_hash};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{Files, ParsedFile, ResourceRef, Snapshot};
use crate::tree::Value;

/// Where a unit keeps the files of its base, from the unit's directory.
pub const BASE_DIR: &str = ".mutations/base/";

/// The id and the earlier names of a resource, which it keeps through renames and in every variant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ResourceLineage {
    pub id: ResourceId,
    /// The names that it had before, oldest first.
    #[serde(default)]
    pub aliases: Vec<String>,
}

impl ResourceLineage {
    /// The lineage of a resource that has no known past.
    pub fn fresh(resource_ref: &ResourceRef) -> ResourceLineage {
        ResourceLineage { id: resource_ref.fresh_id(), aliases: Vec::new() }
    }

    /// The lineage after the resource has gone from one name or file to another. The old name becomes an alias.
    pub fn renamed(&self, from: &ResourceRef, to: &ResourceRef) -> ResourceLineage {
        let mut next = self.clone();
        if from.identity() != to.identity() || from.name.is_none() && from.file != to.file {
            let (old, new) = (from.to_string(), to.to_string());
            next.aliases.retain(|alias| *alias != old && *alias != new);
            next.aliases.push(old);
        }
        next
    }
}

/// The upstream files that a unit last took.
#[derive(Clone, Default)]
pub struct Base {
    /// The files as the rewrites give them. All comparisons use these.
    pub snapshot: Snapshot,
    /// One lineage for each of the snapshot's resources, in their order.
    pub lineages: Vec<ResourceLineage>,
    /// What the digests said of each file that is locked here, which cannot be worked out again.
    locked_files: BTreeMap<String, ListedFile>,
    /// It is `None` if the snapshot is upstream's own.
    pub(super) log: Option<Arc<RewriteLog>>,
}

/// How a base came from upstream's own files.
pub struct RewriteLog {
    /// The base that is stored.
    pub as_taken: Base,
    /// The rewrites that it was taken through. The Unitfile may have others by now.
    pub rewrites: Vec<Rewrite>,
    /// For each resource, the rewrites that changed it, in order.
    pub steps: FxHashMap<ResourceId, Vec<RewriteStep>>,
    /// Makes eligible the overrides that the Unitfile's new rewrites account for. It is never stored.
    pub released: Option<Record>,
}

/// What one rewrite did to a resource.
#[derive(Clone)]
pub struct RewriteStep {
    pub rewrite: Rewrite,
    pub before: Value,
    pub after: Value,
}

/// Whether the file of digests says that its base was taken through rewrites.
pub fn lists_rewrites(digests: &Blob) -> bool {
    digests.bytes.split(|&byte| byte == b'\n').any(|line| line.starts_with(b"rewrite:"))
}

/// The file that lists the base, by the paths that the files have upstream.
#[derive(Serialize, Deserialize)]
struct Digests {
    version: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    rewrite: Vec<Rewrite>,
    files: BTreeMap<String, ListedFile>,
}

impl Digests {
    /// The listed lineage of a resource, or a fresh one if it is not listed.
    fn lineage_of(&self, resource_ref: &ResourceRef) -> ResourceLineage {
        let file = self.files.get(&*resource_ref.file);
        let listed = file.and_then(|file| file.resources.get(&file.key_of(resource_ref)));
        listed.cloned().unwrap_or_else(|| ResourceLineage::fresh(resource_ref))
    }
}

/// What is listed for one file of the base.
#[derive(Clone, Serialize, Deserialize)]
struct ListedFile {
    digest: ContentDigest,
    #[serde(default, skip_serializing_if = "is_default")]
    mode: FileMode,
    #[serde(default, skip_serializing_if = "is_default")]
    filter: Option<FilterName>,
    /// It was taken while it was locked, so the digest is that of the stored bytes.
    #[serde(default, skip_serializing_if = "is_default")]
    locked: bool,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    resources: BTreeMap<String, ResourceLineage>,
}

impl ListedFile {
    /// The listing of a file, given the lineages of its resources.
    fn of(file: &ParsedFile, lineages: impl Iterator<Item = ResourceLineage>) -> ListedFile {
        let Blob { mode, bytes, filter, is_locked } = file.blob.clone();
        let locked = is_locked && filter.is_some();
        let mut listed =
            ListedFile { digest: ContentDigest::of(bytes), mode, filter, locked, resources: BTreeMap::new() };
        for (resource, mut lineage) in file.resources.iter().zip(lineages) {
            if listed.is_encrypted() {
                lineage.aliases.clear();
            }
            listed.resources.insert(listed.key_of(&resource.resource_ref), lineage);
        }
        listed
    }

    fn is_encrypted(&self) -> bool {
        self.filter.as_ref().is_some_and(|filter| !filter.is_lfs())
    }

    /// The key under which a resource is listed. For an encrypted file, it is only a digest of the name.
    fn key_of(&self, resource_ref: &ResourceRef) -> String {
        let key = key_in_file(resource_ref);
        if self.is_encrypted() { short_hash([key]) } else { key }
    }

    /// Whether the stored file is as it was written, as far as this clone can tell. A filter that we do not know may
    /// give other bytes in each clone.
    fn agrees_with(&self, blob: &Blob) -> bool {
        let cannot_tell =
            self.filter.as_ref().is_some_and(|filter| !filter.is_known() || self.locked || blob.is_locked);
        cannot_tell || ContentDigest::of(&blob.bytes) == self.digest
    }
}

/// Where a file of the base is stored: `web.yaml` as `.mutations/base/web%2Eyaml`. Without dots it has no extension, so
/// no tool applies it and Git reads no settings from it.
fn stored_name(path: &str, filter: Option<&FilterName>) -> String {
    let escaped = path.replace('%', "%25").replace('.', "%2E");
    // Kustomize reads a file of this name, extension or not.
    filter.map_or(BASE_DIR.to_owned(), base_dir_for)
        + &escaped.replace("Kustomization", "%4Bustomization").replace("Kptfile", "%4Bptfile")
}

/// The name of a resource, with a number such as `#2` if that is missing or repeated.
fn key_in_file(resource_ref: &ResourceRef) -> String {
    let name = resource_ref.name.as_ref().map(ToString::to_string).unwrap_or_default();
    if resource_ref.name.is_some() && resource_ref.ordinal == 0 {
        name
    } else {
        format!("{name}#{}", resource_ref.ordinal + 1)
    }
}

impl Base {
    /// A base whose resources have no known past.
    pub fn bare(snapshot: Snapshot) -> Base {
        Base {
            lineages: snapshot
                .resources()
                .map(|(_, resource)| ResourceLineage::fresh(&resource.resource_ref))
                .collect(),
            snapshot,
            locked_files: BTreeMap::new(),
            log: None,
        }
    }

    /// The base with upstream's own files, before any rewrite.
    pub fn as_taken(&self) -> &Base {
        self.log.as_ref().map_or(self, |log| &log.as_taken)
    }

    /// The rewrites that it was taken through.
    pub fn rewrites(&self) -> &[Rewrite] {
        self.log.as_ref().map_or(&[], |log| &log.rewrites)
    }

    /// What the rewrites did to a resource, in order.
    pub fn rewrite_steps(&self, id: &ResourceId) -> &[RewriteStep] {
        self.log.as_ref().and_then(|log| log.steps.get(id)).map_or(&[], Vec::as_slice)
    }

    /// Whether both were taken from the same files, through the same rewrites.
    pub fn is_taken_like(&self, other: &Base) -> bool {
        self.rewrites() == other.rewrites() && self.as_taken().snapshot.blobs() == other.as_taken().snapshot.blobs()
    }

    /// Makes `snapshot` serve as the base of `content`, which has no stored one. Matching resources get the ids that
    /// `content`'s have without a base.
    pub fn stand_in(snapshot: Snapshot, content: &Snapshot) -> Base {
        let mut base = Base::bare(snapshot);
        for ((_, resource), position_in_base) in content.resources().zip(content.match_from(&base.snapshot).old_of) {
            if let Some(position) = position_in_base {
                base.lineages[position] = ResourceLineage::fresh(&resource.resource_ref);
            }
        }
        base
    }

    /// Reads the base from the unit's `own` files, which go by their paths from `dir`, and checks it against its
    /// digests. Files that equal those of `content` are not parsed again. An error names the damage.
    ///
    /// It gives upstream's own files, and the rewrites that they have yet to go through.
    pub fn read(repo: &Repo, dir: &RepoPath, own: &Files, content: &Snapshot) -> Result<Option<(Base, Vec<Rewrite>)>> {
        let stored_count = own.keys().filter(|path| path.starts_with(BASE_DIR)).count();
        let digests = match own.get(DIGESTS) {
            Some(digests) => digests,
            None if stored_count == 0 => return Ok(None),
            None => bail!("{} is missing", join(dir, DIGESTS)),
        };
        let digests: Digests = stored::read(&join(dir, DIGESTS), &digests.bytes)?;
        let (mut files, mut locked_files) = (Files::new(), BTreeMap::new());
        for (path, listed) in &digests.files {
            let name = stored_name(path, listed.filter.as_ref());
            match own.get(&name) {
                Some(blob) if repo.is_stand_in(blob) || listed.agrees_with(blob) => {
                    files.insert(
                        path.clone(),
                        Blob { mode: listed.mode, filter: listed.filter.clone(), ..blob.clone() },
                    );
                    if blob.is_locked {
                        locked_files.insert(path.clone(), listed.clone());
                    }
                }
                Some(_) => bail!("{} does not match its digest", join(dir, &name)),
                None => bail!("{} is missing", join(dir, &name)),
            }
        }
        if stored_count != files.len() {
            bail!("{} holds files that {} does not list", join(dir, BASE_DIR), join(dir, DIGESTS));
        }
        let snapshot = Snapshot::parse_reusing(files, FormatRegistry::of_dir(repo, dir), &[content]);
        let lineages = snapshot.resources().map(|(_, resource)| digests.lineage_of(&resource.resource_ref)).collect();
        Ok(Some((Base { snapshot, lineages, locked_files, log: None }, digests.rewrite)))
    }

    /// The files that store the base, by their paths from the unit.
    pub fn write(&self) -> Result<Files> {
        let (rewrite, as_taken) = (self.rewrites().to_vec(), self.as_taken());
        let version = if rewrite.is_empty() { stored::VERSION } else { stored::VERSION_WITH_NEW_KEYS };
        let mut digests = Digests { version, rewrite, files: BTreeMap::new() };
        let mut files = Files::from([(STORED_ATTRIBUTES.to_owned(), Blob::file(NO_CONVERSIONS))]);
        let mut lineages = as_taken.lineages.iter().cloned();
        for file in as_taken.snapshot.files.values() {
            let mut listed = ListedFile::of(file, lineages.by_ref());
            if let Some(earlier) = self.locked_files.get(&*file.path).filter(|_| file.blob.is_locked) {
                listed = earlier.clone();
            }
            let name = stored_name(&file.path, listed.filter.as_ref());
            digests.files.insert(file.path.to_string(), listed);
            files.insert(name, Blob { mode: FileMode::File, ..file.blob.clone() });
        }
        files.insert(DIGESTS.to_owned(), Blob::file(stored::write(&digests)?));
        Ok(files)
    }

    /// The digest of the list of digests, by which a record names this base.
    pub fn digest(&self) -> Result<ContentDigest> {
        Ok(ContentDigest::of(&self.write()?[DIGESTS].bytes))
    }

    /// Whether it was taken from exactly these files. One that is locked here is known by its digest.
    pub fn has_files(&self, files: &Files) -> bool {
        let taken = &self.as_taken().snapshot;
        let has_file = |(path, blob): (&String, &Blob)| {
            taken.files.get(path.as_str()).is_some_and(|own| own.blob == *blob) || self.has_locked(path, blob)
        };
        files.len() == taken.files.len() && files.iter().all(has_file)
    }

    /// Whether the file at `path` is locked here, and was stored from this content.
    fn has_locked(&self, path: &str, blob: &Blob) -> bool {
        let is_same = |listed: &ListedFile| listed.mode == blob.mode && listed.digest == ContentDigest::of(&blob.bytes);
        self.locked_files.get(path).is_some_and(is_same)
    }

    /// Puts into the next base each locked file that has not changed, and gives what is listed for its locked files.
    fn carry_locked_files(&self, next: &mut Snapshot) -> BTreeMap<String, ListedFile> {
        let mut carried = BTreeMap::new();
        for (path, listed) in &self.locked_files {
            let (Some(old), Some(new)) = (self.snapshot.files.get(&**path), next.files.get_mut(&**path)) else {
                continue;
            };
            if new.blob == old.blob || self.has_locked(path, &new.blob) {
                *new = old.clone();
                carried.insert(path.clone(), listed.clone());
            } else if new.blob.is_locked {
                // Its resources most likely keep their names, and so their ids.
                let resources = listed.resources.clone();
                carried.insert(path.clone(), ListedFile { resources, ..ListedFile::of(new, std::iter::empty()) });
            }
        }
        carried
    }

    /// The base that follows this one when `snapshot` is taken, before any rewrite.
    /// `find_lineages` is called only if it has new resources.
    pub fn succeeded_by(
        &self,
        mut snapshot: Snapshot,
        find_lineages: impl FnOnce() -> Result<FxHashMap<ResourceRef, ResourceLineage>>,
    ) -> Result<Base> {
        if let Some(log) = &self.log {
            return log.as_taken.succeeded_by(snapshot, find_lineages);
        }
        let locked_files = self.carry_locked_files(&mut snapshot);
        let pairing = snapshot.match_from(&self.snapshot);
        let upstream_lineages = if pairing.free_new().is_empty() { FxHashMap::default() } else { find_lineages()? };
        let old_refs: Vec<_> = self.snapshot.resources().map(|(_, resource)| &resource.resource_ref).collect();
        let mut used_ids: FxHashSet<ResourceId> = self.lineages.iter().map(|lineage| lineage.id.clone()).collect();
        let mut lineages = Vec::new();
        for ((_, resource), old_position) in snapshot.resources().zip(&pairing.old_of) {
            let new_ref = &resource.resource_ref;
            if let Some(position) = *old_position {
                lineages.push(self.lineages[position].renamed(old_refs[position], new_ref));
                continue;
            }
            let mut lineage =
                upstream_lineages.get(new_ref).cloned().unwrap_or_else(|| ResourceLineage::fresh(new_ref));
            // Records go by id, so a resource that matches nothing must not get another's.
            while !used_ids.insert(lineage.id.clone()) {
                lineage.id = ResourceId::new(short_hash([&*lineage.id]));
            }
            lineages.push(lineage);
        }
        Ok(Base { snapshot, lineages, locked_files, log: None })
    }
}
