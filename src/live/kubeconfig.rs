//! Finds, merges and reads kubeconfig files by the rules of kubectl, from which those of the `kube` crate differ.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use itertools::Itertools;
use kube::config::{AuthInfo, Cluster, Kubeconfig, KubeconfigError};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The keys of a cluster or a user whose values are paths.
const PATH_KEYS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

/// One context of a kubeconfig, with the cluster and the user that it names.
pub struct ChosenContext {
    pub cluster: Cluster,
    pub user: AuthInfo,
    pub namespace: Option<String>,
}

/// Reads the file that `--kubeconfig` names, or else those in `KUBECONFIG`, or else `~/.kube/config`.
///
/// It returns None only if no file is named and the last one does not exist.
pub fn load(named_file: Option<&Path>) -> Result<Option<Kubeconfig>> {
    if let Some(file) = named_file {
        return read_file(file).map(Some);
    }
    let Some(list) = std::env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) else {
        let file = std::env::home_dir().map(|home| home.join(".kube/config"));
        return file.filter(|file| !is_absent(file) || file.is_symlink()).as_deref().map(read_file).transpose();
    };
    let files: Vec<PathBuf> = std::env::split_paths(&list).filter(|file| !is_absent(file)).collect();
    ensure!(!files.is_empty(), "no file in KUBECONFIG exists ({})", list.display());
    // The first file to define a name, or to set the current context, wins.
    let mut merged = Kubeconfig::default();
    for file in files {
        merged = merged.merge(read_file(&file)?)?;
    }
    Ok(Some(merged))
}

/// Whether a file is known not to exist. One that may not be looked at is not.
fn is_absent(file: &Path) -> bool {
    matches!(file.try_exists(), Ok(false))
}

fn read_file(file: &Path) -> Result<Kubeconfig> {
    let mut config = Kubeconfig::read_from(file).map_err(|error| match error {
        KubeconfigError::ReadConfig(cause, _) => anyhow!("cannot read {}: {cause}", file.display()),
        // The later lines of the message quote the file, which may hold a token.
        other => anyhow!("{}: {}", file.display(), other.to_string().lines().next().unwrap_or("")),
    })?;
    let clusters = config.clusters.iter().map(|named| ("cluster", &named.name));
    let users = config.auth_infos.iter().map(|named| ("user", &named.name));
    let contexts = config.contexts.iter().map(|named| ("context", &named.name));
    if let Some((what, name)) = clusters.chain(users).chain(contexts).duplicates().next() {
        bail!("{} has the {what} `{name}` twice", file.display());
    }
    config.current_context.take_if(|name| name.is_empty());
    config.kind.take_if(|kind| kind.is_empty());
    config.api_version.take_if(|version| version.is_empty());
    Ok(config)
}

/// Looks up the context with this name, or else the current one.
pub fn choose_context(config: &Kubeconfig, name: Option<&str>) -> Result<ChosenContext> {
    let name = name.or(config.current_context.as_deref()).context("it has no current context")?;
    let context = config.contexts.iter().find(|named| named.name == name).and_then(|named| named.context.as_ref());
    let context = context.with_context(|| format!("it has no context `{name}`"))?;
    let cluster = config.clusters.iter().find(|named| named.name == context.cluster);
    let cluster = cluster.and_then(|named| named.cluster.as_ref());
    let cluster = cluster.with_context(|| format!("it has no cluster `{}`", context.cluster))?;
    // A user that is not defined is no error. Requests are then anonymous.
    let user = config.auth_infos.iter().find(|named| Some(&named.name) == context.user.as_ref());
    Ok(ChosenContext {
        cluster: without_empty_texts(cluster)?,
        user: without_empty_texts(&user.and_then(|named| named.auth_info.clone()).unwrap_or_default())?,
        namespace: context.namespace.clone().filter(|namespace| !namespace.is_empty()),
    })
}

/// A cluster or a user without the keys that hold `""`, which kubectl takes to be unset.
fn without_empty_texts<T: Serialize + DeserializeOwned>(section: &T) -> Result<T> {
    let mut json = serde_json::to_value(section)?;
    if let Some(entries) = json.as_object_mut() {
        // Reading the file has turned an empty path into that of the file's directory, with a slash at its end.
        let is_empty = |key: &str, text: &str| text.is_empty() || (PATH_KEYS.contains(&key) && text.ends_with('/'));
        entries.retain(|key, value| !value.as_str().is_some_and(|text| is_empty(key, text)));
    }
    Ok(serde_json::from_value(json)?)
}
