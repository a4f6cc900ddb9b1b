//! The source values of a kustomization, sorted by what else a change to each might do.
//!
//! Nothing here says where a value goes. It only keeps markers from changing which overrides apply.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::kustomize_files::{Role, scalars_by_role};
use super::scalars::{Holder, Scalar, keys_of};
use super::site::{Batch, Site, Survey};
use super::sources::{Edit, FileId, Sources};
use crate::tree::{ScalarKind, Value};

/// The keys by which a strategic merge finds the items of Kubernetes' lists.
const MERGE_KEYS: &[&str] = &[
    "name",
    "containerPort",
    "port",
    "protocol",
    "mountPath",
    "devicePath",
    "ip",
    "type",
    "topologyKey",
    "whenUnsatisfiable",
    "uid",
];

pub fn survey(sources: &Sources, dir: &str) -> Survey {
    let mut surveyor =
        Surveyor { sources, survey: Survey::default(), steering: Steering::default(), patch_keys: Vec::new() };
    let scalars = scalars_by_role(sources, dir);
    let operations = JsonOperations::new(sources, &scalars);
    for (role, scalar) in scalars {
        match role {
            Role::Settings => surveyor.setting(scalar, 0, &operations),
            Role::Resource => surveyor.resource_field(scalar),
            Role::Patch => surveyor.patch_field(scalar, 0, &operations),
            Role::Variables => surveyor.add_with_key_as_removal(scalar, Batch::Ordinary),
            Role::Content => surveyor.add(scalar, Batch::Ordinary, Vec::new()),
        }
    }
    surveyor.finish()
}

/// A name or a namespace by which a patch, a replacement or the like finds a resource.
struct Selector {
    scalar: Scalar,
    kind: Option<String>,
    name: Option<String>,
}

/// The values by which Kustomize decides what to change.
#[derive(Default)]
struct Steering {
    selectors: Vec<Selector>,
    /// The keys and values by which list items are found.
    item_keys: FxHashSet<(String, String)>,
    /// The values that a JSON patch tests for.
    tested: FxHashSet<String>,
    /// The words in selectors of labels and annotations.
    selected_words: FxHashSet<String>,
    images: FxHashSet<String>,
}

struct Surveyor<'s> {
    sources: &'s Sources,
    survey: Survey,
    steering: Steering,
    /// The merge keys in patches. They come last, because a resource's own key is the one that holds the value.
    patch_keys: Vec<Site>,
}

