//! Outcomes as tables, JSON, Markdown and HTML: the only code that prints.
//!
//! Text from files and commits reaches a terminal only through [`Screen`], which escapes control characters.

mod blame_json;
mod blame_table;
mod changes;
mod checks;
mod detail;
mod diff;
mod flags;
mod fleet;
mod history;
mod jq;
mod layers;
mod live;
mod markdown;
mod messages;
mod meter;
mod outcome;
mod page;
mod path_column;
mod rows;
mod screen;
mod status;

pub use blame_json::blame_json;
pub use blame_table::blame_table;
pub use checks::{checked, checked_github, checked_json, checkups};
pub use detail::Detail;
pub use diff::{diff, diff_json, diff_markdown};
pub use flags::blame_flags;
pub use fleet::{fleet, fleet_json};
pub use history::blame_log;
pub use jq::jq;
pub use layers::{layers_json, layers_table};
pub use live::{EventPrinter, live_state, live_status, live_status_json};
pub use markdown::outcome_markdown;
pub use messages::{blame_warnings, error, warning};
pub use meter::ProgressMeter;
pub use outcome::{Grouping, outcome, outcome_json, outcome_messages};
pub use page::{page, save_page};
pub use rows::DisplayOptions;
pub use screen::{Screen, bytes, lines};
pub use status::{status, status_json};

/// Of every JSON output.
const JSON_VERSION: u32 = 1;

/// `1 field`, `2 fields`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first names, and how many more there are.
fn a_few(names: &[impl AsRef<str>], spell: impl Fn(&str) -> String) -> String {
    const NAMED: usize = 5;
    let more = if names.len() > NAMED { format!(" and {} more", names.len() - NAMED) } else { String::new() };
    names.iter().take(NAMED).map(|it| spell(it.as_ref())).collect::<Vec<_>>().join(", ") + &more
}
