//! `git unit live` against a real API server. `.ci/with-cluster cargo test --test live -- --ignored` runs these.
//! Those in `connecting` use a mock, and run with all other tests.

mod applying;
mod connecting;
mod faults;
mod mock;
mod relay;
mod removing;
mod site;
mod status;
#[allow(dead_code, reason = "it is shared with the other tests")]
#[path = "../it/support.rs"]
mod support;
