//! What we know of Kubernetes beyond the table's rules: how objects are named, and the keys of their lists.

mod object_name;
mod schema;
mod scope;

pub use object_name::{ObjectName, list_items};
pub use schema::{ListKey, Schema, SchemaCatalog};
pub use scope::is_cluster_scoped;
