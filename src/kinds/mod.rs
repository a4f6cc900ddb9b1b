//! What we know of kinds of file, such as Kubernetes objects or Compose files. We are cleverer than Git only where we know.
//!
//! The knowledge is data. `table/` has a file for each kind, with the signs by which a document of that kind is
//! recognized and the rules that hold in it. The rest of this folder says what a rule can state, and looks rules up.

mod declared;
mod encrypted;
mod identity;
mod kind;
mod kubernetes;
mod list_rules;
mod lookup;
mod map_rules;
mod path_pattern;
mod table;
mod yaml_places;

pub use encrypted::{is_ciphertext, is_rewritten_on_signing, is_signed};
pub use identity::{Certainty, Topic};
pub use kubernetes::{
    ObjectName, Schema, SchemaCatalog, is_cluster_scoped, list_items, well_known, without_server_fields,
};
pub use list_rules::ListRules;
pub use lookup::Kinds;
pub use map_rules::MapRules;
pub use path_pattern::ITEM;
pub use table::{NAMING_KEYS, VERSIONED_NAME};
pub use yaml_places::{may_lead_into_yaml, yaml_places};
