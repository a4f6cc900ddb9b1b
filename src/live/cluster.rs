//! Requests to the API server. Those that are throttled or cut off are made again.

use std::cell::Cell;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures::Stream;
use http::Method;
use kube::client::AuthError;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::core::{Status, WatchEvent};
use kube::{Client, Config};
use tokio::time::{Instant, sleep, timeout};

use super::LiveObject;
use super::kinds::ApiKinds;
use crate::base::problem;

/// An admission webhook may take 30 seconds.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
const FIRST_TIMEOUT: Duration = Duration::from_secs(15);
/// For how long a request is made again while the server says to slow down, and while it is out of reach.
const PATIENCE_THROTTLED: Duration = Duration::from_secs(120);
const PATIENCE_CUT_OFF: Duration = Duration::from_secs(10);

/// Which cluster. What is left out is as kubectl would have it.
#[derive(Default)]
pub struct ClusterTarget {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
}

impl ClusterTarget {
    fn kubeconfig(&self) -> Result<Kubeconfig, kube::config::KubeconfigError> {
        self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from)
    }

    /// The context's namespace, as far as that can be told without a cluster.
    pub(super) fn namespace(&self) -> String {
        let found = self.kubeconfig().ok().and_then(|config| {
            let name = self.context.clone().or(config.current_context)?;
            config.contexts.into_iter().find(|it| it.name == name)?.context?.namespace
        });
        found.unwrap_or_else(|| "default".to_owned())
    }

    async fn config(&self) -> Result<Config> {
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        Ok(match (&self.kubeconfig, &self.context) {
            (None, None) => Config::infer().await?,
            _ => Config::from_custom_kubeconfig(self.kubeconfig()?, &options).await?,
        })
    }
}

#[derive(Clone, Debug)]
pub enum Failure {
    Refused(Box<Status>),
    /// No answer came, so the request may have been carried out or not.
    CutOff(String),
}

pub type Answer<T> = Result<T, Failure>;

impl Failure {
    pub fn has_code(&self, code: u16) -> bool {
        matches!(self, Failure::Refused(status) if status.code == code)
    }

    /// The object has changed since it was read.
    pub fn is_stale(&self) -> bool {
        self.has_code(409) && !self.is_clash()
    }

    /// Another field manager has set a field otherwise.
    pub fn is_clash(&self) -> bool {
        self.causes().any(|cause| cause.reason == "FieldManagerConflict")
    }

    fn causes(&self) -> impl Iterator<Item = &kube::core::response::StatusCause> {
        let details = if let Failure::Refused(status) = self { status.details.as_ref() } else { None };
        details.into_iter().flat_map(|details| &details.causes)
    }

    /// Without the server's own words, which may quote what it was sent.
    pub fn discreetly(&self) -> String {
        let Failure::Refused(status) = self else { return self.to_string() };
        let causes: String = self.causes().map(|cause| format!("; {} {}", cause.field, cause.reason)).collect();
        format!(
            "the server answers {} {}{causes} (its words are left out: they may quote a Secret)",
            status.code, status.reason
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Refused(status) if status.message.is_empty() => write!(f, "the server answers {}", status.code),
            Failure::Refused(status) => f.write_str(&itertools::join(status.message.lines(), " ")),
            Failure::CutOff(cause) => write!(f, "no answer from the server: {cause}"),
        }
    }
}

impl std::error::Error for Failure {}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Failure {
        match error {
            kube::Error::Api(status) => Failure::Refused(status),
            other => Failure::CutOff(cause_of(&other.into())),
        }
    }
}

/// A credential plugin that fails may have printed a token, which the library's own message would repeat.
fn cause_of(error: &anyhow::Error) -> String {
    match error.chain().find_map(|cause| cause.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            format!("the credential plugin failed ({}) {}", out.status, String::from_utf8_lossy(&out.stderr).trim())
        }
        Some(AuthError::AuthExecParse(_)) => "the credential plugin printed no ExecCredential".to_owned(),
        Some(other) => other.to_string(),
        None => error.root_cause().to_string(),
    }
}

pub struct Cluster {
    client: Client,
    pub(super) kinds: ApiKinds,
    /// Since when no request has been served. Once that is too long, the rest fail at their first try.
    out_since: Cell<Option<Instant>>,
}

