//! What a run tells of itself while it goes on.

use crate::resource::ObjectId;

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Apply,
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
    pub fn is_success(&self) -> bool {
        !matches!(self, Action::Skipped(_) | Action::Failed(_))
    }
}

pub enum Event<'a> {
    /// A wave's requests have been made, and waiting for it comes next.
    Wave(Phase, &'a [(&'a ObjectId, Action)]),
    /// The objects that are awaited now, each with what it lacks. None ends the wait.
    Waiting(&'a [(&'a ObjectId, &'a str)]),
    TimedOut(&'a ObjectId, &'a str),
    /// The object will not become ready.
    Stalled(&'a ObjectId, &'a str),
    /// There is nothing to destroy. It has the namespace and the name that were looked for.
    NoInventory(&'a str, &'a str),
    /// The run cannot go on, and has changed the cluster already.
    Aborted(&'a anyhow::Error),
}

pub trait Observer {
    fn tell(&self, event: Event);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Complete,
    /// An object failed, was skipped or timed out.
    Incomplete,
}

impl Ending {
    /// An error that comes once the cluster has been written to is no fault of the input.
    pub(super) fn of(is_complete: anyhow::Result<bool>, observer: &dyn Observer) -> Ending {
        match is_complete.inspect_err(|error| observer.tell(Event::Aborted(error))) {
            Ok(true) => Ending::Complete,
            _ => Ending::Incomplete,
        }
    }
}
