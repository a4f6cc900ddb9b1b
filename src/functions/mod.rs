//! Changes that are computed rather than typed or merged: functions, triggers and links.
//!
//! Each works out the data that it wants in [`EditableResources`], and [`rewrite`] splices the difference into the
//! user's own bytes.

pub mod built_in;
mod describe;
mod editable;
pub mod exec;
mod link_order;
mod links;
mod listed_files;
mod placeholders;
mod resource_list;
mod rewrite;
mod scalar_types;
mod set_and_delete;
mod spelling;
mod splice;
mod triggers;

pub use built_in::USAGE as FUNCTIONS;
pub use describe::describe_call;
pub use editable::EditableResources;
pub use link_order::{LinkedUnits, providers_first};
pub use links::{fill_links, stale_links};
pub use listed_files::{is_kustomization, missing_listed_files};
pub use placeholders::placeholders;
pub use rewrite::rewrite;
pub use set_and_delete::Caller;
pub use triggers::{apply_triggers, violations};
