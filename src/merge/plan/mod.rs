//! The second step of a merge: deciding what the result holds. It writes no text.
//!
//! The [`Planner`](planner::Planner) walks the aligned entries from the top down. For each collection it first decides
//! which entries the result has (`presence.rs`) and in what order (`order.rs`), and then each entry's value (`values.rs`)
//! and comments (`comments.rs`, `gaps.rs`). Each change of theirs is decided once, and the decision stands.
//!
//! Some changes cannot be judged alone. Such constraints are worked out before the policy is asked, and reach it as the
//! change's obstacle or as one joint change: `exclusions.rs`, `command_lines.rs`, `list_doubts.rs` and `aliases.rs`.

mod aliases;
mod collections;
mod command_lines;
mod comments;
mod decisions;
mod exclusions;
mod file;
mod gaps;
mod kind_lists;
mod list_doubts;
mod merge_keys;
mod model;
mod notes;
mod order;
mod planner;
mod prerequisites;
mod presence;
mod replaced_fields;
mod slot;
mod strings;
mod text_file;
mod values;

pub use decisions::{DecisionLog, Decisions, LineMerge};
pub use file::plan_file;
pub use model::{CollectionPlan, CommentPlan, ContentPlan, EntryPlan, GapPart, LinePlan, ValuePlan};
pub use planner::{EmbeddedFile, HostString, PlanContext};
