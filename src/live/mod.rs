//! Applies a directory to a cluster, reports on it, and removes it again. This is the only async code.
//!
//! The directory's objects are a *package*. The cluster keeps a list of those that were applied, the *inventory*.
//! Objects are applied and removed in *waves*: each wave depends only on earlier ones, and is awaited before the next.
//!
//! The inventory lists an object from before it is applied until it is gone, and every write names the version of the
//! object that it was decided on. So a run may stop anywhere, and no race takes over what another inventory owns.

mod apply;
mod apply_object;
mod cluster;
mod concurrent;
mod credentials;
mod destroy;
mod discovery;
mod drift;
mod events;
mod failure;
mod field_managers;
mod init;
mod inventory;
mod inventory_crd;
mod inventory_identity;
mod kubeconfig;
mod options;
mod package;
mod proxy;
mod readiness;
mod remove;
mod remove_object;
mod response;
mod status;
mod target;
mod wait;
mod warnings;

pub use apply::apply;
pub use destroy::destroy;
pub use drift::Drift;
pub use events::{Action, Ending, Event, Observer, Phase};
pub use init::{InventoryNaming, init};
pub use options::{ApplyOptions, InventoryPolicy, LiveOptions};
pub use status::{LiveStatus, ObjectStatus, WaitUntil, status};
pub use target::ClusterTarget;
