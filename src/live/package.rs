//! Reads the objects of a directory from the disk. The directory need not be in a repository.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::cluster::Cluster;
use super::discovery::ApiKind;
use super::inventory_identity::InventoryIdentity;
use crate::base::{Blob, parents, problem};
use crate::format::MAX_FILE_BYTES;
use crate::format::yaml::Yaml;
use crate::resource::{FileContent, KubernetesObject, ObjectId, PackageFault, ParsedFile, is_manifest};

/// The objects in a directory and below it.
pub struct Package {
    /// The directory as the user typed it. Files are named from here.
    pub dir: String,
    /// The objects to apply.
    pub objects: Vec<KubernetesObject>,
    /// The objects that are marked as local configuration, and so are not applied.
    local_config: Vec<ObjectId>,
    /// The inventories that the package names, without those of its subpackages. There should be exactly one.
    pub inventories: Vec<DeclaredInventory>,
}

/// An inventory, and the file that names it.
pub struct DeclaredInventory {
    pub identity: InventoryIdentity,
    pub file: String,
}

/// The file that describes a package of kpt's. It may name the inventory.
pub const KPTFILE: &str = "Kptfile";

/// Reads and parses a YAML file. Of a file that is too large, only enough is read to show that it is.
pub fn read_file(dir: &str, path: &str) -> Result<ParsedFile> {
    let (full_path, mut bytes) = (Path::new(dir).join(path), Vec::new());
    let read =
        std::fs::File::open(&full_path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", full_path.display()))?;
    Ok(ParsedFile::parse_closed(Some(&Yaml), path, Blob::file(bytes)))
}

/// The sorted paths of the files under `dir`, without those that a `.krmignore` lists.
fn list_files(dir: &str) -> Result<Vec<String>> {
    if !Path::new(dir).is_dir() {
        return Err(problem(format!("`{dir}` is not a directory"), "name the directory that has the objects"));
    }
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.standard_filters(false)
        .follow_links(true)
        .add_custom_ignore_filename(".krmignore")
        .filter_entry(|entry| entry.file_name() != ".git");
    let files = walk.build().filter_ok(|entry| !entry.path().is_dir());
    let names = files.map(|entry| Ok(entry?.path().strip_prefix(dir)?.to_string_lossy().into_owned()));
    Ok(names.collect::<Result<Vec<_>>>()?.into_iter().sorted().collect())
}

/// A file's objects, and a fault for each thing in it that cannot be applied.
fn objects_in(file: &ParsedFile) -> Vec<Result<KubernetesObject, PackageFault>> {
    let fault = |line, message| Err(PackageFault { file: file.path.to_string(), line, message });
    match &file.content {
        FileContent::Unreadable(why) => vec![fault(why.line, why.message.clone())],
        _ if file.is_sealed() => vec![fault(1, "it is encrypted by SOPS; decrypt it first".into())],
        FileContent::Data(source) if let Some(duplicate) = source.duplicates.first() => {
            vec![fault(source.line_of(duplicate.offset), format!("duplicate key `{}`", duplicate.key))]
        }
        _ => KubernetesObject::all_in(file),
    }
}

/// The directories of the subpackages, each of which has a Kptfile or a Unitfile.
fn subpackage_dirs(paths: &[String]) -> Vec<&str> {
    let markers = paths.iter().filter(|path| matches!(path.rsplit('/').next(), Some(KPTFILE | crate::unit::UNITFILE)));
    markers.filter_map(|path| parents(path).next()).filter(|dir| !dir.is_empty()).collect()
}

/// The kind of an object: as one of the package's `crds` defines it, or else as the server has it.
async fn find_kind(cluster: &Cluster, crds: &[KubernetesObject], object: &KubernetesObject) -> Result<ApiKind, String> {
    if let Some(kind) = crds.iter().find_map(|crd| ApiKind::defined_by(crd, object)) {
        return Ok(kind);
    }
    match cluster.kind(object.api_version(), &object.id.kind).await {
        Ok(Some(kind)) => Ok(kind),
        Ok(None) => Err(format!("neither the cluster nor a CRD here has this kind in {}", object.api_version())),
        Err(failure) => Err(failure.to_string()),
    }
}

impl Package {
    /// Reads every manifest under `dir`. It is an error if any document in them is no Kubernetes object.
    pub fn read(dir: &str) -> Result<Package> {
        let paths = list_files(dir)?;
        let read = |path: &String| Ok(objects_in(&read_file(dir, path)?));
        let by_file: Vec<_> = paths.par_iter().filter(|path| is_manifest(path)).map(read).collect::<Result<_>>()?;
        let (objects, faults): (Vec<_>, Vec<_>) = by_file.into_iter().flatten().partition_result();
        let mut package =
            Package { dir: dir.to_owned(), objects: Vec::new(), local_config: Vec::new(), inventories: Vec::new() };
        package.fail_on(&faults, "mend that, or list the files that are not for a cluster in .krmignore")?;

        let subpackages = subpackage_dirs(&paths);
        for object in objects {
            if object.is_inventory() {
                let file = object.resource_ref.file.to_string();
                if !parents(&file).any(|dir| subpackages.contains(&dir)) {
                    package
                        .inventories
                        .push(DeclaredInventory { identity: InventoryIdentity::of_object(&object), file });
                }
            } else if KubernetesObject::is_local(&object.value) {
                package.local_config.push(object.id);
            } else {
                package.objects.push(object);
            }
        }
        if paths.iter().any(|path| path == KPTFILE) {
            package.read_kptfile()?;
        }
        Ok(package)
    }

    fn read_kptfile(&mut self) -> Result<()> {
        let file = read_file(&self.dir, KPTFILE)?;
        if let FileContent::Unreadable(why) = &file.content {
            return Err(problem(format!("{}:{why}", self.typed_path(KPTFILE)), "mend that line"));
        }
        if let Some(identity) = file.documents.first().and_then(InventoryIdentity::of_kptfile) {
            self.inventories.push(DeclaredInventory { identity, file: KPTFILE.to_owned() });
        }
        Ok(())
    }

    /// The path of one of the package's files, as the user would type it.
    pub fn typed_path(&self, file: &str) -> String {
        crate::base::join(if self.dir == "." { "" } else { self.dir.trim_end_matches('/') }, file)
    }

    /// Returns an error that lists the faults, if there are any.
    pub fn fail_on(&self, faults: &[PackageFault], hint: &str) -> Result<()> {
        if faults.is_empty() {
            return Ok(());
        }
        let describe =
            |fault: &PackageFault| format!("{}:{}: {}", self.typed_path(&fault.file), fault.line, fault.message);
        Err(problem(faults.iter().map(describe).join("\n"), hint))
    }

    /// Checks that the package names exactly one inventory. This needs no cluster.
    pub fn require_inventory(&self) -> Result<()> {
        self.inventory_identity("").map(drop)
    }

    /// The package's one inventory. It is in `default_namespace` if it names no namespace.
    pub fn inventory_identity(&self, default_namespace: &str) -> Result<InventoryIdentity> {
        let init = format!("git unit live init {}", self.dir);
        match &self.inventories[..] {
            [] => Err(problem(format!("{} has no inventory", self.dir), format!("`{init}` makes one"))),
            [DeclaredInventory { identity, file }] if identity.id.is_empty() || identity.name.is_empty() => {
                let cause = format!("the inventory in {} lacks a name or an ID", self.typed_path(file));
                Err(problem(cause, format!("add it, or if nothing was applied yet, run `{init} --force`")))
            }
            [only] => Ok(only.identity.clone().with_default_namespace(default_namespace)),
            several => {
                let files = several.iter().map(|inventory| self.typed_path(&inventory.file)).join(", ");
                Err(problem(format!("{} has more than one inventory: {files}", self.dir), "keep the one in use"))
            }
        }
    }

    /// Returns each object's kind, or why it cannot be applied. An object that needs a namespace gets the context's.
    pub async fn resolve_kinds(&mut self, cluster: &Cluster) -> Vec<Result<ApiKind, PackageFault>> {
        let crds = self.objects.iter().filter(|object| object.id.is_crd()).cloned().collect_vec();
        let mut kinds = Vec::new();
        let mut places = FxHashMap::default();
        for object in &mut self.objects {
            let kind = find_kind(cluster, &crds, object).await;
            if kind.as_ref().is_ok_and(|kind| kind.is_namespaced) && object.id.namespace.is_empty() {
                object.id.namespace = cluster.default_namespace().to_owned();
            }
            let earlier_place = places.insert(object.id.clone(), (object.resource_ref.file.clone(), object.line));
            let checked = kind.and_then(|kind| match earlier_place {
                Some((file, line)) => Err(format!("it is in the package twice, also at {file}:{line}")),
                None if !kind.is_namespaced && !object.id.namespace.is_empty() => {
                    Err("its kind is cluster-wide, so it must have no namespace".to_owned())
                }
                None if matches!(&*object.id.name, "." | "..") => Err("that is not a name".to_owned()),
                None => Ok(kind),
            });
            kinds.push(checked.map_err(|message| object.fault(message)));
        }
        kinds
    }

    /// Whether the package has an object of the cluster as local configuration.
    pub fn has_as_local_config(&self, id: &ObjectId) -> bool {
        self.local_config.iter().any(|local| {
            let is_same_namespace = local.namespace.is_empty() || local.namespace == id.namespace;
            local.is(&id.group, &id.kind) && local.name == id.name && is_same_namespace
        })
    }
}
