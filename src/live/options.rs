//! What the user chooses for an apply or a destroy.

use std::time::Duration;

/// The options that apply and destroy share.
pub struct LiveOptions {
    /// Whether to report what would be done, and change nothing.
    pub dry_run: bool,
    pub policy: InventoryPolicy,
    /// How long each wave of deleted objects may take to vanish. None means no limit.
    pub delete_timeout: Option<Duration>,
}

/// The options of an apply.
pub struct ApplyOptions {
    pub live_options: LiveOptions,
    /// How long each wave may take to become ready, and its sources to get their fields. None means no limit.
    pub reconcile_timeout: Option<Duration>,
    /// Whether to overwrite fields that another field manager has set.
    pub force_conflicts: bool,
    /// The name under which the server records the fields that we set.
    pub field_manager: String,
}

/// Which objects that exist already are ours to change and to delete.
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum InventoryPolicy {
    /// Only those that this inventory owns
    Strict,
    /// Also those that no inventory owns
    Adopt,
}
