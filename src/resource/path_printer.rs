//! Prints the many paths of a blame, with their secrets masked.

use super::field_path::FieldPath;
use super::identity::ResourceRef;
use super::secrecy::Masking;

/// Prints one path after another. It works out only the steps that a path does not share with the one before.
pub struct FieldPathPrinter {
    masking: Masking,
    text: String,
    /// The path up to each step, and where that step ends in the text.
    steps: Vec<(FieldPath, usize)>,
}

impl FieldPathPrinter {
    pub fn new(masking: Masking) -> FieldPathPrinter {
        FieldPathPrinter { masking, text: String::new(), steps: Vec::new() }
    }

    /// The text of [`Masking::path`].
    pub fn print(&mut self, resource: &ResourceRef, field_path: &FieldPath) -> &str {
        match field_path.parent() {
            Some(parent) if !self.has_printed(field_path) => {
                self.print(resource, parent);
                if let Some(step) = self.masking.last_step(resource, field_path) {
                    step.print(&mut self.text);
                }
                self.steps.push((field_path.clone(), self.text.len()));
            }
            _ => {
                self.steps.truncate(field_path.depth());
                self.text.truncate(self.steps.last().map_or(0, |(_, end)| *end));
            }
        }
        &self.text
    }

    /// Whether the last path starts with this one, which is not the root.
    fn has_printed(&self, field_path: &FieldPath) -> bool {
        self.steps.get(field_path.depth() - 1).is_some_and(|(printed, _)| printed.is_clone_of(field_path))
    }

    /// The offsets between the steps of the last path.
    pub fn cuts(&self) -> impl Iterator<Item = usize> {
        self.steps.iter().map(|(_, end)| *end).take(self.steps.len().saturating_sub(1))
    }
}
