//! Finds the fields that differ on every run, such as random passwords and times, by rendering once more.

use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::walk::{Current, digest_of};
use crate::base::Blob;
use crate::format::yaml::Yaml;
use crate::render::{RenderFailure, Renderer, Tool};
use crate::resource::{FieldPath, ParsedFile, SchemaCatalog, fields, match_resources};

/// The position of a resource in a rendering, and of a field in that resource.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct FieldPosition {
    pub resource: usize,
    pub field: usize,
}

/// The fields of `first`, which is the current rendering, that a second rendering gives other values.
pub fn varying_fields(
    renderer: &Renderer,
    current: Current,
    first: &ParsedFile,
    rendered_at: SystemTime,
) -> Result<BTreeSet<FieldPosition>> {
    let Current { target, inputs, output, .. } = current;
    // Without plugins, Kustomize reads neither a clock nor random numbers.
    if target.tool == Tool::Kustomize {
        return Ok(BTreeSet::new());
    }
    let key = ("varying fields", renderer.key(target, inputs).map_err(RenderFailure::into_error)?, digest_of(output));
    if let Some(known) = renderer.cache().get(&key) {
        return Ok(known);
    }
    if may_read_clock(renderer, current)? {
        wait_for_next_second(rendered_at);
    }
    let second = renderer.render_afresh(target, inputs).map_err(RenderFailure::into_error)?;
    let mut varying = BTreeSet::new();
    if second != *output {
        varying = positions_that_differ(first, &ParsedFile::parse_as(Some(&Yaml), &first.path, Blob::file(&*second)));
    }
    if renderer.may_store(target, inputs, output) {
        renderer.cache().put(&key, &varying);
    }
    Ok(varying)
}

/// Any command may. A chart does it with the function `now`, which a packed subchart may call too.
fn may_read_clock(renderer: &Renderer, current: Current) -> Result<bool> {
    if !matches!(current.target.tool, Tool::Helm { .. }) {
        return Ok(true);
    }
    let call = regex::bytes::Regex::new(r"(?-u)\{\{[^}]*\bnow\b")?;
    Ok(renderer.read(current.inputs)?.iter().any(|(path, blob)| path.ends_with(".tgz") || call.is_match(&blob.bytes)))
}

/// Times are mostly written in whole seconds, so two runs within one second would agree.
fn wait_for_next_second(start: SystemTime) {
    let since_epoch = start.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default();
    let rest_of_second = Duration::from_secs(since_epoch.as_secs() + 1) - since_epoch;
    std::thread::sleep(rest_of_second.saturating_sub(start.elapsed().unwrap_or_default()));
}

fn positions_that_differ(first: &ParsedFile, second: &ParsedFile) -> BTreeSet<FieldPosition> {
    let pairing = match_resources(&second.resources.iter().collect_vec(), &first.resources.iter().collect_vec());
    let catalog = SchemaCatalog::default();
    let mut differing = BTreeSet::new();
    for (position, resource) in first.resources.iter().enumerate() {
        // A resource with a random name and little else has no match, but keeps its position.
        let other = second.resources.get(pairing.old_of[position].unwrap_or(position)).map(|other| &other.value);
        let root = FieldPath::root(catalog.schema(resource.resource_ref.name.as_ref()));
        let own_fields = fields(Some((&resource.value, None)), other, root).into_iter().filter(|it| it.value.is_some());
        let positions = own_fields.positions(|field| field.value != field.other_value);
        differing.extend(positions.map(|field| FieldPosition { resource: position, field }));
    }
    differing
}
