//! What is the same thing across versions: resources, list items and fields, and how addresses find them.

mod apply_time;
mod display;
mod field_path;
mod fields;
mod graph;
mod identity;
mod items;
mod matching;
mod object;
mod parse_cache;
mod schema;
mod select;
mod similarity;
mod snapshot;
mod substitution;

pub use apply_time::{DEPENDS_ON, MUTATION, substitutions};
pub use display::{MASK, address_of, brief, is_hidden, is_plain, masked, printable};
pub use field_path::{FieldPath, FieldPathPrinter};
pub use fields::{Field, fields};
pub use graph::DependencyGraph;
pub use identity::{ObjectName, Resource, ResourceRef, is_cluster_scoped, list_items, resources_of};
pub use items::{ItemName, Pairing, is_command, name_items, operands, pair_items, same_but_for_order, topic};
pub use matching::match_resources;
pub use object::{INVENTORY_FILE, KubernetesObject, ObjectId, PackageFault, is_manifest};
pub use schema::{Schema, SchemaCatalog};
pub use select::{AddressMatch, nearest, reach, reaches, selects};
pub use similarity::text_similarity;
pub use snapshot::{FileContent, Files, ParsedFile, Snapshot};
pub use substitution::{FieldLocator, ObjectReference, Substitution};
