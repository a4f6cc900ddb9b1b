//! Fits long paths into a narrow column: a path is cut in two, and its start heads a run of rows that show the rest.

use super::screen::width;
use crate::resource::{FieldPath, FieldPathPrinter};

/// By how much a row under a heading is indented.
pub const INDENT: &str = "  ";

/// A path as printed, and the places between its steps.
pub struct Printed {
    pub text: String,
    cuts: Vec<usize>,
}

impl Printed {
    pub fn of(field_path: &FieldPath, printer: &mut FieldPathPrinter) -> Printed {
        let text = Some(printer.print(field_path)).filter(|text| !text.is_empty()).unwrap_or(".").to_owned();
        Printed { text, cuts: printer.cuts().collect() }
    }

    /// The last step is shown whether or not it fits.
    fn can_follow(&self, heading: &str, columns: usize) -> bool {
        self.text.starts_with(heading)
            && self.cuts.contains(&heading.len())
            && (self.cuts.last() == Some(&heading.len())
                || INDENT.len() + width(&self.text[heading.len()..]) <= columns)
    }
}

/// For each path, how much of it is its heading. Each heading serves as many rows as any could.
pub fn headings(paths: &[&Printed], columns: usize) -> Vec<usize> {
    let mut cuts = Vec::with_capacity(paths.len());
    while let Some(path) = paths.get(cuts.len()) {
        let run = |&cut: &usize| {
            (paths[cuts.len()..].iter().take_while(|it| it.can_follow(&path.text[..cut], columns)).count(), cut)
        };
        let longest = if width(&path.text) <= columns { None } else { path.cuts.iter().map(run).max() };
        let (rows, cut) = longest.unwrap_or((1, 0));
        cuts.extend(std::iter::repeat_n(cut, rows.max(1)));
    }
    cuts
}
