//! The objects of a directory, as the work tree has them. It need not be in a repository.

use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use rayon::prelude::*;

use super::cluster::Cluster;
use super::inventory::InventoryIdentity;
use super::kinds::ApiKind;
use crate::base::{Blob, parents, problem};
use crate::format::MAX_FILE_BYTES;
use crate::format::yaml::Yaml;
use crate::resource::{FileContent, KubernetesObject, ObjectId, PackageFault, ParsedFile, is_manifest};

pub struct Package {
    /// As the user typed it. Files are named from here.
    pub dir: String,
    pub objects: Vec<KubernetesObject>,
    /// Those marked as local configuration.
    pub local: Vec<ObjectId>,
    /// With the file that each is in. Those of subpackages are left out.
    pub inventories: Vec<(InventoryIdentity, String)>,
}

pub const KPTFILE: &str = "Kptfile";

/// Of a file that is too large, no more is read than shows that it is.
pub fn read_file(dir: &str, path: &str) -> Result<ParsedFile> {
    use std::io::Read;
    let (place, mut bytes) = (Path::new(dir).join(path), Vec::new());
    let read =
        std::fs::File::open(&place).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes));
    read.with_context(|| format!("cannot read {}", place.display()))?;
    Ok(ParsedFile::parse_closed(Some(&Yaml), path, Blob::file(bytes)))
}

fn list(dir: &str) -> Result<Vec<String>> {
    if !Path::new(dir).is_dir() {
        return Err(problem(format!("`{dir}` is not a directory"), "name the directory that has the objects"));
    }
    let mut walk = ignore::WalkBuilder::new(dir);
    walk.standard_filters(false)
        .follow_links(true)
        .add_custom_ignore_filename(".krmignore")
        .filter_entry(|it| it.file_name() != ".git");
    let files = walk.build().filter_ok(|it| !it.path().is_dir());
    let names = files.map(|it| Ok(it?.path().strip_prefix(dir)?.to_string_lossy().into_owned()));
    Ok(names.collect::<Result<Vec<_>>>()?.into_iter().sorted().collect())
}

/// A file's objects, and all that is amiss in it.
fn objects_in(file: &ParsedFile) -> Vec<Result<KubernetesObject, PackageFault>> {
    let fault = |line, message| Err(PackageFault { file: file.path.to_string(), line, message });
    match &file.content {
        FileContent::Unreadable(why) => vec![fault(why.line, why.message.clone())],
        _ if file.is_sealed() => vec![fault(1, "it is encrypted by SOPS; decrypt it first".into())],
        FileContent::Data(source) if let Some(it) = source.duplicates.first() => {
            vec![fault(source.line_of(it.offset), format!("duplicate key `{}`", it.key))]
        }
        _ => KubernetesObject::all_in(file),
    }
}

impl Package {
    pub fn read(dir: &str) -> Result<Package> {
        let paths = list(dir)?;
        let read = |path: &String| Ok(objects_in(&read_file(dir, path)?));
        let found: Vec<_> = paths.par_iter().filter(|path| is_manifest(path)).map(read).collect::<Result<_>>()?;
        let (all, faults): (Vec<_>, Vec<_>) = found.into_iter().flatten().partition_result();
        let mut package =
            Package { dir: dir.to_owned(), objects: Vec::new(), local: Vec::new(), inventories: Vec::new() };
        package.refuse(&faults, "mend that, or list the files that are not for a cluster in .krmignore")?;

        let is_root = |path: &&String| matches!(path.rsplit('/').next(), Some(KPTFILE | crate::unit::UNITFILE));
        let inner = paths.iter().filter(is_root).filter_map(|path| parents(path).next()).collect_vec();
        for object in all {
            let file = object.resource_ref.file.to_string();
            if object.is_inventory() {
                let is_own = !parents(&file).any(|dir| !dir.is_empty() && inner.contains(&dir));
                package.inventories.extend(is_own.then(|| (InventoryIdentity::of_object(&object), file)));
            } else if KubernetesObject::is_local(&object.value) {
                package.local.push(object.id);
            } else {
                package.objects.push(object);
            }
        }
        if paths.iter().any(|path| path == KPTFILE) {
            let file = read_file(dir, KPTFILE)?;
            if let FileContent::Unreadable(why) = &file.content {
                return Err(problem(format!("{}:{why}", package.shown(KPTFILE)), "mend that line"));
            }
            let identity = file.documents.first().and_then(InventoryIdentity::of_kptfile);
            package.inventories.extend(identity.map(|it| (it, KPTFILE.to_owned())));
        }
        Ok(package)
    }

    /// A file as the user would type it.
    pub fn shown(&self, file: &str) -> String {
        crate::base::join(if self.dir == "." { "" } else { self.dir.trim_end_matches('/') }, file)
    }

    pub fn refuse(&self, faults: &[PackageFault], hint: &str) -> Result<()> {
        let line = |it: &PackageFault| format!("{}:{}: {}", self.shown(&it.file), it.line, it.message);
        if faults.is_empty() { Ok(()) } else { Err(problem(faults.iter().map(line).join("\n"), hint)) }
    }

    /// `namespace` is for an inventory that names none.
    pub fn identity(&self, namespace: &str) -> Result<InventoryIdentity> {
        let init = format!("git unit live init {}", self.dir);
        match &self.inventories[..] {
            [] => Err(problem(format!("{} has no inventory", self.dir), format!("`{init}` makes one"))),
            [(identity, file)] if identity.id.is_empty() || identity.name.is_empty() => {
                let cause = format!("the inventory in {} lacks a name or an ID", self.shown(file));
                Err(problem(cause, format!("add it, or if nothing was applied yet, run `{init} --force`")))
            }
            [(identity, _)] => Ok(identity.clone().or_in(namespace)),
            many => {
                let files = many.iter().map(|(_, file)| self.shown(file)).join(", ");
                Err(problem(format!("{} has more than one inventory: {files}", self.dir), "keep the one in use"))
            }
        }
    }

    /// Gives a namespace to each object that needs one. It tells where the server keeps each, or why it cannot.
    pub async fn place(&mut self, cluster: &Cluster) -> Vec<Result<ApiKind, PackageFault>> {
        let definitions = self.objects.iter().filter(|it| it.id.is_crd()).cloned().collect_vec();
        let (mut kinds, mut seen) = (Vec::new(), rustc_hash::FxHashMap::default());
        for object in &mut self.objects {
            let found = match definitions.iter().find_map(|crd| ApiKind::defined(crd, object)) {
                None => cluster.kind(object.api_version(), &object.id.kind).await,
                defined => Ok(defined),
            };
            let kind = found.map_err(|failure| failure.to_string()).and_then(|kind| {
                let unknown =
                    || format!("neither the cluster nor a CRD here has this kind in {}", object.api_version());
                kind.ok_or_else(unknown)
            });
            if kind.as_ref().is_ok_and(|kind| kind.is_namespaced) && object.id.namespace.is_empty() {
                object.id.namespace = cluster.namespace().to_owned();
            }
            let first = seen.insert(object.id.clone(), (object.resource_ref.file.clone(), object.line));
            let checked = kind.and_then(|kind| match first {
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

    /// Whether the package has a listed object as local configuration.
    pub fn keeps_local(&self, id: &ObjectId) -> bool {
        let is_it = |own: &ObjectId| own.is(&id.group, &id.kind) && own.name == id.name;
        self.local.iter().any(|own| is_it(own) && (own.namespace.is_empty() || own.namespace == id.namespace))
    }
}
