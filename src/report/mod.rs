//! Prints what the commands found or did, as tables, JSON, Markdown and HTML. No other folder prints.
//!
//! Text from files and commits reaches a terminal only through [`Screen`], which escapes control characters.

mod adoption;
mod blame_json;
mod blame_log;
mod blame_mutations;
mod blame_rows;
mod blame_table;
mod change_listing;
mod changes;
mod checks;
mod columns;
mod diff;
mod fleet;
mod jq;
mod json;
mod layers;
mod live_events;
mod live_status;
mod markdown;
mod messages;
mod options;
mod outcome;
mod outcome_json;
mod outcome_markdown;
mod page;
mod path_column;
mod places;
mod progress_meter;
mod screen;
mod setup;
mod status;
mod status_json;
mod words;

pub use blame_json::blame_json;
pub use blame_log::blame_log;
pub use blame_mutations::blame_mutations;
pub use blame_table::blame_table;
pub use checks::{findings, findings_github, findings_json};
pub use diff::{diff, diff_json, diff_markdown};
pub use fleet::{branches, fleet, fleet_json};
pub use jq::jq;
pub use layers::{layers_json, layers_table};
pub use live_events::EventPrinter;
pub use live_status::{live_status, live_status_json, object_status_line};
pub use messages::{blame_warnings, error, warning};
pub use options::{Detail, DisplayOptions};
pub use outcome::{Grouping, outcome, outcome_messages};
pub use outcome_json::outcome_json;
pub use outcome_markdown::outcome_markdown;
pub use page::{page, save_page};
pub use progress_meter::ProgressMeter;
pub use screen::{Screen, bytes, lines, while_preparing_to_print};
pub use setup::setup_checks;
pub use status::status;
pub use status_json::status_json;
