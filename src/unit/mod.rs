//! A unit's own files, and what they say of each field: where it came from, and whether a merge may overwrite it.
//!
//! Nothing here reads history. Tracked files alone decide, so a squash, a rebase or a shallow clone changes no flag.

mod account;
mod base;
mod filter;
mod guard;
mod ledger;
mod load;
mod pending;
mod record;
mod standing;
mod stored;
mod trigger;
mod unitfile;

pub use account::{Intent, Transition};
pub use base::{Base, Lineage};
pub use filter::{Facts, Filter};
pub use guard::{Guard, Rules};
pub use ledger::{Ledger, Origin};
pub use load::{Unit, content_of, is_own_file, owner_of};
pub use pending::{Pending, Retry};
pub use record::{Entry, Filled, Record, Source, Withheld};
pub use standing::{Flagged, Held, Standing};
pub use trigger::{Link, Rule, Trigger};
pub use unitfile::{Pin, Unitfile, Upstream};

pub const UNITFILE: &str = "Unitfile";
pub const MUTATIONS: &str = ".mutations";
pub const SIDECAR: &str = "MutationSources";
/// Where the base's digests are. A unit that has this file has a base.
pub const DIGESTS: &str = ".mutations/digests";
