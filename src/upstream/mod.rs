//! Finds and reads the upstream of a unit, in this repository or another, and says how far the unit is behind it.

mod fetch;
mod lag;
mod likeness;
mod location;
mod renames;

pub use fetch::{FetchedUpstream, NamedBy, RemoteTips};
pub use lag::{Lag, LagCalculator, Network};
pub use likeness::Likeness;
pub use location::{UpstreamLocation, follows_head};
pub use renames::{DirectoryNames, counterpart_of, moved_from};
