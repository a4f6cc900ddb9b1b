//! Runs the steps of a rendered blame, and joins each field's commit with its places.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::varying::{FieldPosition, varying_fields};
use super::walk::{Current, RenderedWalker};
use crate::base::{Blob, FileMode, Progress, problem, shown};
use crate::blame::file_group::FileGroup;
use crate::blame::outcome::{Blame, BlamedField};
use crate::blame::query::BlameQuery;
use crate::blame::steps::{blame_groups, walk_options};
use crate::blame::warning::BlameWarning;
use crate::format::yaml::Yaml;
use crate::render::{FieldPlaces, RenderFailure, Renderer, trace_places};
use crate::resource::{FileContent, ParsedFile, ResourceRef, names_resource};
use crate::tree::Address;

/// Finds the commit that last changed each rendered field of the directory `query.scope`, and the lines that set it.
///
/// An address of the form `FILE:LINE` selects the fields that this line of the sources sets.
pub fn blame_rendered(renderer: &Renderer, query: &BlameQuery, progress: &dyn Progress) -> Result<Blame> {
    let repo = renderer.repo();
    let target = renderer.target(&query.view, &query.scope)?;
    let inputs = renderer.inputs(&target, &query.view)?;
    let (output, history_overrides) = rayon::join(|| renderer.render(&target, &inputs), || repo.history_overrides());
    let (output, history_overrides) = (output.map_err(RenderFailure::into_error)?, history_overrides?);
    let rendered_at = SystemTime::now();
    let current = Current { view: &query.view, target: &target, inputs: &inputs, output: &output };

    let source_line = query.address.as_ref().filter(|address| is_by_line(address));
    let query = &BlameQuery { address: query.address.clone().filter(|_| source_line.is_none()), ..query.clone() };
    let find_commits = || {
        let file = Arc::new(parse_current(renderer, current)?);
        let groups = vec![FileGroup::of_file(file.clone())];
        let ignored = query.ignored_commits(repo)?;
        let options = walk_options(query, &groups, &ignored, history_overrides);
        let walker = RenderedWalker::new(renderer, current, options, progress);
        let mut blame = blame_groups(repo, query, groups, &ignored, &walker)?;
        // The lines of a rendering are in no file, so a warning about one of them would lead nowhere.
        blame.warnings = Vec::from_iter(walker.warning());
        blame
            .warnings
            .extend(inputs.ignored().iter().map(|file| BlameWarning::IgnoredInput { file: file.to_string() }));
        anyhow::Ok((blame, varying_fields(renderer, current, &file, rendered_at)?))
    };
    let (commits, places) = std::thread::scope(|scope| {
        let tracing = scope.spawn(|| trace_places(renderer, &target, &inputs, &output));
        (find_commits(), tracing.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    });
    let ((mut blame, varying), places) = (commits?, places?);

    add_places(&mut blame, |position| FieldPlaces {
        varies: varying.contains(&position),
        ..places.of(position.resource, position.field)
    });
    if let Some(address) = source_line {
        keep_fields_set_at(&mut blame, address)?;
    }
    Ok(blame)
}

fn is_by_line(address: &Address) -> bool {
    address.readings.iter().any(|reading| reading.line.is_some())
}

/// Parses the current rendering, as a file that has the name of the target's directory.
fn parse_current(renderer: &Renderer, current: Current) -> Result<ParsedFile> {
    let dir = &current.target.dir;
    let file = ParsedFile::parse_as(Some(&Yaml), dir, Blob::new(FileMode::File, current.output.clone()));
    if let FileContent::Unreadable(why) = &file.content {
        let (tool, dir) = (current.target.tool.name(), renderer.repo().relative_path(dir));
        let cause = format!("cannot read what `{tool}` prints for {}; its output:{why}", shown(&dir));
        return Err(problem(cause, "run it by hand to see that line; it must print YAML or JSON"));
    }
    Ok(file)
}

/// Gives every field its places. A deleted field has none.
fn add_places(blame: &mut Blame, places_at: impl Fn(FieldPosition) -> FieldPlaces) {
    let rendered = blame.file_groups.iter().flat_map(|group| &group.provenance.resources).enumerate();
    let by_name: FxHashMap<_, _> =
        rendered.map(|(position, resource)| (&resource.resource_ref, (position, &resource.fields))).collect();
    for blamed in &mut blame.resources {
        let Some(&(resource, all_fields)) = by_name.get(&blamed.resource_ref) else { continue };
        // An address has left some of the fields, in the same order.
        let mut all_fields = all_fields.iter().map(|provenance| &provenance.field).enumerate();
        for field in &mut blamed.fields {
            let found = all_fields.find(|(_, rendered)| rendered.field_path.id() == field.field_path.id());
            let places = found.map(|(field, _)| places_at(FieldPosition { resource, field })).unwrap_or_default();
            if places.varies {
                // Its earlier values are those of single runs, and never were the revisions' own.
                field.past.clear();
                field.text_lines.clear();
            }
            field.line = places.set_at.first().map(|place| place.line);
            // No file has the lines of a rendered text.
            field.text_lines.iter_mut().for_each(|run| run.line = None);
            field.places = Some(Box::new(places));
        }
    }
}

/// Keeps the fields that the line of an address `FILE:LINE` sets. It is an error if there are none.
fn keep_fields_set_at(blame: &mut Blame, address: &Address) -> Result<()> {
    let is_set_there = |field: &BlamedField| {
        field.places.iter().flat_map(|places| &places.set_at).any(|place| {
            let mut on_its_line = address.readings.iter().filter(|reading| reading.line == Some(place.line));
            on_its_line.any(|reading| names_resource(reading, &ResourceRef::of_file(place.file.name())))
        })
    };
    for resource in &mut blame.resources {
        resource.fields.retain(is_set_there);
    }
    blame.resources.retain(|resource| !resource.fields.is_empty());
    if blame.resources.is_empty() {
        let hint = "an override may hide that line; name the field instead, as in Deployment/web:spec.replicas";
        return Err(problem(format!("no rendered field is known to be set at `{address}`"), hint));
    }
    Ok(())
}
