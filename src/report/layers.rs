//! `git config-blame --layers`.

use std::io;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::blame_json::{FieldSection, print_sections};
use super::blame_table::{Table, TableDetail, print_tables};
use super::options::{Detail, DisplayOptions};
use super::screen::{BOLD, DIM, Screen};
use crate::blame::{BlamedField, BlamedResource, Layers};
use crate::tree::Step;

/// The key of the overrides that the defaults do not have.
const ORPHANED: &str = "orphaned";

/// One list of the output.
struct Section<'a> {
    /// Its key in JSON.
    key: &'static str,
    heading: &'static str,
    resources: &'a [BlamedResource],
}

fn sections(layers: &Layers) -> [Section<'_>; 4] {
    [
        Section {
            key: "fields",
            heading: "Effective values, under the file that wins",
            resources: &layers.blame.resources,
        },
        Section { key: "removed", heading: "Removed by null", resources: &layers.removed },
        Section { key: ORPHANED, heading: "Overrides that the defaults do not have", resources: &layers.orphaned },
        Section { key: "redundant", heading: "Overrides that equal the default", resources: &layers.redundant },
    ]
}

/// Prints the effective values and the overrides that do nothing, as JSON.
pub fn layers_json(screen: &mut Screen, layers: &Layers, options: DisplayOptions) -> io::Result<()> {
    let sections = sections(layers).map(|Section { key, resources, .. }| {
        let fields = resources.iter().flat_map(|resource| resource.fields.iter().map(move |field| (resource, field)));
        FieldSection { key, fields: fields.collect() }
    });
    print_sections(screen, &layers.blame, &sections, options, Detail::Brief)
}

/// Prints the effective values and the overrides that do nothing, with a table for each file.
pub fn layers_table(screen: &mut Screen, layers: &Layers, options: DisplayOptions) -> io::Result<()> {
    for (position, section) in sections(layers).iter().filter(|section| !section.resources.is_empty()).enumerate() {
        if position > 0 {
            screen.blank()?;
        }
        screen.line(section.heading, BOLD)?;
        let tables = section.resources.iter().map(table_without_copies).collect_vec();
        let detail = TableDetail { deletions: Detail::Full, schemas: Detail::Full };
        print_tables(screen, &layers.blame, &tables, options, detail)?;
        if section.key == ORPHANED {
            for dropped in &layers.dropped {
                let path = options.path(&dropped.resource_ref, &dropped.field_path);
                screen.line(&format!("  The defaults dropped {path} in {}.", dropped.commit.short()), DIM)?;
            }
        }
    }
    if !layers.turned_off.is_empty() {
        screen.blank()?;
        screen.line(&format!("Subcharts that are turned off: {}", layers.turned_off.iter().join(", ")), DIM)?;
    }
    Ok(())
}

/// Helm copies each global to every subchart. A table leaves out the copies, unless they hide more than the global does.
fn table_without_copies(resource: &BlamedResource) -> Table<'_> {
    let shadow_count = |field: &BlamedField| field.places.as_ref().map_or(0, |places| places.shadows.len());
    let mut globals = FxHashSet::default();
    let is_new = |field: &&BlamedField| {
        let steps = field.field_path.index_path().0;
        let global = steps.iter().position(|step| matches!(step, Step::Key(key) if &**key == "global"));
        global.is_none_or(|start| globals.insert((steps[start..].to_vec(), field.line, shadow_count(field))))
    };
    Table { resource, fields: resource.fields.iter().filter(is_new).collect() }
}
