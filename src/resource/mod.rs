//! What is the same thing across versions: resources, list items and fields, and how addresses find them.

mod apply_time;
mod display;
mod fields;
mod graph;
mod identity;
mod items;
mod matching;
mod object;
mod schema;
mod select;
mod shelf;
mod similarity;
mod snapshot;
mod substitution;
mod trail;

pub use apply_time::{DEPENDS_ON, MUTATION, substitutions};
pub use display::{MASK, address_of, brief, is_hidden, is_plain, masked, printable};
pub use fields::{Field, fields};
pub use graph::Graph;
pub use identity::{Label, Name, Resource, is_cluster_scoped, list_items, resources_of};
pub use items::{ItemName, Pairing, is_command, name_items, operands, pair_items, same_but_for_order, topic};
pub use matching::match_resources;
pub use object::{Fault, INVENTORY_FILE, Object, ObjectId, is_manifest};
pub use schema::{Catalog, Schema};
pub use select::{Reach, nearest, reach, reaches, selects};
pub use similarity::text_similarity;
pub use snapshot::{Content, File, Files, Snapshot};
pub use substitution::{Locator, Reference, Substitution};
pub use trail::{Printer, Trail};
