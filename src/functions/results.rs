//! The `results` of a ResourceList, in which a KRM function reports errors, warnings and notes.

use itertools::Itertools;

use crate::tree::Value;

/// Whether any result is an error. One without a severity is.
pub fn has_error(output: &Value) -> bool {
    let is_error = |result: &Value| result.text_at(&["severity"]).is_none_or(|severity| severity == "error");
    results(output).any(is_error)
}

/// A line for each result, such as `Deployment/web:spec.replicas: too few`.
pub fn messages(output: &Value) -> Vec<String> {
    results(output).map(describe).collect()
}

/// The results that have a message.
fn results(output: &Value) -> impl Iterator<Item = &Value> {
    output.get("results").map_or(&[][..], Value::items).iter().filter(|result| result.text_at(&["message"]).is_some())
}

fn describe(result: &Value) -> String {
    let message = result.text_at(&["message"]).unwrap_or("");
    let object = ["kind", "name"].iter().filter_map(|key| result.text_at(&["resourceRef", key])).join("/");
    let resource = if object.is_empty() { result.text_at(&["file", "path"]) } else { Some(object.as_str()) };
    let address = resource.into_iter().chain(result.text_at(&["field", "path"])).join(":");
    if address.is_empty() { message.to_owned() } else { format!("{address}: {message}") }
}
