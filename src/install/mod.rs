//! Sets up the merge driver and the hooks in a clone, checks them, and removes them. `docs/checking.md` describes it.
//!
//! Nothing tracked names the driver, so a teammate without it gets plain Git.
//!
//! - `command.rs` is `install` and `uninstall`, and `doctor.rs` is `doctor`.
//! - `driver.rs` defines the merge driver, and `attributes.rs` tells Git which files it is for.
//! - `hooks.rs` edits the hooks, and `pre_commit.rs` knows the framework of that name.

mod attributes;
mod block;
mod command;
mod doctor;
mod driver;
mod hooks;
mod pre_commit;

pub use attributes::refresh_attributes;
pub use command::{HookChoice, install, uninstall};
pub use doctor::{SetupCheck, SetupState, doctor};
pub use driver::{is_our_driver, unitfile_driver};
