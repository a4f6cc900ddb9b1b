//! `git config-blame --layers`.

use std::io;

use super::blame_json::{FieldSection, print_sections};
use super::blame_table::{Table, print_tables};
use super::options::{Detail, DisplayOptions};
use super::screen::{BOLD, DIM, Screen};
use crate::blame::Layers;

/// The key of the overrides that the defaults do not have.
const ORPHANED: &str = "orphaned";

/// The heading of each of the [`sections`].
const HEADINGS: [&str; 4] = [
    "Effective values, under the file that wins",
    "Removed by null",
    "Overrides that the defaults do not have",
    "Overrides that equal the default",
];

fn sections(layers: &Layers) -> [FieldSection<'_>; 4] {
    [
        FieldSection { key: "fields", fields: layers.effective() },
        FieldSection { key: "removed", fields: layers.removed() },
        FieldSection { key: ORPHANED, fields: layers.orphaned() },
        FieldSection { key: "redundant", fields: layers.redundant() },
    ]
}

/// Prints the effective values and the overrides that do nothing, as JSON.
pub fn layers_json(screen: &mut Screen, layers: &Layers, options: DisplayOptions) -> io::Result<()> {
    print_sections(screen, &layers.blame, &sections(layers), options, Detail::Brief)
}

/// Prints the effective values and the overrides that do nothing, with a table for each file.
pub fn layers_table(screen: &mut Screen, layers: &Layers, options: DisplayOptions) -> io::Result<()> {
    let sections = sections(layers).into_iter().zip(HEADINGS).filter(|(section, _)| !section.fields.is_empty());
    for (position, (section, heading)) in sections.enumerate() {
        if position > 0 {
            screen.blank()?;
        }
        screen.line(heading, BOLD)?;
        print_tables(screen, &layers.blame, &tables_by_file(&section), options, Detail::Full)?;
        if section.key == ORPHANED {
            print_when_dropped(screen, layers, &section, options)?;
        }
    }
    Ok(())
}

fn tables_by_file<'a>(section: &FieldSection<'a>) -> Vec<Table<'a>> {
    let mut tables = Vec::new();
    for run in section.fields.chunk_by(|(resource, _), (next, _)| std::ptr::eq(*resource, *next)) {
        let (resource, _) = run[0];
        tables.push(Table { resource, fields: run.iter().map(|(_, field)| *field).collect() });
    }
    tables
}

fn print_when_dropped(
    screen: &mut Screen,
    layers: &Layers,
    orphaned: &FieldSection,
    options: DisplayOptions,
) -> io::Result<()> {
    for (resource, field) in &orphaned.fields {
        if let Some(commit) = layers.dropped_in(field) {
            let path = options.path(&resource.resource_ref, &field.field_path);
            screen.line(&format!("  The defaults dropped {path} in {}.", commit.short()), DIM)?;
        }
    }
    Ok(())
}
