//! The flags that `git config-blame`, `git unit diff` and `git unit check` share for rendered values.

use anyhow::Result;
use clap::{ArgGroup, Args};

use crate::git::Repo;
use crate::render::{RenderOptions, Renderer, split_words};

#[derive(Args)]
#[command(group(ArgGroup::new("rendering").args(["rendered", "render_with"]).multiple(true)))]
pub struct RenderArgs {
    /// Look at what Kustomize or Helm makes of the files
    #[arg(long, help_heading = "Rendering")]
    pub rendered: bool,
    /// A values file of the chart. Repeat it for more; a later one overrides an earlier one
    #[arg(
        long,
        value_name = "FILE",
        requires = "rendering",
        conflicts_with = "render_with",
        help_heading = "Rendering"
    )]
    values: Vec<String>,
    /// Render with this shell command, which runs in a copy of the directory and prints YAML or JSON
    #[arg(long, value_name = "COMMAND", help_heading = "Rendering")]
    render_with: Option<String>,
    /// Give the command only its directory and this path, not the whole repository. Repeat it for more
    #[arg(long, value_name = "PATH", requires = "render_with", help_heading = "Rendering")]
    render_input: Vec<String>,
    /// More arguments for `kustomize build`, such as --enable-helm [default: Git's unit.kustomizeArgs]
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, requires = "rendering", help_heading = "Rendering")]
    kustomize_args: Option<String>,
    /// More arguments for `helm template`, such as 'web --namespace shop' [default: Git's unit.helmArgs]
    #[arg(long, value_name = "ARGS", allow_hyphen_values = true, requires = "rendering", help_heading = "Rendering")]
    helm_args: Option<String>,
    /// Let the renderer fetch remote bases and charts, in every revision [default: Git's unit.allowRemote]
    #[arg(long, requires = "rendering", help_heading = "Rendering")]
    allow_remote: bool,
    /// Neither read nor write the cache of renderings
    #[arg(long, requires = "rendering", help_heading = "Rendering")]
    no_cache: bool,
}

impl RenderArgs {
    /// Whether the command is about rendered values.
    pub fn is_on(&self) -> bool {
        self.rendered || self.render_with.is_some()
    }

    /// The renderer, if the command is about rendered values.
    pub fn renderer<'r>(&self, repo: &'r Repo) -> Result<Option<Renderer<'r>>> {
        if !self.is_on() {
            return Ok(None);
        }
        let renderer = Renderer::new(repo, self.options(repo)?);
        Ok(Some(if self.no_cache { renderer.without_cache() } else { renderer }))
    }

    /// What the flags say, and where they are silent, the user's Git configuration.
    fn options(&self, repo: &Repo) -> Result<RenderOptions> {
        let mut options = RenderOptions::configured(repo)?;
        options.values = self.values.iter().map(|typed| repo.path_of(typed)).collect::<Result<_>>()?;
        options.command = self.render_with.clone();
        options.command_inputs = self.render_input.iter().map(|typed| repo.path_of(typed)).collect::<Result<_>>()?;
        if let Some(text) = &self.kustomize_args {
            options.kustomize_arguments = split_words("--kustomize-args", text)?;
        }
        if let Some(text) = &self.helm_args {
            options.helm_arguments = split_words("--helm-args", text)?;
        }
        options.allows_remote |= self.allow_remote;
        Ok(options)
    }
}
