//! Sets up the merge driver and the hooks in a clone, checks them, and removes them.

mod hooks;
mod setup;

pub use setup::{SetupCheck, doctor, install, uninstall, unitfile_driver};