impl Surveyor<'_> {
    fn add(&mut self, scalar: Scalar, batch: Batch, removal: Vec<Edit>) {
        self.survey.sites.push(Site { removal, ..Site::new(scalar, batch) });
    }

    fn add_with_key_as_removal(&mut self, scalar: Scalar, batch: Batch) {
        let entry = scalar.holders.iter().rev().find(|holder| holder.key.is_some());
        let removal = entry.map(|entry| entry.renamed(scalar.file));
        self.add(scalar, batch, removal.into_iter().collect());
    }

    fn add_selector(&mut self, scalar: Scalar, kind: Option<&str>, name: Option<&str>) {
        let (kind, name) = (kind.map(str::to_owned), name.map(str::to_owned));
        self.steering.selectors.push(Selector { scalar, kind, name });
    }

    fn resource_field(&mut self, scalar: Scalar) {
        let batch = match keys_of(&scalar.holders)[..] {
            ["metadata", "name" | "namespace"] | ["items", "metadata", "name" | "namespace"] => Batch::Identity,
            _ if is_type_or_directive(&scalar) => Batch::Fixed,
            _ if may_stand_for_items(&scalar) && scalar.string_line.is_none() => Batch::Fixed,
            _ => Batch::Ordinary,
        };
        self.add(scalar, batch, Vec::new());
    }

    /// Takes a value of a kustomization or of a transformer's settings, whose document starts at the holder `start`.
    fn setting(&mut self, scalar: Scalar, start: usize, operations: &JsonOperations) {
        let holders = scalar.holders.clone();
        let Some(parent) = holders.last().map(|holder| &holder.collection) else { return };
        let string_start = (start + 1..holders.len()).find(|&at| holders[at].starts_string);
        let outer = &holders[start..string_start.unwrap_or(holders.len())];
        let emptied = || vec![Edit::replace(scalar.file, scalar.span, "\"\"")];
        let without_item = || {
            let item = outer.iter().rev().find(|holder| holder.key.is_none());
            Vec::from_iter(item.map(|item| Edit::replace(scalar.file, item.span, "")))
        };
        let document_kind = holders[start].collection.text_at(&["kind"]).unwrap_or("");
        let keys = keys_of(outer);
        if keys.first() == Some(&"replacements") && start == 0 {
            self.survey.copy_removals.push(Edit::replace(scalar.file, holders[0].span, ""));
        }
        match (&keys[..], string_start) {
            (["transformers" | "generators"], Some(inner)) => self.setting(scalar, inner, operations),
            ([.., "patch" | "patches" | "patchesStrategicMerge" | "jsonOp"], Some(inner)) => {
                self.patch_field(scalar, inner, operations);
            }
            (["namespace"], _) => self.add(scalar.clone(), Batch::Affix, emptied()),
            (["metadata", "namespace"], _) if document_kind == "NamespaceTransformer" => {
                self.add(scalar, Batch::Affix, Vec::new());
            }
            (["namePrefix" | "nameSuffix" | "prefix" | "suffix"], _) => self.add(scalar, Batch::Affix, Vec::new()),
            ([.., "commonLabels" | "commonAnnotations" | "pairs" | "annotations", _], _)
            | (["generatorOptions", "labels", _] | [.., "options", "labels", _], _) => {
                self.add_with_key_as_removal(scalar, Batch::Ordinary);
            }
            (["labels", _], _) if document_kind == "LabelTransformer" => {
                self.add_with_key_as_removal(scalar, Batch::Ordinary);
            }
            (["images" | "imageTag", "name"], _) => drop(self.steering.images.insert(scalar.text().into())),
            (["images" | "imageTag", "newName" | "newTag" | "digest" | "tagSuffix"], _) => {
                self.add(scalar.clone(), Batch::Ordinary, emptied());
            }
            (["replicas" | "replica", "count"] | [.., "literals"], _) => {
                self.add(scalar.clone(), Batch::Ordinary, without_item());
            }
            (["secretGenerator", "type"] | [.., "sourceValue"] | ["helmCharts", "valuesInline", ..], _) => {
                self.add(scalar, Batch::Ordinary, Vec::new());
            }
            (["configMapGenerator" | "secretGenerator", "name" | "namespace"], _) => {
                if matches!(parent.text_at(&["behavior"]), Some("merge" | "replace")) {
                    let kind = kind_of_owner(&scalar);
                    self.add_selector(scalar, kind.as_deref(), parent.text_at(&["name"]));
                } else {
                    self.add(scalar, Batch::Identity, Vec::new());
                }
            }
            (
                [
                    ..,
                    "target" | "source" | "select" | "reject" | "objref" | "replicas" | "replica",
                    "name" | "namespace",
                ],
                _,
            ) => {
                self.add_selector(scalar, parent.text_at(&["kind"]), parent.text_at(&["name"]));
            }
            ([.., "labelSelector" | "annotationSelector"], _) => {
                let words = scalar.text().split(|c: char| c.is_whitespace() || "=!,()".contains(c));
                self.steering.selected_words.extend(words.map(str::to_owned));
            }
            ([.., "fieldPath" | "fieldPaths" | "fieldpath"], _) => {
                let conditions = scalar.text().split(['[', ']']).filter_map(|part| part.split_once('='));
                self.steering.item_keys.extend(conditions.map(|(key, value)| (key.into(), value.into())));
            }
            _ => {}
        }
    }

    /// Takes a value of a patch, whose document starts at the holder `start`.
    fn patch_field(&mut self, scalar: Scalar, start: usize, operations: &JsonOperations) {
        let holders = scalar.holders.clone();
        let Some(root) = holders.get(start) else { return };
        let keys = keys_of(&holders[start..]);
        if root.key.is_none() {
            let operation = holders.get(start + 1).and_then(|entry| entry.collection.text_at(&["op"]));
            match (keys.first(), operation) {
                (Some(&"value"), Some("test")) => drop(self.steering.tested.insert(scalar.text().into())),
                (Some(&"value"), _) => {
                    let batch = if is_type_or_directive(&scalar) { Batch::Fixed } else { Batch::Ordinary };
                    let removal = operations.removal(scalar.file, root);
                    self.add(scalar, batch, removal);
                }
                _ => {}
            }
        } else if let ["metadata", "name" | "namespace"] = keys[..] {
            let document = &root.collection;
            self.add_selector(scalar, document.text_at(&["kind"]), document.text_at(&["metadata", "name"]));
        } else if is_item_field(&scalar) && MERGE_KEYS.contains(&scalar.key()) {
            self.steering.item_keys.insert((scalar.key().into(), scalar.text().into()));
            self.patch_keys.push(Site::new(scalar, Batch::Fixed));
        } else if is_type_or_directive(&scalar) || may_stand_for_items(&scalar) {
            self.patch_keys.push(Site::new(scalar, Batch::Fixed));
        } else {
            self.add_with_key_as_removal(scalar, Batch::Ordinary);
        }
    }

    /// Moves each value that something selects by out of the ordinary batch.
    fn finish(self) -> Survey {
        let Surveyor { sources, mut survey, steering, patch_keys } = self;
        let identities = survey.sites.iter().filter(|site| site.batch == Batch::Identity);
        let names: FxHashSet<String> = identities.map(|site| site.scalar.text().to_owned()).collect();
        for site in &mut survey.sites {
            match site.batch {
                Batch::Ordinary => site.batch = steering.batch_of(site, &names),
                Batch::Identity | Batch::Affix => site.selectors = steering.selectors_of(site, &names, sources),
                _ => {}
            }
            if matches!(site.batch, Batch::Fixed | Batch::Compared) {
                site.removal.clear();
            }
            site.may_be_shadow = match site.batch {
                Batch::Ordinary | Batch::Reference => site.scalar.value.text().is_some(),
                Batch::Identity | Batch::Affix => site.scalar.key() == "namespace",
                _ => false,
            };
        }
        survey.sites.extend(patch_keys);
        survey.copy_removals.dedup();
        survey
    }
}

