//! Keeps a client whose credentials are valid.
//!
//! We run a credential plugin ourselves. The `kube` crate would run it three times for each client, and a plugin may
//! open a browser or ask for a code each time.

use std::io::IsTerminal;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::{SignedDuration, Timestamp};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use kube::{Client, Config};
use serde::Deserialize;
use serde_json::json;

use super::failure::describe_safely;

/// How long a token from a file is used before the file is read again.
const TOKEN_FILE_LIFETIME: SignedDuration = SignedDuration::from_secs(60);

/// A client that is made anew when its credentials expire.
pub struct RenewingClient {
    config: Config,
    client: Client,
    expiry: Option<Timestamp>,
}

impl RenewingClient {
    /// Gets the first credentials.
    pub fn new(config: Config) -> Result<RenewingClient> {
        let mut with_credentials = config.clone();
        let expiry = fill_in_credentials(&mut with_credentials.auth_info)?;
        let client = Client::try_from(with_credentials).map_err(|error| anyhow!(describe_safely(&error.into())))?;
        Ok(RenewingClient { config, client, expiry })
    }

    /// The client for the next request.
    pub fn current(&mut self) -> Result<Client> {
        if self.expiry.is_some_and(|expiry| expiry <= Timestamp::now()) {
            *self = RenewingClient::new(self.config.clone())?;
        }
        Ok(self.client.clone())
    }
}

/// Replaces a user's token file or plugin with the credentials that it gives, and returns when those expire.
fn fill_in_credentials(user: &mut AuthInfo) -> Result<Option<Timestamp>> {
    let (plugin, token_file) = (user.exec.take(), user.token_file.take());
    if let Some(file) = token_file.filter(|_| user.token.is_none()) {
        let token = std::fs::read_to_string(&file).map_err(|error| anyhow!("cannot read {file}: {error}"))?;
        user.token = Some(token.trim().into());
        return Ok(Timestamp::now().checked_add(TOKEN_FILE_LIFETIME).ok());
    }
    let has_certificate = user.client_certificate.is_some() || user.client_certificate_data.is_some();
    let has_credentials = user.token.is_some() || user.username.is_some() || has_certificate;
    let Some(plugin) = plugin.filter(|_| !has_credentials) else { return Ok(None) };
    let command = plugin.command.as_deref().context("the credential plugin has no command")?;
    let given = run_plugin(command, &plugin).map_err(|error| anyhow!("{error} (its command is `{command}`)"))?;
    let [token, certificate, key] = [given.token, given.client_certificate_data, given.client_key_data]
        .map(|text| text.filter(|it| !it.is_empty()));
    ensure!(token.is_some() || certificate.is_some(), "`{command}` gave neither a token nor a certificate");
    user.token = token.map(Into::into);
    user.client_certificate_data = certificate.map(|pem| BASE64_STANDARD.encode(pem));
    user.client_key_data = key.map(|pem| BASE64_STANDARD.encode(pem).into());
    Ok(given.expiration_timestamp)
}

/// What a credential plugin prints.
#[derive(Deserialize)]
struct ExecCredential {
    status: PluginCredentials,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PluginCredentials {
    token: Option<String>,
    client_certificate_data: Option<String>,
    client_key_data: Option<String>,
    expiration_timestamp: Option<Timestamp>,
}

/// Runs a plugin once. No error quotes its standard output, which may hold a token.
fn run_plugin(command: &str, plugin: &ExecConfig) -> Result<PluginCredentials> {
    let is_interactive = plugin.interactive_mode != Some(ExecInteractiveMode::Never) && std::io::stdin().is_terminal();
    if plugin.interactive_mode == Some(ExecInteractiveMode::Always) && !is_interactive {
        bail!("the credential plugin needs a terminal");
    }
    let mut request =
        json!({"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive}});
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = serde_json::to_value(cluster)?;
    }
    let variables = plugin.env.iter().flatten().filter_map(|entry| entry.get("name").zip(entry.get("value")));
    let output = Command::new(command)
        .args(plugin.args.iter().flatten())
        .envs(variables)
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdin(if is_interactive { Stdio::inherit() } else { Stdio::null() })
        .stderr(Stdio::inherit())
        .output();
    let install_hint = plugin.install_hint.as_ref().map_or(String::new(), |hint| format!("\n{}", hint.trim()));
    let output = output.map_err(|error| anyhow!("the credential plugin cannot be started: {error}{install_hint}"))?;
    ensure!(output.status.success(), "the credential plugin failed with {}", output.status);
    let printed: Option<ExecCredential> =
        serde_json::from_slice(&output.stdout).ok().or_else(|| serde_yaml_ng::from_slice(&output.stdout).ok());
    Ok(printed.context("the credential plugin printed no ExecCredential")?.status)
}
