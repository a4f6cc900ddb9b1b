//! Finds and reads the upstream of a unit, in this repository or another, and says how far the unit is behind it.

mod fetch;
mod generate;
mod lag;
mod likeness;
mod locate;
mod location;
mod release;
mod renames;

pub use fetch::{FetchedUpstream, NamedBy, RemoteTips};
pub use generate::{generate, refuse_credential};
pub use lag::{Lag, LagCalculator, Network, ReleaseLag};
pub use likeness::Likeness;
pub use location::{UpstreamLocation, follows_head};
pub use release::compare_releases;
pub use renames::{DirectoryNames, counterpart_of, moved_from};
