//! The flags by which `git unit diff` and `git unit check` get a renderer.

use anyhow::Result;

use super::render_args::RenderArgs;
use crate::git::Repo;
use crate::render::Renderer;

#[derive(clap::Args)]
pub struct RendererArgs {
    #[command(flatten)]
    render: RenderArgs,
    /// Neither read nor write the cache of renderings
    #[arg(long, requires = "rendering", help_heading = "Rendering")]
    no_cache: bool,
}

impl RendererArgs {
    /// The renderer, if the command is about rendered values.
    pub fn renderer<'r>(&self, repo: &'r Repo) -> Result<Option<Renderer<'r>>> {
        if !self.render.is_on() {
            return Ok(None);
        }
        let renderer = Renderer::new(repo, self.render.options(repo)?);
        Ok(Some(if self.no_cache { renderer.without_cache() } else { renderer }))
    }
}
