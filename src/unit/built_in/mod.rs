//! The built-in functions, which `git unit run`, triggers and rewrites share.
//!
//! Each works out the data that it wants in [`EditableResources`], and [`with_documents`] splices the difference into the
//! user's own bytes. They run no program and read nothing but a snapshot.

mod call;
mod documents;
mod editable;
mod encoded;
mod kustomization;
mod namespace;
mod paths;
mod registry;
mod scalar_types;
mod search_replace;
mod set_and_delete;
mod splice;

pub use call::{Scope, USAGE, apply};
pub use documents::with_documents;
pub use editable::{EditableResource, EditableResources, Place};
pub use kustomization::is_kustomization;
pub use registry::restore_registry;
pub use scalar_types::{converted_for_field, is_canonical_json};
pub use set_and_delete::Caller;
