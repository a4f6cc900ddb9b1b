//! What is the same thing across versions: resources, list items and fields, and how addresses find them.

mod display;
mod fields;
mod identity;
mod items;
mod matching;
mod schema;
mod select;
mod similarity;
mod snapshot;
mod substitution;
mod trail;

pub use display::{MASK, address_of, brief, is_hidden, is_plain, masked, printable};
pub use fields::{Field, fields};
pub use identity::{Label, Name, Resource, is_cluster_scoped, resources_of};
pub use items::{ItemName, Pairing, is_command, name_items, operands, pair_items, same_but_for_order};
pub use matching::match_resources;
pub use schema::{Catalog, Schema};
pub use select::{Reach, nearest, reach, reaches, selects};
pub use similarity::text_similarity;
pub use snapshot::{Content, File, Files, Snapshot};
pub use substitution::{Locator, Reference, Substitution};
pub use trail::{Printer, Trail};
