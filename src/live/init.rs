//! `git unit live init`: names a package's inventory. It needs no cluster.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use sha1::{Digest, Sha1};

use super::inventory_identity::InventoryIdentity;
use super::package::{KPTFILE, Package, read_file};
use super::target::ClusterTarget;
use crate::base::{problem, write_atomically};
use crate::format::yaml;
use crate::resource::{INVENTORY_FILE, KubernetesObject, is_cluster_scoped};
use crate::tree::Value;
use crate::unit::built_in::with_documents;

/// What the user has chosen for a new inventory.
pub struct InventoryNaming {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub id: Option<String>,
    /// Whether to replace an inventory that the package has.
    pub force: bool,
}

/// Writes a new inventory into `dir`. Returns the path of its file, and its `NAMESPACE/NAME`.
pub fn init(dir: &str, naming: InventoryNaming, target: &ClusterTarget) -> Result<(String, String)> {
    let package = Package::read(dir)?;
    if let Some(existing) = package.inventories.first()
        && !naming.force
    {
        let hint = "--force replaces it; what was applied under the old one is then no longer this package's";
        return Err(problem(format!("{} has an inventory already", package.typed_path(&existing.file)), hint));
    }
    let identity = choose_identity(naming, &package, target)?;

    // Every file is worked out before the first is written, and the new inventory is written first.
    let old_files = package.inventories.iter().map(|inventory| &*inventory.file);
    let mut new_contents = Vec::new();
    for path in [INVENTORY_FILE].into_iter().chain(old_files).unique() {
        let inventory = (path == INVENTORY_FILE).then(|| Value::from_json(&identity.manifest()));
        new_contents.push((path, replace_inventory(dir, path, inventory)?));
    }
    for (path, bytes) in new_contents {
        let file = Path::new(dir).join(path);
        let written = match bytes {
            Some(bytes) => write_atomically(&file, &bytes),
            None => std::fs::remove_file(&file),
        };
        written.with_context(|| format!("cannot write {}", package.typed_path(path)))?;
    }
    Ok((package.typed_path(INVENTORY_FILE), format!("{}/{}", identity.namespace, identity.name)))
}

/// Fills in what the user has not chosen, in the way that kpt does.
fn choose_identity(naming: InventoryNaming, package: &Package, target: &ClusterTarget) -> Result<InventoryIdentity> {
    let namespace =
        naming.namespace.or_else(|| shared_namespace(package)).unwrap_or_else(|| target.default_namespace());
    let digits = getrandom::u64().map_err(|error| anyhow!("no random numbers: {error}"))? % 100_000_000;
    let name = naming.name.unwrap_or_else(|| format!("inventory-{digits:08}"));
    if let Some(invalid) = [&name, &namespace].into_iter().find(|name| !is_valid_name(name)) {
        return Err(problem(format!("`{invalid}` is not a name in Kubernetes"), "use a to z, digits, `-` and `.`"));
    }
    let id = naming.id.filter(|id| !id.is_empty()).unwrap_or_else(|| {
        let hash = hex::encode(Sha1::digest(format!("{namespace}:{name}")));
        format!("{hash}-{}", jiff::Timestamp::now().as_nanosecond())
    });
    let metadata = package.inventories.first().map(|old| old.identity.metadata.clone()).unwrap_or_default();
    Ok(InventoryIdentity { name, namespace, id, metadata })
}

fn is_valid_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c);
    (1..=253).contains(&name.len()) && name.chars().all(is_allowed) && name.trim_matches(['.', '-']) == name
}

/// The namespace that all of the package's namespaced objects name, if they agree.
fn shared_namespace(package: &Package) -> Option<String> {
    let definitions = package.objects.iter().filter_map(KubernetesObject::definition);
    let cluster_wide = definitions.filter(|definition| !definition.is_namespaced).collect_vec();
    let namespaced = package.objects.iter().map(|object| &object.id).filter(|id| {
        !is_cluster_scoped(&id.kind) && !cluster_wide.iter().any(|definition| id.is(definition.group, definition.kind))
    });
    let namespace = namespaced.map(|id| &id.namespace).all_equal_value().ok()?;
    (!namespace.is_empty()).then(|| namespace.clone())
}

/// The bytes of a file without its inventory, and with the `new` one if that is given. None if nothing is left of it.
fn replace_inventory(dir: &str, path: &str, new: Option<Value>) -> Result<Option<Vec<u8>>> {
    let old = if Path::new(dir).join(path).exists() { Some(read_file(dir, path)?) } else { None };
    let mut documents = Vec::new();
    for document in old.iter().flat_map(|file| &file.documents) {
        if document.text_at(&["kind"]) != Some("ResourceGroup") {
            documents.push(if path == KPTFILE { document.with_at(&["inventory"], None) } else { document.clone() });
        }
    }
    documents.extend(new);
    if let ([only], INVENTORY_FILE) = (&documents[..], path) {
        return Ok(Some(yaml::document(only, yaml::ItemLayout::Compact).into_bytes()));
    }
    let rewritten = with_documents(path, Some(&yaml::Yaml), old.as_ref(), &documents)?;
    Ok(rewritten.map(|file| file.blob.bytes.to_vec()))
}
