//! Fits long paths into a narrow column. The start that several paths share becomes a heading above their rows:
//!
//! ```text
//! spec.template.spec.containers[name=app]
//!   .image
//!   .resources.limits.cpu
//! ```

use super::columns::width;
use crate::resource::{FieldPath, FieldPathPrinter, ResourceRef};

/// The indentation of a row under a heading.
pub const INDENT: &str = "  ";

/// A path as it is printed.
pub struct PrintedPath {
    pub text: String,
    /// The offsets between its steps, at which it may be split.
    step_boundaries: Vec<usize>,
}

impl PrintedPath {
    /// Prints a path. The empty path is `.`.
    pub fn of(resource: &ResourceRef, field_path: &FieldPath, printer: &mut FieldPathPrinter) -> PrintedPath {
        let text = if field_path.depth() == 0 { "." } else { "" }.to_owned() + printer.print(resource, field_path);
        PrintedPath { text, step_boundaries: printer.cuts().collect() }
    }

    /// Whether the path starts with the heading's steps, and the rest fits. A single step counts as fitting.
    fn fits_under(&self, heading: &str, columns: usize) -> bool {
        if !self.text.starts_with(heading) || !self.step_boundaries.contains(&heading.len()) {
            return false;
        }
        let is_one_step_left = self.step_boundaries.last() == Some(&heading.len());
        is_one_step_left || INDENT.len() + width(&self.text[heading.len()..]) <= columns
    }
}

/// For each path, how many of its bytes its heading shows, or 0 if it has none. Each heading is the one that serves the
/// most rows.
pub fn heading_lengths(paths: &[&PrintedPath], columns: usize) -> Vec<usize> {
    let mut lengths = Vec::with_capacity(paths.len());
    while let Some(path) = paths.get(lengths.len()) {
        if width(&path.text) <= columns {
            lengths.push(0);
            continue;
        }
        let remaining = &paths[lengths.len()..];
        let rows_under = |heading: &str| remaining.iter().take_while(|next| next.fits_under(heading, columns)).count();
        let candidates = path.step_boundaries.iter().map(|&length| (rows_under(&path.text[..length]), length));
        let (rows, length) = candidates.max().unwrap_or((1, 0));
        lengths.extend(std::iter::repeat_n(length, rows.max(1)));
    }
    lengths
}
