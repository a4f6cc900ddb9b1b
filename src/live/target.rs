//! Chooses the cluster, in the way that kubectl does.

use std::path::PathBuf;

use anyhow::Result;
use kube::Config;
use kube::config::{KubeConfigOptions, Kubeconfig};

/// Which cluster to use. What is left out has the default that kubectl has.
#[derive(Default)]
pub struct ClusterTarget {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl ClusterTarget {
    fn read_kubeconfig(&self) -> Result<Kubeconfig, kube::config::KubeconfigError> {
        self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    }

    /// The context's namespace, as far as that can be told without a connection.
    pub(super) fn default_namespace(&self) -> String {
        let found = self.read_kubeconfig().ok().and_then(|config| {
            let name = self.context.clone().or(config.current_context)?;
            config.contexts.into_iter().find(|context| context.name == name)?.context?.namespace
        });
        found.unwrap_or_else(|| "default".to_owned())
    }

    /// The configuration of a client for this cluster.
    pub(super) async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (None, None) => Config::infer().await?,
            _ => Config::from_custom_kubeconfig(self.read_kubeconfig()?, &options).await?,
        })
    }
}
