//! The pins that a variant branch has in the Unitfiles of its directories, as if the root's Unitfile had them.

use crate::base::{UnitPath, below, join};
use crate::resource::Snapshot;
use crate::unit::pins::Pin;

/// A pin in the Unitfile of a directory.
#[derive(Clone)]
pub struct NestedPin {
    pub dir: UnitPath,
    pub as_written: Pin,
    /// The same pin, with an address that starts at the root.
    pub from_root: Pin,
}

impl NestedPin {
    /// `snapshots` tell whether the address starts with a file or with a resource.
    pub fn new(dir: &UnitPath, pin: &Pin, snapshots: &[&Snapshot]) -> Option<NestedPin> {
        let text = pin.address.to_string();
        let text = text.trim_start_matches("./");
        let first_part = text.split([':', '#']).next()?;
        let mut files = snapshots.iter().flat_map(|snapshot| snapshot.files.keys());
        let is_file_pattern = first_part.contains('*') && !first_part.contains('/');
        let starts_with_file = is_file_pattern || files.any(|file| below(&join(dir, first_part), file).is_some());
        let address = format!("./{dir}{}{text}", if starts_with_file { '/' } else { ':' }).parse().ok()?;
        Some(NestedPin { dir: dir.clone(), as_written: pin.clone(), from_root: Pin { address, ..pin.clone() } })
    }
}
