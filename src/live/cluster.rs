//! Requests to the API server. Those that are throttled or get no answer are made again.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use futures::Stream;
use http::Method;
use kube::Client;
use kube::core::WatchEvent;
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep, timeout};

use super::failure::{Answer, Failure, describe_safely};
use super::target::ClusterTarget;
use crate::base::problem;

/// The limit for one request. An admission webhook alone may take 30 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
/// The limit for the first request, and for opening a watch.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For how long a request is repeated while the server asks us to slow down.
const RETRY_WHILE_THROTTLED: Duration = Duration::from_secs(120);
/// For how long a request is repeated while the server cannot be reached.
const RETRY_WHILE_UNREACHABLE: Duration = Duration::from_secs(10);

/// How often a write is tried, when the object keeps changing between the read and the write.
pub const MOST_WRITE_ATTEMPTS: usize = 20;

/// An object as the server sends and takes it.
pub type LiveObject = serde_json::Value;

/// A connection to an API server.
pub struct Cluster {
    client: Client,
    /// The answers to discovery requests so far, by URL.
    pub(super) discovered: RefCell<FxHashMap<String, Answer<Option<LiveObject>>>>,
    /// Since when no request has had an answer. Once that is too long ago, further requests are tried only once.
    unreachable_since: Cell<Option<Instant>>,
}

/// The parameters of a server-side apply.
#[derive(Clone, Copy)]
pub struct ApplyMode<'a> {
    /// The name under which the server records the fields that are set.
    pub manager: &'a str,
    /// Whether to overwrite fields that another manager has set.
    pub force: bool,
    pub dry_run: bool,
}

/// Connects to the cluster, and runs `work` to its end.
pub fn with_cluster<T>(target: &ClusterTarget, work: impl AsyncFnOnce(&Cluster) -> Result<T>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(async { work(&Cluster::connect(target).await?).await });
    // A name lookup that hangs must not keep the program alive.
    runtime.shutdown_background();
    result
}

impl Cluster {
    async fn connect(target: &ClusterTarget) -> Result<Cluster> {
        let unusable = |error: anyhow::Error| {
            let hint = "check it with `kubectl config view`; KUBECONFIG, --kubeconfig and --context pick another";
            problem(format!("the kubeconfig cannot be used: {error}"), hint)
        };
        let mut config = target.config().await.map_err(unusable)?;
        // The library's own retries do not cover broken connections, and go on for minutes.
        config.default_retry = false;
        let url = config.cluster_url.clone();
        let plugin = config.auth_info.exec.as_ref().and_then(|exec| exec.command.as_ref());
        let plugin = plugin.map_or(String::new(), |command| format!(" (it gets credentials from `{command}`)"));
        let client = Client::try_from(config)
            .map_err(|error| unusable(anyhow::anyhow!(describe_safely(&error.into()) + &plugin)))?;
        let cluster = Cluster { client, discovered: RefCell::default(), unreachable_since: Cell::new(None) };
        match cluster.send_once(Method::GET, "/api", "", Vec::new(), CONNECT_TIMEOUT).await {
            Err(failure) if failure.has_code(401) || matches!(failure, Failure::NoAnswer(_)) => {
                Err(problem(format!("cannot reach {url}: {failure}"), "check your context, network and credentials"))
            }
            _ => Ok(cluster),
        }
    }

