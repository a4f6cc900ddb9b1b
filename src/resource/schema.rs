//! Which lists have keys: Kubernetes' own, from the generated table, and those that CRDs declare.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::ObjectName;
use crate::tree::{Key, Value};

#[derive(Clone, Debug, Hash)]
pub struct ListKey {
    pub field: Key,
    /// What an item means when it leaves the field out.
    pub default: Option<Key>,
}

/// The part of a type that leads to keyed lists. A list and its items share one schema.
#[derive(Clone, Debug, Default, Hash)]
pub struct Schema(Option<Arc<SchemaShape>>);

#[derive(Debug, Hash)]
struct SchemaShape {
    keys: Vec<ListKey>,
    fields: BTreeMap<Key, Schema>,
}

/// Stands for every key of a map whose keys are free.
const ANY_FIELD: &str = "*";

impl Schema {
    fn new(keys: Vec<ListKey>, fields: BTreeMap<Key, Schema>) -> Schema {
        Schema((!keys.is_empty() || !fields.is_empty()).then(|| Arc::new(SchemaShape { keys, fields })))
    }

    pub fn keys(&self) -> &[ListKey] {
        self.0.as_ref().map_or(&[], |shape| &shape.keys)
    }

    pub fn field(&self, key: &str) -> Schema {
        let own = self.0.as_ref().and_then(|shape| shape.fields.get(key).or(shape.fields.get(ANY_FIELD)));
        // Helm values and CRDs embed pod fields under their usual names.
        let borrowed = || CONTAINER.0.as_ref()?.fields.get(key);
        let may_borrow = matches!(key, "volumeMounts" | "volumeDevices" | "ports");
        own.or_else(|| may_borrow.then(borrowed).flatten()).cloned().unwrap_or_default()
    }

    fn from_openapi(schema: &Value) -> Schema {
        let item = schema.get("items").unwrap_or(schema);
        let keys =
            schema.get("x-kubernetes-list-map-keys").map_or(&[][..], Value::items).iter().filter_map(Value::text);
        let keys = keys.map(|key| ListKey {
            field: key.into(),
            default: item.text_at(&["properties", key, "default"]).map(Key::from),
        });
        let named =
            item.get("properties").map_or(&[][..], Value::entries).iter().map(|(key, child)| (key.clone(), child));
        let fields = named.chain(item.get("additionalProperties").map(|child| (ANY_FIELD.into(), child)));
        let fields =
            fields.map(|(key, child)| (key, Schema::from_openapi(child))).filter(|(_, child)| child.0.is_some());
        Schema::new(keys.collect(), fields.collect())
    }
}

/// The table's rows for each type: a field, its type, and its keys.
static ROWS: LazyLock<FxHashMap<&str, Vec<[&str; 3]>>> = LazyLock::new(|| {
    let mut rows = FxHashMap::<_, Vec<_>>::default();
    for line in include_str!("list_keys.tsv").lines().filter(|line| !line.starts_with('#')) {
        let mut cells = line.split('\t');
        let [name, field, target, keys] = std::array::from_fn(|_| cells.next().unwrap_or(""));
        rows.entry(name).or_default().push([field, target, keys]);
    }
    rows
});

/// Each built-in kind's type. Its schema is made on first use, since the merge driver mostly meets just one kind.
static KINDS: LazyLock<FxHashMap<&str, (&str, OnceLock<Schema>)>> = LazyLock::new(|| {
    ROWS.get("kind").into_iter().flatten().map(|[kind, target, _]| (*kind, (*target, OnceLock::new()))).collect()
});

static CONTAINER: LazyLock<Schema> = LazyLock::new(|| built_in("core.v1.Container", ""));

fn built_in(name: &str, keys: &str) -> Schema {
    let key = |text: &str| match text.split_once('=') {
        Some((field, default)) => ListKey { field: field.into(), default: Some(default.into()) },
        None => ListKey { field: text.into(), default: None },
    };
    let fields =
        ROWS.get(name).into_iter().flatten().map(|[field, target, keys]| ((*field).into(), built_in(target, keys)));
    Schema::new(keys.split_terminator(',').map(key).collect(), fields.collect())
}

/// The schemas of the CRDs in a unit, by group and kind.
#[derive(Clone, Default, Hash)]
pub struct SchemaCatalog(BTreeMap<(Key, Key), Schema>);

impl SchemaCatalog {
    /// Learns from the value if it is a CRD. Of several versions, the first to describe a field counts.
    pub fn learn(&mut self, value: &Value) {
        let (Some("CustomResourceDefinition"), Some(group), Some(kind)) =
            (value.text_at(&["kind"]), value.text_at(&["spec", "group"]), value.text_at(&["spec", "names", "kind"]))
        else {
            return;
        };
        let versions = value.at(&["spec", "versions"]).map_or(&[][..], Value::items);
        let schemas = versions.iter().filter_map(|version| version.at(&["schema", "openAPIV3Schema"]));
        let shapes = schemas.rev().filter_map(|schema| Schema::from_openapi(schema).0);
        let fields = shapes.flat_map(|shape| shape.fields.clone()).collect();
        self.0.insert((group.into(), kind.into()), Schema::new(Vec::new(), fields));
    }

    pub fn extend(&mut self, other: &SchemaCatalog) {
        self.0.extend(other.0.clone());
    }

    /// Built-in kinds are looked up without their group, which has changed over the years for some.
    pub fn schema(&self, name: Option<&ObjectName>) -> Schema {
        let Some(name) = name else { return Schema::default() };
        let usual = || {
            let (target, schema) = KINDS.get(&*name.kind).filter(|_| !SchemaCatalog::is_custom(name))?;
            Some(schema.get_or_init(|| built_in(target, "")))
        };
        self.0.get(&(name.group().into(), name.kind.clone())).or_else(usual).cloned().unwrap_or_default()
    }

    pub fn is_custom(name: &ObjectName) -> bool {
        let group = name.group();
        group.contains('.') && !(group.ends_with(".k8s.io") && KINDS.contains_key(&*name.kind))
    }
}
