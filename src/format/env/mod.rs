//! Files of environment variables. Values are strings, and a name alone is null.
//!
//! Their readers are of two families. For Compose, godotenv and the shell, quotes and comments beside a value are
//! syntax: that is [`ENV`]. For Kustomize, kubectl and `docker run --env-file`, they are a part of the value: that is
//! [`RawEnv`].

mod dotenv;
mod raw;
mod spelling;

pub use dotenv::ENV;
pub use raw::RawEnv;
