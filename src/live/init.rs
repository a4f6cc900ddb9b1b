//! `git unit live init`: names a package's inventory. It needs no cluster.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;
use sha1::{Digest, Sha1};

use super::ClusterTarget;
use super::inventory::InventoryIdentity;
use super::package::{KPTFILE, Package, read_file};
use crate::base::{problem, write_atomically};
use crate::format::yaml;
use crate::functions::rewrite;
use crate::resource::{INVENTORY_FILE, KubernetesObject, is_cluster_scoped};
use crate::tree::Value;

/// What the user has chosen.
pub struct InventoryNaming {
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub id: Option<String>,
    pub force: bool,
}

/// It gives the file written, and the inventory's namespace and name.
pub fn init(dir: &str, naming: InventoryNaming, target: &ClusterTarget) -> Result<(String, String)> {
    let package = Package::read(dir)?;
    if let Some((_, file)) = package.inventories.first().filter(|_| !naming.force) {
        let hint = "--force replaces it; what was applied under the old one is then no longer this package's";
        return Err(problem(format!("{} has an inventory already", package.shown(file)), hint));
    }
    let namespace = naming.namespace.or_else(|| shared_namespace(&package)).unwrap_or_else(|| target.namespace());
    let digits = getrandom::u64().map_err(|error| anyhow!("no random numbers: {error}"))? % 100_000_000;
    let name = naming.name.unwrap_or_else(|| format!("inventory-{digits:08}"));
    let is_name = |name: &&String| {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || ".-".contains(c);
        (1..=253).contains(&name.len()) && name.chars().all(is_allowed) && name.trim_matches(['.', '-']) == **name
    };
    if let Some(odd) = [&name, &namespace].into_iter().find(|name| !is_name(name)) {
        return Err(problem(format!("`{odd}` is not a name in Kubernetes"), "use a to z, digits, `-` and `.`"));
    }
    let id = naming.id.filter(|id| !id.is_empty()).unwrap_or_else(|| {
        let hash = hex::encode(Sha1::digest(format!("{namespace}:{name}")));
        format!("{hash}-{}", jiff::Timestamp::now().as_nanosecond())
    });
    let identity = InventoryIdentity { name, namespace, id };

    // Every file is worked out before the first is written, and the new inventory comes first.
    let new = Value::from_json(&identity.manifest());
    let holders = package.inventories.iter().map(|(_, file)| &**file);
    let replaced = [INVENTORY_FILE].into_iter().chain(holders).unique().map(|path| {
        let new = (path == INVENTORY_FILE).then(|| new.clone());
        Ok((path, replaced(dir, path, new)?))
    });
    for (path, bytes) in replaced.collect::<Result<Vec<_>>>()? {
        let file = Path::new(dir).join(path);
        bytes
            .map_or_else(|| std::fs::remove_file(&file), |bytes| write_atomically(&file, &bytes))
            .with_context(|| format!("cannot write {}", package.shown(path)))?;
    }
    Ok((package.shown(INVENTORY_FILE), format!("{}/{}", identity.namespace, identity.name)))
}

fn shared_namespace(package: &Package) -> Option<String> {
    let wide =
        package.objects.iter().filter_map(KubernetesObject::definition).filter(|it| !it.is_namespaced).collect_vec();
    let ids = package.objects.iter().map(|it| &it.id);
    let namespaced = ids.filter(|id| !is_cluster_scoped(&id.kind) && !wide.iter().any(|it| id.is(it.group, it.kind)));
    namespaced.map(|id| &id.namespace).all_equal_value().ok().filter(|it| !it.is_empty()).cloned()
}

/// A file without its inventory and with the `new` one. None if nothing is left of it.
fn replaced(dir: &str, path: &str, new: Option<Value>) -> Result<Option<Vec<u8>>> {
    let old = Path::new(dir).join(path).exists().then(|| read_file(dir, path)).transpose()?;
    let others =
        old.iter().flat_map(|file| &file.documents).filter(|it| it.text_at(&["kind"]) != Some("ResourceGroup"));
    let others = others.map(|it| if path == KPTFILE { it.with_at(&["inventory"], None) } else { it.clone() });
    let documents = others.chain(new).collect_vec();
    Ok(match &documents[..] {
        [only] if path == INVENTORY_FILE => Some(yaml::document(only, yaml::ItemLayout::Compact).into_bytes()),
        _ => rewrite(path, Some(&crate::format::yaml::Yaml), old.as_ref(), &documents)?
            .map(|file| file.blob.bytes.to_vec()),
    })
}
