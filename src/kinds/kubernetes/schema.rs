//! Which lists of an object have keys. For Kubernetes' own kinds the generated table says so, and for others their CRD.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;

use super::object_name::ObjectName;
use crate::tree::{Key, Value};

/// A field that is a part of the key of a list's items, such as a port's `protocol`.
#[derive(Clone, Debug, Hash)]
pub struct ListKey {
    pub field: Key,
    /// What an item means when it leaves the field out.
    pub default: Option<Key>,
}

/// The part of a value's type that leads to lists with keys. A list and its items share one schema.
#[derive(Clone, Debug, Default, Hash)]
pub struct Schema(Option<Arc<SchemaNode>>);

#[derive(Debug, Hash)]
struct SchemaNode {
    keys: Vec<ListKey>,
    fields: BTreeMap<Key, Schema>,
}

/// Stands for every key of a map whose keys are free.
const ANY_FIELD: &str = "*";

/// Helm values and CRDs have these lists of a container under the same names, so they get its keys wherever they are.
const CONTAINER_LISTS: [&str; 3] = ["volumeMounts", "volumeDevices", "ports"];

impl Schema {
    fn new(keys: Vec<ListKey>, fields: BTreeMap<Key, Schema>) -> Schema {
        if keys.is_empty() && fields.is_empty() {
            return Schema(None);
        }
        Schema(Some(Arc::new(SchemaNode { keys, fields })))
    }

    /// If the value is a list, the fields that together are the key of an item.
    pub fn keys(&self) -> &[ListKey] {
        self.0.as_ref().map_or(&[], |node| &node.keys)
    }

    /// The schema of the value under a key.
    pub fn field(&self, key: &str) -> Schema {
        let mut schema = self.declared_field(key);
        if schema.is_none() && CONTAINER_LISTS.contains(&key) {
            schema = CONTAINER.declared_field(key);
        }
        schema.cloned().unwrap_or_default()
    }

    fn declared_field(&self, key: &str) -> Option<&Schema> {
        let fields = &self.0.as_ref()?.fields;
        fields.get(key).or(fields.get(ANY_FIELD))
    }

    fn from_openapi(schema: &Value) -> Schema {
        let item = schema.get("items").unwrap_or(schema);
        let mut keys = Vec::new();
        for field in
            schema.get("x-kubernetes-list-map-keys").map_or(&[][..], Value::items).iter().filter_map(Value::text)
        {
            let default = item.text_at(&["properties", field, "default"]).map(Key::from);
            keys.push(ListKey { field: field.into(), default });
        }
        let mut fields = BTreeMap::new();
        for (key, property) in item.get("properties").map_or(&[][..], Value::entries) {
            fields.insert(key.clone(), Schema::from_openapi(property));
        }
        if let Some(property) = item.get("additionalProperties") {
            fields.insert(ANY_FIELD.into(), Schema::from_openapi(property));
        }
        fields.retain(|_, schema| schema.0.is_some());
        Schema::new(keys, fields)
    }

    /// The schema of one of the generated table's types. `keys` is as the table spells it: `port,protocol=TCP`.
    fn built_in(type_name: &str, keys: &str) -> Schema {
        let list_key = |text: &str| match text.split_once('=') {
            Some((field, default)) => ListKey { field: field.into(), default: Some(default.into()) },
            None => ListKey { field: text.into(), default: None },
        };
        let rows = rows_of(type_name);
        let fields = rows.map(|row| (row.field.into(), Schema::built_in(row.field_type, row.keys)));
        Schema::new(keys.split_terminator(',').map(list_key).collect(), fields.collect())
    }
}

/// One field of a type in the generated table.
struct TableRow {
    field: &'static str,
    field_type: &'static str,
    keys: &'static str,
}

/// The rows of one type. The table is sorted, so they follow each other.
fn rows_of(type_name: &str) -> impl Iterator<Item = TableRow> {
    const TABLE: &str = include_str!("list_keys.tsv");
    let first = memchr::memmem::find(TABLE.as_bytes(), format!("\n{type_name}\t").as_bytes());
    first.map_or("", |line_end| &TABLE[line_end + 1..]).lines().map_while(move |line| {
        let mut cells = line.split('\t');
        let [own_type, field, field_type, keys] = std::array::from_fn(|_| cells.next().unwrap_or(""));
        (own_type == type_name).then_some(TableRow { field, field_type, keys })
    })
}

/// The type of each built-in kind, and its schema. That is made on first use, since the merge driver mostly meets one kind.
static BUILT_IN_KINDS: LazyLock<FxHashMap<&str, (&str, OnceLock<Schema>)>> =
    LazyLock::new(|| rows_of("kind").map(|row| (row.field, (row.field_type, OnceLock::new()))).collect());

static CONTAINER: LazyLock<Schema> = LazyLock::new(|| Schema::built_in("core.v1.Container", ""));

/// Finds the schema of an object. It holds those of the CRDs in a unit, by group and kind.
#[derive(Clone, Default, Hash)]
pub struct SchemaCatalog(BTreeMap<(Key, Key), Schema>);

impl SchemaCatalog {
    /// Learns from the value if it is a CRD. Of several versions, the first to describe a field counts.
    pub fn learn(&mut self, value: &Value) {
        if value.text_at(&["kind"]) != Some("CustomResourceDefinition") {
            return;
        }
        let (Some(group), Some(kind)) = (value.text_at(&["spec", "group"]), value.text_at(&["spec", "names", "kind"]))
        else {
            return;
        };
        let mut fields = BTreeMap::new();
        for version in value.at(&["spec", "versions"]).map_or(&[][..], Value::items).iter().rev() {
            if let Some(Schema(Some(node))) = version.at(&["schema", "openAPIV3Schema"]).map(Schema::from_openapi) {
                fields.extend(node.fields.clone());
            }
        }
        self.0.insert((group.into(), kind.into()), Schema::new(Vec::new(), fields));
    }

    /// Adds another catalog's CRDs, which replace ours of the same kind.
    pub fn extend(&mut self, other: &SchemaCatalog) {
        self.0.extend(other.0.clone());
    }

    /// The schema of an object. Built-in kinds are looked up without their group, which has changed over the years for some.
    pub fn schema(&self, name: Option<&ObjectName>) -> Schema {
        let Some(name) = name else { return Schema::default() };
        if let Some(schema) = self.0.get(&(name.group().into(), name.kind.clone())) {
            return schema.clone();
        }
        match BUILT_IN_KINDS.get(&*name.kind) {
            Some((type_name, schema)) if !SchemaCatalog::is_custom(name) => {
                schema.get_or_init(|| Schema::built_in(type_name, "")).clone()
            }
            _ => Schema::default(),
        }
    }

    /// Whether the object's kind is defined by a CRD, and not by Kubernetes.
    pub fn is_custom(name: &ObjectName) -> bool {
        let group = name.group();
        group.contains('.') && !(group.ends_with(".k8s.io") && BUILT_IN_KINDS.contains_key(&*name.kind))
    }
}
