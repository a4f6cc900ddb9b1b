//! Requests to the API server. Those that are throttled or get no answer are made again.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use futures::Stream;
use http::Method;
use kube::Client;
use kube::client::Body;
use kube::core::{Status, WatchEvent};
use rustc_hash::FxHashMap;
use tokio::time::{Instant, sleep, timeout};

use super::credentials::RenewingClient;
use super::failure::{Answer, Failure};
use super::response::read_body;
use super::target::{ClusterTarget, unusable_kubeconfig};
use super::warnings::Warnings;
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
    client: RefCell<RenewingClient>,
    default_namespace: String,
    pub(super) warnings: RefCell<Warnings>,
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
        let mut config = target.config().map_err(unusable_kubeconfig)?;
        // The library's own retries do not cover broken connections, and go on for minutes.
        config.default_retry = false;
        let mut route = config.cluster_url.to_string();
        if let Some(proxy) = config.proxy_url.as_ref().and_then(http::Uri::host) {
            route += &format!(" through the proxy {proxy}");
        }
        let cluster = Cluster {
            default_namespace: config.default_namespace.clone(),
            client: RefCell::new(RenewingClient::new(config).map_err(unusable_kubeconfig)?),
            warnings: RefCell::new(Warnings::new(target.on_warning)),
            discovered: RefCell::default(),
            unreachable_since: Cell::new(None),
        };
        if let Err(failure) = cluster.send_once(Method::GET, "/api", "", Vec::new(), CONNECT_TIMEOUT).await {
            let pause = failure.requested_pause().unwrap_or_default();
            if failure.has_code(401) || matches!(failure, Failure::NoAnswer(_)) || pause > RETRY_WHILE_THROTTLED {
                let hint = "check your context, network and credentials";
                return Err(problem(format!("cannot reach {route}: {failure}"), hint));
            }
            sleep(pause).await;
        }
        Ok(cluster)
    }

    /// The context's namespace.
    pub fn default_namespace(&self) -> &str {
        &self.default_namespace
    }

    fn client(&self) -> Answer<Client> {
        // This is a refusal, so that the request is not repeated, and a plugin that fails is not run over and over.
        let unauthorized = |error: anyhow::Error| Status::failure(&error.to_string(), "Unauthorized").with_code(401);
        self.client.borrow_mut().current().map_err(|error| Failure::Refused(unauthorized(error).boxed()))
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
        let request = request.body(Body::from(body)).map_err(kube::Error::HttpError)?;
        let client = self.client()?;
        let exchange = async {
            let response = client.send(request).await?;
            self.warnings.borrow_mut().show(url, response.headers());
            read_body(response).await
        };
        let answer = timeout(limit, exchange).await;
        answer.map_err(|_| Failure::NoAnswer(format!("{} seconds have passed", limit.as_secs())))?
    }

    /// Sends a request, and repeats it if it is not served. Every request that we make is safe to repeat.
    async fn send(&self, method: Method, url: &str, media_type: &str, body: Option<&LiveObject>) -> Answer<LiveObject> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let body = body.map(LiveObject::to_string).unwrap_or_default().into_bytes();
            let answer = self.send_once(method.clone(), url, media_type, body, REQUEST_TIMEOUT).await;
            let requested_pause = answer.as_ref().err().and_then(Failure::requested_pause);
            let (failing_since, retry_for) = match &answer {
                Err(failure) if failure.has_code(429) || requested_pause.is_some() => (start, RETRY_WHILE_THROTTLED),
                Err(Failure::Refused(status)) if matches!(status.code, 502..=504) => (start, RETRY_WHILE_UNREACHABLE),
                Err(Failure::NoAnswer(_)) => (self.unreachable_since.get().unwrap_or(start), RETRY_WHILE_UNREACHABLE),
                _ => {
                    self.unreachable_since.set(None);
                    return answer;
                }
            };
            let is_unreachable = matches!(answer, Err(Failure::NoAnswer(_)));
            self.unreachable_since.set(is_unreachable.then_some(failing_since));
            let requested_pause = requested_pause.unwrap_or_default();
            if failing_since.elapsed() + requested_pause >= retry_for {
                return answer;
            }
            tracing::debug!(%method, url, is_unreachable, "the request was not served, so it is made again");
            sleep(pause.max(requested_pause)).await;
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
        let client = self.client()?;
        let events = timeout(CONNECT_TIMEOUT, client.request_events(request)).await;
        let events = events.map_err(|error| Failure::NoAnswer(error.to_string()))?.map_err(Failure::from);
        // The caller opens the watch again when this returns, and reads the objects one by one until then.
        if let Some(pause) = events.as_ref().err().and_then(Failure::requested_pause) {
            sleep(pause).await;
        }
        events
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
