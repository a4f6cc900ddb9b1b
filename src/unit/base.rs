//! The base: the upstream files last taken, and the ids of their resources.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow, bail};
use serde::{Deserialize, Serialize};

use super::DIGESTS;
use super::stored::{self, is_default};
use crate::base::{Blob, ContentDigest, FileMode, RepoPath, ResourceId, join, short_hash};
use crate::format::FormatRegistry;
use crate::git::Repo;
use crate::resource::{Files, ResourceRef, Snapshot};

pub const BASE_DIR: &str = ".mutations/base/";
const ATTRIBUTES_FILE: &str = ".mutations/.gitattributes";
/// No conversion may touch these bytes, and review tools fold them away.
const ATTRIBUTES: &str = "* -text -ident -filter -working-tree-encoding\nbase/** linguist-generated gitlab-generated\n";

/// What a resource keeps through renames, and in every variant.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ResourceLineage {
    pub id: ResourceId,
    /// The names that it had before, oldest first.
    #[serde(default)]
    pub aliases: Vec<String>,
}

impl ResourceLineage {
    pub fn fresh(resource_ref: &ResourceRef) -> ResourceLineage {
        ResourceLineage { id: resource_ref.fresh_id(), aliases: Vec::new() }
    }

    /// The lineage after a step from one label to another.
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

#[derive(Clone, Default)]
pub struct Base {
    pub snapshot: Snapshot,
    /// In the order of the snapshot's resources.
    pub lineages: Vec<ResourceLineage>,
}

#[derive(Serialize, Deserialize)]
struct Digests {
    version: u32,
    files: BTreeMap<String, ListedFile>,
}

#[derive(Serialize, Deserialize)]
struct ListedFile {
    digest: ContentDigest,
    #[serde(default, skip_serializing_if = "is_default")]
    mode: FileMode,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    resources: BTreeMap<String, ResourceLineage>,
}

/// Without dots, a stored file has no extension, so no tool applies it and Git reads no settings from it.
fn stored_name(path: &str) -> String {
    let escaped = path.replace('%', "%25").replace('.', "%2E");
    // Kustomize reads a file of this name, extension or not.
    BASE_DIR.to_owned() + &escaped.replace("Kustomization", "%4Bustomization").replace("Kptfile", "%4Bptfile")
}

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
            lineages: snapshot.resources().map(|(_, it)| ResourceLineage::fresh(&it.resource_ref)).collect(),
            snapshot,
        }
    }

    /// What stands in for the base of `content`, which has none. Its resources keep the ids that they have without one.
    pub fn stand_in(snapshot: Snapshot, content: &Snapshot) -> Base {
        let mut base = Base::bare(snapshot);
        for ((_, resource), old) in content.resources().zip(content.match_from(&base.snapshot).old_of) {
            old.into_iter().for_each(|at| base.lineages[at] = ResourceLineage::fresh(&resource.resource_ref));
        }
        base
    }

    /// `own` are the unit's own files, by their paths from `dir`. An error names the damage.
    pub fn read(repo: &Repo, dir: &RepoPath, own: &Files, content: &Snapshot) -> Result<Option<Base>> {
        let stored_files = own.keys().filter(|path| path.starts_with(BASE_DIR));
        let Some(digests) = own.get(DIGESTS) else {
            return stored_files
                .into_iter()
                .next()
                .map_or(Ok(None), |_| Err(anyhow!("{} is missing", join(dir, DIGESTS))));
        };
        let digests: Digests = stored::read(&join(dir, DIGESTS), &digests.bytes)?;
        let mut files = Files::new();
        for (path, listed) in &digests.files {
            let name = stored_name(path);
            match own.get(&name) {
                Some(blob) if repo.is_stand_in(blob) || ContentDigest::of(&blob.bytes) == listed.digest => {
                    files.insert(path.clone(), Blob { mode: listed.mode, bytes: blob.bytes.clone() });
                }
                Some(_) => bail!("{} does not match its digest", join(dir, &name)),
                None => bail!("{} is missing", join(dir, &name)),
            }
        }
        if stored_files.count() != files.len() {
            bail!("{} holds files that {} does not list", join(dir, BASE_DIR), join(dir, DIGESTS));
        }
        let snapshot = Snapshot::parse_reusing(files, FormatRegistry::of_dir(repo, dir), &[content]);
        let lineage = |resource_ref: &ResourceRef| {
            digests.files.get(&*resource_ref.file)?.resources.get(&key_in_file(resource_ref)).cloned()
        };
        let lineages = snapshot
            .resources()
            .map(|(_, it)| lineage(&it.resource_ref).unwrap_or_else(|| ResourceLineage::fresh(&it.resource_ref)))
            .collect();
        Ok(Some(Base { snapshot, lineages }))
    }

    /// Its files, by their paths from the unit.
    pub fn write(&self) -> Result<Files> {
        let mut digests = Digests { version: stored::VERSION, files: BTreeMap::new() };
        let mut files = Files::from([(ATTRIBUTES_FILE.to_owned(), Blob::file(ATTRIBUTES))]);
        let mut lineages = self.lineages.iter().cloned();
        for file in self.snapshot.files.values() {
            let resources =
                file.resources.iter().map(|it| key_in_file(&it.resource_ref)).zip(lineages.by_ref()).collect();
            digests.files.insert(
                file.path.to_string(),
                ListedFile { digest: ContentDigest::of(&file.blob.bytes), mode: file.blob.mode, resources },
            );
            files.insert(stored_name(&file.path), Blob { mode: FileMode::File, bytes: file.blob.bytes.clone() });
        }
        files.insert(DIGESTS.to_owned(), Blob::file(stored::write(&digests)?));
        Ok(files)
    }

    pub fn digest(&self) -> Result<ContentDigest> {
        Ok(ContentDigest::of(&self.write()?[DIGESTS].bytes))
    }

    /// The base that follows this one. `find` is asked for lineages only if the new files have new resources.
    pub fn succeeded_by(
        &self,
        snapshot: Snapshot,
        find: impl FnOnce() -> Result<rustc_hash::FxHashMap<ResourceRef, ResourceLineage>>,
    ) -> Result<Base> {
        let pairing = snapshot.match_from(&self.snapshot);
        let found = if pairing.free_new().is_empty() { Default::default() } else { find()? };
        let old: Vec<_> = self.snapshot.resources().map(|(_, it)| &it.resource_ref).zip(&self.lineages).collect();
        let mut used: rustc_hash::FxHashSet<ResourceId> = self.lineages.iter().map(|it| it.id.clone()).collect();
        let lineage = |((_, resource), from): ((_, &crate::resource::Resource), &Option<usize>)| match from
            .and_then(|at| old.get(at))
        {
            Some((resource_ref, lineage)) => lineage.renamed(resource_ref, &resource.resource_ref),
            None => {
                let mut lineage = found
                    .get(&resource.resource_ref)
                    .cloned()
                    .unwrap_or_else(|| ResourceLineage::fresh(&resource.resource_ref));
                // Records go by id, so a resource that matches nothing must not get another's.
                while !used.insert(lineage.id.clone()) {
                    lineage.id = ResourceId::new(short_hash([&*lineage.id]));
                }
                lineage
            }
        };
        Ok(Base { lineages: snapshot.resources().zip(&pairing.old_of).map(lineage).collect(), snapshot })
    }
}