impl Cluster {
    pub async fn connect(target: &ClusterTarget) -> Result<Cluster> {
        let unusable = |error: anyhow::Error| {
            let hint = "check it with `kubectl config view`; KUBECONFIG, --kubeconfig and --context pick another";
            problem(format!("the kubeconfig cannot be used: {error}"), hint)
        };
        let mut config = target.config().await.map_err(unusable)?;
        // Its own retries leave out broken connections, and go on for minutes.
        config.default_retry = false;
        let url = config.cluster_url.clone();
        let plugin = config.auth_info.exec.as_ref().and_then(|it| it.command.as_ref());
        let plugin = plugin.map_or(String::new(), |command| format!(" (it gets credentials from `{command}`)"));
        let client =
            Client::try_from(config).map_err(|error| unusable(anyhow::anyhow!(cause_of(&error.into()) + &plugin)))?;
        let cluster = Cluster { client, kinds: ApiKinds::default(), out_since: Cell::new(None) };
        match cluster.once(Method::GET, "/api", "", Vec::new(), FIRST_TIMEOUT).await {
            Err(failure) if failure.has_code(401) || matches!(failure, Failure::CutOff(_)) => {
                Err(problem(format!("cannot reach {url}: {failure}"), "check your context, network and credentials"))
            }
            _ => Ok(cluster),
        }
    }

    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    async fn once(&self, method: Method, url: &str, media: &str, body: Vec<u8>, limit: Duration) -> Answer<LiveObject> {
        let request = http::Request::builder().method(method).uri(url).header("User-Agent", "git-unit");
        let request = if body.is_empty() { request } else { request.header("Content-Type", media) };
        let answer = timeout(limit, self.client.request(request.body(body).map_err(kube::Error::HttpError)?)).await;
        Ok(answer.map_err(|_| Failure::CutOff(format!("{} seconds have passed", limit.as_secs())))??)
    }

    /// Every request that we make may be made twice.
    async fn send(&self, method: Method, url: &str, media: &str, body: Option<&LiveObject>) -> Answer<LiveObject> {
        let (start, mut pause) = (Instant::now(), Duration::from_millis(50));
        loop {
            let body = body.map(LiveObject::to_string).unwrap_or_default().into_bytes();
            let answer = self.once(method.clone(), url, media, body, REQUEST_TIMEOUT).await;
            let (since, patience, asked) = match &answer {
                Err(Failure::Refused(status)) if status.code == 429 => {
                    (start, PATIENCE_THROTTLED, status.details.as_ref().map_or(0, |it| it.retry_after_seconds))
                }
                Err(Failure::Refused(status)) if matches!(status.code, 502..=504) => (start, PATIENCE_CUT_OFF, 0),
                Err(Failure::CutOff(_)) => (self.out_since.get().unwrap_or(start), PATIENCE_CUT_OFF, 0),
                _ => {
                    self.out_since.set(None);
                    return answer;
                }
            };
            self.out_since.set(Some(since).filter(|_| matches!(answer, Err(Failure::CutOff(_)))));
            if since.elapsed() >= patience {
                return answer;
            }
            sleep(pause.max(Duration::from_secs(asked.into())).min(patience)).await;
            pause = (pause * 2).min(Duration::from_secs(2));
        }
    }

    /// None if there is no such thing.
    pub async fn get(&self, url: &str) -> Answer<Option<LiveObject>> {
        found(self.send(Method::GET, url, "", None).await)
    }

    pub async fn delete(&self, url: &str, options: &LiveObject) -> Answer<Option<LiveObject>> {
        found(self.send(Method::DELETE, url, "application/json", Some(options)).await)
    }

    pub async fn merge(&self, url: &str, patch: &LiveObject) -> Answer<LiveObject> {
        self.send(Method::PATCH, url, "application/merge-patch+json", Some(patch)).await
    }

    /// Server-side apply. It is refused as stale unless the object is still as it was `seen`, which may be absent.
    pub async fn apply(
        &self,
        url: &str,
        mut object: LiveObject,
        seen: Option<&LiveObject>,
        how: &ApplyMode<'_>,
    ) -> Answer<LiveObject> {
        // The server passes over the version where it creates an object, and no object that exists has this one.
        let version = seen.map_or("1".into(), |live| live["metadata"]["resourceVersion"].clone());
        if let Some(metadata) = object.get_mut("metadata").and_then(LiveObject::as_object_mut) {
            metadata.insert("resourceVersion".into(), version);
        }
        let dry_run = if how.dry_run { "&dryRun=All" } else { "" };
        let url = format!("{url}?fieldManager={}&force={}{dry_run}", escaped(how.manager), how.force);
        self.send(Method::PATCH, &url, "application/apply-patch+yaml", Some(&object)).await
    }

    /// It starts with an event for each object that there is.
    pub async fn watch(&self, url: &str) -> Answer<impl Stream<Item = kube::Result<WatchEvent<LiveObject>>> + use<>> {
        let request = http::Request::get(url).body(Vec::new()).map_err(kube::Error::HttpError)?;
        let events = timeout(FIRST_TIMEOUT, self.client.request_events(request)).await;
        Ok(events.map_err(|error| Failure::CutOff(error.to_string()))??)
    }
}

#[derive(Clone, Copy)]
pub struct ApplyMode<'a> {
    pub manager: &'a str,
    pub force: bool,
    pub dry_run: bool,
}

/// How often a write is decided anew because the object has changed meanwhile.
pub const ATTEMPTS: usize = 20;

fn found(answer: Answer<LiveObject>) -> Answer<Option<LiveObject>> {
    answer.map(Some).or_else(|failure| if failure.has_code(404) { Ok(None) } else { Err(failure) })
}

/// A name as one part of a URL.
pub fn escaped(text: &str) -> impl fmt::Display {
    const RESERVED: &percent_encoding::AsciiSet = &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'.');
    percent_encoding::utf8_percent_encode(text, RESERVED)
}
