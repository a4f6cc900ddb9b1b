//! Finds out whether Kustomize reads a file as variables, in which case it is in the dialect `env-raw`.

use std::path::Path;

use super::encoding::decode;
use super::interface::Format;
use super::limits::MAX_FILE_BYTES;
use super::yaml::Yaml;
use crate::base::{below, parents};
use crate::tree::Value;

const KUSTOMIZATION_NAMES: &[&str] = &["kustomization.yaml", "kustomization.yml", "Kustomization"];
const GENERATOR_LISTS: &[&str] = &["configMapGenerator", "secretGenerator"];

/// Whether a kustomization in the work tree at `root` lists the file among a generator's `envs`.
///
/// Kustomize loads only files in or below the kustomization's directory, so only the file's parents are searched.
pub fn feeds_a_generator(root: &Path, path: &str) -> bool {
    for dir in parents(path) {
        let Some(path_from_dir) = below(dir, path) else { continue };
        for name in KUSTOMIZATION_NAMES {
            if let Some(kustomization) = read_yaml(&root.join(dir).join(name))
                && env_files(&kustomization).any(|listed| listed.trim_start_matches("./") == path_from_dir)
            {
                return true;
            }
        }
    }
    false
}

fn read_yaml(file: &Path) -> Option<Value> {
    let metadata = file.symlink_metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_FILE_BYTES as u64 {
        return None;
    }
    let text = decode(std::fs::read(file).ok()?).ok()?;
    Yaml.parse(&text).ok()?.root.value.items().first().cloned()
}

/// The files under `envs`, and under the older `env`, of every generator.
fn env_files(kustomization: &Value) -> impl Iterator<Item = &str> {
    let generators = GENERATOR_LISTS.iter().filter_map(|key| kustomization.get(key)).flat_map(Value::items);
    let listed = generators
        .flat_map(|generator| generator.get("envs").map_or(&[][..], Value::items).iter().chain(generator.get("env")));
    listed.filter_map(Value::text)
}
