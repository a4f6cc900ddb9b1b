//! A unit's own files, and what they say of each field: where it came from, and whether a merge may overwrite it.
//!
//! - `unitfile.rs`, `base.rs` and `record.rs` are the stored files, and `load.rs` reads them as one [`Unit`].
//! - `provenance/` gives each field its source and its flag. `pins.rs` matches pins against fields.
//! - `protection/` answers whether a place must stay as it is, and why.
//! - `exclusions/` has `local` and `ignore`, which keep changes from flowing between units.
//! - `withheld/` lists the changes that were kept out, and applies them later.
//! - `transition/` writes a mutation's record, and `unit_merge.rs` takes a unit through one upgrade or promotion.
//! - `promotions.rs` tells what earlier promotions offered. `shared_upgrades.rs` and `newer_upgrade.rs` tell what two
//!   units have from one upstream.
//! - `built_in/` has the built-in functions. `rewriting/` puts upstream's files through those that `rewrite.rs` names, and
//!   `rewritten_source.rs` does so for the source of a promotion.
//! - `branch/` makes a unit of a variant branch.
//! - `filters.rs` and `encrypted_records.rs` keep in the base and the records encrypted what the repository encrypts.
//!
//! Only `branch/` reads history. In a directory, tracked files alone decide, so a squash, a rebase or a shallow clone
//! changes no flag.

pub mod addresses;
mod adoption;
mod base;
mod branch;
pub mod built_in;
mod cel;
mod effects;
mod encrypted_records;
mod exclusions;
mod filters;
mod helm_ignore;
mod load;
mod newer_upgrade;
mod old_parts;
mod own_files;
mod pinned_units;
mod pinned_value;
mod pins;
mod places;
mod promotions;
mod protection;
mod provenance;
mod record;
mod rewrite;
mod rewriting;
mod rewritten_source;
mod shared_upgrades;
mod stored;
mod their_names;
mod transition;
mod trigger;
mod unit_merge;
mod unitfile;
mod upstream_command;
mod withheld;

#[cfg(test)]
mod tests;

pub use adoption::Adoption;
pub use base::{Base, ResourceLineage};
pub use branch::{
    HOW_TO_DROP_UPSTREAM, MergeBase, UpstreamBranch, VariantCommit, first_parent_line, has_variants, kept_out,
    merge_base_files, upstream_branch_name, upstream_chain,
};
pub use effects::{Effects, FlagChange, MadeChange, UnitOutcome};
pub use encrypted_records::split_off_encrypted;
pub use exclusions::{
    AddressSet, Exclusions, LocalValues, Recipient, encrypted_files_warning, unmatched_entry_warnings,
};
pub use filters::{STORED_ATTRIBUTES, external_files, incoming_files, stored_attributes};
pub use helm_ignore::{CHART_FILE, HELM_IGNORE, ignoring_own_files, with_helm_ignore_of};
pub use load::Unit;
pub use newer_upgrade::{Ahead, NewerUpgrade};
pub use own_files::{DIGESTS, MUTATIONS, SIDECAR, UNITFILE, content_of, is_own_file, is_unitfile, owner_of};
pub use pinned_units::pinned_units;
pub use pinned_value::PinnedValue;
pub use pins::{Pin, Pins};
pub use promotions::{OfferedChanges, last_promotions, promotions};
pub use protection::{FieldFilter, FilterFacts, MergeRules};
pub use provenance::{FieldProvenance, ResourceProvenance, UnitProvenance, ValueOrigin};
pub use record::{FilledField, FilledToken, MutationSource, PromotedRange, Record, RecordEntry};
pub use rewrite::Rewrite;
pub use rewriting::{
    RewriteChange, Rewritten, SuggestedRewrite, not_turned_back_warnings, rewrite_base, rewrite_snapshot,
};
pub use shared_upgrades::{with_all_upgrades, with_shared_upgrades};
pub use their_names::renames_between_siblings;
pub use transition::{FlagIntent, Transition};
pub use trigger::{CelRule, Link, Trigger};
pub use unit_merge::UnitMerge;
pub use unitfile::{Unitfile, Upstream, is_tag_pattern};
pub use upstream_command::UpstreamCommand;
pub use withheld::{OpenChange, WithheldChanges, WithheldGroup};