impl Steering {
    fn batch_of(&self, site: &Site, names: &FxHashSet<String>) -> Batch {
        let scalar = &site.scalar;
        let (key, text) = (scalar.key(), scalar.text());
        // A JSON patch adds an item as its `value`.
        let may_be_item = is_item_field(scalar) || keys_of(&scalar.holders).ends_with(&["value", key]);
        let is_selected_label = self.selected_words.contains(key) && self.selected_words.contains(text);
        let is_renamed_again = key == "newName" && self.images.contains(text);
        let is_tested = self.tested.contains(text) && site.removal.is_empty();
        let is_reference = names.contains(text) && !["newName", "newTag"].contains(&key);
        if may_be_item && self.item_keys.contains(&(key.into(), text.into())) || is_tested {
            Batch::Fixed
        } else if is_selected_label || is_renamed_again {
            Batch::Compared
        } else if is_reference || key == "image" && self.images.contains(text) {
            Batch::Reference
        } else {
            Batch::Ordinary
        }
    }

    /// Where selectors spell a name, a namespace or an affix.
    fn selectors_of(&self, site: &Site, names: &FxHashSet<String>, sources: &Sources) -> Vec<(FileId, usize)> {
        let (text, is_namespace) = (site.scalar.text(), site.scalar.key() == "namespace");
        let kind = kind_of_owner(&site.scalar);
        let name = site.scalar.holders.last().and_then(|holder| holder.collection.text_at(&["name"]));
        let offset_in = |selector: &Selector| {
            let has_other_kind = selector.kind.is_some() && selector.kind != kind;
            let has_other_name = is_namespace && selector.name.is_some() && selector.name.as_deref() != name;
            let is_for_another = site.batch == Batch::Identity && (has_other_kind || has_other_name);
            if is_for_another || is_namespace != (selector.scalar.key() == "namespace") {
                return None;
            }
            let spelled = selector.scalar.text();
            // A name that no resource gives itself has a prefix or a suffix.
            let may_have_affix = !is_namespace && !names.contains(spelled);
            let is_whole = spelled == text && (is_namespace || site.batch == Batch::Identity);
            let start = spelled.find(text).filter(|_| is_whole || may_have_affix)?;
            Some((selector.scalar.file, selector.scalar.text_span(sources)?.start() + start + text.len()))
        };
        self.selectors.iter().filter_map(offset_in).collect()
    }
}

