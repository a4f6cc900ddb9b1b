//! What is rendered, and by which program.

use serde::Serialize;

use crate::base::RepoPath;

/// The names that Kustomize accepts for a kustomization.
pub const KUSTOMIZATION_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The file that makes a directory a chart.
pub const CHART_FILE: &str = "Chart.yaml";

/// A directory, and the way to render it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RenderTarget {
    pub dir: RepoPath,
    pub tool: Tool,
}

/// The program that renders a target.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub enum Tool {
    /// `kustomize build`, or else `kubectl kustomize`.
    Kustomize,
    /// `helm template --skip-tests`. A later values file overrides an earlier one.
    Helm { values: Vec<RepoPath> },
    /// A line for `sh -c`, which runs in the target's directory. It gets that directory and the `inputs`, or the whole
    /// repository if there are none.
    Command { line: String, inputs: Vec<RepoPath> },
}

impl Tool {
    /// What messages call it.
    pub fn name(&self) -> &str {
        match self {
            Tool::Kustomize => "kustomize",
            Tool::Helm { .. } => "helm",
            Tool::Command { line, .. } => line,
        }
    }
}
