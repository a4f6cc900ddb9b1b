//! Tests through the two programs, in real temporary repositories.

mod apply_time;
mod audit;
mod blame;
mod branches;
mod cache;
mod check;
mod clones;
mod conversions;
mod dialects;
mod diff;
mod fetching;
mod filters;
mod fleet;
mod format_choice;
mod formats;
mod functions;
mod guides;
mod install;
mod laws;
mod manual;
mod merge_file;
mod merge_reports;
mod merges;
mod outputs;
mod promote;
#[path = "../../src/specimen/property.rs"]
mod property;
mod protection;
mod real_readers;
mod released;
mod review;
mod secrets;
mod support;
mod transaction;
mod upgrade;
mod ways_in;
