//! Reads an HTTP response of the API server.

use std::time::Duration;

use http::{HeaderMap, Response};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use kube::client::Body;
use kube::core::Status;

use super::failure::{Answer, Failure};

/// The object in a response, or the server's refusal.
pub async fn read_body(response: Response<Body>) -> Answer<serde_json::Value> {
    let (code, requested_seconds) = (response.status(), retry_after_seconds(response.headers()));
    let body = response.into_body().collect_bytes().await?;
    if code.is_success() {
        return Ok(serde_json::from_slice(&body).map_err(kube::Error::SerdeError)?);
    }
    // A proxy or a load balancer answers with plain text.
    let status = serde_json::from_slice(&body).unwrap_or_else(|_| {
        Status::failure(String::from_utf8_lossy(&body).trim(), code.canonical_reason().unwrap_or(""))
    });
    let mut status = status.with_code(code.as_u16());
    if let Some(seconds) = requested_seconds {
        status.details = status.details.or_else(|| serde_json::from_str("{}").ok());
        status.details.iter_mut().for_each(|details| details.retry_after_seconds = seconds);
    }
    Err(Failure::Refused(status.boxed()))
}

/// The pause that `Retry-After` asks for, as a number of seconds or by a date.
fn retry_after_seconds(headers: &HeaderMap) -> Option<u32> {
    let text = headers.get(http::header::RETRY_AFTER)?.to_str().ok()?;
    text.parse().ok().or_else(|| {
        let date = DateTimeParser::new().parse_timestamp(text).ok()?;
        let pause = Duration::try_from(date.duration_since(Timestamp::now())).ok()?;
        u32::try_from(pause.as_secs() + 1).ok()
    })
}
