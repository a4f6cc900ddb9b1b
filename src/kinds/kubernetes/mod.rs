//! What we know of Kubernetes beyond the table's rules: how objects are named, and the keys of their lists.

mod object_name;
mod schema;
mod scope;
mod server_fields;
pub mod well_known;

pub use object_name::{ObjectName, list_items};
pub use schema::{ListKey, Schema, SchemaCatalog};
pub use scope::is_cluster_scoped;
pub use server_fields::without_server_fields;
