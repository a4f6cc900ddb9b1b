//! Changes that are computed rather than typed or merged: functions, triggers and links.
//!
//! Each works out the data that it wants, and `rewrite` splices the difference into the user's own bytes.

pub mod built_in;
mod data;
mod describe;
pub mod exec;
mod links;
mod rewrite;
mod setting;
mod triggers;

pub use built_in::USAGE as FUNCTIONS;
pub use data::EditableResources;
pub use describe::describe_call;
pub use links::{fill_links, placeholders, providers_first, stale_links};
pub use rewrite::rewrite;
pub use setting::Caller;
pub use triggers::{apply_triggers, violations};
