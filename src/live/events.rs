//! What an apply or a destroy reports while it runs.

use crate::resource::ObjectId;

/// The part of a run that a wave belongs to.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Apply,
    /// The removal, after an apply, of the objects that have left the package.
    Prune,
    Destroy,
}

/// What became of an object.
#[derive(Clone, PartialEq)]
pub enum Action {
    Created,
    Configured,
    Unchanged,
    Deleted,
    /// It stays in the cluster and leaves the inventory, for this reason.
    Released(String),
    Skipped(String),
    Failed(String),
}

impl Action {
    /// Whether the object was neither skipped nor failed.
    pub fn is_success(&self) -> bool {
        !matches!(self, Action::Skipped(_) | Action::Failed(_))
    }
}

/// Something that the user should hear of at once.
pub enum Event<'a> {
    /// A wave's requests have been made, with these results. The wait for its objects comes next.
    Wave(Phase, &'a [(&'a ObjectId, Action)]),
    /// The objects that are still awaited, each with the reason. An empty list ends the wait.
    Waiting(&'a [(&'a ObjectId, &'a str)]),
    /// The wait for an object has run out of time. The text says what the object lacks.
    TimedOut(&'a ObjectId, &'a str),
    /// The object will not become ready, for this reason.
    Stalled(&'a ObjectId, &'a str),
    /// There is nothing to destroy, because the cluster has no inventory with this namespace and name.
    NoInventory(&'a str, &'a str),
    /// The run cannot go on, and has changed the cluster already.
    Aborted(&'a anyhow::Error),
}

/// Receives the events of a run.
pub trait Observer {
    /// Takes one event.
    fn tell(&self, event: Event);
}

/// How a run ended, once it had begun to write to the cluster.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Complete,
    /// An object failed, was skipped or timed out.
    Incomplete,
}

impl Ending {
    /// The ending for a run's result. An error at this stage is no fault of the input, so it becomes an event.
    pub(super) fn of(is_complete: anyhow::Result<bool>, observer: &dyn Observer) -> Ending {
        match is_complete.inspect_err(|error| observer.tell(Event::Aborted(error))) {
            Ok(true) => Ending::Complete,
            _ => Ending::Incomplete,
        }
    }
}
