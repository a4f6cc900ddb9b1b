//! Changes that are computed rather than typed or merged: functions, triggers and links.
//!
//! Each works out the data that it wants in the `EditableResources` of `unit::built_in`, which splices the difference into
//! the user's own bytes.

mod built_in;
mod describe;
pub mod exec;
mod link_order;
mod links;
mod listed_files;
mod placeholders;
mod resource_list;
mod results;
mod spelling;
mod triggers;

pub use built_in::apply_built_in;
pub use describe::describe_call;
pub use link_order::{LinkedUnits, providers_first};
pub use links::{fill_links, stale_links};
pub use listed_files::missing_listed_files;
pub use placeholders::placeholders;
pub use triggers::{Validation, apply_triggers, validate};
