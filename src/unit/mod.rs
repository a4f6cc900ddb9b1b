//! A unit's own files, and what they say of each field: where it came from, and whether a merge may overwrite it.
//!
//! Nothing here reads history. Tracked files alone decide, so a squash, a rebase or a shallow clone changes no flag.

pub mod addresses;
mod base;
mod effects;
mod filter;
mod load;
mod protection_policy;
mod provenance;
mod record;
mod record_index;
mod stored;
mod transition;
mod trigger;
mod unit_merge;
mod unitfile;
mod withheld;

pub use base::{Base, ResourceLineage};
pub use effects::{Effects, FlagChange, UnitOutcome};
pub use filter::{FieldFilter, FilterFacts};
pub use load::{Unit, content_of, is_own_file, owner_of};
pub use protection_policy::{MergeRules, ProtectionPolicy};
pub use provenance::{FieldProvenance, ResourceProvenance, UnitProvenance};
pub use record::{FilledField, MutationSource, Record, RecordEntry, WithheldEntry};
pub use record_index::{RecordIndex, ValueOrigin};
pub use transition::{FlagIntent, Transition};
pub use trigger::{CelRule, Link, Trigger};
pub use unit_merge::{UnitMerge, refuse_broken};
pub use unitfile::{Pin, Unitfile, Upstream};
pub use withheld::{RetryPolicy, WithheldChange, WithheldGroup};

pub const UNITFILE: &str = "Unitfile";
pub const MUTATIONS: &str = ".mutations";
pub const SIDECAR: &str = "MutationSources";
/// Where the base's digests are. A unit that has this file has a base.
pub const DIGESTS: &str = ".mutations/digests";
