//! `git unit live` against a real API server. `.ci/with-cluster cargo test --test live -- --ignored` runs these.

mod applying;
mod faults;
mod relay;
mod removing;
mod site;
mod status;
#[allow(dead_code, reason = "it is shared with the other tests")]
#[path = "../it/support.rs"]
mod support;
