//! `git config-blame --layers`.

use std::io;

use super::blame_json::sections;
use super::blame_table::{Part, table};
use super::screen::{BOLD, DIM};
use super::{Detail, DisplayOptions, Screen};
use crate::blame::{BlamedField, BlamedResource, Layers};

type LayerRows<'a> = Vec<(&'a BlamedResource, &'a BlamedField)>;

fn lists(layers: &Layers) -> [(&'static str, LayerRows<'_>); 4] {
    [
        ("fields", layers.effective()),
        ("removed", layers.removed()),
        ("orphaned", layers.orphaned()),
        ("redundant", layers.redundant()),
    ]
}

pub fn layers_json(screen: &mut Screen, layers: &Layers, showing: DisplayOptions) -> io::Result<()> {
    sections(screen, &layers.blame, &lists(layers), showing, Detail::Brief)
}

pub fn layers_table(screen: &mut Screen, layers: &Layers, showing: DisplayOptions) -> io::Result<()> {
    let headings = [
        "Effective values, under the file that wins",
        "Removed by null",
        "Overrides that the defaults do not have",
        "Overrides that equal the default",
    ];
    for (position, ((name, rows), heading)) in
        lists(layers).iter().zip(headings).filter(|((_, rows), _)| !rows.is_empty()).enumerate()
    {
        if position > 0 {
            screen.blank()?;
        }
        screen.line(heading, BOLD)?;
        let by_file = rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
        let parts: Vec<_> =
            by_file.map(|rows| Part { resource: rows[0].0, fields: rows.iter().map(|it| it.1).collect() }).collect();
        table(screen, &layers.blame, &parts, showing, Detail::Full)?;
        for (field, commit) in
            rows.iter().filter(|_| *name == "orphaned").filter_map(|(_, it)| Some((it, layers.dropped_in(it)?)))
        {
            screen.line(&format!("  The defaults dropped {} in {}.", field.field_path.path(), commit.short()), DIM)?;
        }
    }
    Ok(())
}
