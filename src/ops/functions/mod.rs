//! Changes that are computed rather than typed or merged: functions, triggers, links and imports.
//!
//! Each works out the data that it wants, and `rewrite` splices the difference into the user's own bytes.

mod built_in;
mod data;
mod exec;
mod import;
mod links;
mod rewrite;
mod run;
mod setting;
mod triggers;

pub use built_in::USAGE as FUNCTIONS;
pub use import::import;
pub use links::{link, placeholders, resolve, stale_links};
pub use rewrite::rewrite;
pub use run::{Function, run};
pub use triggers::{run_triggers, violations};