    /// The context's namespace.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    async fn send_once(
        &self,
        method: Method,
        url: &str,
        media_type: &str,
        body: Vec<u8>,
        limit: Duration,
    ) -> Answer<LiveObject> {
        let request = http::Request::builder().method(method).uri(url).header("User-Agent", "git-unit");
        let request = if body.is_empty() { request } else { request.header("Content-Type", media_type) };
        let answer = timeout(limit, self.client.request(request.body(body).map_err(kube::Error::HttpError)?)).await;
        Ok(answer.map_err(|_| Failure::NoAnswer(format!("{} seconds have passed", limit.as_secs())))??)
    }

    /// Sends a request, and repeats it if it is not served. Every request that we make is safe to repeat.
    async fn send(&self, method: Method, url: &str, media_type: &str, body: Option<&LiveObject>) -> Answer<LiveObject> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let body = body.map(LiveObject::to_string).unwrap_or_default().into_bytes();
            let answer = self.send_once(method.clone(), url, media_type, body, REQUEST_TIMEOUT).await;
            let (failing_since, retry_for, requested_seconds) = match &answer {
                Err(Failure::Refused(status)) if status.code == 429 => {
                    let retry_after = status.details.as_ref().map_or(0, |details| details.retry_after_seconds);
                    (start, RETRY_WHILE_THROTTLED, retry_after)
                }
                Err(Failure::Refused(status)) if matches!(status.code, 502..=504) => {
                    (start, RETRY_WHILE_UNREACHABLE, 0)
                }
                Err(Failure::NoAnswer(_)) => {
                    (self.unreachable_since.get().unwrap_or(start), RETRY_WHILE_UNREACHABLE, 0)
                }
                _ => {
                    self.unreachable_since.set(None);
                    return answer;
                }
            };
            let is_unreachable = matches!(answer, Err(Failure::NoAnswer(_)));
            self.unreachable_since.set(is_unreachable.then_some(failing_since));
            if failing_since.elapsed() >= retry_for {
                return answer;
            }
            tracing::debug!(%method, url, is_unreachable, "the request was not served, so it is made again");
            sleep(pause.max(Duration::from_secs(requested_seconds.into())).min(retry_for)).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    /// Reads an object or a list. None if there is nothing at the URL.
    pub async fn get(&self, url: &str) -> Answer<Option<LiveObject>> {
        none_if_not_found(self.send(Method::GET, url, "", None).await)
    }

    /// Deletes an object, with the given `DeleteOptions`. None if it was gone already.
    pub async fn delete(&self, url: &str, options: &LiveObject) -> Answer<Option<LiveObject>> {
        none_if_not_found(self.send(Method::DELETE, url, "application/json", Some(options)).await)
    }

    /// Changes an object by a JSON merge patch.
    pub async fn merge_patch(&self, url: &str, patch: &LiveObject) -> Answer<LiveObject> {
        self.send(Method::PATCH, url, "application/merge-patch+json", Some(patch)).await
    }

    /// Makes a server-side apply. It fails as stale unless the object is still as in `last_read`, where None means that
    /// it was absent.
    pub async fn apply(
        &self,
        url: &str,
        mut object: LiveObject,
        last_read: Option<&LiveObject>,
        mode: &ApplyMode<'_>,
    ) -> Answer<LiveObject> {
        // When it creates an object, the server ignores the version. No object that exists has the version 1.
        let version = last_read.map_or("1".into(), |live| live["metadata"]["resourceVersion"].clone());
        if let Some(metadata) = object.get_mut("metadata").and_then(LiveObject::as_object_mut) {
            metadata.insert("resourceVersion".into(), version);
        }
        let dry_run = if mode.dry_run { "&dryRun=All" } else { "" };
        let url = format!("{url}?fieldManager={}&force={}{dry_run}", percent_encoded(mode.manager), mode.force);
        self.send(Method::PATCH, &url, "application/apply-patch+yaml", Some(&object)).await
    }

    /// Opens a watch, which starts with an event for each object that exists.
    pub async fn watch(&self, url: &str) -> Answer<impl Stream<Item = kube::Result<WatchEvent<LiveObject>>> + use<>> {
        let request = http::Request::get(url).body(Vec::new()).map_err(kube::Error::HttpError)?;
        let events = timeout(CONNECT_TIMEOUT, self.client.request_events(request)).await;
        Ok(events.map_err(|error| Failure::NoAnswer(error.to_string()))??)
    }
}

fn none_if_not_found(answer: Answer<LiveObject>) -> Answer<Option<LiveObject>> {
    match answer {
        Err(failure) if failure.has_code(404) => Ok(None),
        answer => answer.map(Some),
    }
}

/// Escapes a name for use as one part of a URL.
pub fn percent_encoded(text: &str) -> impl fmt::Display {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    percent_encoding::utf8_percent_encode(text, RESERVED)
}
