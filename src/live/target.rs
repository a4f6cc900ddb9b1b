//! Chooses the cluster, in the way that kubectl does.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Config;
use kube::config::{AuthInfo, ExecAuthCluster};

use super::kubeconfig::{self, ChosenContext};
use super::proxy::{is_loopback, parse_url, proxy_for};
use crate::base::problem;

/// Where a Pod finds the files of its service account.
const SERVICE_ACCOUNT_DIR: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Which cluster to use. What is left out has the default that kubectl has.
pub struct ClusterTarget {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Receives each warning of the server.
    pub on_warning: fn(&str),
}

impl ClusterTarget {
    /// The context to use. None if there is no kubeconfig, and the user has named neither one nor a context.
    fn chosen_context(&self) -> Result<Option<ChosenContext>> {
        let name = self.context.as_deref().filter(|name| !name.is_empty());
        let config = kubeconfig::load(self.kubeconfig.as_deref())?;
        ensure!(config.is_some() || name.is_none(), "there is none in which to look for the context");
        config.map(|config| kubeconfig::choose_context(&config, name)).transpose()
    }

    /// The namespace of objects that name none. This needs neither a connection nor a usable kubeconfig.
    pub(super) fn default_namespace(&self) -> String {
        namespace_of(self.chosen_context().ok().flatten().as_ref())
    }

    /// The configuration of a client for this cluster.
    ///
    /// The Pod's own cluster is used only if there is no kubeconfig at all. That is stricter than kubectl, which also
    /// uses it when the files in `KUBECONFIG` are missing or select no cluster.
    pub(super) fn config(&self) -> Result<Config> {
        let context = self.chosen_context()?;
        let namespace = namespace_of(context.as_ref());
        let mut config = match context {
            Some(context) => config_of(context)?,
            None => {
                ensure!(is_in_pod(), "there is none, neither in KUBECONFIG nor at ~/.kube/config");
                Config::incluster().context("there is none, and the Pod's service account cannot be read")?
            }
        };
        config.default_namespace = namespace;
        if config.proxy_url.is_none() {
            config.proxy_url = proxy_for(&config.cluster_url, variable)?;
        }
        Ok(config)
    }
}

/// The error to show for any fault in choosing the cluster or in getting credentials for it.
pub(super) fn unusable_kubeconfig(error: anyhow::Error) -> anyhow::Error {
    let hint = "check it with `kubectl config view`; KUBECONFIG, --kubeconfig and --context pick another";
    problem(format!("the kubeconfig cannot be used: {error}"), hint)
}

/// An environment variable, unless it is empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_in_pod() -> bool {
    variable("KUBERNETES_SERVICE_HOST").is_some()
        && variable("KUBERNETES_SERVICE_PORT").is_some()
        && Path::new(SERVICE_ACCOUNT_DIR).join("token").is_file()
}

/// The context's namespace, or else the Pod's, or else `default`.
fn namespace_of(context: Option<&ChosenContext>) -> String {
    let named = context.and_then(|context| context.namespace.clone());
    named.or_else(pod_namespace).unwrap_or_else(|| "default".to_owned())
}

fn pod_namespace() -> Option<String> {
    if !is_in_pod() {
        return None;
    }
    let from_file = || std::fs::read_to_string(Path::new(SERVICE_ACCOUNT_DIR).join("namespace")).ok();
    let namespace = variable("POD_NAMESPACE").or_else(from_file)?;
    Some(namespace.trim().to_owned()).filter(|namespace| !namespace.is_empty())
}

fn config_of(ChosenContext { cluster, mut user, .. }: ChosenContext) -> Result<Config> {
    let server = cluster.server.as_deref().context("its cluster has no server")?;
    let mut config = Config::new(parse_url(server).with_context(|| format!("the server `{server}` is not a URL"))?);
    if let Some(proxy) = &cluster.proxy_url {
        config.proxy_url = Some(parse_url(proxy).context("its proxy-url is not a URL")?);
    }
    // Credentials never cross a network in plain text.
    let may_get_credentials = config.cluster_url.scheme_str() == Some("https")
        || (server.starts_with("http://") && is_loopback(&config.cluster_url) && config.proxy_url.is_none());
    if !may_get_credentials {
        let AuthInfo { impersonate, impersonate_uid, impersonate_groups, impersonate_user_extra, .. } = user;
        config.auth_info = AuthInfo {
            impersonate,
            impersonate_uid,
            impersonate_groups,
            impersonate_user_extra,
            ..AuthInfo::default()
        };
        return Ok(config);
    }
    let with_authority = ExecAuthCluster::try_from(&cluster)?;
    config.root_cert = with_authority.certificate_authority_data.as_deref().map(certificates_in).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.tls_server_name = cluster.tls_server_name;
    if let Some(plugin) = user.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        plugin.cluster = Some(with_authority);
    }
    config.auth_info = user;
    Ok(config)
}

/// The bytes of each certificate in a PEM file.
fn certificates_in(pem: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut certificates = Vec::new();
    for block in String::from_utf8_lossy(pem).split("-----BEGIN CERTIFICATE-----").skip(1) {
        let encoded: String = block.chars().take_while(|&c| c != '-').filter(|c| !c.is_whitespace()).collect();
        certificates.push(BASE64_STANDARD.decode(encoded).context("its certificate authority is damaged")?);
    }
    ensure!(!certificates.is_empty(), "its certificate authority holds no certificate");
    Ok(certificates)
}
