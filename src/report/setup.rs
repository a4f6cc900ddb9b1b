//! What `git unit install` and `git unit doctor` say of a clone.

use std::io;

use itertools::Itertools;

use super::screen::{BAD, Cell, DIM, GOOD, Screen};
use crate::install::{SetupCheck, SetupState};

/// Prints which parts of the set-up this clone has, which it lacks, and how to get those.
pub fn setup_checks(screen: &mut Screen, checks: &[SetupCheck]) -> io::Result<()> {
    let mut hints = Vec::new();
    for SetupCheck { what, state } in checks {
        let label = match state {
            SetupState::Ready => Cell::new("ok", GOOD),
            SetupState::Off => Cell::new("off", DIM),
            SetupState::Missing { hint } => {
                hints.push(hint);
                Cell::new("missing", BAD)
            }
        };
        screen.row(&[label.width(9), Cell::plain(what)])?;
    }
    hints.into_iter().unique().try_for_each(|hint| screen.line(&format!("hint: {hint}"), DIM))
}