/// The kind of the resource that a name or a namespace belongs to.
fn kind_of_owner(scalar: &Scalar) -> Option<String> {
    match keys_of(&scalar.holders)[..] {
        ["configMapGenerator", _] => Some("ConfigMap".into()),
        ["secretGenerator", _] => Some("Secret".into()),
        _ => scalar.holders.iter().nth_back(1)?.collection.text_at(&["kind"]).map(str::to_owned),
    }
}

fn is_item_field(scalar: &Scalar) -> bool {
    matches!(&scalar.holders[..], [.., item, entry] if item.key.is_none() && entry.key.is_some())
}

/// Whether it is an empty list or a null. Kustomize may expect maps there, and would then refuse a marker.
fn may_stand_for_items(scalar: &Scalar) -> bool {
    scalar.value.as_list().is_some() || scalar.value.kind() == Some(ScalarKind::Null)
}

fn is_type_or_directive(scalar: &Scalar) -> bool {
    let key = scalar.holders.last().and_then(|holder| holder.key.as_deref()).unwrap_or("");
    ["apiVersion", "kind", "apiGroup", "$patch"].contains(&key)
        || key.contains("config.kubernetes.io/")
        || key.contains("config.k8s.io/")
}

/// For each operation of a JSON patch that may override a value, the edits that send its value elsewhere.
struct JsonOperations(FxHashMap<(FileId, usize), Vec<Edit>>);

impl JsonOperations {
    fn new(sources: &Sources, scalars: &[(Role, Scalar)]) -> JsonOperations {
        let edit_of = |scalar: &Scalar| {
            let [.., item, entry] = &scalar.holders[..] else { return None };
            let text = match entry.key.as_deref()? {
                "op" => "add",
                "path" => "/unused",
                _ => return None,
            };
            let edit = Edit::replace(scalar.file, scalar.text_span(sources)?, text);
            may_override(&entry.collection).then_some(((scalar.file, item.span.start()), edit))
        };
        JsonOperations(scalars.iter().filter_map(|(_, scalar)| edit_of(scalar)).into_group_map().into_iter().collect())
    }

    fn removal(&self, file: FileId, operation: &Arc<Holder>) -> Vec<Edit> {
        self.0.get(&(file, operation.span.start())).cloned().unwrap_or_default()
    }
}

fn may_override(operation: &Value) -> bool {
    let last_step = operation.text_at(&["path"]).and_then(|path| path.rsplit('/').next()).unwrap_or("-");
    let inserts_item = last_step == "-" || last_step.parse::<usize>().is_ok();
    match operation.text_at(&["op"]) {
        Some("replace") => true,
        Some("add") => !inserts_item,
        _ => false,
    }
}
