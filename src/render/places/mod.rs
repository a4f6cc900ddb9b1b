//! Finds the source lines behind each field of a rendering.
//!
//! The renderer is observed, and never imitated. Copies of the sources get a marker in each value, and a field that
//! shows a marker takes that value. What we know of Kustomize and Helm only decides which values are marked together.

mod archives;
mod flows;
mod helm;
mod kustomize;
mod kustomize_files;
mod markers;
mod reach;
mod rendered;
mod scalars;
mod shadows;
mod site;
mod sources;
mod table;
mod templates;
mod text;

use anyhow::Result;

use self::flows::Experiment;
use self::markers::TakenMarkers;
use self::rendered::Rendered;
use self::site::{Batch, Site, Survey};
use self::sources::{Prober, Sources};
pub use self::table::Places;
use self::templates::TemplateLines;
use super::{Inputs, RenderFailure, RenderTarget, Renderer, Tool};

/// Raise this whenever the same inputs would give other places, or the layout of [`Places`] changes.
const REVISION: u32 = 3;
/// The renderings in which to find what flows where. Template lines and overridden values take up to 12 more.
const MOST_RENDERINGS: usize = 48;
/// Nothing is known of what steers another program, and it may be slow.
const MOST_RENDERINGS_BY_COMMAND: usize = 16;
/// If a command's YAML and JSON inputs are larger than this together, they are not traced.
const MOST_BYTES_FOR_COMMAND: usize = 4 << 20;

/// The places of the fields in `output`, which is the rendering of these inputs.
pub fn trace_places(renderer: &Renderer, target: &RenderTarget, inputs: &Inputs, output: &[u8]) -> Result<Places> {
    let key = ("places", REVISION, renderer.key(target, inputs).map_err(RenderFailure::into_error)?);
    if let Some(places) = renderer.cache().get(&key) {
        return Ok(places);
    }
    let mut blobs = renderer.read(inputs)?;
    let mut editable_inputs = inputs.clone();
    if matches!(target.tool, Tool::Helm { .. }) {
        editable_inputs = archives::unpack_subcharts(&mut blobs, editable_inputs);
    }
    // A schema can only refuse markers.
    for schema in blobs.keys().filter(|path| path.rsplit('/').next() == Some("values.schema.json")) {
        editable_inputs = editable_inputs.without_file(&archives::path_for_renderer(schema));
    }
    let sources = Sources::new(&blobs);
    let prober = Prober::new(renderer, target, editable_inputs, &sources);
    let places = observe(&prober, target, output);
    tracing::debug!(renderings = prober.renderings(), "traced the places of a rendering");
    if !prober.had_passing_failure() && renderer.may_store(target, inputs, output) {
        renderer.cache().put(&key, &places);
    }
    Ok(places)
}

fn observe(prober: &Prober, target: &RenderTarget, output: &[u8]) -> Places {
    let (sources, rendered) = (prober.sources, &Rendered::parse(output));
    let (survey, templates, most_renderings) = match &target.tool {
        Tool::Kustomize => (kustomize::survey(sources, &target.dir), TemplateLines::default(), MOST_RENDERINGS),
        Tool::Helm { values } => {
            let templates = TemplateLines::observe(prober, &target.dir, output, rendered);
            (helm::survey(sources, &target.dir, values), templates, MOST_RENDERINGS)
        }
        Tool::Command { .. } => (survey_for_command(sources), TemplateLines::default(), MOST_RENDERINGS_BY_COMMAND),
    };
    let mut taken = TakenMarkers::default();
    sources.iter().for_each(|(_, source)| taken.add(&source.text));
    for field in &rendered.fields {
        taken.add(text::text_of(&field.value));
        taken.add(&field.comparable);
    }
    let reach = reach::reach_of_sites(&survey.sites, rendered, &templates);
    let experiment = Experiment { prober, rendered, sites: &survey.sites, taken: &taken, reach: &reach };
    let flows = experiment.flows(most_renderings);
    let shadows = shadows::shadows(&experiment, &survey, &flows);
    Places::new(sources, rendered, &templates, &survey.sites, &flows, &shadows)
}

/// The values of the YAML and JSON files among a command's inputs.
fn survey_for_command(sources: &Sources) -> Survey {
    let is_data = |path: &str| [".yaml", ".yml", ".json"].iter().any(|extension| path.ends_with(extension));
    let files: Vec<_> = sources.iter().filter(|(_, source)| is_data(&source.path)).collect();
    if files.iter().map(|(_, source)| source.text.len()).sum::<usize>() > MOST_BYTES_FOR_COMMAND {
        return Survey::default();
    }
    let scalars = files.iter().flat_map(|(file, _)| scalars::scalars_of_yaml(sources, *file));
    let values = scalars.filter(|scalar| !["apiVersion", "kind"].contains(&scalar.key()));
    Survey { sites: values.map(|scalar| Site::new(scalar, Batch::Ordinary)).collect(), ..Survey::default() }
}
