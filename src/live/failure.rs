//! The ways in which a request to the API server fails.

use std::fmt;
use std::time::Duration;

use kube::client::AuthError;
use kube::core::Status;

/// Why a request failed.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The server answered with an error.
    Refused(Box<Status>),
    /// No answer came, for this reason. The request may have been carried out or not.
    NoAnswer(String),
}

/// The result of a request.
pub type Answer<T> = Result<T, Failure>;

impl Failure {
    /// Whether the server answered with this HTTP status.
    pub fn has_code(&self, code: u16) -> bool {
        matches!(self, Failure::Refused(status) if status.code == code)
    }

    /// Whether the write was refused because the object has changed since it was read.
    pub fn is_stale(&self) -> bool {
        self.has_code(409) && !self.is_field_conflict()
    }

    /// Whether the write was refused because another field manager has set a field to another value.
    pub fn is_field_conflict(&self) -> bool {
        self.causes().any(|cause| cause.reason == "FieldManagerConflict")
    }

    /// How long the server asks us to wait before we try again, if it does.
    pub fn requested_pause(&self) -> Option<Duration> {
        let Failure::Refused(status) = self else { return None };
        let seconds = status.details.as_ref()?.retry_after_seconds;
        (seconds > 0 && (status.code == 429 || status.code >= 500)).then(|| Duration::from_secs(seconds.into()))
    }

    /// Whether an older version of the object's CRD would explain the refusal. The server answers 404 to a version
    /// that it does not know, 500 to such a field, and 400 or 422 to a value that the schema does not allow.
    pub fn may_come_from_old_crd(&self) -> bool {
        [400, 404, 422, 500].into_iter().any(|code| self.has_code(code))
    }

    fn causes(&self) -> impl Iterator<Item = &kube::core::response::StatusCause> {
        let details = if let Failure::Refused(status) = self { status.details.as_ref() } else { None };
        details.into_iter().flat_map(|details| &details.causes)
    }

    /// Describes the failure without the server's own message, which may quote what it was sent.
    pub fn without_server_message(&self) -> String {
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
            Failure::NoAnswer(cause) => write!(f, "no answer from the server: {cause}"),
        }
    }
}

impl std::error::Error for Failure {}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Failure {
        match error {
            kube::Error::Api(status) => Failure::Refused(status),
            other => Failure::NoAnswer(describe_safely(&other.into())),
        }
    }
}

/// The cause of a client's error. A credential plugin that fails may have printed a token, which the library's own
/// message would repeat, so that message is not used.
pub fn describe_safely(error: &anyhow::Error) -> String {
    match error.chain().find_map(|cause| cause.downcast_ref::<AuthError>()) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            format!("the credential plugin failed ({}) {}", out.status, String::from_utf8_lossy(&out.stderr).trim())
        }
        Some(other) => other.to_string(),
        None => error.root_cause().to_string(),
    }
}
