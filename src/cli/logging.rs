//! The log that `GIT_UNIT_LOG` turns on.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

const VARIABLE: &str = "GIT_UNIT_LOG";

/// Sends this crate's events to standard error, from the level that the variable names, such as `trace`.
/// Any other value but an empty one means `debug`.
pub fn start() {
    let Some(value) = std::env::var_os(VARIABLE).filter(|value| !value.is_empty()) else { return };
    let levels = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG, Level::TRACE];
    let level = levels.into_iter().find(|level| value.eq_ignore_ascii_case(level.as_str())).unwrap_or(Level::DEBUG);
    // Other crates' events stay out, since those of the Kubernetes client can hold whole Secrets.
    let filter = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).log_internal_errors(false);
    let _ = tracing_subscriber::registry()
        .with(lines.with_timer(tracing_subscriber::fmt::time::uptime()))
        .with(filter)
        .try_init();
}
