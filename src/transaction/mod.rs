//! The one transaction that writes a work tree and commits, with its journal and the triggers that it runs.

mod journal;
mod outcome;
mod plan;
mod sidecar;
mod triggers;
mod write;

pub use journal::run_watchdog;
pub use outcome::{Applied, Outcome};
pub use plan::{Edits, WritePlan, edits};
pub use sidecar::{rebuild, rebuild_changed};
pub use triggers::run_triggers;
pub use write::{Transaction, WriteOptions};
