//! What the user says about rendering, by flags or in their own Git configuration. Tracked files have no say.

use anyhow::Result;

use super::target::Tool;
use crate::base::{RepoPath, problem};
use crate::git::Repo;

/// How to render.
#[derive(Clone, Debug, Default)]
pub struct RenderOptions {
    /// The values files of a chart.
    pub values: Vec<RepoPath>,
    /// The command that renders, in place of Kustomize and Helm.
    pub command: Option<String>,
    /// What the command reads besides its directory. Without any, it gets the whole repository.
    pub command_inputs: Vec<RepoPath>,
    /// Further arguments of `kustomize build`.
    pub kustomize_arguments: Vec<String>,
    /// Further arguments of `helm template`.
    pub helm_arguments: Vec<String>,
    /// Whether a renderer may use the network.
    pub allows_remote: bool,
}

impl RenderOptions {
    /// The options that the user's Git configuration sets.
    pub fn configured(repo: &Repo) -> Result<RenderOptions> {
        let mut options = RenderOptions::default();
        for (name, value) in repo.config_matching(r"^unit\.(kustomizeargs|helmargs|allowremote)$") {
            match name.as_str() {
                "unit.kustomizeargs" => options.kustomize_arguments = split_words("unit.kustomizeArgs", &value)?,
                "unit.helmargs" => options.helm_arguments = split_words("unit.helmArgs", &value)?,
                _ => options.allows_remote = ["true", "yes", "on", "1"].contains(&value.to_lowercase().as_str()),
            }
        }
        Ok(options)
    }

    /// The further arguments that the tool gets.
    pub(super) fn arguments_of(&self, tool: &Tool) -> &[String] {
        match tool {
            Tool::Kustomize => &self.kustomize_arguments,
            Tool::Helm { .. } => &self.helm_arguments,
            Tool::Command { .. } => &[],
        }
    }

    /// Whether the tool runs programs of which we know nothing. They may decrypt files, or fail only now and then.
    pub(super) fn runs_other_programs(&self, tool: &Tool) -> bool {
        matches!(tool, Tool::Command { .. })
            || self.has_argument(tool, "--enable-alpha-plugins")
            || self.has_argument(tool, "--post-renderer")
    }

    /// Whether one of the tool's further arguments starts with `flag`.
    pub(super) fn has_argument(&self, tool: &Tool, flag: &str) -> bool {
        self.arguments_of(tool).iter().any(|argument| argument.starts_with(flag))
    }
}

/// Splits the value of a flag or a setting into words, as a shell would.
pub fn split_words(name: &str, text: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| problem(format!("{name} has a quote that is not closed"), "close the quote"))
}
